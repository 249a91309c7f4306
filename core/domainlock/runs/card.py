"""The model card: plain text that travels with an exported model."""

import textwrap
import time
from collections.abc import Iterator
from importlib.metadata import version

from domainlock.analysis.result import TABLE_KEY
from domainlock.deciding.model import LockedModel
from domainlock.models.tensor_file import FORMAT
from domainlock.runs.kinds import ClientRun, LockRun, OpenSetRun
from domainlock.runs.run import Run

_WIDTH = 100
_PURPOSES = {
    "lock": "An image classifier, locked to",
    "inherit": "An inheritable image classifier, for clients to adapt. It was trained on",
    "adapt": "An image classifier that can answer 'unknown', adapted to",
}
_LIMITS = (
    "Whoever holds this file can remove the guard, ignore a refusal, or fine-tune the network. The guard binds only "
    "those who reach the model through an API.",
    "Domains that were not tested may be accepted, the more so the more they look like the authorized one.",
    "Images that were restyled or crafted to look authorized may be accepted.",
    "The refusal rate holds for images drawn as the calibration images were. A new camera or new lighting raises it.",
    "The file is not encrypted or signed. It holds no training images, but weights can leak something of them.",
)


def model_card(model: LockedModel, run: Run | None) -> str:
    """Without its run, a model file says nothing of what was measured."""
    info, network = model.info, model.info.architecture
    about = [
        f"{_PURPOSES[info.kind]} {', '.join(info.authorized)}.",
        f"Method: {info.method}. Unauthorized domains seen in training: {', '.join(info.seen) or 'none'}.",
        f"Network: {network.backbone} at {network.image_size} px.",
        *([f"The lock is in {run.locked_layers}."] if isinstance(run, LockRun) and run.locked_layers else []),
        f"Classes: {', '.join(info.classes)}.",
        f"The guard refuses at most about {model.refusal_rate:.1%} of authorized images. It was calibrated on "
        f"{len(model.calibration):,} of them, counting near-duplicates once.",
        *([model.rate_warning] if model.rate_warning else []),
        f"Written by DomainLock {version('domainlock')}, in format {FORMAT}.",
    ]
    sections = {
        "Model": about,
        "What was measured": list(_measured(run)),
        "Attempts to undo the lock": list(_audited(run)),
        "What it does not protect against": _LIMITS,
        "Preprocessing": [model.preprocessing],
    }
    return "\n\n".join(
        "\n".join([title.upper(), *(textwrap.fill(f"- {line}", _WIDTH, subsequent_indent="  ") for line in lines)])
        for title, lines in sections.items()
        if lines
    )


def _audited(run: Run | None) -> Iterator[str]:
    if isinstance(run, LockRun):
        yield audit.result.verdict if (audit := run.audit) else "It has not been audited."


def _measured(run: Run | None) -> Iterator[str]:
    if not isinstance(run, LockRun | OpenSetRun):
        yield "Not known: this file was not exported from its run."
        return
    images = "the unlabelled images that it adapted to" if isinstance(run, ClientRun) else "held-out images"
    day = time.strftime("%Y-%m-%d", time.localtime(run.created))
    yield f"One run, on {day}, with seed {run.config.seed}, on {images}."
    for row in run.result.table():
        yield " ".join(f"{heading}: {value}." for heading, value in row.items() if value)
    if isinstance(run, LockRun):
        yield f"Verdict on the network alone: {run.result.network.verdict}. {run.result.network.reason}"
        yield f"Verdict with the guard: {run.result.with_guard.verdict}. {run.result.with_guard.reason}"
        yield TABLE_KEY
