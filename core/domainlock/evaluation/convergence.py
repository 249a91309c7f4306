"""How many images DSO's theory asks for."""

import math


def excess_risk_bound(images: int, radius: float, loss_bound: float = 1.0, failure: float = 0.05) -> float:
    """Theorem 1.5 in the supplement of Wang et al., for the χ² ball (k = 2) and s_k = 1.

    The covering number is taken as 1, which only flatters the bound: the chance of failure is then 2·exp(−u).
    """
    spread, u = math.sqrt(1 + 2 * radius), math.log(2 / failure)
    width = math.sqrt(max(spread / (spread - 1), 2)) * loss_bound + 0.5
    return 30 * spread**2 * (0.5 + math.sqrt(u + math.log(images))) * width**2 / math.sqrt(images)
