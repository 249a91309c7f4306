"""A model and its guard as one ONNX graph, traced from the very code that decides in the app."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from domainlock.deciding.model import LockedModel
from domainlock.errors import ModelError
from domainlock.models.inference import as_input
from domainlock.models.tensor_file import FORMAT
from domainlock.storage import write_atomically

_OPTIONS: dict[str, Any] = {"input_names": ["images"], "output_names": ["label", "p_value", "score"], "verbose": False}


class _Decider(nn.Module):
    def __init__(self, model: LockedModel) -> None:
        super().__init__()
        self.model, self.network = model, model.network.to(memory_format=torch.contiguous_format)
        self.backbone = self.network.deciding_backbone()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found = self.model.assess(self.backbone.features(as_input(images).contiguous()))
        known = found.answers.clamp(max=len(self.model.info.classes))
        return known.masked_fill(found.refused, -1), found.p_values, found.scores


def save_onnx(model: LockedModel, path: Path) -> None:
    """Takes `images`, uint8 of shape (n, size, size, 3). `label` is -1 if refused, and past the classes if unknown."""
    if not find_spec("onnxscript"):
        raise ModelError('ONNX export needs an extra. In the checkout, run: pip install ".[onnx]"')
    images = torch.zeros(2, model.image_size, model.image_size, 3, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        try:
            program = torch.onnx.export(_Decider(model).eval(), (images,), dynamic_shapes=({0: "batch"},), **_OPTIONS)
        except torch.onnx.OnnxExporterError as error:
            raise ModelError(f"{model.info.architecture.backbone} cannot be written as ONNX.") from error
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of this machine.
    facts = {"format": str(FORMAT), "classes": json.dumps(model.classes), "refusal_rate": str(model.refusal_rate)}
    program.model.metadata_props.update(facts, preprocessing=model.preprocessing, card=model.card or "")
    write_atomically(path, program.model_proto.SerializeToString())
