"""A run's map: its images and negatives, as either of its networks sees them."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, NamedTuple, get_args

import torch
from torch import Tensor

from domainlock.data.decoding import Pixels
from domainlock.evaluation.embedding import aligned, nearest, place
from domainlock.evaluation.explaining import Explainer
from domainlock.evaluation.umap import umap_layout
from domainlock.inheriting.negatives import Negatives, k_means, most_active
from domainlock.inheriting.settings import NegativeKind
from domainlock.models.inference import FeatureExtractor
from domainlock.models.network import Network
from domainlock.pipelines.map.kept_negatives import MOST_NEGATIVES, KeptNegatives, NegativeRecipe
from domainlock.pipelines.map.sample import Caption, MapSample

Stage = Literal["before", "after"]

_NEIGHBOURS = 5
_MADE_UP_CLUSTERS = 8
_KINDS: dict[str, NegativeKind] = {kind: kind for kind in get_args(NegativeKind)}


class Ancestry(NamedTuple):
    """One negative's parents, and its activations beside theirs."""

    parents: list[int]
    first: list[float]
    second: list[float]
    negative: list[float]
    changed: list[bool]


class Placed(NamedTuple):
    """A new image on the map."""

    name: str
    place: list[float]
    neighbours: list[int]
    answer: str


@dataclass(frozen=True)
class View:
    """A row for each point: the images, and then the negatives."""

    images: int
    recipe: NegativeRecipe
    is_illustration: bool
    coordinates: Tensor
    embedding: Tensor
    features: Tensor
    thumbnails: Tensor  # Of the first points: a negative that is made from features has none.
    captions: list[Caption]
    answers: list[str]
    decisions: list[str]
    clusters: list[int | None]  # K-means labels of the negatives, from 1.
    parents: Tensor  # (negatives, 2), if they are made from features.

    def neighbours(self, point: int) -> list[int]:
        """The nearest images, other than this one."""
        rows = nearest(self.embedding[point, None], self.embedding[: self.images], _NEIGHBOURS + 1)[1][0].tolist()
        return [row for row in rows if row != point][:_NEIGHBOURS]

    def parents_of(self, point: int) -> list[int]:
        if not 0 <= point - self.images < len(self.parents):
            return []
        return self.parents[point - self.images, : 1 if self.recipe.kind == "suppress" else 2].tolist()

    def ancestry(self, point: int) -> Ancestry | None:
        """Activations are ordered by the first parent's, strongest first."""
        if not (parents := self.parents_of(point)):
            return None
        first, second = self.features[self.parents[point - self.images]]
        changed, order = most_active(first[None], self.recipe.changed_percent)[0], first.argsort(descending=True)
        return Ancestry(parents, *(row[order].tolist() for row in (first, second, self.features[point], changed)))

    def rows(self, placed: Placed | None = None) -> list[dict[str, object]]:
        rows: list[dict[str, object]] = []
        for point, ((x, y), caption) in enumerate(zip(self.coordinates.tolist(), self.captions, strict=True)):
            said = {"answer": self.answers[point], "decision": self.decisions[point], "cluster": self.clusters[point]}
            parents = zip_longest(
                ("first_parent", "second_parent"), (self.captions[n].file for n in self.parents_of(point))
            )
            rows.append({"layout": "UMAP", "x": x, "y": y, **caption._asdict(), **said, **dict(parents)})
        if placed:
            own = {"layout": "UMAP", "domain": "your image", "file": placed.name, "answer": placed.answer}
            rows.append(dict.fromkeys(rows[0]) | own | dict(zip("xy", placed.place, strict=True)))
        return rows


