"""The visitor's own data: from a dropped file to runs, findings, Inspect and a model."""

import gzip
import json
import random
import re
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.special import softmax

from data.samples import (
    HEADER,
    KINDS,
    Imported,
    assert_awkward_images_read,
    awkward_images,
    csv_text,
    idx_bytes,
    random_images,
    table_rows,
    write,
    write_zip,
)
from depthlab.data.dataset import open_dataset
from depthlab.data.manifest import POOLS
from depthlab.data.writer import zip_files
from depthlab.record import parse_record
from depthlab_trainer import train
from page.inspecting import (
    confusion,
    drop,
    export,
    inspect,
    matrix,
    model_file,
    onnx_logits,
    pixels,
    settled,
    tiles,
)

MARKUP = "<img src=x onerror=alert(1)>"
TREES = csv_text([HEADER, *table_rows(90)]).replace("oak", MARKUP)
FUZZ_SHARDS = """async ([manifest, shards]) => {
  const outcomes = [];
  for (const [number, bytes] of shards.entries()) {
    manifest.pools.test.shards[0].file = `${number}`;
    const files = { "manifest.json": JSON.stringify(manifest), [number]: new Uint8Array(bytes) };
    for (const name in files) files[name] = new Blob([files[name]]);
    await depthlab.addDataset("fuzzed", files);
    const reading = depthlab.examples("fuzzed", "test", manifest.pools.test.size);
    outcomes.push(await reading.then(({ hash }) => hash, ({ message }) => message));
  }
  depthlab.removeDataset("fuzzed");
  return outcomes;
}"""


@pytest.fixture(scope="module")
def visitor(shared_visit, site_url):
    """Nothing that it does may leave the device, or run a file's text as code."""
    visitor, requests = shared_visit(panel="own", epochs=3), []
    visitor.page.context.on("request", lambda request: requests.append(request))
    visitor.page.on("dialog", lambda dialog: pytest.fail(dialog.message))
    yield visitor
    sent = {(request.method, request.url.removeprefix("blob:")) for request in requests}
    assert any("numpy" in url for _, url in sent)  # so the workers' requests are among them
    assert not [each for each in sent if each[0] != "GET" or not each[1].startswith(site_url)]
    assert not [url for _, url in sent if "?" in url or "trees" in url.partition("#")[0]]


def previewed(visitor):
    own = visitor.page.locator(".own")
    expect(own.locator(".own-body [aria-busy=false]")).to_be_visible()
    return own


def keep(visitor):
    """Give the name of the dataset, and its file as downloaded."""
    visitor.button("Keep and use").click()
    row = visitor.page.locator(".own-kept li", has_text="In use")
    file = visitor.download(row.get_by_role("button", name="Download"))
    return row.locator("strong").inner_text(), file


def same_data(file, imported):
    ours, theirs = (
        json.loads(each.read_file("manifest.json")) for each in (open_dataset(str(file)), imported)
    )
    for pool in (*ours["pools"].values(), *theirs["pools"].values()):
        for shard in pool["shards"]:
            del shard["bytes"]  # another zlib may pack them otherwise
    return ours == theirs


def add(visitor, path, files):
    """A dataset file that the command made."""
    drop(visitor, write(path, zip_files(files)))
    expect(visitor.field("Dataset")).to_have_value(path.name)


def run(visitor, plan="compare"):
    visitor.field("Plan").select_option(plan)
    visitor.run()
    expect(visitor.findings().locator(".error")).to_have_count(0)
    return export(visitor)["runs"]


def test_fashion_mnist_is_fetched_only_when_chosen(visitor):
    fetched = "performance.getEntries().filter((each) => each.name.includes('/fashion')).length"
    expect(visitor.page.get_by_role("img", name="Training example of 0")).to_be_visible()
    assert visitor.page.evaluate(fetched) == 0
    visitor.field("Dataset").select_option("fashion-mnist")
    expect(visitor.page.get_by_role("img", name="Training example of Trouser")).to_be_visible()
    assert visitor.page.evaluate(fetched) == 1


