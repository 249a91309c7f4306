"""A user's own weights for a timm architecture."""

import sys
from contextlib import suppress
from typing import Any

import safetensors.torch

from domainlock.errors import ModelError

_WRAPPERS = {"module", "model", "_orig_mod"}  # What training tools put before every name.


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
    if found := [
        f"{what} {keys[0]}" + f" and {len(keys) - 1} more" * (len(keys) > 1) for what, keys in misfits.items() if keys
    ]:
        raise ModelError(f"The weights do not fit {name}: {'; '.join(found)}. Set backbone to their architecture.")
    model.load_state_dict(state, strict=False)
