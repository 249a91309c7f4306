"""A model file that was made elsewhere. It is listed among the runs, but has no config, worker or images."""

from domainlock.errors import RunError
from domainlock.runs.stored import Stored
from domainlock.storage import Record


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
