"""The source of a plain PyTorch module that a model's safetensors file loads into."""

import textwrap
from collections.abc import Iterator

from depthlab.export.onnx import POOLED_LAYERS
from depthlab.network import KERNEL_SIDE, Layer, activation_gain
from depthlab.weights import Model, named_layers

TEMPLATE = '''\
"""A network trained in Depth Lab. To load its weights:

model = Network()
model.load_state_dict(safetensors.torch.load_file("weights.safetensors"))
"""

import torch
from torch import nn

{constants}


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = {stem}
        self.branches = nn.ModuleList([{branches}])
        self.head = {head}

    def forward(self, x):
        """From {inputs} to logits."""
{forward}
'''


def pytorch_source(model: Model) -> str:
    stem, *branches, head = map(_constructor, named_layers(model.spec, model.data).values())
    listed = "".join(f"\n            {branch}," for branch in branches)
    kind = "pixels (0 to 255)" if model.data.dtype == "uint8" else "features, in their own units,"
    return TEMPLATE.format(
        constants="\n".join(_constants(model)),
        stem=stem,
        branches=listed and f"{listed}\n        ",
        head=head,
        inputs=f"{kind} of shape [batch, {', '.join(map(str, model.data.shape))}]",
        forward=textwrap.indent("\n".join(_forward(model)), " " * 8),
    )


def _constructor(layer: Layer) -> str:
    after, before, *kernel = layer.shape
    if kernel:
        return f"nn.Conv2d({before}, {after}, {KERNEL_SIDE}, padding={KERNEL_SIDE // 2})"
    return f"nn.Linear({before}, {after})"


def _constants(model: Model) -> Iterator[str]:
    # Escaped, so that users' names stay text in any encoding.
    yield f"CLASSES = {model.data.classes!a}"
    if scaling := model.data.standardization:
        yield f"COLUMNS = {scaling.columns!a}"
        yield f"MEAN = torch.tensor({scaling.mean!r}, dtype=torch.float64)"
        yield f"SCALE = torch.tensor({scaling.scale!r}, dtype=torch.float64)"


def _forward(model: Model) -> Iterator[str]:
    spec = model.spec
    relu = "torch.relu" if (gain := activation_gain(spec)) == 1 else f"{gain!r} * torch.relu"
    if model.data.standardization:
        yield "x = ((x - MEAN.to(x.device)) / SCALE.to(x.device)).float()"
    else:
        yield f"x = x.float(){' / 255' * (model.data.dtype == 'uint8' and not spec.raw_pixels)}"
    if spec.architecture == "cnn":
        yield f"h = {relu}(self.stem(x.permute(0, 3, 1, 2)))"
        yield "for number, branch in enumerate(self.branches, 1):"
        yield f"    h = {relu}(branch(h))"
        yield f"    if number in {POOLED_LAYERS}:"
        yield "        h = nn.functional.avg_pool2d(h, 2)"
        yield "h = h.mean(dim=(2, 3))"
    else:
        yield f"h = {relu}(self.stem(x.flatten(1)))"
        yield "for branch in self.branches:"
        yield f"    h = {relu}({'h[:, : branch.out_features] + ' * spec.residual}branch(h))"
    yield "return torch.relu(self.head(h))" if spec.head_relu else "return self.head(h)"