def test_a_spreadsheets_table_with_its_problems_settled_one_by_one(visitor, tmp_path, axe_findings):
    rows = [[n % 2, *row] for n, row in enumerate(table_rows())]
    rows[3][2], rows[5][-1] = "", "yew"
    text = csv_text([["shade", *HEADER[:3], "sort"], *rows], ";").replace(".", ",")
    path = write(tmp_path / "trees.csv", text.encode("cp1252"))
    drop(visitor, path)
    problem = previewed(visitor).get_by_role("alert")
    expect(problem).to_contain_text("is not utf-8 text")
    visitor.field("Encoding").select_option("cp1252")
    expect(problem).to_contain_text("row 5, column 'width': the value is missing")
    visitor.button("Leave out what cannot be read").click()
    expect(problem).to_contain_text("'yew' has 1")
    visitor.button("Leave out these classes").click()
    expect(previewed(visitor).get_by_role("group", name="Classes")).to_contain_text("café")
    visitor.field("Label column").select_option(label="shade")
    expect(previewed(visitor).locator(".own-summary")).to_contain_text("2 classes, 3 numeric")
    visitor.field("Label column").select_option(label="sort")
    previewed(visitor).get_by_role("checkbox", name="mass").uncheck()
    visitor.page.get_by_text("The split", exact=True).click()
    visitor.field("For testing").select_option("0.25")
    visitor.field("Seed of the split").fill("7")
    visitor.field("Seed of the split").press("Enter")
    assert axe_findings(previewed(visitor).page) == []
    options = {"skip_bad": True, "skip_rare": True, "ignore": ["mass"], "test_share": 0.25}
    assert same_data(keep(visitor)[1], Imported(path, encoding="cp1252", seed=7, **options))


def test_emnists_idx_files_can_be_transposed_and_keep_their_test_split(visitor, tmp_path):
    paths = []
    for pool, count in (("train", 104), ("test", 26)):
        images, labels = random_images(count, 8, 8), np.arange(count, dtype=np.uint8) % 26 + 1
        paths.append(
            write(tmp_path / f"emnist-letters-{pool}-images.idx3-ubyte", idx_bytes(images))
        )
        paths.append(
            write(
                tmp_path / f"emnist-letters-{pool}-labels-idx1-ubyte.gz",
                gzip.compress(idx_bytes(labels)),
            )
        )
    drop(visitor, *paths)
    own = previewed(visitor)
    expect(own).to_contain_text("26 classes of 8×8 grey images")
    stored = pixels(own.locator("canvas").first)[:, 0].reshape(8, 8)
    visitor.field("Orientation").select_option("transpose")
    assert (pixels(previewed(visitor).locator("canvas").first)[:, 0] == stored.T.ravel()).all()
    name, file = keep(visitor)
    assert re.fullmatch(r"emnist-letters-\w{6}\.dlab", name)
    assert open_dataset(str(file)).manifest.pools.test.size == 26
    assert same_data(file, Imported(*paths, orientation="transpose"))


@pytest.mark.parametrize("form", ["zip", "folder"])
def test_images_from_a_mac(visitor, tmp_path, form):
    members = awkward_images()
    if form == "folder":
        for name, content in members.items():
            write(tmp_path / name, content)
    drop(
        visitor,
        write_zip(tmp_path / "photos.zip", members) if form == "zip" else tmp_path / "photos",
    )
    expect(previewed(visitor)).to_contain_text("4 classes of 32×32 colour images")
    visitor.field("Colour").select_option("grey")
    expect(previewed(visitor)).to_contain_text("32×32 grey images")
    visitor.field("Colour").select_option("rgb")
    visitor.field("Size, height × width").fill("4")
    visitor.field("Size, height × width").press("Enter")
    expect(previewed(visitor)).to_contain_text("4×4 colour images")
    dataset = open_dataset(str(keep(visitor)[1]))
    pools = [dataset.examples(name, dataset.manifest.pool(name).size) for name in POOLS]
    found = sorted(
        (int(i), f, n)
        for p in pools
        for i, f, n in zip(p.indices, p.features, p.labels, strict=True)
    )
    labels = [dataset.manifest.classes[label] for *_, label in found]
    assert_awkward_images_read(np.array([features for _, features, _ in found]), labels)


