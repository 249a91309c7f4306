"""Archives, several domains in one place, and list files."""

import gzip
import io
import tarfile
import unicodedata
import zipfile

import pytest

from domainlock.data import limits
from domainlock.data.domain import load_domain
from domainlock.data.listing import find_domains, list_domain
from domainlock.data.naming import display_names, locate
from domainlock.errors import DataError, SeveralDomainsError
from tests.helpers import make_zip, noise_png

IMAGES = ["images/a 1.png", "images/b.png", "images/c.png", "images/d.png"]
LABELS = ["big cat", "big cat", "dog", "dog"]


def pictures(names):
    return {name: noise_png(number) for number, name in enumerate(names)}


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def tarred(path, files):
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return path


def labels_at(location):
    return [image.label for image in list_domain(str(location)).images]


def lines(pattern, heading=""):
    return heading + "".join(
        pattern.format(path=path, name=path[7:], stem=path[7:-4], label=label, n=n) + "\n"
        for n, (path, label) in enumerate(zip(IMAGES, LABELS, strict=True))
    )


@pytest.mark.parametrize(
    ("name", "make"), [("d", written), ("d.ZIP", make_zip), ("d.tar", tarred), ("d.tar.gz", tarred)]
)
def test_each_container_gives_its_domains_with_the_same_pixels(tmp_path, name, make):
    files = pictures(f"office/{domain}/images/{label}/1.png" for domain in ("art", "web") for label in "ab")
    path = make(tmp_path / name, files)
    with pytest.raises(SeveralDomainsError, match="office/art"):
        list_domain(str(path))
    art, web = find_domains(str(path))
    assert [*display_names([art, web]).values()] == ["art", "web"] and locate(web) == web
    alone = load_domain(str(make_zip(tmp_path / "web.zip", dict(list(files.items())[2:]))), "web", 8)
    inside = load_domain(web, "web", 8)
    assert inside.labels == ["a", "b"] and (inside.images[:] == alone.images[:]).all()


def test_domains_below_the_parts_keep_both_parts(tmp_path):
    names = [f"{part}/{domain}/{label}/1.png" for part in ("test", "train") for domain in "xy" for label in "ab"]
    first, _ = find_domains(str(make_zip(tmp_path / "d.zip", pictures(names))))
    assert load_domain(first, "x", 8).is_test.tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    "text",
    [
        lines("{path},{label}"),
        lines("{path} {label}"),
        lines("{name}\t{label}", "file\tanimal\n"),
        lines("{label};{path}", "\ufeffClass;Image\n").replace("\n", "\r\n"),
        lines('{n},"{stem}", "{label}",640', "My pets\n\n,id,label,width\n") + ",,,\n",
        lines("/home/ann/pets/{path},{label}"),
        lines("C:\\pets\\images\\{name},{label}").replace("b.png", "B.PNG"),
    ],
)
@pytest.mark.parametrize("chosen", ["", "labels.csv"])
@pytest.mark.parametrize(("name", "make"), [("d", written), ("d.zip", make_zip)])
def test_a_list_labels_flat_images(tmp_path, text, chosen, name, make):
    listing = list_domain(str(make(tmp_path / name, pictures(IMAGES) | {"labels.csv": text.encode()}) / chosen))
    assert [(image.entry.name, image.label) for image in listing.images] == list(zip(IMAGES, LABELS, strict=True))
    assert listing.skipped == []


def test_a_list_on_the_host_reaches_other_folders_and_one_in_an_archive_does_not(tmp_path):
    written(tmp_path, pictures(IMAGES) | {"lists/l.txt": lines("../{path} {label}").encode()})
    assert labels_at(tmp_path / "lists/l.txt") == LABELS
    archive = make_zip(tmp_path / "d.zip", {"x.png": noise_png(0), "l.csv": lines(f"{tmp_path}/{{path}},{{label}}")})
    with pytest.raises(DataError, match="names none of the images"):
        list_domain(f"{archive}/l.csv")


