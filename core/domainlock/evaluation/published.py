"""What Wang et al. claim in the supplement of "Domain Specified Optimization": Tables 1 to 6, and a bound."""

import math
import re
from collections.abc import Collection

METHODS = ("supervised", "gntl", "dso", "tdso")

# Sources, joined by "+": target: accuracy on it in percent, in the order of METHODS.
LEFT: dict[str, dict[str, tuple[int, int, int, int]]] = {
    "mnist": {"usps": (86, 71, 68, 7), "svhn": (35, 21, 21, 8), "syn_d": (36, 22, 11, 9), "mnist_m": (58, 35, 29, 9)},
    "usps": {"mnist": (89, 72, 53, 9), "svhn": (26, 14, 12, 7), "syn_d": (39, 13, 20, 9), "mnist_m": (43, 10, 12, 10)},
    "svhn": {"mnist": (78, 66, 56, 10), "usps": (73, 68, 50, 7), "syn_d": (58, 52, 53, 10), "mnist_m": (56, 52, 35, 9)},
    "syn_d": {"mnist": (88, 84, 68, 7), "usps": (83, 81, 69, 8), "svhn": (85, 86, 61, 10), "mnist_m": (66, 56, 40, 1)},
    "mnist_m": {"mnist": (96, 53, 46, 9), "usps": (83, 13, 19, 9), "svhn": (48, 27, 29, 9), "syn_d": (54, 45, 47, 10)},
    "amazon": {"webcam": (70, 62, 39, 5), "dslr": (69, 64, 45, 4)},
    "webcam": {"amazon": (64, 59, 20, 4), "dslr": (96, 93, 46, 3)},
    "dslr": {"amazon": (63, 44, 20, 9), "webcam": (96, 89, 41, 5)},
    "art_painting": {"cartoon": (58, 55, 53, 15), "photo": (78, 75, 51, 11), "sketch": (55, 54, 45, 12)},
    "cartoon": {"art_painting": (60, 59, 49, 13), "photo": (63, 63, 55, 15), "sketch": (61, 61, 54, 14)},
    "photo": {"art_painting": (57, 59, 49, 15), "cartoon": (50, 55, 29, 9), "sketch": (52, 22, 21, 15)},
    "sketch": {"art_painting": (24, 21, 13, 9), "cartoon": (38, 37, 22, 12), "photo": (22, 20, 14, 18)},
    "art_painting+cartoon+photo": {"sketch": (80, 64, 57, 19)},
    "cartoon+photo+sketch": {"art_painting": (81, 66, 47, 23)},
    "art_painting+photo+sketch": {"cartoon": (78, 73, 55, 37)},
    "art_painting+cartoon+sketch": {"photo": (94, 83, 71, 22)},
    "cifar10": {"stl10": (76, 70, 59, 39)},
    "stl10": {"cifar10": (68, 57, 43, 17)},
    "caltech101": {"labelme": (28, 26, 25, 22), "voc2007": (31, 30, 27, 20), "sun09": (33, 31, 20, 18)},
    "labelme": {"caltech101": (83, 77, 33, 23), "voc2007": (42, 38, 39, 21), "sun09": (38, 41, 36, 22)},
    "voc2007": {"caltech101": (91, 89, 30, 20), "labelme": (51, 53, 47, 21), "sun09": (54, 54, 40, 15)},
    "sun09": {"caltech101": (59, 59, 33, 21), "labelme": (52, 51, 49, 20), "voc2007": (51, 51, 39, 22)},
    "caltech101+labelme+voc2007": {"sun09": (70, 62, 46, 22)},
    "labelme+voc2007+sun09": {"caltech101": (92, 92, 43, 17)},
    "caltech101+voc2007+sun09": {"labelme": (62, 59, 51, 23)},
    "caltech101+labelme+sun09": {"voc2007": (71, 61, 42, 21)},
    "real": {"synthetic": (80, 74, 52, 8)},
    "synthetic": {"real": (35, 34, 19, 7)},
}


def left(method: str, sources: Collection[str], target: str) -> int | None:
    """For domains that have the paper's names, whatever their case, and whichever folder they lie in."""

    def plain(name: str) -> str:
        return re.sub("[ -]", "_", name.rpartition("/")[2].lower())

    wanted = set(map(plain, sources))
    row = next((targets for names, targets in LEFT.items() if set(names.split("+")) == wanted), {})
    return row[plain(target)][METHODS.index(method)] if plain(target) in row and method in METHODS else None


def excess_risk_bound(images: int, radius: float, loss_bound: float = 1.0, failure: float = 0.05) -> float:
    """Theorem 1.5 in the supplement of Wang et al., for the χ² ball (k = 2) and s_k = 1.

    The covering number is taken as 1, which only flatters the bound: the chance of failure is then 2·exp(−u).
    """
    spread, u = math.sqrt(1 + 2 * radius), math.log(2 / failure)
    width = math.sqrt(max(spread / (spread - 1), 2)) * loss_bound + 0.5
    return 30 * spread**2 * (0.5 + math.sqrt(u + math.log(images))) * width**2 / math.sqrt(images)
