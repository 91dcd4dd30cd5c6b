"""One run, from its spec to its record."""

import hashlib
import math
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray

from depthlab import streams
from depthlab.data.dataset import Dataset
from depthlab.data.manifest import fit_spec
from depthlab.errors import LabError
from depthlab.executor import Job
from depthlab.record import (
    Checkpoint,
    Diagnostics,
    GradientNorms,
    TestResults,
)
from depthlab.weights import Endpoint, Model, ModelData, encode_model, named_layers
from depthlab_trainer import evaluate
from depthlab_trainer.device import Device, choose_device, configured
from depthlab_trainer.evaluate import DivergedError
from depthlab_trainer.events import Event, Notice, Progress, SavedState, SavedWeights
from depthlab_trainer.examples import Tensors, training_data
from depthlab_trainer.memory import check_fits
from depthlab_trainer.options import Options
from depthlab_trainer.records import blank_record
from depthlab_trainer.snapshot import Snapshot, decode_snapshot
from depthlab_trainer.steps.paths import make_step
from depthlab_trainer.steps.qualify import choose_path
from depthlab_trainer.steps.state import Mask, State

LOSS_CHECK_STEPS = 64  # reading the loss waits for the device
PROGRESS_SECONDS = 0.2
GRADIENT_NORM_EPOCHS = 5
SAVE_SHARE = 0.05  # of a run's time, at most, goes into saving its state
# A dead unit's momentum decays into subnormal numbers, on which CPUs are many times slower.
NEGLIGIBLE_MOMENTUM = 1e-30


def run_events(
    job: Job, dataset: Dataset, options: Options, saved: bytes | None = None
) -> Generator[Event, None, None]:
    """Train, going on from a saved state if there is one. To stop, close the generator."""
    device = choose_device(options)
    with configured(device):
        run = Run(job, dataset, options, device)
        if saved is not None:
            try:
                run.resume(decode_snapshot(saved))
                yield Notice(f"resuming after epoch {run.epoch}")
            except LabError as error:
                yield Notice(f"starting again, as the checkpoint cannot be used: {error}")
            del saved
        yield from run.events()


