"""Refusing a run that cannot fit, before anything is allocated."""

import math
from pathlib import Path

import psutil
import torch

from depthlab.errors import LabError
from depthlab.spec import Spec
from depthlab.weights import ModelData, named_layers
from depthlab_trainer.device import Device

# Weights, momentum, the selected checkpoint, autograd's gradient and the self-check's copies.
DEVICE_BYTES_PER_PARAMETER = 32
HOST_BYTES_PER_PARAMETER = 32  # the initial values are drawn in float64
BYTES_PER_ACTIVATION = 16  # before and after the ReLU, and a gradient of each
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def activations_per_example(spec: Spec, data: ModelData) -> int:
    inputs = math.prod(data.shape)
    if spec.architecture == "mlp":
        return inputs + sum(spec.hidden)
    pixels = data.shape[0] * data.shape[1]
    pooled = zip(spec.hidden, (1, 1, 4, 16), strict=True)
    return inputs + sum(channels * pixels // shrink for channels, shrink in pooled)


def check_fits(spec: Spec, data: ModelData, device: Device) -> None:
    if spec.architecture == "cnn" and min(data.shape[:2]) < 4:
        raise LabError("architecture: a CNN pools twice, so it needs images of at least 4 x 4")
    parameters = sum(layer.parameters for layer in named_layers(spec, data).values())
    examples = spec.train_size + spec.validation_size + spec.test_size
    features = examples * math.prod(data.shape) * (1 if data.dtype == "uint8" else 4)
    activations = spec.batch_size * activations_per_example(spec, data) * BYTES_PER_ACTIVATION
    training = parameters * DEVICE_BYTES_PER_PARAMETER + activations + features
    loading = parameters * HOST_BYTES_PER_PARAMETER + 3 * features  # shards, joined, then sorted
    needs = [("memory", loading if device.is_cuda else loading + training, host_memory())]
    if device.is_cuda:
        needs.append(("GPU memory", training, torch.cuda.mem_get_info(device.torch)[1]))
    for kind, needed, present in needs:
        if needed > present:
            raise LabError(
                f"hidden: {parameters:,} parameters, batches of {spec.batch_size} and "
                f"{examples:,} examples need about {needed / 2**30:,.1f} GiB of {kind}, and there "
                f"are {present / 2**30:,.1f} GiB; choose narrower layers or a smaller batch_size"
            )


def host_memory() -> int:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    total = int(psutil.virtual_memory().total)
    return total if limit == "max" else min(total, int(limit))
