"""Weights, ONNX and the generated module, against the reference and the formats' own libraries."""

import contextlib
import dataclasses
import json

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.numpy
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from data.samples import random_images
from depthlab import streams
from depthlab.data.manifest import Standardization
from depthlab.errors import LabError
from depthlab.export.onnx import encode_onnx
from depthlab.export.pytorch import pytorch_source
from depthlab.spec import parse_spec
from depthlab.weights import (
    Model,
    ModelData,
    decode_model,
    encode_model,
    model_metadata,
    named_layers,
)
from reference.model import Network

CLASSES = ["a", '"""\nraise SystemExit', "猫"]
IMAGES = ModelData(shape=[9, 6, 3], dtype="uint8", classes=CLASSES)
SCALING = Standardization(["x", "y"], [100.0, 50.0], [70.0, 20.0])
FEATURES = ModelData(shape=[2], dtype="float32", classes=CLASSES, standardization=SCALING)
CASES = {
    "residual": (IMAGES, {}),
    "plain": (IMAGES, {"residual": False, "hidden": [9, 20]}),
    "no branch": (IMAGES, {"hidden": [8]}),
    "fidelity": (IMAGES, {"raw_pixels": True, "head_relu": True}),
    "rich": (IMAGES, {"parameterization": "mup"}),
    "features": (FEATURES, {}),
}
CNN = {"architecture": "cnn", "residual": False, "hidden": [4, 5, 6, 7], "parameterization": "ntp"}


def untrained(data, fields):
    spec = parse_spec({"hidden": [33, 17, 17, 9], **fields})
    weights = streams.initial_weights(spec, list(named_layers(spec, data).values()))
    return Model(spec, data, "selected", 7, weights)


def reference_logits(model, inputs, removed=()):
    flat = inputs.reshape(len(inputs), -1)
    if model.data.standardization:
        flat = (flat - SCALING.mean) / SCALING.scale
    gains = [None if n + 1 in removed else 1.0 for n in range(model.spec.branches)]
    network = Network(model.spec, flat.shape[1], len(CLASSES))
    return network.logits(torch.tensor(flat), gains).detach().numpy()


def onnx_logits(content, inputs):
    onnx.checker.check_model(content, full_check=True)
    return onnxruntime.InferenceSession(content).run(["logits"], {"input": inputs.astype("f4")})[0]


def module_logits(model, inputs):
    namespace = {}
    exec(pytorch_source(model), namespace)
    assert namespace["CLASSES"] == CLASSES
    network = namespace["Network"]()
    network.load_state_dict(safetensors.torch.load(encode_model(model)))
    return network(torch.tensor(inputs)).detach().numpy()


def assert_close(actual, expected):
    assert np.linalg.norm(actual - expected) < 1e-5 * np.linalg.norm(expected)


@pytest.mark.parametrize("case", CASES)
def test_onnx_and_the_module_give_the_reference_logits_at_any_batch_size(case):
    model = untrained(*CASES[case])
    for batch in (1, 13):
        inputs = random_images(batch, *model.data.shape)
        expected = reference_logits(model, inputs)
        assert_close(onnx_logits(encode_onnx(model), inputs), expected)
        assert_close(module_logits(model, inputs), expected)


def test_a_cnn_agrees_in_onnx_and_in_the_module():
    model, inputs = untrained(IMAGES, CNN), random_images(5, *IMAGES.shape)
    assert_close(onnx_logits(encode_onnx(model), inputs), module_logits(model, inputs))


@pytest.mark.parametrize("case", ["residual", "rich"])
@pytest.mark.parametrize("removed", [[1], [2], [3], [1, 2], [1, 3], [2, 3], [1, 2, 3]])
def test_removed_branches_are_masked_inference_in_a_smaller_file(case, removed):
    model, inputs = untrained(*CASES[case]), random_images(9, *IMAGES.shape)
    content = encode_onnx(model, removed)
    assert_close(onnx_logits(content, inputs), reference_logits(model, inputs, removed))
    gone = sum(named_layers(model.spec, IMAGES)[f"branches.{n - 1}"].parameters for n in removed)
    assert len(content) < len(encode_onnx(model)) - 4 * gone


def test_only_residual_branches_can_be_removed():
    with pytest.raises(LabError, match="no bypass"):
        encode_onnx(untrained(*CASES["plain"]), [1])
    with pytest.raises(LabError, match="there is no branch 0"):
        encode_onnx(untrained(IMAGES, {}), [0])


def test_onnx_carries_the_spec_and_the_class_names():
    loaded = onnx.load_from_string(encode_onnx(untrained(IMAGES, {"lr": 0.5})))
    metadata = {entry.key: entry.value for entry in loaded.metadata_props}
    assert json.loads(metadata["spec"])["lr"] == 0.5
    assert json.loads(metadata["data"])["classes"] == CLASSES


@pytest.mark.parametrize("model", [untrained(FEATURES, {}), untrained(IMAGES, CNN)])
def test_weights_survive_a_trip_through_the_safetensors_package(model):
    tensors = safetensors.numpy.load(encode_model(model))
    for content in (encode_model(model), safetensors.numpy.save(tensors, model_metadata(model))):
        read = decode_model(content)
        assert np.array_equal(read.weights, model.weights)
        assert dataclasses.replace(read, weights=None) == dataclasses.replace(model, weights=None)


def test_other_weights_are_refused_with_the_cause():
    model = untrained(FEATURES, {})
    tensors, metadata = model.tensors(), model_metadata(model)
    save = safetensors.numpy.save
    for content, message in [
        (b"<!doctype html>", "not a safetensors file"),
        (encode_model(model)[:-4], "head.bias is cut off"),
        (save(tensors), "no Depth Lab spec"),
        (save(tensors, metadata | {"depthlab_format": "2"}), "format 1, not 2"),
        (save(tensors | {"head.bias": np.zeros(3)}, metadata), "head.bias is F64"),
        (save(tensors | {"extra": np.zeros(3)}, metadata), "extra is no part"),
        (save(dict(list(tensors.items())[1:]), metadata), "stem.weight is missing"),
    ]:
        with pytest.raises(LabError, match=message):
            decode_model(content)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 1200), st.sampled_from(b'019-.,"\\[]{} e\xff'))
def test_a_damaged_header_is_refused_or_still_describes_its_weights(place, byte):
    model = untrained(FEATURES, {"hidden": [3, 2]})
    content = bytearray(encode_model(model))
    content[place % len(content)] = byte
    with contextlib.suppress(LabError):
        read = decode_model(bytes(content))
        assert read.weights.shape == model.weights.shape
        onnx.checker.check_model(encode_onnx(read))
