import json
import shutil

import pytest

import domainlock
from tests.helpers import command, make_domain


@pytest.fixture
def domains(tmp_path):
    home, away = make_domain(tmp_path / "home", per_class=8), make_domain(tmp_path / "away", "amber", per_class=5)
    (away / "spot").rename(away / "spots")
    (away / "down").rename(away / "DOWN")
    (home / "rare").mkdir()
    shutil.copy(home / "down" / "down0.png", home / "rare")
    shutil.copy(home / "across" / "across0.png", away / "across" / "copy.png")
    (home / "spot" / "notes.pdf").write_text("notes")
    return home, away


def test_the_check_finds_what_is_amiss(domains):
    checked = domainlock.check_data(*domains)
    assert checked.counts == {
        "across": {"home": 8, "away": 6},
        "down": {"home": 8, "away": 5},
        "rare": {"home": 1, "away": 0},
        "spot": {"home": 8, "away": 0},
        "spots": {"home": 0, "away": 5},
    }
    assert [file for _, file, _ in checked.skipped] == ["spot/notes.pdf"]
    assert [[copy.file for copy in group] for group in checked.duplicates] == [
        ["across/across0.png", "across/copy.png"],
        ["down/down0.png", "rare/down0.png"],
    ]
    assert (checked.small_classes, checked.mismatches) == (["rare"], [("away", "spots", "spot")])


def test_the_command_suggests_a_renaming_and_takes_it(domains):
    arguments = ("lock", "--dry-run", "--source", domains[0], "--unauthorized", domains[1])
    assert "--rename spots=spot" in command(*arguments).stdout
    renamed = json.loads(command(*arguments, "--rename", "Spots=spot", "--json").stdout)
    assert renamed["counts"]["spot"] == {"home": 8, "away": 5} and not renamed["mismatches"]
    assert "no domain has a class 'x'" in command(*arguments, "--rename", "x=spot").stderr.lower()
