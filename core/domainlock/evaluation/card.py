"""The model card: plain text that travels with an exported model."""

import textwrap
from collections.abc import Sequence
from importlib.metadata import version

from domainlock.deciding.model import LockedModel
from domainlock.models.tensor_file import FORMAT

_WIDTH = 100

_LIMITS = (
    "Whoever holds this file can remove the guard, fine-tune the network, or teach a new one from its answers. The "
    "guard binds only those who reach the model through an API.",
    "Domains that were not tested may be accepted, the more so the more they look like the authorized one.",
    "Images that were restyled or crafted to look authorized may be accepted.",
    "The refusal rate holds for images drawn as the calibration images were. A change of camera or lighting beyond "
    "the model's tolerance raises it.",
    "The file is not encrypted or signed. It holds no training images, but weights can leak something of them.",
)


_UNKNOWN = ("Not known: this file was not exported from its run.",)


def model_card(
    model: LockedModel,
    about_lock: Sequence[str] = (),
    measured: Sequence[str] = _UNKNOWN,
    honest: Sequence[str] = (),
    audited: Sequence[str] = (),
) -> str:
    """Only its run knows what goes beside the model."""
    info, network = model.info, model.info.architecture
    about = [
        f"An image classifier{' that can answer unknown' * bool(network.negative_classes)}.",
        f"Authorized domains: {', '.join(info.authorized)}.",
        f"Method: {info.method}. Unauthorized domains seen in training: {', '.join(info.seen) or 'none'}.",
        f"Network: {network.backbone} at {network.image_size} px.",
        *about_lock,
        f"Classes: {', '.join(info.classes)}.",
        f"The guard refuses at most about {model.refusal_rate:.1%} of authorized images. It was calibrated on "
        f"{len(model.calibration):,} of them, counting near-duplicates once.",
        *([f"Tolerance of honest changes: {info.tolerance}."] if info.tolerance else []),
        *([model.rate_warning] if model.rate_warning else []),
        f"Written by DomainLock {version('domainlock')}, in format {FORMAT}.",
    ]
    sections = {
        "Model": about,
        "What was measured": measured,
        "Authorized images after honest changes": honest,
        "Attempts to undo the lock": audited,
        "What it does not protect against": _LIMITS,
        "Preprocessing": [model.preprocessing],
    }
    return "\n\n".join(
        "\n".join([title.upper(), *(textwrap.fill(f"- {line}", _WIDTH, subsequent_indent="  ") for line in lines)])
        for title, lines in sections.items()
        if lines
    )
