"""Time and memory to make and cluster 50,000 negatives of ResNet-50's width, for 25 classes."""

import resource
import time

import torch

from benchmarks.common import print_header, print_row
from domainlock.inheriting.negatives import Negatives, k_means


def main() -> None:
    features, labels = torch.rand(5000, 2048), torch.arange(5000) % 25
    began = time.perf_counter()
    negatives = Negatives.make(features, labels, "splice", 15, 50_000, seed=0)
    made = time.perf_counter()
    k_means(negatives.features, 112)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes.
    print_header("Splicing, s", "K-means, s", "Peak memory of the process, GB")
    print_row([f"{figure:.1f}" for figure in (made - began, time.perf_counter() - made, peak)])


if __name__ == "__main__":
    main()
