"""Executing the dispatch plan through `wgpu`, as lab/web/engines/webgpu does in the page."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from depthlab import network
from depthlab.errors import LabError
from depthlab.kernels.wgsl.plan import plan
from depthlab.spec import Spec

Floats = NDArray[np.float32]
STEP_BYTES = 256  # the alignment of a dynamic uniform offset
MAX_STEPS = 128  # in one call
# WebGPU's defaults, which are all that the page asks for.
LIMITS = {
    "max-storage-buffer-binding-size": 128 << 20,
    "max-storage-buffers-per-shader-stage": 8,
    "max-compute-workgroup-storage-size": 16 << 10,
    "max-compute-invocations-per-workgroup": 256,
}
COPY = wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST


def padded(values: int) -> int:
    return -(-values // 4) * 4


class Gpu:
    """A device with the kernels compiled."""

    def __init__(self, adapter: Any, tiling: str) -> None:
        self.plan = plan(tiling)
        self.device = adapter.request_device_sync(required_limits=LIMITS)
        self.step_layout = self._layout([{"type": "uniform", "has_dynamic_offset": True}])
        self.layouts, self.pipelines = {}, {}
        for name, kernel in self.plan.kernels.items():
            types = [
                "storage" if each.writable else "read-only-storage" for each in kernel.bindings
            ]
            self.layouts[name] = self._layout([{"type": each} for each in ("uniform", *types)])
            self.pipelines[name] = self.device.create_compute_pipeline(
                layout=self.device.create_pipeline_layout(
                    bind_group_layouts=[self.step_layout, self.layouts[name]]
                ),
                compute={"module": self.device.create_shader_module(code=kernel.source)},
            )

    def _layout(self, buffers: list[dict[str, Any]]) -> Any:
        return self.device.create_bind_group_layout(
            entries=[
                {"binding": index, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": buffer}
                for index, buffer in enumerate(buffers)
            ]
        )

    def storage(self, size: int) -> Any:
        if size > LIMITS["max-storage-buffer-binding-size"]:
            raise LabError(f"a buffer of {size >> 20} MiB is past WebGPU's limit of 128 MiB")
        return self.device.create_buffer(size=size, usage=wgpu.BufferUsage.STORAGE | COPY)

    def read(self, buffer: Any, count: int | None = None) -> Floats:
        size = None if count is None else 4 * count
        return np.frombuffer(self.device.queue.read_buffer(buffer, 0, size), np.float32)


class Model:
    """One network and its examples on the device."""

    def __init__(
        self, gpu: Gpu, spec: Spec, features: NDArray[Any], labels: NDArray[Any], classes: int
    ) -> None:
        self.gpu, self.plan, self.spec, self.labels = gpu, gpu.plan, spec, labels
        self.input_type = features.dtype.name
        self.layers = network.layers(spec, features.shape[1], classes)
        self.widths = [features.shape[1], *spec.hidden, classes]
        self.capacity = spec.batch_size
        stored = np.pad(features, [(0, 0), (0, -features.shape[1] % 4)])
        sizes = [padded(after) * (padded(before) + 1) for before, after in pairwise(self.widths)]
        units = [self.capacity * padded(width) for width in self.widths[1:]]
        families = {"weights": sizes, "momentum": sizes, "activations": units, "deltas": units}
        families |= {
            "features": [stored.nbytes // 4],
            "picks": [2 * MAX_STEPS * self.capacity],
            "results": [MAX_STEPS],
        }
        self.buffers = {name: [gpu.storage(4 * n) for n in each] for name, each in families.items()}
        gpu.device.queue.write_buffer(self.buffers["features"][0], 0, stored)
        self.steps = gpu.device.create_buffer(
            size=MAX_STEPS * STEP_BYTES, usage=wgpu.BufferUsage.UNIFORM | COPY
        )
        self.step_group = gpu.device.create_bind_group(
            layout=gpu.step_layout,
            entries=[{"binding": 0, "resource": {"buffer": self.steps, "size": STEP_BYTES}}],
        )
        self.groups: dict[tuple[str, int, int], Any] = {}

    def set_weights(self, weights: Floats) -> None:
        """Also sets the momentum to zero."""
        ends = np.cumsum([layer.parameters for layer in self.layers])
        for index, part in enumerate(np.split(weights, ends[:-1])):
            outputs, inputs = self.layers[index].shape
            matrix = part[:-outputs].reshape(outputs, inputs)
            matrix = np.pad(matrix, [(0, -outputs % 4), (0, -inputs % 4)])
            packed = np.concatenate([matrix.ravel(), np.pad(part[-outputs:], (0, -outputs % 4))])
            self.gpu.device.queue.write_buffer(self.buffers["weights"][index], 0, packed)
            self.gpu.device.queue.write_buffer(
                self.buffers["momentum"][index], 0, np.zeros_like(packed)
            )

    def state(self, name: str) -> Floats:
        """The weights or the momentum, as one vector."""
        parts = []
        for layer, buffer in zip(self.layers, self.buffers[name], strict=True):
            outputs, inputs = layer.shape
            matrix, bias = np.split(self.gpu.read(buffer), [-padded(outputs)])
            parts += [matrix.reshape(-1, padded(inputs))[:outputs, :inputs].ravel(), bias[:outputs]]
        return np.concatenate(parts)

    def train(
        self, order: Sequence[int], gains: Sequence[Sequence[float]], seeds: Sequence[int]
    ) -> Floats:
        """Up to MAX_STEPS steps, in one submission. Gives each one's loss."""
        self._submit("train_shrinking" if self.spec.shrinkage else "train", order, gains, seeds)
        return self.gpu.read(self.buffers["results"][0], len(seeds))

    def logits(self, count: int, gains: Sequence[float]) -> Floats:
        """Of the first `count` examples."""
        classes, parts = self.widths[-1], []
        for start in range(0, count, self.capacity):
            order = range(start, min(count, start + self.capacity))
            self._submit("logits", order, [gains], [0])
            values = self.gpu.read(self.buffers["activations"][-1], len(order) * padded(classes))
            parts.append(values.reshape(len(order), -1)[:, :classes])
        return np.concatenate(parts)

    def dispatches(self, program: str, gains: Sequence[float]) -> Iterator[tuple[str, int, int]]:
        """(kernel, layer, through) for one step."""
        kept = [True, *(gain != 0 for gain in gains), True]
        roles = [self.input_type, *("branch" if gain else "dropped" for gain in gains), "head"]
        for sweep in self.plan.programs[program]:
            for layer in range(len(kept))[:: -1 if sweep.backward else 1]:
                through = layer
                while kept[layer] and not all(kept[through + 1 : through + 2]):
                    through += 1
                for kernel in sweep.kernels[roles[layer]]:
                    yield kernel, layer, through

    def _submit(
        self,
        program: str,
        order: Sequence[int],
        gains: Sequence[Sequence[float]],
        seeds: Sequence[int],
    ) -> None:
        device, slots = self.gpu.device, self.plan.layer_slots
        records = np.zeros((len(seeds), STEP_BYTES // 4), np.uint32)
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for step, (step_gains, seed) in enumerate(zip(gains, seeds, strict=True)):
            first = step * self.capacity
            rows = min(self.capacity, len(order) - first)
            records[step, 1 : 1 + len(step_gains)] = np.array(step_gains, "f4").view(np.uint32)
            records[step, slots : slots + 5] = first, rows, step, seed, program != "logits"
            compute.set_bind_group(0, self.step_group, [step * STEP_BYTES])
            for key in self.dispatches(program, step_gains):
                if key not in self.groups:
                    self.groups[key] = self._bind(*key)
                compute.set_pipeline(self.gpu.pipelines[key[0]])
                compute.set_bind_group(1, self.groups[key])
                compute.dispatch_workgroups(*self._grid(*key, rows))
        compute.end()
        picks = np.stack([order, self.labels[order]], axis=1).astype(np.uint32)
        device.queue.write_buffer(self.buffers["picks"][0], 0, picks)
        device.queue.write_buffer(self.steps, 0, records)
        device.queue.submit([encoder.finish()])

    def _grid(self, kernel: str, layer: int, through: int, rows: int) -> list[int]:
        sizes = {
            "one": 1,
            "rows": rows,
            "inputs": self.widths[layer],
            "outputs": self.widths[layer + 1],
            "live": self.widths[through + 1],
            "vectors": self.buffers["weights"][layer].size // 16,
        }
        return [-(-sizes[size] // share) for size, share in self.plan.kernels[kernel].grid]

    def _bind(self, kernel: str, layer: int, through: int) -> Any:
        owners = {"layer": layer, "through": through, "before": layer - 1, "model": 0}
        constants = self.gpu.device.create_buffer_with_data(
            data=self._constants(layer, through), usage=wgpu.BufferUsage.UNIFORM
        )
        bound = [
            self.buffers[b.buffer][owners[b.owner]] for b in self.plan.kernels[kernel].bindings
        ]
        return self.gpu.device.create_bind_group(
            layout=self.gpu.layouts[kernel],
            entries=[
                {"binding": index, "resource": {"buffer": buffer}}
                for index, buffer in enumerate([constants, *bound])
            ],
        )

    def _constants(self, layer: int, through: int) -> bytes:
        spec = self.spec
        values = {
            "layer": layer,
            "through": through,
            "head": len(self.layers) - 1,
            "residual": spec.residual,
            "headRelu": spec.head_relu,
            "squaredError": spec.loss == "squared-error",
            "dropBelow": min(math.ceil(spec.unit_dropout * 2**32), 2**32 - 1),
            "unitScale": 1 / (1 - spec.unit_dropout),
            "inputScale": 1 / 255 if self.input_type == "uint8" and not spec.raw_pixels else 1,
            "activationGain": network.activation_gain(spec),
            "lr": spec.lr * self.layers[layer].rate,
            "momentum": spec.momentum,
            "shrink": 1 - spec.shrinkage,
        }
        widths = np.pad(self.widths, (0, self.plan.layer_slots - len(self.widths))).astype(
            np.uint32
        )
        fields = [np.array(values[name], f"{kind[0]}4") for name, kind in self.plan.constants]
        return b"".join(each.tobytes() for each in (widths, *fields)).ljust(STEP_BYTES, b"\0")
