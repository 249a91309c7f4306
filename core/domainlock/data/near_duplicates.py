"""Finding images that show one scene, such as the frames of a video, from their pixels alone.

No distance suits all data, so every rule compares an image with its own surroundings. In doubt it joins: that
costs a little precision, where parting two frames would flatter every held-out figure.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from domainlock.data.stack import Stack

Points = NDArray[np.float32]
Links = NDArray[np.int64]  # (2, links): pairs of rows.

_SIDE = 8
_BLACK_LEVEL, _COLOUR_WEIGHT = 16, 3
_RANKS = {16: 2, 48: 4}  # Of the neighbour that bursts of about this length are compared with, and how strictly.
_TIGHTER_THAN_GAP = 0.6
_NEARER_THAN_USUAL = 0.4
_MOST_AT_ONCE, _LEAF, _LANDMARKS, _TREES = 3000, 1024, 256, 2
_LARGE_GROUP, _LARGE_SHARE, _PURE_SHARE = 32, 0.05, 0.9


@dataclass(frozen=True)
class NearDuplicates:
    points: Points
    radii: Points  # How near an image must be to each, to count as its near-duplicate.
    links: Links

    @classmethod
    def find(cls, images: Stack, labels: NDArray[np.int64] | None = None) -> Self:
        """A large group of several classes is a camera or a backdrop, and no scene. It is searched on its own."""
        points = _coarse(images)
        radii, links = _search(points)
        groups = components(len(points), links)
        for group in np.flatnonzero(np.bincount(groups) > max(_LARGE_GROUP, _LARGE_SHARE * len(points))):
            rows = np.flatnonzero(groups == group)
            if labels is not None and np.bincount(labels[rows]).max() < _PURE_SHARE * len(rows):
                radii[rows], inner = _search(points[rows])
                links = np.hstack([links[:, groups[links[0]] != group], rows[inner]])
        return cls(points, radii, links)

    def links_to(self, other: NearDuplicates) -> Links:
        """Each pair is a row here and a row there."""
        points, radii = np.vstack([self.points, other.points]), np.hstack([self.radii, other.radii])
        found = []
        for rows in _leaves(points):
            here, there = rows[rows < len(self.points)], rows[rows >= len(self.points)]
            near = _distances(points[here], points[there]) < np.minimum(radii[here, None], radii[there])
            first, second = np.nonzero(near)
            found.append(np.stack([here[first], there[second] - len(self.points)]))
        return np.hstack(found)


def components(count: int, links: Links) -> NDArray[np.int64]:
    """A number for each row, shared by the rows that links connect."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(coo_array((np.ones(links.shape[1]), tuple(links)), (count, count)), directed=False)[1]


def _coarse(images: Stack) -> Points:
    """Tiny copies, on a logarithmic scale. From frame to frame, colour holds still better than brightness."""
    points = np.empty((len(images), _SIDE, _SIDE, 4), np.float32)
    for point, image in zip(points, (image for part in images.chunks() for image in part), strict=True):
        point[..., 1:] = np.asarray(Image.fromarray(image).resize((_SIDE, _SIDE), Image.Resampling.BOX))
    colours = np.log(points[..., 1:] + _BLACK_LEVEL, out=points[..., 1:])
    points[..., 0] = colours.mean(3)
    colours -= points[..., :1]
    colours *= _COLOUR_WEIGHT
    return points.reshape(len(images), -1)


def _search(points: Points) -> tuple[Points, Links]:
    radii, links = np.zeros(len(points), np.float32), [np.empty((2, 0), np.int64)]
    sample = points[:: max(1, len(points) // _LANDMARKS)]
    furthest = _NEARER_THAN_USUAL * float(np.median(_distances(sample, sample)))
    for rows in _leaves(points) if len(points) > 2 else ():
        distances = _distances(points[rows], points[rows])
        reach = np.maximum(_radii_among_neighbours(distances, furthest), _radii_of_clusters(distances, furthest))
        pairs = np.stack(np.nonzero(distances < np.minimum(reach[:, None], reach)))
        # One link a row says as much as all of a large group's pairs.
        groups = components(len(rows), pairs)
        links.append(np.stack([rows, rows[np.unique(groups, return_index=True)[1]][groups]]))
        radii[rows] = np.maximum(radii[rows], reach)
    return radii, np.hstack(links)


def _radii_among_neighbours(distances: Points, furthest: float) -> Points:
    """For a short burst: its frames are nearer to each other than chance would bring them.

    How fast the neighbours thin out between two ranks tells how near the nearest would come by chance. Among simple
    images, such as handwritten ones, that is very near.
    """
    ordered, radii = np.sort(distances, axis=1), []
    for rank, power in _RANKS.items():
        near, far = (ordered[:, times * min(rank, (len(ordered) - 1) // 8)] for times in (1, 4))
        radii.append(near * (near / (far + 1e-9)) ** power)
    return np.minimum(np.max(radii, axis=0), furthest)


def _radii_of_clusters(distances: Points, furthest: float) -> Points:
    """For a long one: its frames form a chain of short steps, and a wide gap parts them from all other images."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    count, merges = len(distances), linkage(squareform(distances, checks=False), "single").tolist()
    radii = [0.0] * (2 * count - 1)  # Of each image, and then of each cluster.
    for cluster, (*parts, gap, _) in reversed(list(enumerate(merges, count))):
        limit = min(_TIGHTER_THAN_GAP * gap, furthest)
        for part in map(int, parts):
            is_tight = part >= count and merges[part - count][2] < limit
            radii[part] = radii[cluster] or limit * is_tight
    return np.array(radii[:count], np.float32)


def _distances(first: Points, second: Points) -> Points:
    squares = (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T
    return np.sqrt(squares.clip(min=0, out=squares), out=squares)


def _leaves(points: Points) -> Iterator[NDArray[np.int64]]:
    """Sets of rows in which near points meet, so that the work grows with their number and not its square.

    They are the leaves of random projection trees. The same few landmarks join each, to stand for all the rest.
    """
    everything, random = np.arange(len(points)), np.random.default_rng(0)
    if len(points) <= _MOST_AT_ONCE:
        yield everything
        return
    landmarks, waiting = random.choice(everything, _LANDMARKS, replace=False), [everything] * _TREES
    while waiting:
        if len(rows := waiting.pop()) <= _LEAF:
            yield np.union1d(rows, landmarks)
        else:
            first, second = points[random.choice(rows, 2, replace=False)]
            waiting += np.array_split(rows[np.argsort(points[rows] @ (first - second), kind="stable")], 2)
