"""A run's record, its weights, and what is refused."""

import hashlib
import math
import time
import tomllib
from pathlib import Path

import msgspec
import numpy as np
import pytest
import safetensors.torch
import torch

from depthlab import streams
from depthlab.data.dataset import Dataset, open_dataset
from depthlab.data.shards import data_hashes
from depthlab.errors import LabError
from depthlab.record import parse_record
from depthlab.spec import parse_spec
from depthlab.version import __version__
from depthlab_trainer import evaluate, load, train
from depthlab_trainer.steps.manual import ManualStep
from reference.model import Network
from tests.trainer.support import TINY, outcome, records_in

CNN = {"architecture": "cnn", "residual": False, "hidden": [8] * 4}


def sha256(arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def weights_file(out, endpoint):
    (path,) = out.glob(f"weights/*.{endpoint}.safetensors")
    return path


def test_the_record_describes_what_ran():
    record = train(TINY, drop=[0.3, 0.6], epochs=11, evaluate_every=5, arm="dropped")
    spec, mnist = record.spec, open_dataset("mnist")
    gates = [streams.epoch_gates(spec, epoch) for epoch in range(11)]
    assert record == parse_record(msgspec.json.encode(record))
    assert (record.status, record.arm, record.backend) == ("completed", "dropped", "torch-cpu")
    assert [(each.epoch, each.steps) for each in record.history] == [
        (epoch, 4 * epoch) for epoch in (1, 5, 10, 11)
    ]
    assert record.skips == (~np.concatenate(gates)).sum(0).tolist()
    assert record.hashes.gates == sha256(gates)
    assert record.hashes.order == sha256(streams.epoch_order(spec, epoch) for epoch in range(11))
    examples = mnist.examples("train", 200), mnist.examples("validation", 100)
    assert (record.hashes.data, record.hashes.split) == data_hashes(*examples)
    test, final = record.test, record.test.final
    assert (test.hash, test.initial) == (mnist.examples("test", 100).hash(), None)
    assert final.wrong == [i for i in range(100) if final.predictions[i] != test.labels[i]]
    assert (final.errors, final.accuracy) == (len(final.wrong), (100 - len(final.wrong)) / 100)
    assert sum(record.history[-1].diagnostics.prediction_counts) == 100
    clocks = record.seconds
    assert 0 < clocks.train + clocks.evaluate + clocks.setup + clocks.prepare < clocks.total
    assert record.history[-1].train_seconds == clocks.train


def test_gradient_norms_match_the_reference():
    record = train(TINY, drop=[0.0, 0.99], epochs=10)
    first, spec = record.diagnostics.gradient_norms[0], record.spec
    assert [each.epoch for each in record.diagnostics.gradient_norms] == [1, 5, 10]
    batch = open_dataset("mnist").examples("train", 200)[streams.epoch_order(spec, 0)[:64]]
    reference = Network(spec, 784, 10)
    reference.step(torch.tensor(batch.features), torch.tensor(batch.labels).long(), [1, 0], 0, 0)
    parts = reference.gradient().split([785 * 24, 25 * 20, 21 * 16, 17 * 10])
    assert first.layers[2] is None
    norms = [float(part.norm()) for part in parts]
    assert [norm or 0 for norm in first.layers] == pytest.approx(norms, rel=1e-4)


def test_both_endpoints_are_scored_and_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate, "PROBE_EXAMPLES", 50)
    record = train(TINY, epochs=25, lr=0.1, out=tmp_path)  # overfits
    best = min(record.history, key=lambda each: each.validation.loss)
    assert record.selected_epoch == best.epoch < 25
    assert list(records_in(tmp_path).values()) == [record]
    for endpoint in ("selected", "final"):
        model = load(weights_file(tmp_path, endpoint))
        scores = getattr(record.test, endpoint), getattr(record.diagnostics, f"train_{endpoint}")
        for pool, size, score in zip(("test", "train"), (100, 200), scores, strict=True):
            examples = open_dataset("mnist").examples(pool, size)
            logits = model(torch.tensor(examples.features).view(-1, 28, 28, 1))
            loss = torch.nn.functional.cross_entropy(logits, torch.tensor(examples.labels).long())
            assert loss.item() == pytest.approx(score.loss, rel=1e-4)
    model.load_state_dict(safetensors.torch.load_file(weights_file(tmp_path, "selected")))


def test_a_dead_network_ties_to_the_first_epoch_and_class():
    record = train(TINY, epochs=3, batch_size=16, lr=1e-60, shrinkage=0.999999)  # all become 0
    assert (record.status, record.selected_epoch) == ("completed", 1)
    assert record.history[-1].diagnostics.zero_logit_share == 1
    assert record.test.final.predictions == [0] * 100


def test_squared_error_also_scores_the_untrained_network():
    record = train(TINY, loss="squared-error", parameterization="mup", lr=0.5, epochs=2)
    test, untrained = open_dataset("mnist").examples("test", 100), Network(record.spec, 784, 10)
    logits = untrained.logits(torch.tensor(test.features), [1.0, 1.0])
    loss = untrained.loss(logits, torch.tensor(test.labels).long()).item()
    assert record.test.final.loss < record.test.initial.loss == pytest.approx(loss, rel=1e-5)


def test_a_tuning_run_never_reads_test_examples(monkeypatch):
    examples = Dataset.examples

    def guarded(self, pool, size):
        assert pool != "test"
        return examples(self, pool, size)

    monkeypatch.setattr(Dataset, "examples", guarded)
    record = train(TINY, test_size=0, epochs=1)
    assert (record.status, record.test) == ("completed", None)


