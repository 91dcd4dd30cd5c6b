"""What the trainer's tests share."""

import subprocess
import sys
import time

import msgspec
import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from depthlab import streams
from depthlab.oracle import NORM_TOLERANCE, VALUE_TOLERANCE, Case
from depthlab.record import parse_record
from depthlab.weights import ModelData, named_layers
from depthlab_trainer.examples import Tensors
from depthlab_trainer.steps.state import State

TINY = {"hidden": [24, 20, 16], "train_size": 200, "validation_size": 100, "test_size": 100}


class ReplayRecorder:
    """Stands in for CUDA capture. A replay runs no Python of the step: only the recorded tensor
    operations, on the same buffers and with the same host values. Reading a tensor is an error.
    """

    def __init__(self):
        self.recordings = 0

    def record(self, work):
        calls = []

        class Capture(TorchDispatchMode):
            def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
                result = operation(*args, **(kwargs or {}))
                if isinstance(result, bool | int | float):
                    raise RuntimeError(f"{operation} waits for the device during a capture")
                calls.append((operation, args, kwargs or {}, result))
                return result

        def replay():
            with torch.inference_mode():
                for operation, args, kwargs, result in calls:
                    fresh = operation(*args, **kwargs)
                    if isinstance(result, torch.Tensor):
                        fresh, result = [fresh], [result]
                    for old, new in zip(result, fresh, strict=True):
                        if old is not None and old.data_ptr() != new.data_ptr():
                            old.copy_(new)

        with Capture():
            work()
        self.recordings += 1
        return replay


def make_state(spec, shape, classes, features, labels):
    dtype = "uint8" if features.dtype == torch.uint8 else "float32"
    data = ModelData(shape=list(shape), dtype=dtype, classes=[str(c) for c in range(classes)])
    weights = streams.initial_weights(spec, list(named_layers(spec, data).values()))
    return State(spec, data, Tensors(features, labels), weights)


def assert_close(actual, expected, sizes=None):
    """The oracle's two tolerances: one for each value and one for each tensor."""
    if isinstance(expected, bytes):
        expected = np.frombuffer(expected, "<f4")
    actual = torch.as_tensor(actual).flatten().double()
    expected = torch.tensor(np.asarray(expected)).flatten().double()
    assert ((actual - expected).abs() <= VALUE_TOLERANCE * (1 + expected.abs())).all()
    sizes = sizes or [len(expected)]
    for ours, theirs in zip(actual.split(sizes), expected.split(sizes), strict=True):
        assert ours.dist(theirs) <= NORM_TOLERANCE * theirs.norm()


def tensor_sizes(state):
    return [parameter.numel() for parameter in state.network.parameters()]


def take_step(step, kept, order, epoch, seed):
    feed = step.state.feed
    feed.start(epoch, np.array(order), np.array([seed], np.uint32))
    step(tuple(kept), len(order))
    return feed.loss_sum.item() / len(order)


def check_case(text, make_step, every=1):
    """Hold a path to the reference: logits, loss and gradients per mask, then five steps."""
    case = msgspec.json.decode(text, type=Case)
    features = torch.tensor(np.frombuffer(case.features, case.dtype).reshape(-1, case.inputs))
    state = make_state(case.spec, [case.inputs], case.classes, features, torch.tensor(case.labels))
    step, sizes, batch = make_step(state), tensor_sizes(state), case.spec.batch_size
    assert all(case.inference[0].kept)
    assert_close(step.logits(features), case.inference[0].logits)
    for probe in case.inference[::every]:
        gains = [1.0 if kept else None for kept in probe.kept]
        assert_close(state.network(features, gains).detach(), probe.logits)
    for probe in case.masks[::every]:
        with state.restored():
            loss = take_step(step, probe.kept, range(batch), 0, probe.dropout_seed)
            assert_close(loss, probe.loss)
            assert_close(state.momentum, probe.gradient, sizes)
        logits = state.network(features[:batch], state.gains(probe.kept))
        assert_close(logits.detach(), probe.logits)
    for probe in case.steps:
        loss = take_step(step, probe.kept, probe.order, probe.epoch, probe.dropout_seed)
        assert_close(loss, probe.loss)
        assert_close(state.weights, probe.weights, sizes)
        assert_close(state.momentum, probe.momentum, sizes)


def outcome(record):
    """A record without its clocks and machine."""
    fields = msgspec.to_builtins(record)
    for name in ("started", "seconds", "attempts", "environment"):
        del fields[name]
    for checkpoint in fields["history"]:
        del checkpoint["train_seconds"]
    return fields


def records_in(out):
    return {path.stem: parse_record(path.read_bytes()) for path in out.glob("runs/*.json")}


def write_study(path, seeds, arms=None, **base):
    lines = [f"seeds = {seeds}"]
    tables = {"base": base} | {f"arms.{name}": arm for name, arm in (arms or {"a": {}}).items()}
    for title, fields in tables.items():
        lines.append(f"[{title}]")
        lines += [f"{key} = {msgspec.json.encode(value).decode()}" for key, value in fields.items()]
    path.write_text("\n".join(lines))
    return path


def start_command(*arguments, **options):
    command = [sys.executable, "-m", "depthlab_trainer", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, text=True, **pipes, **options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result
