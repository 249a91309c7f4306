"""A run's map: its images and negatives, as either of its networks sees them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from domainlock.data.decoding import Pixels
from domainlock.evaluation.embedding import aligned, nearest, pca_layout, place, umap_layout
from domainlock.evaluation.explaining import Explainer
from domainlock.inheriting.negatives import Negatives, k_means, most_active
from domainlock.inheriting.settings import NegativeKind, VendorSettings
from domainlock.models.inference import FeatureExtractor
from domainlock.models.network import Network
from domainlock.pipelines.map.sample import Caption, MapSample
from domainlock.training.method import Named

Stage = Literal["before", "after"]

_NEIGHBOURS = 5
_MOST_NEGATIVES = 300
_MOST_CLUSTERS = 8  # As many as colours can tell apart.


class NegativeRecipe(NamedTuple):
    kind: NegativeKind
    percent: float


class Ancestry(NamedTuple):
    """One negative's parents, and its activations beside theirs."""

    parents: list[int]
    first: list[float]
    second: list[float]
    negative: list[float]
    changed: list[bool]


@dataclass(frozen=True)
class View:
    """A row for each point: the images, and then the negatives."""

    coordinates: Tensor
    embedding: Tensor
    features: Tensor
    parents: Tensor  # Of the negatives only.
    captions: list[Caption]
    answers: list[str]
    decisions: list[str]
    clusters: list[int | None]  # K-means labels of the negatives, from 1.

    def neighbours(self, point: int, among: int) -> list[int]:
        """The nearest of the first `among` points, other than this one."""
        rows = nearest(self.embedding[point, None], self.embedding[:among], _NEIGHBOURS + 1)[1][0].tolist()
        return [row for row in rows if row != point][:_NEIGHBOURS]

    def rows(self) -> list[dict[str, object]]:
        columns = self.coordinates.tolist(), self.captions, self.answers, self.decisions, self.clusters
        return [
            {"x": x, "y": y, **caption._asdict(), "answer": answer, "decision": decision, "cluster": cluster}
            for (x, y), caption, answer, decision, cluster in zip(*columns, strict=True)
        ]


def run_map(feature_map: FeatureMap) -> dict[str, Tensor]:
    """The UMAP layout of each of its two networks."""
    after = umap_layout(feature_map.anchors("after"))
    return {"after": after, "before": aligned(umap_layout(feature_map.anchors("before")), after)}


class FeatureMap:
    def __init__(self, explainer: Explainer, sample: MapSample, method: Named) -> None:
        assert explainer.baseline is not None
        self.sample, self._model = sample, explainer.model
        self._networks: dict[Stage, Network] = {"before": explainer.baseline, "after": explainer.model.network}
        found = self._model.assess(self.sample.after.to(self._model.device.where))
        self._decisions = list(
            map(self._model.decision_for, found.answers.tolist(), found.refused.tolist(), strict=True)
        )
        settings = method if isinstance(method, VendorSettings) else VendorSettings()
        self._had_negatives = settings is method
        self.recipe = NegativeRecipe(settings.negatives, settings.splice_percent)

    def is_illustration(self, recipe: NegativeRecipe) -> bool:
        """Whether the run never trained on negatives made this way."""
        return not self._had_negatives or recipe != self.recipe

    def view(self, stage: Stage, recipe: NegativeRecipe, umap: Mapping[str, Tensor] | None = None) -> View:
        """Without the layouts of `run_map`, it is a PCA.

        Only the run's own negatives are laid out. Others are placed among them, so that the images hold still.
        """
        network, images = self._networks[stage], len(self.sample.captions)
        features, parents = self._features(stage, recipe)
        output, anchors = network.read(features), self.anchors(stage)
        embedding, layout = output.embedding.cpu(), umap[stage] if umap else pca_layout(anchors)
        if recipe != self.recipe:
            layout = torch.cat([layout[:images], place(embedding[images:], anchors, layout)])
        # Only the finished network has a guard, and that judges images, which a negative is not.
        guarded = self._decisions if stage == "after" else []
        is_known = output.answers[len(guarded) :] < network.architecture.classes
        decisions = ["answered" if known else "unknown" for known in is_known.tolist()]
        pooled = network.pooled(features).cpu()
        clusters = [None] * images + ((1 + k_means(pooled[images:], _MOST_CLUSTERS)).tolist() if len(parents) else [])
        captions = self.sample.captions + [Caption("negatives", f"negative {n + 1}", None) for n in range(len(parents))]
        said = self._model.answers_in_words(network, features)
        return View(layout, embedding, pooled, parents, captions, said, [*guarded, *decisions], clusters)

    def ancestry(self, view: View, point: int, recipe: NegativeRecipe) -> Ancestry:
        """Activations are ordered by the first parent's, strongest first."""
        pair = view.parents[point - len(self.sample.captions)]
        first, second = view.features[pair]
        changed = most_active(first[None], 100 if recipe.kind == "interpolate" else recipe.percent)[0]
        order = first.argsort(descending=True)
        parents = pair[: 1 if recipe.kind == "suppress" else 2].tolist()
        return Ancestry(parents, *(row[order].tolist() for row in (first, second, view.features[point], changed)))

    def locate(self, pixels: Pixels, stage: Stage, view: View) -> tuple[list[float], list[int]]:
        """Where a new image lies, and its nearest images."""
        network = self._networks[stage]
        features = FeatureExtractor(network, self._model.device)(torch.tensor(pixels)[None])
        embedding = network.read(features).embedding.cpu()
        neighbours = nearest(embedding, view.embedding[: len(self.sample.captions)], _NEIGHBOURS)[1][0]
        return place(embedding, view.embedding, view.coordinates)[0].tolist(), neighbours.tolist()

    def anchors(self, stage: Stage) -> Tensor:
        return self._networks[stage].read(self._features(stage, self.recipe)[0]).embedding.cpu()

    def _features(self, stage: Stage, recipe: NegativeRecipe) -> tuple[Tensor, Tensor]:
        """Of the images and then the negatives, which keep their first parent's style; and those parents."""
        images = self.sample.before if stage == "before" else self.sample.after
        eligible = (self.sample.parent_classes >= 0).nonzero()[:, 0]
        classes, where = self.sample.parent_classes[eligible], self._model.device.where
        if len(classes.unique()) < 2:
            return images.to(where), torch.zeros(0, 2, dtype=torch.long)
        pooled, count = self._networks[stage].pooled, min(_MOST_NEGATIVES, len(images) // 3)
        made = Negatives.make(pooled(images[eligible]), classes, *recipe, count, seed=0)
        parents = eligible[made.parents]
        negatives = images[parents[:, 0]]
        pooled(negatives).copy_(made.features)
        return torch.cat([images, negatives]).to(where), parents
