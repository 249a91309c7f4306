"""The same arithmetic in fewer operations. Neither shortcut changes what a model file holds."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn.functional import conv2d
from torch.nn.utils.fusion import fuse_conv_bn_eval


class LeanConv2d(nn.Conv2d):
    """A padded 3×3 convolution that trains faster on a 2×2 map, where five of its nine taps read only padding."""

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training or maps.shape[2:] != (2, 2):
            return super().forward(maps)
        # Sliding the map over the kernel makes just the products that count, in the opposite order.
        outputs = conv2d(self.weight, maps).flip(2, 3).permute(1, 2, 3, 0).contiguous()
        return (outputs if self.bias is None else outputs + self.bias.to(outputs.dtype)).permute(0, 3, 1, 2)


def make_lean(model: nn.Module) -> None:
    for layer in model.modules():
        if (
            type(layer) is nn.Conv2d
            and (layer.kernel_size, layer.groups, layer.padding_mode) == ((3, 3), 1, "zeros")
            and layer.stride == layer.padding == layer.dilation == (1, 1)
        ):
            layer.__class__ = LeanConv2d


def fold_batch_norms(model: nn.Module) -> None:
    """For inference. Each convolution must feed only the BatchNorm that is listed after it, as in a ResNet."""
    for parent in list(model.modules()):
        for (name, layer), (next_name, following) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and type(following) is nn.BatchNorm2d:
                parent.add_module(name, fuse_conv_bn_eval(layer, following))
                parent.add_module(next_name, nn.Identity())
