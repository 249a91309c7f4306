"""The processor that the work runs on, and the fastest precision that it supports."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from domainlock.errors import ConfigError


@dataclass(frozen=True)
class Device:
    where: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, name: str = "auto", mixed_precision: bool = True) -> Self:
        where = _find(name)
        return cls(where, _half_precision(where) if mixed_precision else torch.float32)

    def __str__(self) -> str:
        if self.where.type == "cuda":
            processor = torch.cuda.get_device_name(self.where)
        elif self.where.type == "mps":
            processor = "Apple GPU"
        else:
            processor = f"CPU, {torch.get_num_threads()} threads"
        return f"{processor}, {str(self.dtype).removeprefix('torch.')}"

    def autocast(self) -> AbstractContextManager[object]:
        if self.dtype == torch.float32:
            return torch.autocast("cpu", enabled=False)
        return torch.autocast(self.where.type, self.dtype)

    def place[ModuleT: nn.Module](self, module: ModuleT) -> ModuleT:
        return module.to(self.where, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def send(self, tensor: Tensor) -> Tensor:
        """Copy from the host without waiting for the device."""
        if self.where.type == "cuda" and tensor.is_cpu:
            tensor = tensor.pin_memory()
        return tensor.to(self.where, non_blocking=self.where.type == "cuda")


def _find(name: str) -> torch.device:
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    present = [f"cuda:{index}" for index in range(gpus)]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    name = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if name not in present:
        raise ConfigError(f"This machine has no device '{name}'. It has: {', '.join(present)}.")
    return torch.device(name)


def _half_precision(where: torch.device) -> torch.dtype:
    """Without native instructions, half precision is slower than float32."""
    if where.type == "cuda":
        major, _ = torch.cuda.get_device_capability(where)
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    if where.type == "mps":
        return torch.bfloat16 if torch.backends.mps.is_macos_or_newer(14, 0) else torch.float32
    abilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else torch.float32
