import os

import numpy as np
import pytest

from domainlock import storage
from domainlock.data import entry
from domainlock.data.domain import load_domain
from domainlock.data.stack import Stack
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
