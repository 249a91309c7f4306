"""Nearest points in an embedding, and placing new ones on its layout."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

_ANCHORS = 5


def principal_components(rows: Tensor, count: int) -> Tensor:
    """By subspace iteration from a fixed start, so that the same rows give the same result. (n, d) -> (n, count)"""
    rows = rows - rows.mean(0)
    directions = torch.randn(rows.shape[1], count, generator=torch.Generator().manual_seed(0))
    for _ in range(4):
        directions = torch.linalg.qr(rows.T @ (rows @ directions)).Q
    return rows @ directions


def aligned(layout: Tensor, reference: Tensor) -> Tensor:
    """Moved, turned or mirrored to lie as the reference does, so that two layouts of the same points compare."""
    layout = layout - layout.mean(0)
    left, _, right = torch.linalg.svd(layout.T @ reference)
    return layout @ left @ right + reference.mean(0)


def nearest(queries: Tensor, embedding: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Distances and rows of the nearest points. (q, d), (n, d) -> (q, count), (q, count)"""
    return torch.cdist(queries, embedding).topk(min(count, len(embedding)), largest=False)


def place(queries: Tensor, embedding: Tensor, layout: Tensor) -> Tensor:
    """New points among their nearest laid-out ones, without moving those. -> (q, 2)"""
    distances, rows = nearest(queries, embedding, _ANCHORS)
    weights = normalize(((distances[:, :1] + 1e-6) / (distances + 1e-6)) ** 8, p=1)
    return (weights[..., None] * layout[rows]).sum(1)
