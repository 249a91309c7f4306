"""Which images train, which calibrate the guard, and which are held out for testing."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

TEST_SHARE = 0.20
CALIBRATION_SHARE = 0.15
MOST_CALIBRATING = 4000  # Of one domain. More would cost time and memory, and change nothing.


class Role(IntEnum):
    TRAINING = 0
    CALIBRATION = 1
    TEST = 2


def assign_roles(
    origins: NDArray[np.uint64],
    strata: NDArray[np.int64],
    is_test: NDArray[np.bool_],
    seed: int,
    settled: dict[int, Role],
) -> NDArray[np.int64]:
    """A role for each image, in proportion within each stratum. Images of one origin share a role.

    `settled` holds the roles that earlier domains gave to origins. They stand, and this domain's are added.
    The result depends on pixels and the seed, not on file names or their order.
    """
    has_test_part = is_test.any() and not is_test.all()
    if has_test_part:
        for origin in origins[is_test].tolist():
            settled.setdefault(origin, Role.TEST)
    test_share = 0.0 if has_test_part else TEST_SHARE
    calibration_share = CALIBRATION_SHARE / (1 - TEST_SHARE) * (1 - test_share)
    calibration_share = min(calibration_share, MOST_CALIBRATING / ((~is_test).sum() if has_test_part else len(origins)))

    random = np.random.default_rng(seed)
    # Rounding is carried from stratum to stratum, so that many small classes still add up to the shares.
    owed = np.full(2, 0.5)
    order = np.argsort(strata, kind="stable")
    for stratum in np.split(origins[order], np.unique(strata[order], return_index=True)[1][1:]):
        members = random.permutation(np.unique(stratum)).tolist()
        free = [origin for origin in members if origin not in settled]
        if not free:
            continue
        owed += len(free) * np.array([test_share, calibration_share])
        spare = len(free) - 1  # Every class keeps an image to train on.
        tests = min(int(owed[0]), spare)
        calibrations = min(int(owed[1]), spare - tests)
        owed = (owed - (tests, calibrations)) % 1
        roles = [Role.TEST] * tests + [Role.CALIBRATION] * calibrations
        settled.update(zip(free, roles + [Role.TRAINING] * (len(free) - len(roles)), strict=True))
    return np.array([settled[origin] for origin in origins.tolist()], np.int64)
