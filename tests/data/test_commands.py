import tomllib

import onnxruntime
import pytest
from typer.testing import CliRunner

from data.samples import HEADER, awkward_images, csv_text, table_rows, write, write_zip
from depthlab import streams
from depthlab.cli import app
from depthlab.data.dataset import open_dataset
from depthlab.data.manifest import fit_spec
from depthlab.errors import LabError
from depthlab.spec import parse_spec
from depthlab.weights import Model, ModelData, encode_model, named_layers


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "trees.csv", csv_text([HEADER, *table_rows()]))
    return lambda line: CliRunner().invoke(app, line, catch_exceptions=False).output


def test_data_writes_one_file_alike_each_time_and_says_how_to_use_it(run, tmp_path):
    output = run("data trees.csv --out a.dlab")
    run("data trees.csv --out b.dlab")
    assert (tmp_path / "a.dlab").read_bytes() == (tmp_path / "b.dlab").read_bytes()
    base = tomllib.loads(output[output.index("[base]") :])["base"]
    spec = fit_spec(parse_spec(base), open_dataset(base["dataset"]).manifest)
    assert (spec.train_size, spec.validation_size, spec.test_size) == (42, 9, 9)
    assert "train_size = 42" in run("data a.dlab")
    assert "train_size = 21" in run("data trees.csv --out a.dlab --test-share 0.5")


def test_without_out_it_previews_and_writes_nothing(run, tmp_path):
    write_zip(tmp_path / "photos.zip", awkward_images())
    output = run("data photos.zip --size 8 --color grey")
    assert "4 classes of 8×8 grey images" in output and "@@@@" in output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["photos.zip", "trees.csv"]


def test_class_names_stay_text_in_the_terminal(run, tmp_path):
    rows = [[i / 7, ["[/bold]", "\x1b[2Jclear"][i % 2]] for i in range(20)]
    write(tmp_path / "odd.csv", csv_text(rows))
    output = run("data odd.csv")
    assert "[/bold]" in output and "\\x1b[2Jclear" in output and "\x1b" not in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("data trees.csv --out trees.csv", "is not a dataset file; choose another name"),
        ("data nothing.csv", "does not exist"),
        ("data trees.csv --label height", "See the option --label"),
        ("data trees.csv --colour blue", "colour: invalid"),
        ("data fashion-mnist --from . --out f.dlab", "has no train-images"),
        ("data cifar10 --from trees.csv --out c.dlab", "is not CIFAR-10's binary version"),
        ("data cifar10 --from . --size 8 --out c.dlab", "takes only --from and --out"),
        ("onnx trees.csv", "not a safetensors file"),
    ],
)
def test_refusals_leave_every_file_as_it_was(run, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(LabError, match=message):
        run(line)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_onnx_and_pytorch(run, tmp_path):
    spec, data = parse_spec(preset="tiny"), ModelData.of(open_dataset("mnist").manifest)
    weights = streams.initial_weights(spec, list(named_layers(spec, data).values()))
    write(tmp_path / "m.safetensors", encode_model(Model(spec, data, "final", 1, weights)))
    run("onnx m.safetensors")
    run("onnx m.safetensors --remove 2,4")
    whole, part = tmp_path / "m.onnx", tmp_path / "m-without-2-4.onnx"
    assert part.stat().st_size < whole.stat().st_size
    assert onnxruntime.InferenceSession(part).get_inputs()[0].shape == ["batch", 28, 28, 1]
    assert "self.stem = nn.Linear(784, 128)" in run("pytorch m.safetensors")