def test_missing_and_disputed_lines_are_reported(tmp_path):
    text = lines("{path},{label}") + "images/gone.png,dog\nimages/d.png,cat\n"
    listing = list_domain(str(written(tmp_path, pictures(IMAGES) | {"l.csv": text.encode()})))
    assert len(listing.images) == 3
    assert "Line 5" in dict(listing.skipped)["images/gone.png"] and "both" in dict(listing.skipped)["images/d.png"]


def test_a_competition_layout_takes_no_labels_for_its_test_images(tmp_path):
    files = pictures(f"{part}/{n}.png" for part in ("test", "train") for n in range(4))
    files |= {"train.csv": b"id,label\n0,1\n1,1\n2,0.0\n3,0\n", "sample_submission.csv": b"id,label\n0,0\n1,0\n"}
    domain = load_domain(str(written(tmp_path, files)), "d", 8)
    assert domain.labels == [None] * 4 + ["1", "1", "0", "0"] and not domain.is_test.any()


def test_columns_give_the_part_and_the_domain(tmp_path):
    text = "path,domain,split,label\n" + "".join(
        f"{path},{'xy'[n % 2]},{'test' if n > 1 else 'train'},{LABELS[n]}\n" for n, path in enumerate(IMAGES)
    )
    _, second = find_domains(str(written(tmp_path, pictures(IMAGES) | {"l.csv": text.encode()})))
    domain = load_domain(locate(second), "y", 8)
    assert (domain.files, domain.is_test.tolist()) == (IMAGES[1::2], [False, True])


def test_a_list_that_numbers_the_class_folders_leaves_their_names(tmp_path):
    files = pictures(["cat/1.png", "cat/2.png", "dog/1.png"])
    written(tmp_path, files | {"image_list.txt": b"cat/1.png 0\ncat/2.png 0\ndog/1.png 1\n"})
    assert labels_at(tmp_path) == ["cat", "cat", "dog"]
    written(tmp_path, {"image_list.txt": b"cat/1.png 0\ncat/2.png 1\ndog/1.png 1\n"})
    with pytest.raises(DataError, match="other classes than the folders"):
        labels_at(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(lines("{path},{label},x", "path,a,b\n").encode(), "which column"), (lines("{path},é").encode("utf-16"), "UTF-8")],
)
def test_an_unclear_list_says_why(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        labels_at(written(tmp_path, pictures(IMAGES) | {"l.csv": content}) / "l.csv")


@pytest.mark.parametrize("spelling", [unicodedata.normalize("NFD", "café").encode(), "café".encode("cp437")])
def test_names_in_zips_from_macos_and_windows(tmp_path, spelling):
    blank = "x" * len(spelling)  # Python would mark the name as UTF-8, and those systems do not.
    content = make_zip(io.BytesIO(), pictures([f"{blank}/1.png", "tea/1.png"])).getvalue()
    (tmp_path / "d.zip").write_bytes(content.replace(f"{blank}/".encode(), spelling + b"/"))
    assert unicodedata.normalize("NFC", labels_at(tmp_path / "d.zip")[0]) == "café"


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 3)
    for name, make in (("d", written), ("d.zip", make_zip), ("d.tar", tarred)):
        with pytest.raises(DataError, match="more than 3 files"):
            labels_at(make(tmp_path / name, pictures(IMAGES)))


def test_a_large_zip_is_refused_by_its_count_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 2)
    make_zip(tmp_path / "d.zip", pictures(IMAGES))
    monkeypatch.setattr(limits, "MAX_FILES", 3)
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(DataError, match="more than 3 files"):
        labels_at(tmp_path / "d.zip")


def test_an_archive_that_swells_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_FREE_GROWTH_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "d.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/1.png", bytes(10**7))
    (tmp_path / "d.tgz").write_bytes(gzip.compress(bytes(10**7)))
    for name in ("d.zip", "d.tgz"):
        with pytest.raises(DataError, match="200 times its size"):
            labels_at(tmp_path / name)
