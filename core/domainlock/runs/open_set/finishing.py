"""What a vendor's run and a client's share: scoring, the guard, and saving."""

from dataclasses import dataclass

import torch
from torch import Tensor

from domainlock.analysis.open_set import OpenSetScore, confusion
from domainlock.data.dataset import SplitDomain
from domainlock.data.stack import Stack
from domainlock.deciding.guard import MOST_FITTED, Guard
from domainlock.deciding.model import LockedModel, ModelInfo
from domainlock.errors import DivergedError
from domainlock.models.network import Network
from domainlock.models.tensor_file import write_tensors
from domainlock.runs.gallery import Gallery
from domainlock.runs.kinds import OpenSetRun
from domainlock.runs.open_set.records import OpenSetPoint, OpenSetResult
from domainlock.runs.selection import Selection, calibration_rows, groups_of, in_parts, picked, thinned, training_rows
from domainlock.training.device import Device
from domainlock.training.inference import in_batches


def score(network: Network, descriptions: Tensor, labels: Tensor) -> OpenSetScore:
    return OpenSetScore.of(
        network.eval().answers(descriptions).cpu().numpy(), labels.numpy(), network.architecture.classes
    )


def live_score(module: torch.nn.Module, inputs: Tensor, labels: Tensor, classes: int, device: Device) -> OpenSetScore:
    answers = in_batches(module.eval(), inputs, device).argmax(1)
    return OpenSetScore.of(answers.cpu().numpy(), labels.numpy(), classes)


@dataclass(frozen=True)
class Trained:
    network: Network
    device: Device
    classes: list[str]
    domains: list[SplitDomain]
    descriptions: dict[str, Stack]  # Of every image, by domain.
    head_before: dict[str, Tensor]

    def save(self, run: OpenSetRun, before: OpenSetScore | None, labels: Tensor) -> None:
        """`labels` are those of the domains' test rows."""
        network, config = self.network.eval(), run.config
        fitted = thinned(training_rows(self.domains), MOST_FITTED)
        descriptions = self._picked(fitted)
        if not network.is_finite(descriptions):
            raise DivergedError
        unlabelled = torch.zeros(len(descriptions), dtype=torch.long)
        # Without the two deepest blocks, which would refuse an unknown class as if it were another domain.
        guard = Guard.fit(descriptions.cpu(), unlabelled, network.backbone.widths[:-2] or network.backbone.widths[:1])
        info = ModelInfo(
            architecture=network.architecture,
            classes=self.classes,
            kind=config.kind,
            method=config.method.name,
            authorized=[split.name for split in self.domains],
            seen=[],
            wanted_refusal_rate=config.refusal_rate,
            mixed_precision=config.mixed_precision,
            too_few_scenes=any(split.too_few_scenes for split in self.domains),
        )
        held_out = calibration_rows(self.domains)
        model = LockedModel.calibrated(info, network, guard, self._picked(held_out), groups_of(held_out), self.device)
        model.save(run.model_file)
        write_tensors(run.baseline_file, self.head_before)
        tests = [(split, split.test) for split in self.domains]
        Gallery.collect(fitted, network.answers(descriptions), network.features(descriptions), tests).save(
            run.gallery_file
        )

        answers = torch.cat([network.answers(self._picked(part)) for part in in_parts(tests)]).cpu().numpy()
        after = OpenSetScore.of(answers, labels.numpy(), len(self.classes))
        *earlier, last = run.points
        run.rewrite_points([*earlier, OpenSetPoint(step=last.step, score=after, losses=last.losses)])
        result = OpenSetResult(
            before=before,
            after=after,
            images=len(answers),
            confusion=confusion(answers, labels.numpy(), len(self.classes)).tolist(),
            refusal_rate=model.refusal_rate,
            rate_warning=model.rate_warning,
        )
        run.write(result)

    def _picked(self, selection: Selection) -> Tensor:
        return picked(self.descriptions, selection, self.device.where)


def snapshot(module: torch.nn.Module) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in module.state_dict().items()}
