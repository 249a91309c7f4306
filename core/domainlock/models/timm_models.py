"""timm's architectures, and their pretrained weights: from the cache first, and as safetensors only."""

import errno
import hashlib
from pathlib import Path
from typing import Any

import timm
from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from torch import nn

from domainlock.errors import ModelError
from domainlock.models.architecture import BACKBONES, Weights
from domainlock.models.own_weights import load_own
from domainlock.models.shortcuts import make_lean

_SECONDS_TO_ANSWER = 20
_WEIGHTS_FILE = "model.safetensors"


def create(name: str, image_size: int, weights: Weights) -> Any:
    """The named model without its classifier: (n, 3, size, size) -> (n, width)."""
    card = _card(name)
    options: dict[str, Any] = {"img_size": image_size} if card and card.fixed_input_size else {}
    if pretrained := weights is True:
        options["pretrained_cfg_overlay"] = {"file": _weights(name, card), "custom_load": False}
    try:
        model: Any = timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    except (AssertionError, TypeError, ValueError) as error:
        raise ModelError(f"{name} cannot be built for images of {image_size} px: {error}") from None
    if isinstance(weights, str):
        load_own(model, name, weights)
    if name.startswith("vgg"):
        # Its dense layers hold 120 million weights, and are made for a 7×7 map.
        model.pre_logits = nn.Identity()
    make_lean(model)
    return model


def input_size(name: str) -> int | None:
    """The side of the images that its published weights were trained on."""
    return (card := _card(name)) and card.input_size[-1]


def verified_weights(name: str) -> None:
    """Fetches them if need be. The hub's cache names a large file by its SHA-256, so damage shows."""
    path = Path(_weights(name, _card(name))).resolve()
    with path.open("rb") as file:
        is_damaged = len(path.name) == 64 and hashlib.file_digest(file, "sha256").hexdigest() != path.name
    if is_damaged:
        raise ModelError(f"The cached weights of {name} are damaged. Delete {path}, and prepare again.")


def _card(name: str) -> Any:
    try:
        if timm.is_model(name):
            return timm.models.get_pretrained_cfg(name)
    except RuntimeError:  # A known architecture with an unknown tag.
        pass
    raise ModelError(f"There is no backbone '{name}'. Give a timm model name or one of: {', '.join(BACKBONES)}.")


def _weights(name: str, card: Any) -> str:
    advice = "Set pretrained=false to train it from random weights, or use the small-cnn backbone."
    if card is None or not card.hf_hub_id:
        raise ModelError(f"{name} has no pretrained weights on huggingface.co. {advice}")
    cached = try_to_load_from_cache(card.hf_hub_id, _WEIGHTS_FILE)
    if isinstance(cached, str):
        return cached
    try:
        # One short try first: on a dead link, the download itself would retry for minutes.
        get_hf_file_metadata(hf_hub_url(card.hf_hub_id, _WEIGHTS_FILE), timeout=_SECONDS_TO_ANSWER)
        return hf_hub_download(card.hf_hub_id, _WEIGHTS_FILE)
    except Exception as error:  # The hub raises its own errors, its HTTP client's, and the system's.
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        raise ModelError(
            f"The weights of {name} are not cached, and could not be fetched from huggingface.co. "
            f"Connect once to download them. {advice}"
        ) from error
