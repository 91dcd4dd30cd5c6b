"""Scores and diagnostics of the network as it stands."""

import math

import msgspec
import torch
from torch import Tensor

from depthlab.record import CheckpointDiagnostics, Score, TestScore
from depthlab_trainer.examples import Tensors
from depthlab_trainer.model import Network, mean_loss
from depthlab_trainer.steps.eager import gradients
from depthlab_trainer.steps.state import Mask, State

PROBE_EXAMPLES = 10_000
LOGIT_EXAMPLES = 2048
MLP_CHUNK = 1024


class DivergedError(Exception):
    """Something that must be finite is not."""


def logits(network: Network, examples: Tensors) -> Tensor:
    # A CNN's activations are large, and only its training batch is known to fit.
    chunk = network.spec.batch_size if network.spec.architecture == "cnn" else MLP_CHUNK
    with torch.no_grad():
        result = torch.cat([network(part) for part in examples.features.split(chunk)])
    if not result.isfinite().all():
        raise DivergedError("an output is not finite")
    return result


def score(network: Network, outputs: Tensor, labels: Tensor) -> Score:
    # In float64, finite outputs have a finite loss.
    loss = mean_loss(network.spec, outputs.double(), labels).item()
    errors = int((outputs.argmax(1) != labels).sum())
    return Score(loss=loss, accuracy=(len(labels) - errors) / len(labels), errors=errors)


def evaluate(network: Network, examples: Tensors) -> Score:
    return score(network, logits(network, examples), examples.labels)


def evaluate_test(network: Network, examples: Tensors) -> TestScore:
    outputs = logits(network, examples)
    predictions = outputs.argmax(1)
    return TestScore(
        **msgspec.structs.asdict(score(network, outputs, examples.labels)),
        predictions=predictions.tolist(),
        wrong=(predictions != examples.labels).nonzero()[:, 0].tolist(),
    )


def validate(
    network: Network, train: Tensors, validation: Tensors
) -> tuple[Score, CheckpointDiagnostics]:
    outputs = logits(network, validation)
    sample = outputs[:LOGIT_EXAMPLES]
    return score(network, outputs, validation.labels), CheckpointDiagnostics(
        probe=evaluate(network, train.first(PROBE_EXAMPLES)),
        zero_logit_share=int((sample == 0).sum()) / sample.numel(),
        prediction_counts=sample.argmax(1).bincount(minlength=sample.shape[1]).tolist(),
    )


def gradient_norms(state: State, kept: Mask, size: int) -> list[float | None]:
    """Of each layer's W and b together, on the feed's next batch. No step is taken."""
    norms = [
        math.hypot(*(float(part.norm(dtype=torch.float64)) for part in pair)) if pair else None
        for pair in gradients(state, kept, size)[1]
    ]
    if not all(norm is None or math.isfinite(norm) for norm in norms):
        raise DivergedError("a gradient is not finite")
    return norms
