"""The benchmark: every path beside stock PyTorch, on the same MNIST batches, in turns."""

import statistics
from collections.abc import Sequence

import msgspec
import torch
from msgspec import Struct
from rich.console import Console
from rich.table import Table

from depthlab import streams
from depthlab.data.dataset import open_dataset
from depthlab.errors import LabError
from depthlab.record import Environment
from depthlab.spec import parse_spec
from depthlab.weights import ModelData, named_layers
from depthlab_trainer.device import Device, choose_device, configured
from depthlab_trainer.examples import training_data
from depthlab_trainer.model import mean_loss
from depthlab_trainer.options import Options
from depthlab_trainer.steps.graphs import CudaRecorder, GraphedStep
from depthlab_trainer.steps.paths import fast_paths, make_step
from depthlab_trainer.steps.qualify import choose_path
from depthlab_trainer.steps.state import Mask, State, Step
from depthlab_trainer.steps.trial import start_epoch, time_steps

STOCK, STOCK_FUSED, STOCK_GRAPH = "stock eager", "stock eager, fused SGD", "stock graph, fused SGD"
CPU_TARGETS = {"small": 1.5, "wide": 1.5, "full": 1.25}  # times stock eager
CUDA_TARGETS = {"full": 2.0}  # times stock graph with fused SGD
TURN_SECONDS = 0.04  # short, so that a disturbance meets every path alike


class Timing(Struct):
    preset: str
    step_ms: dict[str, float]  # by path
    refused: dict[str, str]  # the paths that failed their check, and why
    chosen: str
    baseline: str
    speedup: float
    target: float | None


class Report(Struct):
    format: int
    environment: Environment
    timings: list[Timing]


class StockStep(Step):
    """What a PyTorch user would write: a module, `backward` and `torch.optim.SGD`."""

    def __init__(self, state: State, fused: bool | None = None) -> None:
        super().__init__(state)
        parameters, spec = list(state.network.parameters()), state.spec
        self.optimizer = torch.optim.SGD(parameters, spec.lr, spec.momentum, fused=fused)
        buffers = [v for each in state.layers for v in (each.weight_momentum, each.bias_momentum)]
        for parameter, buffer in zip(parameters, buffers, strict=True):
            self.optimizer.state[parameter]["momentum_buffer"] = buffer

    def __call__(self, kept: Mask, size: int) -> None:
        state = self.state
        batch = state.feed.batch(size)
        logits = state.network(batch.features, state.gains(kept), batch.units)
        loss = mean_loss(state.spec, logits, batch.labels)
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        state.feed.advance(loss.detach(), size)


def measure(presets: Sequence[str], options: Options, rounds: int) -> Report:
    device = choose_device(options)
    with configured(device):
        timings = [_measure(preset, device, rounds) for preset in presets]
    return Report(1, device.environment("benchmark"), timings)


def _measure(preset: str, device: Device, rounds: int) -> Timing:
    spec = parse_spec(preset=preset, train_size=10_000, drop_last=True, lr=0.01)
    dataset = open_dataset(spec.dataset)
    data = ModelData.of(dataset.manifest)
    weights = streams.initial_weights(spec, list(named_layers(spec, data).values()))
    state = State(spec, data, training_data(dataset, spec, device.torch).train, weights)
    steps: dict[str, Step] = {STOCK: StockStep(state), STOCK_FUSED: StockStep(state, fused=True)}
    if device.is_cuda:
        steps[STOCK_GRAPH] = GraphedStep(StockStep(state, fused=True), CudaRecorder())
    refused = {}
    for path in reversed(fast_paths(spec, device)):
        try:
            steps[path] = make_step(choose_path(spec, data, device, path).path, state, device)
        except LabError as error:
            refused[path] = str(error)
    chosen = choose_path(spec, data, device, "auto").path
    steps.setdefault(chosen, make_step(chosen, state, device))

    masks = start_epoch(state, 0)
    warm_up = [time_steps(step, masks[:2], device) for step in steps.values()]
    masks = masks[: max(4, round(TURN_SECONDS / min(warm_up)))]
    turns = [[time_steps(step, masks, device) for step in steps.values()] for _ in range(rounds)]
    by_path = zip(steps, zip(*turns, strict=True), strict=True)
    step_ms = {path: 1000 * statistics.median(seconds) for path, seconds in by_path}
    baseline, targets = (STOCK_GRAPH, CUDA_TARGETS) if device.is_cuda else (STOCK, CPU_TARGETS)
    speedup = step_ms[baseline] / step_ms[chosen]
    return Timing(preset, step_ms, refused, chosen, baseline, speedup, targets.get(preset))


def show(report: Report, as_json: bool) -> None:
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(report).decode()))
        return
    console, environment = Console(markup=False, highlight=False), report.environment
    torch_version = environment.software["torch"]
    console.print(f"{environment.device}; {environment.precision}; PyTorch {torch_version}")
    table = Table("ms per step", box=None)
    for timing in report.timings:
        table.add_column(timing.preset, justify="right")
    for path in dict.fromkeys(path for timing in report.timings for path in timing.step_ms):
        times = (timing.step_ms.get(path) for timing in report.timings)
        table.add_row(path, *("" if ms is None else f"{ms:.3f}" for ms in times))
    console.print(table)
    for timing in report.timings:
        line = f"{timing.preset}: {timing.chosen} is {timing.speedup:.2f}x {timing.baseline}"
        if timing.target:
            verdict = "met" if timing.speedup >= timing.target else "MISSED"
            line += f"; target {timing.target}x {verdict}"
        console.print(line, *timing.refused.values(), sep="\n")
