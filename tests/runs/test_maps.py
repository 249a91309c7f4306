from unittest.mock import patch

import pytest
import torch

import domainlock
from domainlock.inheriting.vendor import negative_training
from domainlock.pipelines.map.film import Frame
from domainlock.pipelines.map.kept_negatives import NegativeRecipe
from domainlock.runs.catalogue import recorded_run
from tests.helpers import in_this_process, make_domain
from tests.runs.test_open_set import SMALL_VENDOR


def map_of(run):
    return run.feature_map(run.explainer())


@pytest.mark.parametrize("copies", [0, 1])
@in_this_process()
def test_a_vendors_map_has_the_very_negatives_that_it_trained_on(copies, grey, tmp_path):
    sources = [grey, make_domain(tmp_path / "blue", "blue")]
    with patch("domainlock.pipelines.open_set.inherit.negative_training", wraps=negative_training) as training:
        run = domainlock.inherit(sources, augmented_copies=copies, **SMALL_VENDOR | {"negative_steps": 5})
    trained_on, feature_map = training.call_args.args[1], map_of(run)
    view = feature_map.view("after", feature_map.recipe)
    assert not feature_map.is_illustration(feature_map.recipe) and len(view.parents) > 80
    for point in range(view.images, len(view.captions)):
        (rows,) = (trained_on.inputs == view.features[point]).all(1).nonzero().T
        assert view.clusters[point] - 1 == trained_on.labels[rows[0]] - 2
        family = view.ancestry(point)
        assert {view.captions[parent].label for parent in family.parents} == {"across", "down"}
        assert (family.negative[:5], family.negative[19:]) == (family.second[:5], family.first[19:])  # 15% of 128.


def test_a_clients_map_has_its_vendors_negatives_and_their_parents(vendor_run, client_run):
    vendors, clients = (found.view("after", found.recipe) for found in map(map_of, (vendor_run, client_run)))
    ours, theirs = (
        [(row["first_parent"], row["second_parent"], row["cluster"]) for row in view.rows()[view.images :]]
        for view in (clients, vendors)
    )
    assert ours == theirs and len(ours) == 240 and 8 < max(cluster for *_, cluster in ours) <= 27


def test_a_seals_map_has_its_restyled_images_and_a_tdsos_has_no_negatives(sealed_run, locked_run):
    view = (feature_map := map_of(sealed_run)).view("after", feature_map.recipe)
    assert len(view.thumbnails) == len(view.captions) == view.images + 240
    assert view.captions[-1].file.startswith(view.captions[-1].label) and view.ancestry(view.images) is None
    assert view.decisions[view.images :].count("unauthorized") > 180
    view = (feature_map := map_of(locked_run)).view("after", feature_map.recipe)
    assert len(view.captions) == view.images


@pytest.mark.parametrize("name", ["recorded", "recorded-vendor", "recorded-client"])
def test_made_up_negatives_move_while_the_images_hold_still(name):
    feature_map, recipes = map_of(recorded_run(name)), [NegativeRecipe("splice", 60), NegativeRecipe("suppress", 15)]
    own, *others = (feature_map.view("after", recipe) for recipe in (feature_map.recipe, *recipes))
    assert all(map(feature_map.is_illustration, recipes)) and not feature_map.is_illustration(feature_map.recipe)
    assert all(torch.equal(own.coordinates[: own.images], view.coordinates[: own.images]) for view in others)
    assert not torch.allclose(*(view.coordinates[own.images :] for view in others), atol=0.05)
    assert "authorized" in own.decisions[: own.images] and "authorized" not in others[0].decisions[own.images :]
    assert set(feature_map.view("before", feature_map.recipe).decisions) <= {"answered", "unknown"}


def share_beside(frame, layout, chosen, others):
    """How many of the chosen points' ten nearest, other than chosen ones, are among the others."""
    chosen, others = (
        torch.tensor(list(map(test, frame.domains, frame.labels, strict=True))) for test in (chosen, others)
    )
    return others[~chosen][torch.cdist(layout[chosen], layout[~chosen]).topk(10, largest=False).indices].float().mean()


def film_of(run):
    film, layout = [], None
    for frame in map(Frame.load, run.frame_files):
        film.append((frame, layout := frame.layout(layout)))
    return film


def test_a_clients_unknown_images_gather_at_the_negatives(client_run):
    film = film_of(client_run)
    assert [frame.step for frame, _ in film][::11] == [0, 200] and len(film) == 12
    assert share_beside(*film[-1], lambda _, label: (label or "") > "5", lambda domain, _: domain == "negatives") > 0.6


def test_a_locks_unauthorized_images_leave_their_classes():
    def with_own_class(frame, layout):
        is_source = torch.tensor([domain == "mnist-5k" for domain in frame.domains])
        labels = torch.tensor(list(map(int, frame.labels)))
        return (
            (labels[is_source][torch.cdist(layout[~is_source], layout[is_source]).argmin(1)] == labels[~is_source])
            .float()
            .mean()
        )

    shares = [with_own_class(*shot) for shot in film_of(recorded_run())]
    assert shares[0] > 0.4 and shares[-1] < 0.25