@pytest.mark.parametrize(
    "fields",
    [{"lr": 1e30}, {"lr": 1e30, "train_size": 60}, {"lr": 1e4, "loss": "squared-error"},
     {"lr": 1e30, "parameterization": "mup", "batch_size": 1}],
    ids=str,
)  # fmt: skip
def test_divergence_keeps_the_history_and_holds_no_nan(fields, tmp_path):
    record = train(TINY | fields, epochs=30, out=tmp_path)
    assert (record.status, record.test) == ("diverged", None)
    assert "not finite" in record.reason
    assert record == parse_record(msgspec.json.encode(record))  # a NaN would become null
    order = np.concatenate([streams.epoch_order(record.spec, epoch) for epoch in range(30)])
    epochs, steps = divmod(record.steps, record.spec.steps_per_epoch)
    executed = epochs * record.spec.train_size + steps * record.spec.batch_size
    assert record.hashes.order == sha256([order[:executed]])
    assert not (tmp_path / "weights").exists()


@pytest.mark.parametrize("fault", ["weight", "device"])
def test_a_fault_in_the_second_epoch_keeps_the_first(fault, monkeypatch):
    step = ManualStep.__call__
    calls = []

    def faulty(self, kept, size):
        step(self, kept, size)
        calls.append(self.state.spec.epochs == 3 and size == 8)  # the last step of an epoch
        if sum(calls) == 2 and fault == "device":
            raise torch.OutOfMemoryError("out of memory")
        if sum(calls) == 2:
            self.state.layers[0].bias[0] = -math.inf  # which the ReLU would hide

    monkeypatch.setattr(ManualStep, "__call__", faulty)
    record = train(TINY, epochs=3)
    assert record.status == {"weight": "diverged", "device": "failed"}[fault]
    assert (fault in record.reason or "out of memory" in record.reason) and len(record.history) == 1


def test_a_cnn_learns_from_a_dataset_file_and_loads_back(images_file, tmp_path):
    scaling = {"parameterization": "mup", "loss": "squared-error", "lr": 1.0}
    record = train(CNN | scaling, dataset=images_file, batch_size=16, epochs=4, out=tmp_path)
    assert (record.spec.train_size, record.data.shape) == (200, [9, 6, 3])
    assert record.test.final.accuracy > 0.95
    images = torch.tensor(open_dataset(images_file).examples("test", 60).features).view(-1, 9, 6, 3)
    model = load(weights_file(tmp_path, "final"))
    assert model(images).argmax(1).tolist() == record.test.final.predictions
    with pytest.raises(LabError, match=r"expected a batch of \[9, 6, 3\]"):
        model(images.permute(0, 3, 1, 2))


def test_a_loaded_model_takes_a_tables_own_units(table_file, tmp_path):
    record = train(dataset=table_file, hidden=[16], batch_size=16, epochs=5, out=tmp_path)
    stored = torch.tensor(open_dataset(table_file).examples("test", 60).features)
    rows = stored * torch.tensor([20.0, 0.5, 3.0]) + torch.tensor([100.0, -5.0, 0.0])
    model = load(weights_file(tmp_path, "final"))
    assert record.test.final.accuracy > 0.8
    assert model(rows).argmax(1).tolist() == record.test.final.predictions


def test_the_callers_pytorch_is_left_as_it_was():
    def settings():
        precision = torch.backends.cuda.matmul.fp32_precision
        switches = torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32
        return precision, switches, torch.get_num_threads(), torch.get_rng_state().tolist()

    before = settings()
    with torch.no_grad():
        assert train(TINY, epochs=1, threads=2, path="eager").status == "completed"
    assert settings() == before


def test_the_thread_count_does_not_change_a_result():
    spec = parse_spec(train_size=300, validation_size=100, test_size=100, epochs=2)
    one, two = (train(spec, threads=threads) for threads in (1, 2))
    assert one.hashes == two.hashes
    assert one.test.final.loss == pytest.approx(two.test.final.loss, rel=1e-4)
    if "AMD" in one.environment.device:  # elsewhere MKL takes other kernels, and promises nothing
        assert outcome(one) == outcome(two)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"lr": -1}, "lr: "),
        ({"epoch": 3}, "epoch: unknown field"),
        ({"device": "tpu"}, "device: "),
        ({"threads": 0}, "threads: "),
        ({"device": "cpu", "precision": "tf32"}, "precision: tf32 needs"),
        ({"device": "cpu", "path": "graph"}, "path: .* not graph"),
        ({"dataset": "missing.zip"}, "dataset: missing.zip"),
        ({"train_size": 1234}, "train_size: "),
        (CNN | {"hidden": [8192] * 4, "batch_size": 1024}, "1,812,.* parameters.* GiB of"),
    ],
)
def test_what_cannot_run_is_refused_at_once(fields, message):
    start = time.monotonic()
    with pytest.raises(LabError, match=message):
        train(**fields)
    assert time.monotonic() - start < 5


def test_numpy_values_and_paths_serve_as_fields(table_file):
    fields = {"hidden": np.array([4, 3]), "seed": np.int64(7), "lr": np.float64(0.5)}
    spec = train(dataset=Path(table_file), epochs=1, **fields).spec
    assert (spec.hidden, spec.seed, spec.lr, spec.dataset) == ((4, 3), 7, 0.5, table_file)


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(LabError, match="device: cuda is not available"):
        train(device="cuda")


def test_the_two_distributions_have_one_version():
    path = Path(__file__).parents[2] / "trainer" / "pyproject.toml"
    project = tomllib.loads(path.read_text())["project"]
    assert project["version"] == __version__
    assert f"depthlab=={__version__}" in project["dependencies"]