def test_files_that_cannot_be_used_are_refused_with_the_cause(visitor, tmp_path):
    kept = visitor.field("Dataset").locator("option").all_text_contents()
    np.savez(tmp_path / "pickled.npz", x=np.array([{}] * 9), y=np.arange(9) % 3)
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(1_000_000_001)
    write(tmp_path / "book.xlsx", b"PK")
    write(tmp_path / "cut.dlab", zip_files(Imported(write(tmp_path / "t.csv", TREES)).files)[:-30])
    for name, cause in {
        "pickled.npz": "pickle",
        "huge.csv": "more than the page's limit of 1,000,000,000",
        "book.xlsx": "save the sheet as CSV",
        "cut.dlab": "not a whole dataset file",
    }.items():
        drop(visitor, tmp_path / name)
        expect(visitor.page.locator(".own [role=alert]")).to_contain_text(cause)
    assert visitor.field("Dataset").locator("option").all_text_contents() == kept


def test_damaged_shards_give_the_right_examples_or_an_error(visitor, tmp_path):
    dataset, chance = Imported(write(tmp_path / "t.csv", TREES)), random.Random(0)
    packed = dataset.files[dataset.manifest.pools.test.shards[0].file]
    shards = [packed]
    for start in chance.sample(range(len(packed)), 12):
        end = start + chance.choice([1, 3, len(packed)])
        shards.append(packed[:start] + chance.randbytes(chance.randrange(3)) + packed[end:])
    manifest = json.loads(dataset.files["manifest.json"])
    whole, *others = visitor.page.evaluate(FUZZ_SHARDS, [manifest, list(map(list, shards))])
    assert whole == dataset.pool("test").hash()
    assert all(each == whole or "is damaged" in each for each in others)


def test_a_table_goes_through_every_plan_to_a_model_in_its_own_units(visitor, tmp_path):
    path = write(tmp_path / "trees.csv", TREES)
    drop(visitor, path)
    name, file = keep(visitor)
    visitor.page.reload()
    expect(visitor.field("Dataset")).to_have_value(name)
    for plan, count in (("single", 2), ("ladder", 10), ("subsets", 32), ("compare", 4)):
        runs = run(visitor, plan)
        assert [each["record"]["status"] for each in runs] == ["completed"] * count
        assert {each["record"]["spec"]["dataset"] for each in runs} == {name}
        assert plan == "single" or visitor.page.locator(".findings .chart").count()
    record, dataset = runs[1]["record"], Imported(path)
    assert record["data"]["classes"] == [MARKUP, *KINDS[::2]]

    panel = inspect(visitor, "drop 1+2+3+4, seed 201")
    test, scaling = dataset.pool("test"), dataset.manifest.standardization
    raw = np.array(table_rows(90))[test.indices, :3].astype(float)
    assert (
        matrix(panel) == confusion(test.labels, record["test"]["selected"]["predictions"], 3)
    ).all()
    expect(panel.locator(".inspect-per-class button").first).to_have_text(MARKUP)
    assert not visitor.page.locator("main img").count()
    panel.get_by_text("Features", exact=True).click()
    values = panel.locator("[data-table=features] td:nth-child(2)")
    expect(values).to_have_text([f"{value:g}".replace("-", "−") for value in raw[0]])
    expect(panel.locator("[data-table=features] tbody th")).to_have_text(scaling.columns)
    probabilities = softmax(onnx_logits(model_file(visitor, "ONNX"), raw), 1)
    assert probabilities == pytest.approx(np.array(runs[1]["probabilities"]["selected"]), abs=1e-4)
    visitor.button("Try all 16 masks").click()
    expect(panel.locator(".inspect-mask")).to_have_count(16)

    # The same name for other data must not lend its examples or its standardisation.
    weights = write(tmp_path / "trees.safetensors", model_file(visitor, "Weights (.safetensors)"))
    row = visitor.tab("Your data").locator("li", has_text=name)
    row.get_by_role("button", name="Remove…").click()
    visitor.button("Remove from this browser").click()
    expect(row).to_have_count(0)
    add(visitor, tmp_path / "other" / name, Imported(path, seed=2).files)
    expect(visitor.tab("Inspect").locator(".notice")).to_contain_text(f"not those of {name}")
    visitor.button("ONNX").click()
    expect(panel.get_by_role("alert")).to_contain_text("Add that dataset to the page again")
    drop(visitor, weights)
    expect(visitor.page.locator(".own [role=alert]")).to_contain_text("Add that dataset")
    drop(visitor, write(tmp_path / name, file.read_bytes()), weights)
    expect(panel).to_contain_text("The file's selected checkpoint")
    expect(settled(panel).locator(".inspect-tiles canvas")).to_have_count(len(test))