class Run:
    def __init__(self, job: Job, dataset: Dataset, options: Options, device: Device) -> None:
        self.dataset, self.options, self.device = dataset, options, device
        self.spec = spec = fit_spec(job.spec, dataset.manifest)
        self.model_data = ModelData.of(dataset.manifest)
        check_fits(spec, self.model_data, device)
        start = time.perf_counter()
        choice = choose_path(spec, self.model_data, device, options.path)
        self.began = time.perf_counter()
        self.data = training_data(dataset, spec, device.torch)
        initial = self._initial_weights()
        self.state = State(spec, self.model_data, self.data.train, initial)
        self.step = make_step(choice.path, self.state, device)
        self.selected = torch.zeros_like(self.state.weights)
        self.epoch = 0
        self.order_hash, self.gates_hash = hashlib.sha256(), hashlib.sha256()
        environment = device.environment(choice.path)
        self.record = record = blank_record(job, dataset.manifest, device.backend, environment)
        record.attempts, record.seconds.qualify = choice.attempts, self.began - start
        record.hashes.init = hashlib.sha256(initial.data).hexdigest()
        record.hashes.data, record.hashes.split = self.data.data_hash, self.data.split_hash
        record.diagnostics = Diagnostics(gradient_norms=[])

    def resume(self, snapshot: Snapshot) -> None:
        spec, old, new = self.spec, snapshot.record, self.record
        if (old.spec, old.hashes.data) != (spec, new.hashes.data):
            raise LabError("its spec or data differ")
        path = old.environment.variant
        # Timings may favour another path today, but only the same one gives the same result.
        usable = [new.environment.variant, *(each.backend for each in new.attempts if each.passed)]
        if old.environment != self.device.environment(path) or path not in usable:
            raise LabError("it was made with another device, precision, path or software")
        self.step = make_step(path, self.state, self.device)
        self.state.weights.copy_(torch.from_numpy(snapshot.weights))
        self.state.momentum.copy_(torch.from_numpy(snapshot.momentum))
        self.selected.copy_(torch.from_numpy(snapshot.selected))
        for epoch in range(snapshot.epoch):
            self.order_hash.update(streams.epoch_order(spec, epoch).tobytes())
            self.gates_hash.update(streams.epoch_gates(spec, epoch).tobytes())
        self.epoch, self.record = snapshot.epoch, old
        self.began -= old.seconds.total

    def events(self) -> Iterator[Event]:
        record = self.record
        try:
            yield from self._train()
            with self._clock("evaluate"):
                self._score_endpoints()
            record.status = "completed"
        except DivergedError as error:
            epoch = min(self.epoch + 1, self.spec.epochs)
            record.status, record.reason = "diverged", f"{error} in epoch {epoch}; try a lower lr"
        except (RuntimeError, MemoryError) as error:  # how PyTorch reports a device's failure
            record.status, record.reason = "failed", f"{type(error).__name__}: {error}"
        self._update_totals()
        wanted = {"all": True, "tested": self.spec.test_size > 0, "none": False}
        if record.status == "completed" and wanted[self.options.weights]:
            yield self._export("selected", record.selected_epoch or 0, self.selected)
            yield self._export("final", self.spec.epochs, self.state.weights)
        yield record

    def _train(self) -> Iterator[Event]:
        least = math.inf if self.options.save_seconds is None else self.options.save_seconds
        next_save = time.perf_counter() + least
        while self.epoch < self.spec.epochs:
            yield self._progress()
            yield from self._train_epoch()
            if self.spec.is_checkpoint(self.epoch + 1):
                with self._clock("evaluate"):
                    self._validate()
            self.epoch += 1
            if self.epoch < self.spec.epochs and (start := time.perf_counter()) >= next_save:
                yield self._save()
                now = time.perf_counter()
                next_save = now + (least and max(least, (now - start) / SAVE_SHARE))
        yield self._progress()

    def _train_epoch(self) -> Iterator[Event]:
        spec, feed, record = self.spec, self.state.feed, self.record
        with self._clock("prepare"):
            order = streams.epoch_order(spec, self.epoch)
            gates = streams.epoch_gates(spec, self.epoch)
            feed.start(self.epoch, order, streams.epoch_dropout_seeds(spec, self.epoch))
            steps: list[tuple[Mask, int]] = [
                (tuple(kept), min(spec.batch_size, len(order) - index * spec.batch_size))
                for index, kept in enumerate(gates.tolist())
            ]
        with self._clock("setup"):
            for kind in dict.fromkeys(steps):
                self.step.prepare(*kind)
        if self.epoch == 0 or (self.epoch + 1) % GRADIENT_NORM_EPOCHS == 0:
            with self._clock("evaluate"):
                norms = evaluate.gradient_norms(self.step, *steps[0])
            self._diagnostics.gradient_norms.append(
                GradientNorms(epoch=self.epoch + 1, layers=norms)
            )
        first = record.steps
        try:
            while record.steps - first < len(steps):
                with self._clock("train"):
                    self._take_steps(steps, first)
                yield self._progress()
        finally:
            done = record.steps - first
            self.order_hash.update(order[: done * spec.batch_size].tobytes())
            self.gates_hash.update(gates[:done].tobytes())
            record.skips = (np.array(record.skips, int) + (~gates[:done]).sum(0)).tolist()

    def _take_steps(self, steps: list[tuple[Mask, int]], first: int) -> None:
        """Go on through the epoch until it is time to report progress."""
        record, state = self.record, self.state
        pause = time.perf_counter() + PROGRESS_SECONDS
        while (done := record.steps - first) < len(steps) and time.perf_counter() < pause:
            self.step(*steps[done])
            record.steps += 1
            if record.steps % LOSS_CHECK_STEPS == 0 and not self.device.is_cuda:
                torch.ops.aten.hardshrink(state.momentum, NEGLIGIBLE_MOMENTUM, out=state.momentum)
            is_check = (done + 1) % LOSS_CHECK_STEPS == 0 or done + 1 == len(steps)
            if is_check and not math.isfinite(state.feed.loss_sum.item()):
                raise DivergedError("the training loss is not finite")

    def _validate(self) -> None:
        record, state = self.record, self.state
        # The extremes show a NaN too, and need no copy of the weights.
        if not all(map(math.isfinite, state.weights.aminmax())):
            raise DivergedError("a weight is not finite")
        score, diagnostics = evaluate.validate(self.step, self.data.train, self.data.validation)
        if all(score.loss < earlier.validation.loss for earlier in reversed(record.history)):
            record.selected_epoch = self.epoch + 1
            self.selected.copy_(state.weights)
        record.history.append(
            Checkpoint(
                epoch=self.epoch + 1,
                steps=record.steps,
                train_seconds=record.seconds.train,
                train_loss=state.feed.loss_sum.item() / self.spec.examples_per_epoch,
                validation=score,
                diagnostics=diagnostics,
            )
        )

    def _score_endpoints(self) -> None:
        spec, state, step = self.spec, self.state, self.step
        examples = self.dataset.examples("test", spec.test_size) if spec.test_size else None
        test = Tensors.of(examples, self.device.torch) if examples else None
        checkpoints = {each.epoch: each.diagnostics for each in self.record.history}
        best, last = self.record.selected_epoch or spec.epochs, spec.epochs
        train_scores, test_scores, initial = {}, {}, None
        with state.restored():
            for epoch, weights in {best: self.selected, last: state.weights.clone()}.items():
                state.weights.copy_(weights)
                known = checkpoints[epoch]
                if known and spec.train_size <= evaluate.PROBE_EXAMPLES:
                    train_scores[epoch] = known.probe  # which was the whole training set
                else:
                    train_scores[epoch] = evaluate.evaluate(step, self.data.train)
                if test:
                    test_scores[epoch] = evaluate.evaluate_test(step, test)
            if test and spec.loss == "squared-error":
                state.weights.copy_(torch.from_numpy(self._initial_weights()))
                initial = evaluate.evaluate(step, test)
        self._diagnostics.train_selected = train_scores[best]
        self._diagnostics.train_final = train_scores[last]
        if examples:
            self.record.test = TestResults(
                labels=examples.labels.tolist(),
                hash=examples.hash(),
                selected=test_scores[best],
                final=test_scores[last],
                initial=initial,
            )

    def _initial_weights(self) -> NDArray[np.float32]:
        layers = named_layers(self.spec, self.model_data)
        return streams.initial_weights(self.spec, list(layers.values()))

    def _progress(self) -> Progress:
        history, total = self.record.history, self.spec.epochs * self.spec.steps_per_epoch
        accuracy = history[-1].validation.accuracy if history else None
        return Progress(self.record.steps, total, accuracy)

    def _save(self) -> SavedState:
        self._update_totals()
        vectors = self.state.weights, self.state.momentum, self.selected
        snapshot = Snapshot(self.epoch, self.record, *(each.cpu().numpy() for each in vectors))
        return SavedState(snapshot.encode())

    def _export(self, endpoint: Endpoint, epoch: int, weights: torch.Tensor) -> SavedWeights:
        model = Model(self.spec, self.model_data, endpoint, epoch, weights.cpu().numpy())
        return SavedWeights(endpoint, encode_model(model))

    def _update_totals(self) -> None:
        self.record.hashes.order = self.order_hash.hexdigest()
        self.record.hashes.gates = self.gates_hash.hexdigest()
        self.record.seconds.total = time.perf_counter() - self.began

    @property
    def _diagnostics(self) -> Diagnostics:
        assert self.record.diagnostics is not None
        return self.record.diagnostics

    @contextmanager
    def _clock(self, name: str) -> Iterator[None]:
        """Add to one of the record's clocks, up to the moment that the device has finished."""
        start, seconds = time.perf_counter(), self.record.seconds
        try:
            yield
            self.device.wait()
        finally:
            setattr(seconds, name, getattr(seconds, name) + time.perf_counter() - start)
