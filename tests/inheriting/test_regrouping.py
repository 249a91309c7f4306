import numpy as np
import pytest
import torch

from domainlock.inheriting.doubts import doubts_about
from domainlock.inheriting.regrouping import describe_classes, regroup

KNOWN = 5
NAMES = list("abcde")


def features_of(labels, seed, shifted, noise=1.5, poses=0):
    """Sparse, positive class patterns with noise. A shift adds a pattern of the domain's own, and so does a pose."""
    patterns, random = np.random.default_rng(0).exponential(size=(40, 256)) ** 2, np.random.default_rng(seed)
    posed = poses * patterns[random.integers(30, 33, len(labels))]
    rows = patterns[labels] + random.exponential(noise, (len(labels), 256)) + shifted * patterns[-1] + posed
    return torch.tensor(rows, dtype=torch.float32)


def described(**looks):
    labels = np.repeat(np.arange(KNOWN), 40)
    return describe_classes(features_of(labels, 1, False, **looks), torch.from_numpy(labels), KNOWN, 48)


def regrouped(labels, seed=2, **looks):
    return regroup(features_of(labels, seed, True, **looks), *described(**looks), likeness=0.64, mingling=0)


@pytest.mark.parametrize("unknown_classes", [0, 1, 5, 20])
@pytest.mark.parametrize("seed", range(3))
def test_it_copes_with_none_a_few_or_most_unknown(unknown_classes, seed):
    labels = np.repeat(np.arange(KNOWN + unknown_classes), 25)
    found = regrouped(labels, seed + 2)
    assert (found.labels.numpy() == labels.clip(max=KNOWN)).mean() >= 0.98
    assert doubts_about([found], NAMES) == []


def test_a_class_that_the_target_lacks_takes_no_unknown_images_and_is_named():
    labels = np.repeat([0, 1, 2, 3, 7, 8, 9], 25)
    found = regrouped(labels)
    assert found.labels.tolist() == labels.clip(max=KNOWN).tolist()
    (doubt,) = doubts_about([found], NAMES)
    assert "a good match for e." in doubt


def test_poses_that_outweigh_the_classes_do_not_split_them():
    labels = np.repeat(np.arange(KNOWN + 3), 45)
    features, (prototypes, variation) = features_of(labels, 2, True, poses=2.5), described(poses=2.5)
    right = [
        (regroup(features, prototypes, directions, 0.64, 0).labels.numpy() == labels.clip(max=KNOWN)).mean()
        for directions in (variation, 0 * variation)
    ]
    assert right[0] > 0.95 > 0.85 > right[1]


@pytest.mark.parametrize(("unknown_classes", "counts"), [(4, True), (0, False)])
def test_the_vendors_answers_count_in_a_small_target_that_shows_unknown_classes(unknown_classes, counts):
    labels = np.repeat(np.arange(KNOWN + unknown_classes), 6)
    given = features_of(labels, 2, True, noise=9), *described(), 0.64, 0
    alone, advised = (regroup(*given, torch.full([len(labels)], advice)).labels == KNOWN for advice in (False, True))
    assert (advised >= alone).all() and (advised.sum() > alone.sum()) == counts and not advised.all()


@pytest.mark.parametrize("seed", range(2))
def test_an_unknown_class_is_told_from_its_known_kin(seed):
    def kindred(labels, seed):
        """Two families, as of animals and vehicles, whose members differ by less than the families do."""
        families, members = np.split(np.random.default_rng(0).normal(size=(11, 64)), [2])
        noise = np.random.default_rng(seed).normal(size=(len(labels), 64))
        return torch.tensor(families[labels % 2] + 0.4 * members[labels] + 0.5 * noise, dtype=torch.float32)

    source, labels = np.repeat(np.arange(KNOWN), 300), np.repeat(np.arange(KNOWN + 4), 100)
    described = describe_classes(kindred(source, 9), torch.from_numpy(source), KNOWN, 48)
    mixed, pure = (regroup(kindred(some, seed + 1), *described, 0.64, 0).labels for some in (labels, labels[:500]))
    assert (mixed[500:] == KNOWN).float().mean() > 0.9 and (pure == KNOWN).float().mean() < 0.05


def test_it_says_when_it_cannot_tell():
    labels = np.repeat(np.arange(KNOWN + 3), 25)
    assert "do not fall into clear groups" in doubts_about([regrouped(labels, noise=25)], NAMES)[0]
    assert "40 images are few" in doubts_about([regrouped(labels[::5])], NAMES)[-1]


def test_the_directions_of_variation_are_too_few_to_give_an_image_away():
    labels = np.repeat(np.arange(KNOWN), 4)
    variation = describe_classes(features_of(labels, 1, False), torch.from_numpy(labels), KNOWN, 48)[1]
    assert np.linalg.matrix_rank(variation) == 5
