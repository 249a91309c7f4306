"""What is kept about a model file that was made elsewhere, so that it can be listed among the runs."""

from typing import Literal, Self

from domainlock.runs.config import RunConfig
from domainlock.storage import Record
from domainlock.training.method import Named


class Imported(Named):
    """A model from a file."""

    name = "import"
    title = "Imported"


class ImportConfig(RunConfig):
    kind = "import"
    methods = {Imported.name: Imported}  # noqa: RUF012

    method: Imported
    file_name: str

    def located(self) -> Self:
        return self

    @property
    def locations(self) -> list[str]:
        return []

    @property
    def title(self) -> str:
        return self.file_name


class ImportedModel(Record):
    file_name = "result.json"

    kind: Literal["lock", "inherit", "adapt"]
    refusal_rate: float
    rate_warning: str | None
    card: str
