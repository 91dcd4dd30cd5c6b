"""The page's import reader and analysis, run natively: fuzzed, and counted for linear work."""

import cProfile
import io
import json
import pstats
import random
import zipfile

import msgspec
import pytest

from depthlab.bench.page import multiplied
from depthlab.errors import LabError
from depthlab.page.findings import analyze
from depthlab.page.imports import EXPORT_KIND, PlanEntry, RunEntry, read_files
from studies.fakes import fake_record, run_plan

STUDY = """
seeds = [1, 2]
base = { test_size = 10, epochs = 2 }
arms = { dense = {}, dropped = { drop = [0.5, 0.5, 0.5, 0.5] } }
tuning = { lr = [0.01, 0.03] }
"""
ODD = [None, True, -1, 0, 1, 11, 0.5, 1e308, 2**70, "", "x", "stopped", [], [0], [[]], {}]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    run_plan(STUDY, out)
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*.json*")}


def export_of(records, manifest=None):
    flat = {"selected": [[0.1] * 10] * 10, "final": [[0.1] * 10] * 10}
    runs = [
        {"plan": "p", "name": name, "record": record, "probabilities": flat}
        for name, record in records.items()
    ]
    plans = [{"id": "p", "title": "Plan", "manifest": manifest}]
    return json.loads(
        msgspec.json.encode({"kind": EXPORT_KIND, "format": 1, "plans": plans, "runs": runs})
    )


def two_pairs():
    arms = {"baseline": [0] * 4, "dropped": [0.5] * 4}
    return export_of(
        {
            f"{arm} {seed}": fake_record(arm, drop=drop, seed=seed, test_size=10)
            for seed in (1, 2)
            for arm, drop in arms.items()
        }
    )


def import_and_analyse(files):
    """As the page does. Gives the problems and the runs."""
    entries = list(read_files(files))
    runs = {f"{e.plan} {e.name}": e.record for e in entries if isinstance(e, RunEntry)}
    manifests = [e.manifest for e in entries if isinstance(e, PlanEntry) and e.manifest]
    problems = [entry for entry in entries if isinstance(entry, str)]
    for manifest in (None, *map(msgspec.json.encode, manifests)) if runs else ():
        try:
            analyze(msgspec.json.encode(runs), manifest, "")
        except LabError as error:
            problems.append(str(error))
    return problems, runs


@pytest.mark.parametrize(
    ("field", "value", "problem"),
    [
        ("accuracy", 1.0, "its accuracy does not follow"),
        ("predictions", [10] * 10, "not one of its classes"),
    ],
)
def test_a_record_that_contradicts_itself_is_refused_alone(field, value, problem):
    export = two_pairs()
    final = export["runs"][1]["record"]["test"]["final"]
    final |= {"errors": 1, "wrong": [0], "accuracy": 0.9, "predictions": [1, *range(1, 10)]}
    final[field] = value
    (found,), runs = import_and_analyse({"a.json": json.dumps(export).encode()})
    assert found.startswith("a.json, run 2: ")
    assert problem in found
    assert len(runs) == 3


def places(node):
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], dict | list) and key != "probabilities":
            yield from places(node[key])


def test_fuzzed_values_give_runs_or_a_clear_problem(folder):
    records = {n[5:-5]: json.loads(text) for n, text in folder.items() if n.startswith("runs/")}
    study = export_of(records, json.loads(folder["manifest.json"]))
    texts, rng, refused = [json.dumps(two_pairs()), json.dumps(study)], random.Random(1), 0
    for _ in range(600):
        export = json.loads(rng.choice(texts))
        node, key = rng.choice(list(places(export)))
        if rng.random() < 0.2:
            del node[key]
        else:
            node[key] = rng.choice(ODD)
        problems, runs = import_and_analyse({"a.json": json.dumps(export).encode()})
        assert problems or runs or not export["runs"]
        refused += bool(problems)
    assert 100 < refused < 550


def test_fuzzed_bytes_give_runs_or_a_clear_problem(folder):
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in folder.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    sources = [folder, {"a.zip": zipped.getvalue()}, {"a.json": json.dumps(two_pairs()).encode()}]
    assert [import_and_analyse(files)[0] for files in sources] == [[], [], []]
    rng = random.Random(2)
    for _ in range(600):
        files = dict(rng.choice(sources))
        name = rng.choice(sorted(files))
        at = rng.randrange(len(files[name]))
        rest = rng.choice([b"", files[name][at + 1 :], files[name][at + 1 :]])
        files[name] = files[name][:at] + rng.randbytes(1) + rest
        assert any(import_and_analyse(files))


def test_ten_times_the_runs_take_ten_times_the_calls():
    def calls(count):
        files = {"a.json": json.dumps(multiplied(two_pairs(), count)).encode()}
        with cProfile.Profile() as profile:
            assert len(import_and_analyse(files)[1]) == count
        return pstats.Stats(profile).total_calls

    assert calls(1000) < 11 * calls(100)
