"""The locking methods. To add one, write its file and list it here, or write a plug-in. The first is the default."""

from domainlock.locking.cuti import Cuti
from domainlock.locking.dso import Dso
from domainlock.locking.gntl import Gntl
from domainlock.locking.ntl import Ntl
from domainlock.locking.seal import Seal
from domainlock.locking.seal_targeted import SealTargeted
from domainlock.locking.supervised import Supervised
from domainlock.locking.tdso import Tdso
from domainlock.training.method import Method

METHODS: dict[str, type[Method]] = {
    method.name: method for method in (Seal, SealTargeted, Dso, Tdso, Gntl, Ntl, Cuti, Supervised)
}
