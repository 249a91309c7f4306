"""Taking a model away as one file, and bringing one back."""

import os
import tempfile
from pathlib import Path
from typing import Any

from domainlock.errors import ModelError
from domainlock.runs.catalogue import find_run, load_model, new_id
from domainlock.runs.lock_run import LockRun
from domainlock.runs.stored import ImportedModel, ModelFacts, Stored
from domainlock.storage import runs_folder


def carded_model(reference: str | os.PathLike[str]) -> Any:
    from domainlock.evaluation.card import (
        model_card,  # It loads torch, which pages do without until a file is asked for.
    )

    model = load_model(reference, "cpu")
    if model.card is None:
        run = None if Path(reference).expanduser().is_file() else find_run(reference)
        model.card = model_card(model, **run.card_facts() if run else {})
    return model


def export_model(reference: str | os.PathLike[str], file: Path, overwrite: bool) -> Path:
    if file.is_dir():
        raise ModelError(f"{file} is a folder. Give the name of a file, such as {file / 'model.safetensors'}.")
    if file.suffix.lower() not in ("", ".safetensors", ".onnx"):
        raise ModelError(f"DomainLock writes no {file.suffix} files. End the name in .safetensors or .onnx.")
    if file.exists() and file.stat().st_size and not overwrite:
        raise ModelError(f"{file} exists. Give another name, or ask to overwrite it.")
    model = carded_model(reference)
    if file.suffix.lower() == ".onnx":
        from domainlock.deciding.onnx_file import save_onnx

        save_onnx(model, file)
    else:
        model.save(file)
    return file


def protection_of(reference: str | os.PathLike[str]) -> str:
    """What its file protects against, in one line."""
    run = None if Path(reference).expanduser().is_file() else find_run(reference)
    if isinstance(run, LockRun):
        return run.protection
    return "Its guard binds those who reach it through an API. Whoever holds the file can remove the guard."


def exported_bytes(run: Stored, ending: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        return export_model(run, Path(folder, f"model{ending}"), overwrite=False).read_bytes()


def import_model(name: str, content: bytes) -> ImportedModel:
    """Nothing is kept unless the file is a whole model."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "The file")).write_bytes(content)  # Errors call it by this name.
        model = carded_model(file)

    imported = ImportedModel(runs_folder() / new_id("import"))
    model.save(imported.model_file)
    imported.write(ModelFacts(kind=model.info.kind))
    imported.write_header(imported.path.name, {"file_name": name}, {})  # Last, since that lists it.
    return imported
