"""Finished cells: a line of JSON each, kept with the source so that the tables can be written without running."""

from pathlib import Path

from pydantic import BaseModel, field_serializer

from domainlock.evaluation.measures import DomainScore

FILE = Path(__file__).with_name("measured.jsonl")


class Measured(BaseModel):
    key: str
    plan: str
    chance: float
    domains: list[DomainScore]
    files: dict[str, dict[str, float]] = {}  # See files.py.

    @field_serializer("domains")
    def _rounded(self, domains: list[DomainScore]) -> list[dict[str, object]]:
        return [{key: round(v, 4) if isinstance(v, float) else v for key, v in score} for score in domains]


def load() -> dict[str, Measured]:
    lines = FILE.read_text(encoding="utf-8").splitlines() if FILE.exists() else []
    return {measured.key: measured for measured in map(Measured.model_validate_json, lines)}


def append(measured: Measured) -> None:
    with FILE.open("a", encoding="utf-8") as file:
        file.write(measured.model_dump_json() + "\n")
