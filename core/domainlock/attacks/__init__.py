"""Attempts to undo a lock. To add one, write its file and list it here, or write a plug-in."""

from domainlock.attacks.attack import Attack
from domainlock.attacks.fine_tune import FewShot1, FewShot5, FewShot20, FineTune, FineTuneReset
from domainlock.attacks.relabel import Relabel, RelabelUnguarded
from domainlock.attacks.remove_guard import DropRefusal, RemoveGuard
from domainlock.attacks.restyle import Restyle
from domainlock.attacks.shot import Shot
from domainlock.attacks.transntl import TransNtl

STANDARD: list[type[Attack]] = [
    Relabel, Restyle, RemoveGuard, DropRefusal, RelabelUnguarded, FineTune, FineTuneReset, TransNtl, Shot,
    FewShot1, FewShot5, FewShot20,
]  # fmt: skip
ATTACKS = {attack.name: attack for attack in STANDARD}
