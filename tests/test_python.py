"""The library as people use it: with help, Datasets, arrays and a notebook."""

import inspect
import re
import typing

import nbclient
import nbformat
import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import Subset, TensorDataset
from torchvision.datasets import ImageFolder
from torchvision.transforms import Compose, Normalize, ToTensor

import domainlock
from tests.helpers import CLASSES, EXAMPLES, same_model, trained


def test_every_public_name_is_typed_documented_and_in_the_reference():
    reference = (EXAMPLES.parent / "docs" / "python.md").read_text("utf-8")
    for name in domainlock.__all__:
        item = getattr(domainlock, name)
        assert item.__doc__ and f"`{name}" in reference, name
        if inspect.isfunction(item):
            assert typing.get_type_hints(item).keys() == {*inspect.signature(item).parameters, "return"}
    arguments = inspect.signature(domainlock.lock).parameters
    assert (
        {"method", "backbone", "seed"} < arguments.keys() == set(re.findall(r"(?m)^ +(\w+): ", domainlock.lock.__doc__))
    )


def test_a_dataset_and_arrays_give_the_model_that_their_folders_give(locked_run, grey, amber, quick):
    unlabelled = np.stack([Image.open(file) for file in amber.rglob("*.png")])
    run = trained(ImageFolder(grey, ToTensor()), unlabelled, method="tdso", **quick)
    assert same_model(run, locked_run) and run.title == "TDSO: ImageFolder against arrays"


def test_each_form_of_a_domain_in_memory_keeps_its_labels(grey):
    folder = ImageFolder(grey)
    images, labels = np.stack([image for image, _ in folder][::12]), np.array(folder.targets[::12])
    tensor, odd = torch.tensor(images).permute(0, 3, 1, 2), ["T-shirt/top", "=train", ".a, <b>"]
    forms = [
        ((images, labels), "012"),
        ((images[..., 0] / 255, labels[:, None].astype(float)), "012"),
        (TensorDataset(tensor / 255, torch.tensor(labels)), "012"),
        ((list(images), [odd[label] for label in labels]), odd),
        ([(image, label) for image, label in zip(images, labels.tolist(), strict=True)], "012"),
        (Subset(folder, range(0, 360, 12)), CLASSES),
    ]
    for domain, classes in forms:
        frame = domainlock.check_data(domain).to_frame()
        assert dict(frame.values) == dict.fromkeys(classes, 10)
    shown = domainlock.check_data([forms[3][0], forms[0][0]])._repr_html_()
    assert "&lt;b&gt;" in shown and "<b>" not in shown


def test_images_that_cannot_be_read_rightly_are_refused(grey):
    for domain, cause in [
        (ImageFolder(grey, Compose([ToTensor(), Normalize(0.5, 0.5)])), "not normalised"),
        ((np.zeros((5, 8, 8)), [0, 1]), "5 images, and 2 labels"),
        ((np.zeros((5, 784)), [0, 1, 0, 1, 0]), r"shape \(784,\)"),
        (TensorDataset(torch.zeros(5, 3, 8, 8), torch.eye(5)), "one number or name"),
    ]:
        with pytest.raises(domainlock.DomainLockError, match=cause):
            domainlock.check_data(domain)


def test_frames_and_plots_hold_a_runs_figures(locked_run, client_run):
    assert locked_run.to_frame()["network"].tolist() == [score.network for score in locked_run.result.domains]
    assert client_run.to_frame()["HOS"].tolist() == [client_run.result.before.hos, client_run.result.after.hos]
    assert locked_run.plot().data[1].y == tuple(point.network[0] for point in locked_run.points)
    assert client_run.plot().data[0].y[-1] == client_run.result.after.hos


@pytest.mark.slow
def test_the_example_notebook_runs_with_tables_and_without_a_warning(tmp_path):
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", 4)
    steps = next(cell for cell in notebook.cells if "STEPS = " in cell.source)
    steps.source = re.sub(r"STEPS = \d+", "STEPS = 40", steps.source)
    nbclient.execute(notebook, cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    shown = [output.get("data", {}) for output in outputs]
    assert sum("<table" in data.get("text/html", "") for data in shown) == 6
    assert any("application/vnd.plotly.v1+json" in data for data in shown)
