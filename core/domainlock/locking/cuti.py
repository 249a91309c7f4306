from typing import TYPE_CHECKING

from pydantic import Field

from domainlock.locking.losses import capped_divergence
from domainlock.training.losses import Losses
from domainlock.training.method import Method

if TYPE_CHECKING:
    from torch import Tensor

    from domainlock.training.side_by_side import LockStep


def borrow_style(source: Tensor, target: Tensor, kernels: Tensor) -> Tensor:
    """f_t · sigmoid(W₁·std_s) + sigmoid(W₂·mean_s).

    Activations are (n, positions, c), and kernels (2, c + 1, c), with the bias last.
    """
    statistics = (source.var(1).add(1e-5).sqrt(), source.mean(1))
    scale, shift = (
        (values @ kernel[:-1] + kernel[-1]).sigmoid()[:, None]
        for values, kernel in zip(statistics, kernels, strict=True)
    )
    return target * scale + shift


class Cuti(Method):
    """Needs labelled unauthorized images: raises their loss, also when they borrow the source's style.

    Wang et al., "Model Barrier: A Compact Un-Transferable Isolation Domain" (CVPR 2023): L = KL_s − min(1, α·KL_t),
    scaled as in `ntl`. On odd steps the target's features borrow the source's style after each block.
    """

    name = "cuti"
    title = "CUTI"
    trains_on_unauthorized = True
    reads_unauthorized_labels = True
    trains_backbone = True

    loss_weight: float = Field(0.1, gt=0, title="Loss weight (α)", description="Scales the loss that is raised.")

    def losses(self, step: LockStep) -> Losses:
        import torch

        def restyle_target(stages_left: int, activations: Tensor) -> Tensor:
            channels = activations.shape[-1]
            bound = channels**-0.5  # As torch draws a new 1×1 convolution.
            kernels = step.uniform(f"style {stages_left}", -bound, bound, 2, channels + 1, channels)
            source, target = activations.flatten(1, -2).chunk(2)
            return torch.cat([source, borrow_style(source, target, kernels).to(source)]).view(activations.shape)

        source, target = step.authorized(), step.unauthorized()
        output = step.read(torch.cat([source.inputs, target.inputs]), restyle_target if step.number % 2 else None)
        logits, target_logits = output.logits.chunk(2)
        lock = -capped_divergence(target_logits, target.labels, self.loss_weight)
        return Losses({"supervised": step.supervised_loss(logits, source.labels), "lock": lock})
