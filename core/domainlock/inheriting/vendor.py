"""The vendor's two steps: Algorithm 1 in the supplement of Kundu et al. (CVPR 2020)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from domainlock.inheriting.negatives import Negatives, k_means
from domainlock.inheriting.settings import VendorSettings
from domainlock.models.inference import as_input
from domainlock.training.batches import Pool
from domainlock.training.losses import Losses, label_loss
from domainlock.training.optimiser import AdamW
from domainlock.training.trainer import Step

_TURNS, _RECOLOURED = 4, 0.6


def pretraining(source: Pool, classes: int) -> Callable[[Step], Losses]:
    """L_b: cross-entropy on G_s alone."""

    def update(step: Step) -> Losses:
        (logits,) = step.logits(batch := step.draw(source, "pretraining"))
        return step.minimise(Losses({"source": label_loss(logits[:, :classes], batch.labels).mean()}))

    return update


def turn_reader(width: int, classes: int, device: torch.device) -> dict[str, Any]:
    """The state of `pretraining_with_turns`. It is no part of the model."""
    reader = nn.Linear(width, _TURNS * classes).to(device)
    return {"reader": reader, "learner": AdamW(reader, 0.0)}


def pretraining_with_turns(source: Pool, classes: int) -> Callable[[Step], Losses]:
    """L_b on half of the batch. The rest is turned by right angles and in part recoloured, and a layer of its own tells
    each class in each turn.

    A backbone that learns only a few classes keeps little else, and a client could not see its unknown ones.
    """

    def update(step: Step) -> Losses:
        images, labels, _ = step.draw(source, "pretraining")
        upright, (backbone, head) = max(2, len(images) // 2), step.module.children()
        others = images[upright:].float()
        grounds = step.uniform("grounds", 0, 255, len(others), 1, 1, 3)
        others = (others - grounds * (step.uniform("recoloured", 0, 1, len(others), 1, 1, 1) < _RECOLOURED)).abs()
        parts = [(0, images[:upright].float()), *enumerate(others.tensor_split(_TURNS))]
        turns = torch.cat([labels.new_full([len(part)], turn) for turn, part in parts])
        with step.sampler.device.autocast():
            features = backbone(as_input(torch.cat([part.rot90(turn, (1, 2)) for turn, part in parts])))
            logits, turned = head(features[:upright])[:, :classes].float(), step.state.reader(features).float()
        step.state.learner.rate = step.optimiser.rate
        terms = {"source": label_loss(logits, labels[:upright]), "turns": label_loss(turned, labels + classes * turns)}
        return step.minimise(Losses({name: term.mean() for name, term in terms.items()}), step.state.learner)

    return update


def clustered_negatives(source: Pool, classes: int, settings: VendorSettings, seed: int) -> tuple[Negatives, Tensor]:
    """Algorithm 2: the negatives, and the K-means cluster of each."""
    recipe = settings.negatives, settings.splice_percent, settings.negative_count
    made = Negatives.make(source.inputs[:], source.labels, *recipe, seed)
    return made, k_means(made.features, settings.negative_classes_for(classes))


def negative_training(source: Pool, negatives: Pool, weight: float) -> Callable[[Step], Losses]:
    """L_s: cross-entropy over all classes, on source features and on negatives labelled C + their cluster."""

    def update(step: Step) -> Losses:
        known, unknown = step.draw(source, "source"), step.draw(negatives, "negatives")
        known_logits, logits = step.logits(known, unknown)
        real, negative = label_loss(known_logits, known.labels).mean(), label_loss(logits, unknown.labels).mean()
        return step.minimise(Losses({"source": real, "negative": weight * negative}))

    return update
