"""Everything that a talk without a network needs, fetched, warmed and tried."""

from collections.abc import Callable, Sequence
from functools import partial

import torch

from domainlock.data import builtin
from domainlock.data.naming import BUILT_IN
from domainlock.data.public.fetching import fetch
from domainlock.errors import DomainLockError, ModelError
from domainlock.models.architecture import BACKBONES, BUILT_IN_BACKBONES
from domainlock.models.backbone import Backbone
from domainlock.models.timm_models import verified_weights
from domainlock.runs.catalogue import recorded_run


def prepare(backbones: Sequence[str], sets: Sequence[str]) -> bool:
    """Whether all went well. After a step that fails, the others are still done."""
    names = [BACKBONES.get(name, name) for name in backbones if name not in BUILT_IN_BACKBONES]
    steps: dict[str, Callable[[], object]] = {
        "Built-in digits": lambda: [builtin.load(name) for name in BUILT_IN],
        "The recorded run": _try_recorded_run,
        **{f"Weights of {name}": partial(_try_backbone, name) for name in names},
        **{f"Data set {name}": partial(fetch, name) for name in sets},
    }
    outcomes = [_succeeds(name, step) for name, step in steps.items()]
    return all(outcomes)


def _succeeds(name: str, step: Callable[[], object]) -> bool:
    print(f"{name}: ", end="", flush=True)
    try:
        step()
    except DomainLockError as error:
        print(f"failed. {error}")
        return False
    print("ready")
    return True


def _try_recorded_run() -> None:
    run = recorded_run()
    explained = run.explainer().explain_samples(run.config.locations, 24)
    if {found.decision.decision for found in explained} != {"authorized", "unauthorized"}:
        raise ModelError("The recorded run does not decide as it should. Install DomainLock again.")


@torch.no_grad()
def _try_backbone(name: str) -> None:
    verified_weights(name)
    if not Backbone(name, 224, weights=True).eval().features(torch.zeros(1, 3, 224, 224)).isfinite().all():
        raise ModelError(f"{name} gives no finite features.")