def test_the_page_the_command_and_the_trainer_read_one_file_alike(visitor, tmp_path):
    np.savez(tmp_path / "tiles.npz", x=random_images(120, 6, 5, 3), y=np.arange(120) % 4)
    visitor.tab("Your data")
    visitor.upload("Choose files", tmp_path / "tiles.npz")
    name, file = keep(visitor)
    assert same_data(file, Imported(tmp_path / "tiles.npz"))
    path = write(tmp_path / name, file.read_bytes())
    text = f'seeds = [5]\ncontrol = "a"\n[base]\ndataset = "{name}"\nhidden = [8, 8]\nepochs = 2\n'
    study = write(tmp_path / "study.toml", text + "[arms.a]\n[arms.b]\nlr = 0.1\n")
    drop(visitor, study)
    expect(visitor.field("Plan")).to_have_value("study")
    ours = parse_record(json.dumps(run(visitor, "study")[0]["record"]))
    line = [sys.executable, "-m", "depthlab", "run", study, "--backend", "cpu", "--out", "out"]
    subprocess.run(line, cwd=tmp_path, check=True)
    command = parse_record(min((tmp_path / "out" / "runs").glob("*.json")).read_bytes())
    for other in (command, train(ours.spec, dataset=path)):
        assert (other.hashes, other.test.hash) == (ours.hashes, ours.test.hash)

    panel = inspect(visitor, "b, seed 5")
    beside = panel.get_by_label("Beside", exact=True).locator("option:checked")
    expect(beside).to_have_text("a, seed 5")
    test = open_dataset(str(path)).examples("test", ours.spec.test_size)
    assert (pixels(panel.locator(".inspect-tiles canvas").first).ravel() == test.features[0]).all()


def test_a_thousand_classes(visitor, tmp_path, axe_findings):
    rows = [[n % 1000 / 9, n % 7, f"a rather long name of class {n % 1000}"] for n in range(3000)]
    table = write(tmp_path / "many.csv", csv_text([["x", "y", "label"], *rows]))
    add(visitor, tmp_path / "many.dlab", Imported(table).files)
    visitor.field("Plan").select_option("single")
    visitor.field("Seeds").fill("1")
    visitor.run()
    panel = inspect(visitor, "drop 1+2+3+4, seed 201")
    expect(panel).to_contain_text("The 16 most confused of 1,000 classes")
    expect(panel.locator(".inspect-detail tbody tr")).to_have_count(10)
    visitor.field("True class").select_option(label="a rather long name of class 999")
    assert len(tiles(panel)) == 1
    visitor.page.set_viewport_size({"width": 390, "height": 900})
    assert axe_findings(visitor.page) == []
    assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 390
