"""What has an id and a folder of its own: a run, or an imported model."""

import json
import time
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from domainlock.errors import RunError
from domainlock.storage import Folder, Record, write_atomically

FORMAT = 5
KINDS: dict[str, Any] = {}  # Each subclass of Stored enters itself.
CONFIG_FILE = "config.json"
OWN_FOLDERS = ("audit", "audit-attempt", "map")
OWN_FILES = (
    CONFIG_FILE, "status.json", "setup.json", "result.json", "name.json", "metrics.jsonl", "sample-weights.json",
    "called-unknown.json", "answers.csv", "worker.log", "worker.lock", "map.lock", "map.started", "stop",
    "split.npz", "audit.lock", "reserve", "vendor.json", "checkpoint-[0-9]*.safetensors", "frame-[0-9]*.safetensors",
    *(f"{name}.safetensors" for name in ("model", "baseline", "gallery", "atlas", "negatives", "umap", "vendor")),
)  # fmt: skip


class Name(Record):
    file_name = "name.json"

    name: str | None = None


def file_called(name: str) -> Any:
    return property(lambda folder: folder.path / name)


class Stored(Folder):
    kind: ClassVar[str]
    page: ClassVar[str]  # Of the app, which shows it.
    network_names: ClassVar[dict[str, str]]  # What its networks are called, "before" and "after" training.

    title: Any

    model_file: Path = file_called("model.safetensors")
    split_file: Path = file_called("split.npz")
    metrics_file: Path = file_called("metrics.jsonl")

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in {self.path}>"

    @property
    def id(self) -> str:
        return str(self.header["id"])

    @property
    def created(self) -> float:
        return float(self.header["created"])

    @property
    def name(self) -> str | None:
        """The one that the user gave it."""
        return (self.read(Name) or Name()).name

    @property
    def is_gone(self) -> bool:
        """Whether its folder was moved or deleted since it was opened. Another run may lie there by now."""
        try:
            return Stored(self.path).id != self.id
        except RunError:
            return True

    @property
    def checkpoint_files(self) -> list[Path]:
        """In the order of their stages."""
        return sorted(self.path.glob("checkpoint-[0-9]*.safetensors"), key=lambda file: (len(file.name), file.name))

    @cached_property
    def header(self) -> dict[str, Any]:
        try:
            header = json.loads((self.path / CONFIG_FILE).read_bytes())
            if header["format"] > FORMAT:
                raise RunError(f"{self.path} was written by a newer DomainLock. Upgrade to open it.")
            return {"plugins": {}} | header | {key: header[key] for key in ("kind", "id", "created", "settings")}
        except OSError, ValueError, KeyError, TypeError:
            raise RunError(f"{self.path} is not a run folder, or its {CONFIG_FILE} is damaged.") from None

    def model(self, device: str = "auto") -> Any:
        from domainlock.deciding.model import LockedModel

        return LockedModel.load(self.model_file, device)

    def explainer(self, device: str = "auto") -> Any:
        from domainlock.evaluation.explaining import Explainer

        return Explainer(self.model(device))

    def write_header(self, new_id: str, settings: dict[str, Any], plugins: dict[str, Any]) -> None:
        header = {"format": FORMAT, "kind": self.kind, "id": new_id, "created": time.time(), "settings": settings}
        vars(self)["header"] = header = header | {"plugins": plugins}
        write_atomically(self.path / CONFIG_FILE, json.dumps(header, indent=2).encode())


def open_stored(path: Path) -> Any:
    if (kind := KINDS.get(Stored(path).header["kind"])) is None:
        raise RunError(f"{path} is a kind of run that only a newer DomainLock knows. Upgrade to open it.")
    _ = (found := kind(path)).title  # Raises if its settings are damaged.
    return found


class ModelFacts(Record):
    """So that lists need not open the model."""

    file_name = "result.json"

    kind: str


class ImportedModel(Stored):
    kind, page, network_names = "import", "authorize", {"after": "Imported"}
    finished, is_active, is_busy, standing, verdicts = True, False, False, "imported", ()

    @property
    def title(self) -> str:
        return f"Imported: {self.header['settings']['file_name']}"

    @property
    def result(self) -> ModelFacts:
        if (facts := self.read(ModelFacts)) is None:
            raise RunError(f"The record of the imported model {self.id} is missing or damaged.")
        return facts

    @property
    def model_kind(self) -> str:
        return self.result.kind
