"""Taking a model away as one file, and bringing one back."""

import os
import tempfile
from pathlib import Path

from domainlock.deciding.model import LockedModel
from domainlock.errors import ModelError
from domainlock.runs.card import model_card
from domainlock.runs.catalogue import create_run, find_run, model_file_of
from domainlock.runs.imported import ImportConfig, ImportedModel
from domainlock.runs.kinds import LockRun
from domainlock.runs.records import Status
from domainlock.runs.run import Run


def carded_model(reference: str | os.PathLike[str]) -> LockedModel:
    model = LockedModel.load(model_file_of(reference), "cpu")
    if model.card is None:
        run = None if Path(reference).expanduser().is_file() else find_run(reference)
        model.card = model_card(model, run)
        if isinstance(run, LockRun):
            model.verdict = run.result.with_guard.verdict, run.result.with_guard.reason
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


def exported_bytes(run: Run, ending: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        return export_model(run, Path(folder, f"model{ending}"), overwrite=False).read_bytes()


def import_model(name: str, content: bytes) -> Run:
    """Nothing is kept unless the file is a whole model."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "The file")).write_bytes(content)  # Errors call it by this name.
        model = carded_model(file)
    assert model.card is not None
    run = create_run(ImportConfig.from_settings({"file_name": name}))
    model.save(run.model_file)
    run.write(
        ImportedModel(
            kind=model.info.kind, refusal_rate=model.refusal_rate, rate_warning=model.rate_warning, card=model.card
        )
    )
    run.write(Status(state="finished"))
    return run
