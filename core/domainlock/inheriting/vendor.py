"""The vendor's two steps: Algorithm 1 in the supplement of Kundu et al. (CVPR 2020)."""

from collections.abc import Callable

from domainlock.inheriting.negatives import Negatives, k_means
from domainlock.inheriting.settings import VendorSettings
from domainlock.training.batches import Pool
from domainlock.training.losses import Losses, label_loss
from domainlock.training.trainer import Step


def pretraining(source: Pool, classes: int) -> Callable[[Step], Losses]:
    """L_b: cross-entropy on G_s alone."""

    def update(step: Step) -> Losses:
        (logits,) = step.logits(batch := step.draw(source, "pretraining"))
        return step.minimise(Losses({"source": label_loss(logits[:, :classes], batch.labels).mean()}))

    return update


def negative_training(source: Pool, classes: int, settings: VendorSettings, seed: int) -> Callable[[Step], Losses]:
    """L_s: cross-entropy over all classes, on source features and on negatives labelled by K-means."""
    recipe = settings.negatives, settings.splice_percent, settings.negative_count
    made = Negatives.make(source.inputs[:], source.labels, *recipe, seed).features
    negatives = Pool(made, classes + k_means(made, settings.negative_classes_for(classes)))

    def update(step: Step) -> Losses:
        known, unknown = step.draw(source, "source"), step.draw(negatives, "negatives")
        known_logits, logits = step.logits(known, unknown)
        real, negative = label_loss(known_logits, known.labels).mean(), label_loss(logits, unknown.labels).mean()
        return step.minimise(Losses({"source": real, "negative": settings.negative_weight * negative}))

    return update
