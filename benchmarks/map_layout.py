"""Our UMAP beside umap-learn's, on the built-in digits' pixels. It needs `pip install umap-learn`."""

import time
from functools import partial

import torch
from sklearn.manifold import trustworthiness
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from torch import Tensor

from benchmarks.common import print_header, print_row
from domainlock.data import builtin
from domainlock.evaluation.embedding import principal_components
from domainlock.evaluation.umap import umap_layout

_POINTS, _WIDTH, _NEIGHBOURS = 1500, 128, 15


def umap_learn_layout(points: Tensor) -> Tensor:
    from umap import UMAP

    return torch.from_numpy(UMAP(_NEIGHBOURS, min_dist=0.3).fit_transform(points.numpy()))


def main() -> None:
    print_header("Images", "Layout", "Seconds", "Trustworthiness", "Class told from the neighbours")
    for name in ("mnist-5k", "scanned-digits", "printed-digits"):
        digits = builtin.load(name)
        rows = torch.randperm(len(digits.labels), generator=torch.Generator().manual_seed(0))[:_POINTS].numpy()
        points = principal_components(torch.from_numpy(digits.images[rows]).flatten(1) / 255, _WIDTH)
        layouts = {"PCA": partial(principal_components, count=2), "ours": umap_layout, "umap-learn": umap_learn_layout}
        for title, lay_out in layouts.items():
            start = time.perf_counter()
            layout = lay_out(points).numpy()  # type: ignore[operator]
            seconds, trust = time.perf_counter() - start, trustworthiness(points, layout, n_neighbors=_NEIGHBOURS)
            told = cross_val_score(KNeighborsClassifier(), layout, digits.labels[rows]).mean()
            print_row([name, title, f"{seconds:.2f}", f"{trust:.3f}", f"{told:.1%}"])


if __name__ == "__main__":
    main()
