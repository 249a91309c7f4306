"""What to audit, with which attacks, and on which images."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field

from domainlock.errors import ConfigError
from domainlock.pipelines.config import Config, chosen_by_name, validated
from domainlock.pipelines.plugins import load_plugins
from domainlock.pipelines.settings import ClassNames, Location, Locations, Renamings, locate_all, one_or_many
from domainlock.training.method import Named


class AuditConfig(Config):
    """An attack's own setting is written `ATTACK.SETTING`. Reading a config loads no attack, and so no torch."""

    kind = "audit"

    model: Location  # A model file, or a finished run's folder.
    source: Locations = ()
    unauthorized: Locations = ()
    rename: Renamings = Field(default_factory=dict)
    steps: int = Field(200, ge=4, le=1_000_000, description="For each attack that trains.")
    attacks: ClassNames | None = None  # By default, all that are built in or loaded.
    attack_settings: dict[str, Any] = Field(default_factory=dict, exclude=True)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], plugins: Mapping[str, Any] | None = None) -> Self:
        """`attacks` may hold names, classes and instances."""
        given = {
            key: value for key, value in settings.items() if key in cls.model_fields or not isinstance(value, dict)
        }
        for attack in settings.keys() - given.keys():  # TOML reads a dotted key as a table.
            given |= {f"{attack}.{key}": value for key, value in settings[attack].items()}
        if (attacks := given.get("attacks")) is not None and not isinstance(attacks, str):
            attacks = one_or_many(attacks)
            given["attacks"] = [attack if isinstance(attack, str) else load_plugins(attack)[0] for attack in attacks]
            for attack in filter(lambda attack: isinstance(attack, Named), attacks):
                given = {f"{attack.name}.{key}": value for key, value in attack.model_dump(mode="json").items()} | given
        own = {key: given.pop(key) for key in list(given) if "." in key}
        return super().from_settings(given | {"attack_settings": own})

    def settings(self) -> dict[str, Any]:
        return super().settings() | self.attack_settings

    def chosen_attacks(self) -> list[Any]:
        from domainlock.attacks import ATTACKS

        load_plugins()
        chosen = {name: dict[str, Any]() for name in self.attacks or ATTACKS}
        for key, value in self.attack_settings.items():
            name, _, setting = key.partition(".")
            if name not in chosen:
                raise ConfigError(f"The setting {key} belongs to none of the attacks: {', '.join(chosen)}.")
            chosen[name][setting] = value
        return [validated(chosen_by_name(ATTACKS, name, "attack"), own, name) for name, own in chosen.items()]

    def parts(self) -> dict[str, Any]:
        return {attack.name: type(attack) for attack in self.chosen_attacks()}

    def located(self) -> Self:
        if not self.source:
            raise ConfigError("A model file holds no images. Give its authorized domain with --source.")
        if not self.unauthorized:
            raise ConfigError("An audit needs an unauthorized domain, and there is none. Give one with --unauthorized.")
        attacks = self.chosen_attacks()
        own = {
            f"{attack.name}.{key}": value
            for attack in attacks
            for key, value in attack.model_dump(mode="json", exclude_defaults=True).items()
        }
        names = tuple(attack.name for attack in attacks) if self.attacks or self.plugins() else None
        domains = {role: locate_all(getattr(self, role)) for role in ("source", "unauthorized")}
        return self.model_copy(update=domains | {"attacks": names, "attack_settings": own})

    @property
    def locations(self) -> list[str]:
        return [*self.source, *self.unauthorized]

    @property
    def title(self) -> str:
        return ", ".join(self.names[location] for location in self.unauthorized)