class FeatureMap:
    def __init__(self, explainer: Explainer, sample: MapSample, own: KeptNegatives | None) -> None:
        assert explainer.baseline is not None
        self.sample, self._own, self._model = sample, own, explainer.model
        self._networks: dict[Stage, Network] = {"before": explainer.baseline, "after": explainer.model.network}
        self._layouts: dict[Stage, Tensor] = {}
        self.recipe = own.recipe if own else NegativeRecipe("none")

    def is_illustration(self, recipe: NegativeRecipe) -> bool:
        """Whether these negatives are made up for the map, and are not the run's own."""
        return recipe.kind in _KINDS and not recipe.makes_the_same_as(self.recipe)

    def view(self, stage: Stage, recipe: NegativeRecipe) -> View:
        """The images hold still, whichever negatives are among them."""
        network, images = self._networks[stage], len(self.sample.captions)
        is_made_up = self.is_illustration(recipe)
        negatives = self._made_up(stage, recipe) if is_made_up else self._own
        samples = self._with(negatives)
        features = [getattr(sample, stage).to(self._model.device.where) for sample in samples]
        embedding, layout = self._embedding(stage, negatives), self._layout(stage)
        if is_made_up:
            start = place(embedding[images:], self._embedding(stage, self._own), layout)
            layout = umap_layout(embedding, torch.cat([layout[:images], start]), held=images)
        # Only the finished network has a guard, and that judges images, which a spliced negative is not.
        guarded = [stage == "after" and len(sample.thumbnails) > 0 for sample in samples]
        clusters: list[int | None] = [None] * images + ((1 + negatives.clusters).tolist() if negatives else [])
        return View(
            images=images,
            recipe=recipe,
            is_illustration=is_made_up,
            coordinates=layout,
            embedding=embedding,
            features=torch.cat([network.pooled(part) for part in features]).cpu(),
            thumbnails=torch.cat([sample.thumbnails for sample in samples]),
            captions=[caption for sample in samples for caption in sample.captions],
            answers=[answer for part in features for answer in self._model.answers_in_words(network, part)],
            decisions=[word for pair in zip(features, guarded, strict=True) for word in self._decide(network, *pair)],
            clusters=clusters + [None] * (len(layout) - len(clusters)),
            parents=negatives.parents if negatives else torch.zeros(0, 2, dtype=torch.long),
        )

    def locate(self, name: str, pixels: Pixels, stage: Stage, view: View) -> Placed:
        network = self._networks[stage]
        features = FeatureExtractor(network, self._model.device)(torch.tensor(pixels)[None])
        embedding, (answer,) = network.read(features).embedding.cpu(), self._model.answers_in_words(network, features)
        neighbours = nearest(embedding, view.embedding[: view.images], _NEIGHBOURS)[1][0].tolist()
        return Placed(name, place(embedding, view.embedding, view.coordinates)[0].tolist(), neighbours, answer)

    def _decide(self, network: Network, features: Tensor, is_guarded: bool) -> list[str]:
        if is_guarded:
            found = self._model.assess(features)
            return list(map(self._model.decision_for, found.answers.tolist(), found.refused.tolist(), strict=True))
        is_known = network.read(features).answers < network.architecture.classes
        return ["answered" if known else "unknown" for known in is_known.tolist()]

    def _with(self, negatives: KeptNegatives | None) -> list[MapSample]:
        return [self.sample, *([negatives.sample] if negatives else [])]

    def _embedding(self, stage: Stage, negatives: KeptNegatives | None) -> Tensor:
        features = (getattr(sample, stage).to(self._model.device.where) for sample in self._with(negatives))
        return torch.cat([self._networks[stage].read(part).embedding for part in features]).cpu()

    def _layout(self, stage: Stage) -> Tensor:
        """Of the images and the run's own negatives."""
        if stage not in self._layouts:
            layout = umap_layout(self._embedding(stage, self._own))
            self._layouts[stage] = layout if stage == "after" else aligned(layout, self._layout("after"))
        return self._layouts[stage]

    def _made_up(self, stage: Stage, recipe: NegativeRecipe) -> KeptNegatives | None:
        """From the mapped images. Each keeps its first parent's style."""
        images, eligible = getattr(self.sample, stage), (self.sample.parent_classes >= 0).nonzero()[:, 0]
        if len((classes := self.sample.parent_classes[eligible]).unique()) < 2:
            return None
        pooled, count = self._networks[stage].pooled, min(MOST_NEGATIVES, max(1, len(images) // 3))
        made = Negatives.make(pooled(images[eligible]), classes, _KINDS[recipe.kind], recipe.percent, count, seed=0)
        parents = eligible[made.parents]
        pooled(features := images[parents[:, 0]]).copy_(made.features)
        return KeptNegatives.of_features(recipe, features, parents, k_means(made.features, _MADE_UP_CLUSTERS))
