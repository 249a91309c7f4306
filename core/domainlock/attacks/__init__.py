"""Attempts to undo a lock. To add one, write its file and list it here, or write a plug-in."""

from domainlock.attacks.align import Align, Wake
from domainlock.attacks.attack import Attack
from domainlock.attacks.distil import Distil
from domainlock.attacks.fine_tune import FewShot1, FewShot5, FewShot20, FineTune, FineTuneReset
from domainlock.attacks.prune import Prune
from domainlock.attacks.relabel import Relabel, Reread
from domainlock.attacks.remove_guard import RemoveGuard
from domainlock.attacks.restyle import Restyle
from domainlock.attacks.shot import Shot
from domainlock.attacks.transntl import TransNtl

STANDARD: list[type[Attack]] = [
    Relabel, Restyle, RemoveGuard, Reread, Align, Wake, Prune, FineTune, FineTuneReset, TransNtl, Shot,
    FewShot1, FewShot5, FewShot20, Distil,
]  # fmt: skip
ATTACKS = {attack.name: attack for attack in STANDARD}
