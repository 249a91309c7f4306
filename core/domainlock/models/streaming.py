"""Inputs are held on the device if they are few, and otherwise read from disk a batch at a time."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from domainlock.data.stack import Stack

_HELD_BYTES = 256 << 20
_HELD_SHARE_OF_GPU = 0.2
HOST = torch.device("cpu")


@dataclass(frozen=True)
class Streamed:
    """Stands in for a tensor that is only ever indexed by row."""

    stack: Stack
    device: torch.device = HOST

    @property
    def shape(self) -> torch.Size:
        return torch.Size(self.stack.shape)

    @property
    def ndim(self) -> int:
        return len(self.stack.shape)

    def __len__(self) -> int:
        return len(self.stack)

    def __getitem__(self, rows: Any) -> Tensor:
        return torch.from_numpy(self.stack[rows.cpu().numpy() if isinstance(rows, Tensor) else rows]).to(self.device)

    def index_select(self, axis: int, rows: Tensor) -> Tensor:
        assert axis == 0
        return self[rows]


Inputs = Tensor | Streamed


def as_stack(inputs: Inputs) -> Stack:
    return inputs.stack if isinstance(inputs, Streamed) else Stack([inputs.cpu().numpy()])


def held(stack: Stack, device: torch.device = HOST) -> Inputs:
    room = _HELD_SHARE_OF_GPU * torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else _HELD_BYTES
    streamed = Streamed(stack, device)
    if len(stack) * stack.row_bytes > room:
        return streamed
    return streamed[:] if device == HOST else torch.cat([torch.from_numpy(part).to(device) for part in stack.chunks()])
