"""timm's architectures, with their published weights or the user's: from the cache first, and as safetensors only."""

import hashlib
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from torch import nn

from domainlock.errors import ModelError, downloading, listed
from domainlock.models.architecture import BACKBONES, Weights
from domainlock.models.shortcuts import make_lean

_SECONDS_TO_ANSWER = 20
_WEIGHTS_FILE = "model.safetensors"
_WRAPPERS = {"module", "model", "_orig_mod"}  # What training tools put before every name.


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
    problem = f"The weights of {name} are not cached, and could not be fetched from huggingface.co."
    with downloading(ModelError, f"{problem} Connect once to download them. {advice}"):
        # One short try first: on a dead link, the download itself would retry for minutes.
        get_hf_file_metadata(hf_hub_url(card.hf_hub_id, _WEIGHTS_FILE), timeout=_SECONDS_TO_ANSWER)
        return hf_hub_download(card.hf_hub_id, _WEIGHTS_FILE)


def load_own(model: Any, name: str, path: str) -> None:
    """All but the classifier. timm's loader would pass over whatever does not fit, and leave those layers random."""
    try:
        state = safetensors.torch.load_file(path)
    except (OSError, safetensors.SafetensorError) as error:
        raise ModelError(
            f"The weights cannot be read as safetensors ({error}). Write them with "
            "safetensors.torch.save_file(model.state_dict(), path): pickled files are never opened."
        ) from None
    while len(tops := {key.split(".")[0] for key in state}) == 1 and tops < _WRAPPERS:
        state = {key.partition(".")[2]: tensor for key, tensor in state.items()}
    # It resizes a transformer's position embeddings, and knows other libraries' names for the layers.
    if adapt := getattr(sys.modules[type(model).__module__], "checkpoint_filter_fn", None):
        with suppress(KeyError, ValueError, RuntimeError, AttributeError, AssertionError):
            state = adapt(dict(state), model)
    own, head = model.state_dict(), model.pretrained_cfg.get("classifier") or "head"
    heads = tuple(f"{layer}." for layer in ([head] if isinstance(head, str) else head))
    state = {key: tensor for key, tensor in state.items() if key in own or not key.startswith(heads)}
    misfits = {
        "the file lacks": [key for key in own if key not in state and not key.endswith("num_batches_tracked")],
        "there is no place for": [key for key in state if key not in own],
        "the shape differs for": [key for key in own if key in state and own[key].shape != state[key].shape],
        "there is NaN or infinity in": [key for key, tensor in state.items() if not tensor.isfinite().all()],
    }
    if found := [f"{what} {listed(keys, 1)}" for what, keys in misfits.items() if keys]:
        raise ModelError(f"The weights do not fit {name}: {'; '.join(found)}. Set backbone to their architecture.")
    model.load_state_dict(state, strict=False)
