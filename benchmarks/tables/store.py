"""Finished cells: a line of JSON each, kept with the source so that the tables can be written without running."""

from pathlib import Path

from pydantic import BaseModel, field_serializer

from domainlock.evaluation.honest import HonestScore
from domainlock.evaluation.measures import DomainScore

FILE = Path(__file__).with_name("measured.jsonl")


class Measured(BaseModel):
    key: str
    plan: str
    chance: float
    domains: list[DomainScore]
    honest: list[HonestScore]
    refused: dict[str, float] = {}  # See files.py,
    named: dict[str, float] = {}  # for both.

    @field_serializer("domains", "honest")
    def _compact(self, scores: list[BaseModel]) -> list[dict[str, object]]:
        """Without the figures by class."""
        rows = [{key: value for key, value in score if not isinstance(value, dict)} for score in scores]
        return [{key: round(v, 4) if isinstance(v, float) else v for key, v in row.items()} for row in rows]


def load() -> dict[str, Measured]:
    lines = FILE.read_text(encoding="utf-8").splitlines() if FILE.exists() else []
    return {measured.key: measured for measured in map(Measured.model_validate_json, lines)}


def append(measured: Measured) -> None:
    with FILE.open("a", encoding="utf-8") as file:
        file.write(measured.model_dump_json() + "\n")
