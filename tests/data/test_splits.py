from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from domainlock.data import builtin, near_duplicates
from domainlock.data.dataset import Dataset
from domainlock.data.domain import Domain, load_domain
from domainlock.data.image_cache import digest_of
from domainlock.data.near_duplicates import NearDuplicates, components
from domainlock.data.splits import Splitter, load_splits, save_splits
from domainlock.data.stack import Stack
from domainlock.errors import DataError
from tests.helpers import CLASSES, frame, make_domain, scene

ROLES = ("training", "calibration", "test")
SCENES = [scene(CLASSES[number % 2], np.random.default_rng(number)) for number in range(120)]


def shots(pairs):
    """The image for each scene's number and frame's number."""
    return np.stack([frame(SCENES[number], np.random.default_rng([number, shot])) for number, shot in pairs])


def domain_of(pairs, is_test=None, groups=None):
    images = shots(pairs)
    return Domain(
        name="d",
        images=Stack([images]),
        labels=[CLASSES[number % 2] for number, _ in pairs],
        files=[number for number, _ in pairs],  # Each image's scene, which no split looks at.
        is_test=np.zeros(len(pairs), bool) if is_test is None else np.array(is_test),
        origins=np.array([digest_of(image.data) for image in images], np.uint64),
        groups=groups or {},
    )


def videos(scenes, frames):
    return [(number, shot) for number in scenes for shot in range(frames)]


def roles_of_scenes(dataset):
    roles = defaultdict(set)
    for split in dataset.domains:
        for role in ROLES:
            for row in getattr(split, role):
                roles[split.domain.files[row]].add(role)
    return roles


def groups_in(images, labels=None):
    return components(len(images), NearDuplicates.find(Stack([images]), labels).links)


bursts = st.dictionaries(st.integers(0, 59), st.sets(st.integers(0, 7), min_size=1), min_size=25)


@given(st.lists(bursts, min_size=1, max_size=4), st.integers(1, 2), st.booleans(), st.integers(0, 99))
def test_no_scene_has_two_roles_in_any_domains(domains, sources, has_test_part, seed):
    """The domains share scenes: some as copies, and some as other frames."""
    pairs = [[(number, shot) for number, taken in burst.items() for shot in taken] for burst in domains]
    made = [domain_of(own, [has_test_part and row % 9 == 0 for row in range(len(own))]) for own in pairs]
    try:
        dataset = Dataset.build(made[:sources], made[sources:], Splitter(seed))
    except DataError:
        reject()
    assert {len(roles) for roles in roles_of_scenes(dataset).values()} == {1}
    alone = Dataset.build(made[:sources], [], Splitter(seed))
    assert [split.fingerprint for split in alone.sources] == [split.fingerprint for split in dataset.sources]


@given(st.lists(st.integers(0, 24), min_size=120, max_size=120), st.integers(0, 99))
def test_named_groups_stay_whole(names, seed):
    domain = domain_of(videos(range(120), 1), groups={row: f"patient {name}" for row, name in enumerate(names)})
    try:
        (split,) = Dataset.build([domain], [], Splitter(seed)).domains
    except DataError:
        reject()
    sides = [{names[row] for row in getattr(split, role)} for role in ROLES]
    assert sum(map(len, sides)) == len(set(names))


@pytest.mark.parametrize(("scenes", "frames"), [(40, 30), (8, 150), (100, 3)])
@pytest.mark.parametrize("in_leaves", [False, True])
def test_the_frames_of_each_scene_are_found(scenes, frames, in_leaves, monkeypatch):
    if in_leaves:  # As for large data, with scenes larger than a leaf.
        for name, value in {"_MOST_AT_ONCE": 100, "_LEAF": 100, "_LANDMARKS": 64}.items():
            monkeypatch.setattr(near_duplicates, name, value)
    groups = groups_in(shots(videos(range(scenes), frames))).reshape(scenes, frames)
    assert (groups == groups[:, :1]).all(1).mean() > (0.9 if in_leaves else 0.99)
    assert len(np.unique(groups)) > 0.85 * scenes


def test_independent_images_mostly_stay_apart():
    groups = groups_in(builtin.load("mnist-5k").images)
    assert len(np.unique(groups)) > 0.7 * len(groups) and np.bincount(groups).max() < 0.03 * len(groups)


def test_a_camera_that_sees_every_class_is_no_scene():
    digits = builtin.load("mnist-5k")
    tints = np.array([(200, 0, 0), (0, 200, 0), (0, 0, 200), (150, 150, 0)], np.uint8)
    images = digits.images[::10] // 16 + np.tile(tints, (125, 1))[:, None, None]
    assert len(np.unique(groups_in(images))) == 4
    assert len(np.unique(groups_in(images, digits.labels[::10].astype(int)))) > 300


def test_a_test_part_of_the_same_scenes_is_not_trusted():
    pairs = videos(range(30), 5)
    dataset = Dataset.build([domain_of(pairs, [shot == 0 for _, shot in pairs])], [], Splitter(0))
    assert {len(roles) for roles in roles_of_scenes(dataset).values()} == {1}
    assert any("of its test part are not used" in note for note in dataset.notes)


def test_one_scene_a_class_cannot_be_held_out_and_says_so():
    dataset = Dataset.build([domain_of(videos(range(2), 40))], [], Splitter(0))
    assert dataset.domains[0].too_few_scenes and "too few scenes" in dataset.notes[0]


def test_a_group_column_beside_class_folders_names_the_groups(tmp_path):
    folder = make_domain(tmp_path / "shapes", per_class=20)
    lines = [f"{label}/{label}{index}.png,visit {index // 2}" for label in CLASSES for index in range(20)]
    (folder / "visits.csv").write_text("\n".join(["path,Group", *lines]))
    for location in (folder, folder / "visits.csv"):
        domain = load_domain(str(location), "shapes", 16)
        (split,) = Dataset.build([domain], [], Splitter(0)).domains
        assert set(domain.labels) == set(CLASSES)
        assert [len({domain.groups[row] for row in getattr(split, role)}) for role in ROLES] == [6, 2, 2]


def test_a_stored_split_outlasts_a_change_in_finding_near_duplicates(tmp_path, monkeypatch):
    domain, splitter = domain_of(videos(range(30), 5)), Splitter(0)
    fingerprint = Dataset.build([domain], [], splitter).fingerprint
    save_splits(file := tmp_path / "split.npz", splitter.splits)
    monkeypatch.setattr(near_duplicates, "_NEARER_THAN_USUAL", 0)
    assert Dataset.build([domain], [], Splitter(0, splits=load_splits(file))).fingerprint == fingerprint
    assert Dataset.build([domain], [], Splitter(0)).fingerprint != fingerprint
    file.write_bytes(file.read_bytes()[:-50])
    assert load_splits(file) == {}
