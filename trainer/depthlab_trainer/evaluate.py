"""Scores and diagnostics of the network as it stands."""

import math

import msgspec
import torch
from torch import Tensor

from depthlab.record import CheckpointDiagnostics, Score, TestScore
from depthlab_trainer.examples import Tensors
from depthlab_trainer.model import mean_loss
from depthlab_trainer.steps.state import Mask, Step

PROBE_EXAMPLES = 10_000
LOGIT_EXAMPLES = 2048
MLP_CHUNK = 1024


class DivergedError(Exception):
    """Something that must be finite is not."""


def logits(step: Step, examples: Tensors) -> Tensor:
    # A CNN's activations are large, and only its training batch is known to fit.
    spec = step.state.spec
    chunk = spec.batch_size if spec.architecture == "cnn" else MLP_CHUNK
    result = torch.cat([step.logits(part) for part in examples.features.split(chunk)])
    if not result.isfinite().all():
        raise DivergedError("an output is not finite")
    return result


def score(step: Step, outputs: Tensor, labels: Tensor) -> Score:
    # In float64, finite outputs have a finite loss.
    loss = mean_loss(step.state.spec, outputs.double(), labels).item()
    errors = int((outputs.argmax(1) != labels).sum())
    return Score(loss=loss, accuracy=(len(labels) - errors) / len(labels), errors=errors)


def evaluate(step: Step, examples: Tensors) -> Score:
    return score(step, logits(step, examples), examples.labels)


def evaluate_test(step: Step, examples: Tensors) -> TestScore:
    outputs = logits(step, examples)
    predictions = outputs.argmax(1)
    return TestScore(
        **msgspec.structs.asdict(score(step, outputs, examples.labels)),
        predictions=predictions.tolist(),
        wrong=(predictions != examples.labels).nonzero()[:, 0].tolist(),
    )


def validate(
    step: Step, train: Tensors, validation: Tensors
) -> tuple[Score, CheckpointDiagnostics]:
    outputs = logits(step, validation)
    sample = outputs[:LOGIT_EXAMPLES]
    return score(step, outputs, validation.labels), CheckpointDiagnostics(
        probe=evaluate(step, train.first(PROBE_EXAMPLES)),
        zero_logit_share=int((sample == 0).sum()) / sample.numel(),
        prediction_counts=sample.argmax(1).bincount(minlength=sample.shape[1]).tolist(),
    )


def gradient_norms(step: Step, kept: Mask, size: int) -> list[float | None]:
    """Of each layer's W and b together, on the feed's next batch. The state is left as it was."""
    state = step.state
    with state.restored():
        state.momentum.zero_()
        step(kept, size)  # from rest, the momentum becomes the gradient
        norms = [
            float(layer.momentum.norm(dtype=torch.float64)) if ran else None
            for layer, ran in zip(state.layers, (True, *kept, True), strict=True)
        ]
    if not all(norm is None or math.isfinite(norm) for norm in norms):
        raise DivergedError("a gradient is not finite")
    return norms
