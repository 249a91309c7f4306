"""Inheritable models: a vendor trains one, and a client adapts it. To add a client's method, list it here."""

from domainlock.inheriting.inheritune import Inheritune
from domainlock.inheriting.method import AdaptMethod
from domainlock.inheriting.regroup import Regroup

ADAPT_METHODS: dict[str, type[AdaptMethod]] = {method.name: method for method in (Regroup, Inheritune)}
