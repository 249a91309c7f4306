import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_sample_images

from domainlock.data.decoding import preprocess
from domainlock.locking.edge import Edge
from domainlock.locking.restyling import BOLD_STYLES, restyle


def photographs(side):
    return torch.from_numpy(np.stack([preprocess(Image.fromarray(p), side) for p in load_sample_images().images]))


@pytest.mark.parametrize("side", [16, 37, 224])
@pytest.mark.parametrize("style", dict.fromkeys(BOLD_STYLES), ids=lambda style: style.__name__)
def test_each_style_changes_a_photograph_and_survives_a_blank(style, side):
    torch.manual_seed(side)
    images = torch.cat([photographs(side), torch.zeros(1, side, side, 3)]).permute(0, 3, 1, 2) / 255
    styled = style(images, torch.ones(3, 1, 1, 1))
    assert styled.shape == images.shape
    assert styled.isfinite().all()
    assert (styled.clamp(0, 1) - images)[:2].abs().mean() > 0.005


def test_an_image_that_a_style_leaves_as_it_was_is_no_negative():
    torch.manual_seed(0)
    images = photographs(128).float().mean(3, keepdim=True).expand(-1, -1, -1, 3).byte()
    negatives, parents = restyle(images, 200)
    assert 150 < len(negatives) < 200
    assert (negatives.float() - images[parents]).square().mean((1, 2, 3)).sqrt().min() > 7


@pytest.fixture(scope="module")
def features():
    """Two blocks of correlated style, and four pooled features."""
    torch.manual_seed(0)
    return torch.randn(3200, 12) @ torch.randn(12, 104) + 0.5 * torch.randn(3200, 104)


@pytest.fixture(scope="module")
def edge(features):
    return Edge.fit(features[:200], torch.arange(200), [60, 40], None)


def distances(edge, rows):
    return edge.distances(rows) / edge.radius


def test_the_edge_holds_new_images_and_not_just_those_that_it_was_fitted_to(features, edge):
    fitted, fresh = distances(edge, features).tensor_split([200])
    assert (fresh <= 1).float().mean() > 0.96 and fresh.quantile(0.98) > 0.6
    assert fitted.median() < fresh.median()


def test_a_move_ends_at_the_radius_asked_for_and_leaves_the_content(features, edge):
    rows, radii = features[:50], torch.linspace(1.1, 3, 50)[:, None]
    moved = edge.moved(rows, edge.random_moves(rows)[:50], radii)
    assert distances(edge, moved).tolist() == pytest.approx(radii[:, 0].tolist(), rel=1e-3)
    assert torch.equal(moved[:, 100:], rows[:, 100:])
    assert torch.equal(edge.moved(moved, torch.randn(50, 104), radii / 2), moved)


def test_random_moves_go_in_every_whitened_direction_alike(features, edge):
    moves = edge.whiten(features[:1] + edge.random_moves(features)) - edge.whiten(features[:1])
    assert np.allclose(np.cov(moves.T), np.eye(100), atol=0.1)
