from .api import adapt, audit, check, check_data, export, fetch, inherit, load, lock, rank, resume, sweep
from .attacks.attack import Attack, RetrainingAttack
from .deciding.model import LockedModel
from .errors import DomainLockError
from .inheriting.method import AdaptMethod
from .pipelines.audit.config import AuditConfig
from .pipelines.audit.pipeline import run_audit
from .pipelines.callback import Callback
from .pipelines.lock.config import LockConfig
from .pipelines.lock.pipeline import run_lock
from .pipelines.open_set.adapt import run_adapt
from .pipelines.open_set.config import AdaptConfig, InheritConfig
from .pipelines.open_set.inherit import run_inherit
from .pipelines.plugins import load_plugins
from .training.losses import Losses
from .training.method import Method

__all__ = [
    "AdaptConfig", "AdaptMethod", "Attack", "AuditConfig", "Callback", "DomainLockError", "InheritConfig", "LockConfig",
    "LockedModel", "Losses", "Method", "RetrainingAttack", "adapt", "audit", "check", "check_data", "export", "fetch",
    "inherit", "load", "load_plugins", "lock", "rank", "resume", "run_adapt", "run_audit", "run_inherit", "run_lock",
    "sweep",
]  # fmt: skip
