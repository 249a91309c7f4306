"""A run's map: its images and negatives, as either of its networks sees them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from domainlock.analysis.embedding import aligned, nearest, pca_layout, place, umap_layout
from domainlock.data.decoding import Pixels
from domainlock.inheriting.clustering import k_means
from domainlock.inheriting.negatives import Negatives, most_active
from domainlock.inheriting.settings import NegativeKind, VendorSettings
from domainlock.models.network import Network
from domainlock.models.tensor_file import read_tensors, write_tensors
from domainlock.runs.examiner import Examiner
from domainlock.runs.kinds import VendorRun
from domainlock.runs.maps.atlas import Atlas, Caption
from domainlock.runs.run import Run
from domainlock.training.inference import Describer

Stage = Literal["before", "after"]

_NEIGHBOURS = 5
_MOST_NEGATIVES = 300
_MOST_CLUSTERS = 8  # As many as colours can tell apart.


class Recipe(NamedTuple):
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
        columns = zip(
            self.coordinates.tolist(), self.captions, self.answers, self.decisions, self.clusters, strict=True
        )
        return [
            {"x": x, "y": y, **caption._asdict(), "answer": answer, "decision": decision, "cluster": cluster}
            for (x, y), caption, answer, decision, cluster in columns
        ]


class RunMap:
    def __init__(self, run: Run, examiner: Examiner) -> None:
        assert examiner.baseline is not None
        self._run, self._model = run, examiner.model
        self._networks: dict[Stage, Network] = {"before": examiner.baseline, "after": examiner.model.network}
        self.atlas = Atlas.load(run.atlas_file)
        found = self._model.assess(self.atlas.after.to(self._model.device.where))
        self._decisions = list(map(self._model.decision_for, found.answers.tolist(), found.refused.tolist()))
        settings = run.config.method if isinstance(run, VendorRun) else VendorSettings()
        self.recipe = Recipe(settings.negatives, settings.splice_percent)

    def is_illustration(self, recipe: Recipe) -> bool:
        """Whether the run never trained on negatives made this way."""
        return not isinstance(self._run, VendorRun) or recipe != self.recipe

    def view(self, stage: Stage, recipe: Recipe, umap: bool) -> View:
        """Only the run's own negatives are laid out. Others are placed among them, so that the images hold still."""
        network, images = self._networks[stage], len(self.atlas.captions)
        descriptions, parents = self._descriptions(stage, recipe)
        embedding = network.embedding(descriptions).cpu()
        anchors, layout = self._layout(stage, umap)
        if recipe != self.recipe:
            layout = torch.cat([layout[:images], place(embedding[images:], anchors, layout)])
        # Only the finished network has a guard, and that judges images, which a negative is not.
        guarded = self._decisions if stage == "after" else []
        unguarded = descriptions[len(guarded) :]
        answers, refusals = network.answers(unguarded).tolist(), network.refusals(unguarded).tolist()
        decisions = [
            "refused" if refusal > 0 else "answered" if answer < network.architecture.classes else "unknown"
            for answer, refusal in zip(answers, refusals, strict=True)
        ]
        features = network.features(descriptions).cpu()
        clusters = (1 + k_means(features[images:], _MOST_CLUSTERS)).tolist() if len(parents) else []
        return View(
            coordinates=layout,
            embedding=embedding,
            features=features,
            parents=parents,
            captions=self.atlas.captions
            + [Caption("negatives", f"negative {n + 1}", None) for n in range(len(parents))],
            answers=self._model.answers_in_words(network, descriptions),
            decisions=[*guarded, *decisions],
            clusters=[None] * images + clusters,
        )

    def ancestry(self, view: View, point: int, recipe: Recipe) -> Ancestry:
        """Activations are ordered by the first parent's, strongest first."""
        pair = view.parents[point - len(self.atlas.captions)]
        first, second = view.features[pair]
        changed = most_active(first[None], 100 if recipe.kind == "interpolate" else recipe.percent)[0]
        order = first.argsort(descending=True)
        parents = pair[: 1 if recipe.kind == "suppress" else 2].tolist()
        return Ancestry(parents, *(row[order].tolist() for row in (first, second, view.features[point], changed)))

    def locate(self, pixels: Pixels, stage: Stage, view: View) -> tuple[list[float], list[int]]:
        """Where a new image lies, and its nearest images."""
        network = self._networks[stage]
        embedding = network.embedding(Describer(network, self._model.device)(torch.tensor(pixels)[None])).cpu()
        neighbours = nearest(embedding, view.embedding[: len(self.atlas.captions)], _NEIGHBOURS)[1][0]
        return place(embedding, view.embedding, view.coordinates)[0].tolist(), neighbours.tolist()

    def save_umap(self) -> None:
        after = umap_layout(self._anchors("after"))
        write_tensors(
            self._run.umap_file,
            {"after": after, "before": aligned(umap_layout(self._anchors("before")), after)},
        )

    def _layout(self, stage: Stage, umap: bool) -> tuple[Tensor, Tensor]:
        anchors = self._anchors(stage)
        return anchors, read_tensors(self._run.umap_file)[0][stage] if umap else pca_layout(anchors)

    def _anchors(self, stage: Stage) -> Tensor:
        return self._networks[stage].embedding(self._descriptions(stage, self.recipe)[0]).cpu()

    def _descriptions(self, stage: Stage, recipe: Recipe) -> tuple[Tensor, Tensor]:
        """Of the images and then the negatives, which keep their first parent's style; and those parents."""
        images = self.atlas.before if stage == "before" else self.atlas.after
        eligible = (self.atlas.parent_classes >= 0).nonzero()[:, 0]
        classes, where = self.atlas.parent_classes[eligible], self._model.device.where
        if len(classes.unique()) < 2:
            return images.to(where), torch.zeros(0, 2, dtype=torch.long)
        features = self._networks[stage].features
        made = Negatives.make(
            features(images[eligible]), classes, *recipe, min(_MOST_NEGATIVES, len(images) // 3), seed=0
        )
        parents = eligible[made.parents]
        negatives = images[parents[:, 0]]
        features(negatives).copy_(made.features)
        return torch.cat([images, negatives]).to(where), parents
