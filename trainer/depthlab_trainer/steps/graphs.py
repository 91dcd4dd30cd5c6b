"""Replaying a step from CUDA graphs: one for each mask and batch size, captured on first use."""

import gc
from collections.abc import Callable
from functools import partial
from typing import Protocol

import torch
from torch import Tensor

from depthlab_trainer.steps.state import Mask, Step

Work = Callable[[], None]


class Recorder(Protocol):
    def record(self, work: Work) -> Work:
        """Return what replays the device's part of `work`, which may be run once meanwhile."""


class CudaRecorder:
    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()
        # Graphs can share a pool, in any order of replay, because no tensor that one allocates
        # outlives its step: all lasting state is allocated beforehand.
        self.pool = torch.cuda.graph_pool_handle()

    def record(self, work: Work) -> Work:
        graph = torch.cuda.CUDAGraph()
        # Capture cannot compile kernels or create library handles, so a real step goes first.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            work()
        torch.cuda.current_stream().wait_stream(self.stream)
        collecting = gc.isenabled()
        gc.disable()  # freeing an earlier run's graph during a capture would spoil the capture
        try:
            # After a failed capture, `torch.cuda.graph` does not switch back from its stream.
            with (
                torch.cuda.stream(torch.cuda.current_stream()),
                torch.cuda.graph(graph, pool=self.pool, stream=self.stream),
            ):
                work()
        finally:
            if collecting:
                gc.enable()
        return graph.replay


class GraphedStep(Step):
    def __init__(self, step: Step, recorder: Recorder) -> None:
        super().__init__(step.state)
        self.step, self.recorder = step, recorder
        self.replays: dict[tuple[Mask, int], Work] = {}

    def prepare(self, kept: Mask, size: int) -> None:
        if (kept, size) not in self.replays:
            with self.state.restored():
                self.replays[kept, size] = self.recorder.record(partial(self.step, kept, size))

    def __call__(self, kept: Mask, size: int) -> None:
        self.prepare(kept, size)
        self.replays[kept, size]()

    def logits(self, features: Tensor) -> Tensor:
        return self.step.logits(features)
