"""A vendor's and a client's scores, live and final."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from domainlock.data.selection import in_parts, labels_of, rows_of
from domainlock.deciding.model import LockedModel
from domainlock.evaluation.open_set import OpenSetPoint, OpenSetResult, OpenSetScore, OpenSetSetup, confusion
from domainlock.models.inference import predict
from domainlock.models.streaming import Inputs
from domainlock.pipelines.callback import Callback
from domainlock.pipelines.experiment import Experiment
from domainlock.pipelines.map.film import MOST_FILMED, Film
from domainlock.pipelines.map.kept_negatives import KeptNegatives
from domainlock.pipelines.map.sample import Caption
from domainlock.training.batches import Pool
from domainlock.training.trainer import Trainer

_FILMED_NEGATIVES = MOST_FILMED // 4
FILMED_IMAGES = MOST_FILMED - _FILMED_NEGATIVES


def keep_setup(experiment: Experiment, about: str, steps: int, weights_stamp: str, **own: Any) -> None:
    own |= {name: getattr(experiment.dataset, name) for name in ("classes", "notes", "skipped")}
    device, fingerprint = str(experiment.device), experiment.fingerprint(weights_stamp)
    if (earlier := experiment.callback.earlier_setup) and not earlier.source:
        experiment.callback.start_again("An earlier release had begun it in another way")
    experiment.callback.keep(OpenSetSetup(about=about, steps=steps, device=device, fingerprint=fingerprint, **own))


def live_measure(
    trainer: Trainer, watched: Pool, classes: int, outputs: int | None = None
) -> Callable[..., OpenSetPoint]:
    """Only the first `outputs` logits count."""

    def measure(step: int, losses: dict[str, float], _: object) -> OpenSetPoint:
        logits = predict(trainer.module, watched.inputs, trainer.sampler.device, lambda out: out.logits[:, :outputs])
        score = OpenSetScore.of(logits.argmax(1).cpu().numpy(), watched.labels.cpu().numpy(), classes)
        return OpenSetPoint(step=step, score=score, losses=losses)

    return measure


def open_set_film(
    callback: Callback,
    trainer: Trainer,
    images: Inputs,
    captions: list[Caption],
    negatives: KeptNegatives | None,
    classes: int,
) -> Film:
    def describe(answers: Tensor) -> str:
        parts = zip(("images", "negatives"), (answers >= classes).float().tensor_split([len(images)]), strict=True)
        return "Called unknown: " + ", ".join(f"{part.mean():.0%} of {name}" for name, part in parts if len(part))

    if negatives is None:
        return Film(callback, trainer, trainer.module, [images], captions, describe)
    inputs = [images, negatives.sample.after[:_FILMED_NEGATIVES]]
    captions = captions + negatives.sample.captions[:_FILMED_NEGATIVES]
    return Film(callback, trainer, trainer.module, inputs, captions, describe)


def answers_on_test(experiment: Experiment) -> Tensor:
    parts = in_parts(rows_of(experiment.dataset.domains, "test"))
    return torch.cat([experiment.network.read(experiment.features(part)).answers for part in parts]).cpu()


def final_result(
    experiment: Experiment,
    model: LockedModel,
    last: OpenSetPoint,
    before: OpenSetScore | None = None,
    doubts: Sequence[str] = (),
) -> OpenSetResult:
    """The last point gets the final figures too."""
    answers, classes = answers_on_test(experiment).numpy(), len(model.classes)
    labels = labels_of(rows_of(experiment.dataset.domains, "test")).numpy()
    last.score = OpenSetScore.of(answers, labels, classes)
    experiment.callback.point(last)
    rate: dict[str, Any] = {
        "refusal_rate": model.refusal_rate,
        "rate_warning": model.rate_warning,
        "doubts": list(doubts),
    }
    counts = confusion(answers, labels, classes).tolist()
    return OpenSetResult(before=before, after=last.score, images=len(answers), confusion=counts, **rate)
