"""Laying points out on a plane. Distances are cosine distances."""

import warnings

import torch
from torch import Tensor
from torch.nn.functional import normalize

_NEIGHBOURS = 15
_ANCHORS = 5


_UMAP = {"metric": "precomputed", "min_dist": 0.3, "random_state": 0, "n_jobs": 1, "compatibility_layout": True}


def pca_layout(embedding: Tensor) -> Tensor:
    """Instant, and shown until the UMAP is ready. (n, d) -> (n, 2)"""
    rows = normalize(embedding)
    rows = rows - rows.mean(0)
    directions = rows[:2].T  # Subspace iteration from a fixed start, so that the layout holds still.
    for _ in range(20):
        directions = torch.linalg.qr(rows.T @ (rows @ directions)).Q
    return _standard(rows @ directions)


def umap_layout(embedding: Tensor) -> Tensor:
    """Compiles for most of a minute the first time: call it in a worker only. (n, d) -> (n, 2)"""
    from umap import UMAP

    rows = normalize(embedding)
    distances = (1 - rows @ rows.T).clamp(min=0).fill_diagonal_(0).numpy()
    reducer = UMAP(min(_NEIGHBOURS, len(rows) - 1), init=pca_layout(embedding).numpy(), **_UMAP)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return _standard(torch.from_numpy(reducer.fit_transform(distances)))


def aligned(layout: Tensor, reference: Tensor) -> Tensor:
    """Turned or mirrored to lie as the reference does, so that two layouts of the same points compare."""
    left, _, right = torch.linalg.svd(layout.T @ reference)
    return layout @ left @ right


def nearest(queries: Tensor, embedding: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Distances and rows of the nearest points. (q, d), (n, d) -> (q, count), (q, count)"""
    found = (normalize(queries) @ normalize(embedding).T).topk(min(count, len(embedding)))
    return (1 - found.values).clamp(min=0), found.indices


def place(queries: Tensor, embedding: Tensor, layout: Tensor) -> Tensor:
    """New points among their nearest laid-out ones, without moving those. -> (q, 2)"""
    distances, rows = nearest(queries, embedding, _ANCHORS)
    weights = normalize((distances + 1e-6) ** -4, p=1)
    return (weights[..., None] * layout[rows]).sum(1)


def _standard(layout: Tensor) -> Tensor:
    layout = layout - layout.mean(0)
    return layout / layout.std().clamp(min=1e-9)
