"""The moving map: what the network makes of the same images at a dozen steps of its training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from domainlock.evaluation.embedding import aligned, principal_components
from domainlock.evaluation.umap import umap_layout
from domainlock.models.heads import Output
from domainlock.models.inference import predict
from domainlock.models.streaming import Inputs
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.map.sample import Caption
from domainlock.training.trainer import Trainer

FRAMES = 12
MOST_FILMED = 500
_KEPT_COMPONENTS = 32


@dataclass(frozen=True)
class Frame:
    step: int
    note: str  # What the network makes of these points, in words.
    domains: list[str]
    labels: list[str | None]
    embedding: Tensor  # Its first principal components.

    @property
    def file_name(self) -> str:
        return f"frame-{self.step}.safetensors"

    def save(self, path: Path) -> None:
        header = {name: value for name, value in vars(self).items() if name != "embedding"}
        write_tensors(path, {"embedding": self.embedding.half()}, frame=header)

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, header = read_tensors(path)
        return cls(**header["frame"], embedding=tensors["embedding"].float())

    def layout(self, earlier: Tensor | None) -> Tensor:
        """It goes on from the earlier frame's, so a point moves only as far as its neighbours have changed."""
        layout = umap_layout(self.embedding, earlier)
        return layout if earlier is None else aligned(layout, earlier)


@dataclass(frozen=True)
class Film:
    callback: Callback
    trainer: Trainer
    module: nn.Module
    inputs: Sequence[Inputs]
    captions: Sequence[Caption]  # Of all the inputs' rows.
    describe: Callable[[Tensor], str]  # Their answers.
    first_step: int = 0

    def shoot(self, step_of_run: int) -> None:
        """If a frame is due. They lie closest at the start, where most happens."""
        length = self.trainer.schedule.steps - self.first_step
        if self.trainer.done - self.first_step not in {round(length * (n / (FRAMES - 1)) ** 2) for n in range(FRAMES)}:
            return
        device = self.trainer.sampler.device
        parts = (predict(self.module, part, device, _embedding_and_answer) for part in self.inputs if len(part))
        embedding, answers = torch.cat(list(parts)).cpu().tensor_split([-1], dim=1)
        kept = principal_components(embedding.nan_to_num(), _KEPT_COMPONENTS)
        domains, _, labels = map(list, zip(*self.captions, strict=True))
        note = self.describe(answers[:, 0].long())
        self.callback.keep(Frame(step_of_run, note, domains, labels, kept / kept.abs().max().clamp(min=1e-9)))


def _embedding_and_answer(output: Output) -> Tensor:
    return torch.cat([output.embedding, output.answers[:, None]], dim=1)
