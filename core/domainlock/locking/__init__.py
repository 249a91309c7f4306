"""The locking methods. To add one, write its file and list it here."""

from domainlock.locking.dso import Dso
from domainlock.locking.supervised import Supervised
from domainlock.locking.tdso import Tdso
from domainlock.training.method import Method

METHODS: dict[str, type[Method]] = {
    Tdso.name: Tdso,
    Dso.name: Dso,
    Supervised.name: Supervised,
}
