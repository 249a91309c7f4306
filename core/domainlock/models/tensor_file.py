"""Tensors with a JSON header, in one safetensors file. Nothing is ever pickled."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from domainlock.errors import ModelError
from domainlock.storage import write_atomically

FORMAT = 5
_HEADER_KEY, _CHECKSUM_KEY = "domainlock", "sha256"


def write_tensors(path: Path, tensors: Mapping[str, Tensor], **header: Any) -> None:
    """With a checksum, so that any damage is noticed on reading."""
    plain = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    metadata = {_HEADER_KEY: json.dumps({"format": FORMAT, **header})}
    metadata[_CHECKSUM_KEY] = _checksum(metadata[_HEADER_KEY], plain)
    write_atomically(path, safetensors.torch.save(plain, metadata))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((metadata := file.metadata() or {})[_HEADER_KEY])
            if header["format"] > FORMAT:
                raise ModelError(f"{path.name} was written by a newer DomainLock. Upgrade to open it.")
            # Cloned, so that the tensors outlive any change to the mapped file.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        has_checksum = _CHECKSUM_KEY in metadata or header["format"] >= 3
        if has_checksum and metadata[_CHECKSUM_KEY] != _checksum(metadata[_HEADER_KEY], tensors):
            raise ValueError
        return tensors, header
    except FileNotFoundError:
        raise ModelError(f"{path} is missing.") from None
    except safetensors.SafetensorError, KeyError, ValueError, TypeError:
        raise ModelError(f"{path.name} is damaged, or is not a DomainLock file.") from None


def _checksum(header: str, tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(header.encode())
    for name in sorted(tensors):
        digest.update(f"{name} {tensors[name].dtype} {list(tensors[name].shape)}".encode())
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    start = f"{prefix}."
    return {name.removeprefix(start): tensor for name, tensor in tensors.items() if name.startswith(start)}
