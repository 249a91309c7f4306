import os
import shutil

import numpy as np
import pytest

from domainlock import storage
from domainlock.data import archives, builtin, entry
from domainlock.data.domain import load_domain
from domainlock.data.stack import Stack
from domainlock.models.architecture import Architecture
from domainlock.models.device import Device
from domainlock.models.network import Network
from domainlock.training.feature_cache import FeatureCache
from tests.helpers import make_domain, noise_png


def test_only_new_and_changed_files_are_decoded_again(tmp_path, monkeypatch):
    decoded, pixels_of = [], entry.pixels_of
    monkeypatch.setattr(entry, "pixels_of", lambda content, size: decoded.append(content) or pixels_of(content, size))
    folder = make_domain(tmp_path / "shapes", per_class=3)
    first = load_domain(str(folder), "shapes", 8)
    before = first.images[:]
    assert (load_domain(str(folder), "shapes", 8).images[:] == before).all() and len(decoded) == 9

    changed = folder / "down" / "down1.png"
    times = changed.stat()
    changed.write_bytes(noise_png(1).ljust(times.st_size, b"\0"))
    os.utime(changed, ns=(times.st_atime_ns, times.st_mtime_ns))  # As `cp -p` leaves it.
    (folder / "across" / "across0.png").unlink()
    second = load_domain(str(folder), "shapes", 8)
    assert len(decoded) == 10
    assert (second.images[:] == [pixels_of((folder / file).read_bytes(), 8) for file in second.files]).all()
    assert (first.images[:] == before).all()  # A run that is under way keeps its images.


@pytest.mark.parametrize("kind", ["folder", "tar.gz", "built-in"])
def test_a_damaged_cache_is_made_again(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path / "home"))
    folder = make_domain(tmp_path / "shapes", per_class=3)
    location = {
        "folder": str(folder),
        "tar.gz": shutil.make_archive(folder, "gztar", folder),
        "built-in": "scanned-digits",
    }

    def images():
        for remembered in (builtin.load, archives._was_whole):  # As in a new process.
            remembered.cache_clear()
        return load_domain(location[kind], "d", 32).images[:]

    before = images()
    for file in (file for file in storage.cache_folder().glob("*/*") if file.suffix != ".lock"):
        content = bytearray(file.read_bytes())
        content[1000::700] = bytes(byte ^ 0x40 for byte in content[1000::700])
        storage.write_atomically(file, content)
    assert np.array_equal(images(), before)


def test_damaged_features_are_computed_again(tmp_path, monkeypatch):
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path))
    network = Network(Architecture(backbone="small-cnn", image_size=16, frozen=True, classes=2))
    cache = FeatureCache(network, Device.choose("cpu"))
    images = Stack([np.random.default_rng(0).integers(0, 256, (5, 16, 16, 3), np.uint8)])
    before = cache.features(images, lambda *_: None)[:]
    (file,) = tmp_path.glob("cache/features/*")
    storage.write_atomically(file, b"\1" * 40 + file.read_bytes()[40:])
    assert np.array_equal(cache.features(images, lambda *_: None)[:], before)


@pytest.mark.parametrize("copy", [0, 1])
def test_only_new_images_pass_through_the_backbone(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path))
    monkeypatch.setattr("domainlock.training.feature_cache._IMAGES_IN_A_FILE", 4)
    network = Network(Architecture(backbone="small-cnn", image_size=16, frozen=True, classes=2))
    cache, uncached = (FeatureCache(network, Device.choose("cpu"), on_disk) for on_disk in (True, False))
    images, totals = Stack([np.random.default_rng(0).integers(0, 256, (12, 16, 16, 3), np.uint8)]), []
    for rows in ([0, 1, 2, 3, 4, 5], [11, 5, 0, 11, 7], [7, 2]):
        found = cache.features(images.select(rows), lambda _, total: totals.append(total), copy)[:]
        assert np.allclose(found, uncached.features(images, lambda *_: None, copy)[rows], atol=0.02)
    assert totals == [6, 6, 2]


@pytest.mark.parametrize("seed", range(3))
def test_a_stack_indexes_as_an_array_does(seed):
    random = np.random.default_rng(seed)
    first, second = random.normal(size=(2, 200, 3))
    some, order = random.integers(200, size=90), random.integers(290, size=300)
    stack = Stack.joined([Stack.spooled(np.split(first, 4)).select(some), Stack([second])]).select(order)
    expected = np.concatenate([first[some], second])[order]
    for index in (7, -1, slice(5, None, 3), slice(0, 0), [3, 3, 0]):
        assert np.array_equal(stack[index], expected[index])


def test_the_longest_unused_caches_go_first_and_recent_ones_never(tmp_path, monkeypatch):
    monkeypatch.setenv("DOMAINLOCK_HOME", str(tmp_path))
    for name, age in (("images/old", 9), ("features/older", 10), ("images/new", 0), ("public/mnist.zip", 99)):
        storage.write_atomically(path := storage.cache_folder() / name, bytes(10))
        os.utime(path, (0, path.stat().st_mtime - age * 86400))
    for limit, left in ((20, {"old", "new", "mnist.zip"}), (0, {"new", "mnist.zip"})):
        monkeypatch.setattr(storage, "CACHE_BYTES", limit)
        storage.trim_caches()
        assert {path.name for path in storage.cache_folder().glob("*/*")} == left
