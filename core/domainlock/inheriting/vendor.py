"""The vendor's two steps: Algorithm 1 in the supplement of Kundu et al. (CVPR 2020)."""

from torch import nn

from domainlock.inheriting.clustering import k_means
from domainlock.inheriting.negatives import Negatives
from domainlock.inheriting.settings import VendorSettings
from domainlock.models.inheritable import InheritableHead
from domainlock.training.batches import Pool, Sampler
from domainlock.training.descent import Descent, joint_logits
from domainlock.training.learner import Learner, Schedule
from domainlock.training.method import Losses, label_loss


def pretraining(module: nn.Module, classes: int, source: Pool, sampler: Sampler, schedule: Schedule) -> Descent:
    """L_b: cross-entropy on G_s alone. `module` is the head, with the backbone before it if that learns too."""

    def losses_at(step: int) -> Losses:
        batch = sampler.draw(source, "pretraining", step)
        (logits,) = joint_logits(module.train(), sampler.device, batch)
        return Losses({"source": label_loss(logits[:, :classes], batch.labels).mean()})

    return Descent(Learner(module, sampler.device, schedule.weight_decay), schedule, losses_at)


def negative_training(
    head: InheritableHead, source: Pool, sampler: Sampler, settings: VendorSettings, schedule: Schedule
) -> Descent:
    """L_s: cross-entropy over all classes, on source features and on negatives labelled by K-means."""
    made = Negatives.make(
        source.inputs[:],
        source.labels,
        settings.negatives,
        settings.splice_percent,
        settings.negative_count,
        sampler.seed,
    )
    negatives = Pool(made.features, head.classes + k_means(made.features, head.negative.out_features))

    def losses_at(step: int) -> Losses:
        real, negative = sampler.draw(source, "source", step), sampler.draw(negatives, "negatives", step)
        real_logits, negative_logits = joint_logits(head.train(), sampler.device, real, negative)
        return Losses(
            {
                "source": label_loss(real_logits, real.labels).mean(),
                "negative": settings.negative_weight * label_loss(negative_logits, negative.labels).mean(),
            }
        )

    return Descent(Learner(head, sampler.device, schedule.weight_decay), schedule, losses_at)
