"""A vendor's and a client's scores, live and final."""

from collections.abc import Callable
from typing import Any

import torch

from domainlock.data.selection import in_parts, labels_of, rows_of
from domainlock.deciding.model import LockedModel
from domainlock.evaluation.open_set import OpenSetPoint, OpenSetResult, OpenSetScore, OpenSetSetup, confusion
from domainlock.models.inference import predict
from domainlock.pipelines.experiment import Experiment
from domainlock.training.batches import Pool
from domainlock.training.trainer import Trainer


def keep_setup(experiment: Experiment, about: str, steps: int, weights_stamp: str, **own: Any) -> None:
    own |= {name: getattr(experiment.dataset, name) for name in ("classes", "notes", "skipped")}
    device, fingerprint = str(experiment.device), experiment.fingerprint(weights_stamp)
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


def final_result(
    experiment: Experiment, model: LockedModel, last: OpenSetPoint, before: OpenSetScore | None = None
) -> OpenSetResult:
    """The last point gets the final figures too."""
    tests, classes = rows_of(experiment.dataset.domains, "test"), len(model.classes)
    parts = [model.network.read(experiment.features(part)).answers for part in in_parts(tests)]
    answers, labels = torch.cat(parts).cpu().numpy(), labels_of(tests).numpy()
    last.score = OpenSetScore.of(answers, labels, classes)
    experiment.callback.point(last)
    rate: dict[str, Any] = {"refusal_rate": model.refusal_rate, "rate_warning": model.rate_warning}
    counts = confusion(answers, labels, classes).tolist()
    return OpenSetResult(before=before, after=last.score, images=len(answers), confusion=counts, **rate)
