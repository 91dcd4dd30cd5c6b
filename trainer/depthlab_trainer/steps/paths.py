"""The paths by name, and which of them a device offers."""

import torch

from depthlab.spec import Spec
from depthlab_trainer.device import Device
from depthlab_trainer.steps.eager import EagerStep
from depthlab_trainer.steps.graphs import CudaRecorder, GraphedStep
from depthlab_trainer.steps.manual import ManualStep
from depthlab_trainer.steps.products import ColumnProducts, OneDnnProducts, Products
from depthlab_trainer.steps.state import State, Step


def fast_paths(spec: Spec, device: Device) -> list[str]:
    """Those that suit this network on this device, the likely fastest first."""
    if spec.architecture == "cnn":
        return ["graph"] if device.is_cuda else []
    if device.is_cuda:
        return ["graph-triton", "graph", "manual"]
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    has_onednn = torch.backends.mkldnn.is_available()
    return ["onednn", "manual"] if has_avx512 and has_onednn else ["manual"]


def make_step(path: str, state: State, device: Device) -> Step:
    spec = state.spec
    step: Step
    if path == "eager" or spec.architecture == "cnn":
        step = EagerStep(state)
    elif path == "onednn":
        step = ManualStep(state, OneDnnProducts(spec))
    elif path == "graph-triton":
        from depthlab_trainer.steps.triton_update import TritonProducts  # an optional dependency

        step = ManualStep(state, TritonProducts(spec, device.tf32))
    else:
        step = ManualStep(state, Products(spec) if device.is_cuda else ColumnProducts(spec))
    return GraphedStep(step, CudaRecorder()) if path.startswith("graph") else step
