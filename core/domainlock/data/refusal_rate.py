"""The refusal rate that a number of calibration images can support. It is known before any training."""

_BAD_LUCK = 0.05  # The chance that all the calibration images are more usual than that share of new ones.


def supported_rate(wanted: float, calibrating: int) -> float:
    """No p-value is below 1 / (n + 1), so a lower rate would never refuse anything."""
    return max(wanted, 1 / (calibrating + 1))


def rate_warning(wanted: float, calibrating: int, too_few_scenes: bool) -> str | None:
    warnings = []
    if (rate := supported_rate(wanted, calibrating)) > wanted:
        warnings.append(
            f"{calibrating} calibration image(s), counting near-duplicates once, are too few for a refusal rate of "
            f"{100 * wanted:.3g}%. The guard uses {100 * rate:.3g}%, the lowest rate that they support. That is "
            f"a mean: with bad luck, this model refuses {1 - _BAD_LUCK ** (1 / calibrating):.0%} of new authorized "
            "images. Add different ones to lower it."
        )
    if too_few_scenes:
        warnings.append(
            "The authorized images show too few scenes to hold one out. The refusal rate and the accuracy are those "
            "of further images of the same scenes. A new scene is likely to be refused."
        )
    return " ".join(warnings) or None
