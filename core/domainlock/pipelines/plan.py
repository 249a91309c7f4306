"""Fills in the settings that a config leaves open, to suit the data, and guesses how long they take."""

from domainlock.data.domain import count_files, typical_side
from domainlock.data.symbols import shows_symbols
from domainlock.evaluation.records import Plan
from domainlock.models.architecture import BACKBONES, BUILT_IN_BACKBONES, COMPACT_CNN, DINOV2, OWN, SMALL_CNN
from domainlock.pipelines.config import Recipe, SourceConfig

_SMALL_SIDE = 64  # Pixels. Larger images count as photographs.
# For a frozen DINOv2. More pixels cost time, and an open set gains more from them than a lock does.
_DINOV2_SIDES, _DINOV2_SIDE_IF_SMALL = {"lock": 168, "inherit": 224}, 112

_FINE_TUNED = Recipe(500, 3, 32, 1e-4, 0.0)
_FROM_SCRATCH = Recipe(1500, 10, 32, 3e-4, 0.0)
# Neither paper gives its number of steps.
_PAPERS = {"lock": Recipe(1000, 5, 32, 5e-5, 0.0), "inherit": Recipe(500, 3, 64, 1e-4, 0.0)}
# Seconds for one forward pass over a megapixel, on two cores with bfloat16 instructions.
_SECONDS_PER_MEGAPIXEL = {
    SMALL_CNN: 0.03, COMPACT_CNN: 0.035, "vgg11": 0.6, "vgg16": 0.9, "resnet18": 0.16, "resnet50": 0.31,
    "vit_small_patch14_dinov2": 0.5,
}  # fmt: skip
_SECONDS_PER_HEAD_PASS = 1e-5
_PASSES_PER_STEP = 9  # About three batches, each forward and backward.
# Each of these passes through a frozen backbone.
_HONEST_COPIES, _NEGATIVES = 1500, 700
_SECONDS_TO_START = 4


def _input_size(backbone: str) -> int:
    if backbone in BACKBONES.values() or backbone.startswith(OWN):
        return 64 if backbone in BUILT_IN_BACKBONES else 224
    from domainlock.models.timm_models import input_size

    return input_size(backbone) or 224


def _usual_backbone(config: SourceConfig, small: bool) -> str:
    if config.follows_paper:
        return "vgg11" if small and config.kind == "lock" else "resnet50"
    is_pretrained = config.pretrained or config.frozen
    if config.trains_backbone or False in (config.pretrained, config.frozen):
        return config.small_backbone if small and not is_pretrained else "resnet50"
    return config.small_backbone if small and not is_pretrained and shows_symbols(config.source) else DINOV2


def make_plan(config: SourceConfig) -> Plan:
    small, paper = typical_side(config.source) <= _SMALL_SIDE, config.follows_paper
    backbone = BACKBONES.get(name := config.backbone or _usual_backbone(config, small), name)
    pretrained = backbone not in BUILT_IN_BACKBONES and config.pretrained is not False
    is_untried = backbone.startswith(OWN) and not (config.pretrained or config.frozen)  # Its weights may be random.
    # Transformers and the like are of no use at 32 px.
    stays_small = small and (not pretrained or backbone.startswith(("vgg", "resnet", OWN)))
    must_train = paper or stays_small or is_untried or config.trains_backbone
    frozen = pretrained and not must_train if config.frozen is None else config.frozen
    if paper:
        recipe = _PAPERS[config.kind]
    elif frozen or backbone in BUILT_IN_BACKBONES:
        recipe = config.recipe(frozen)
    else:
        recipe = _FINE_TUNED if pretrained and not is_untried else _FROM_SCRATCH
    given = config.model_dump(include=set(Plan.model_fields) - {"backbone", "pretrained"}, exclude_none=True)
    batches = recipe.epochs * sum(map(count_files, config.source)) // (config.batch_size or recipe.batch_size)
    size = 32 if stays_small and not frozen else _input_size(backbone)
    if backbone == DINOV2 and frozen:
        size = _DINOV2_SIDE_IF_SMALL if small else _DINOV2_SIDES[config.kind]
    chosen = {"backbone": backbone, "pretrained": pretrained, "frozen": frozen, "image_size": size}
    return Plan(**recipe._asdict() | chosen | {"steps": max(recipe.steps, batches)} | given)


def seconds_on_two_cores(plan: Plan, images: int, makes_images: bool) -> float | None:
    """None for a backbone of unknown cost."""
    rate = _SECONDS_PER_MEGAPIXEL.get(plan.backbone.split(".")[0])
    if rate is None:
        return None
    one_pass = rate * plan.image_size**2 / 1e6
    images += _HONEST_COPIES + _NEGATIVES * makes_images
    training_pass = _SECONDS_PER_HEAD_PASS if plan.frozen else one_pass
    return _SECONDS_TO_START + images * one_pass + plan.steps * plan.batch_size * _PASSES_PER_STEP * training_pass
