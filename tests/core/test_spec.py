"""The spec's rules, in Python and in the page's twin of them."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depthlab import LabError, Spec, parse_spec
from depthlab.data.dataset import open_dataset
from depthlab.data.manifest import fit_spec
from depthlab.spec import merge_fields

MNIST = open_dataset("mnist").manifest
BAD = [
    ("epoch", {"epoch": 3}),
    ("constructor", {"constructor": 3}),
    ("drop", {"drop": [0.5, 1, 0, 0]}),
    ("drop", {"drop": [-0.1, 0, 0, 0]}),
    ("drop", {"drop": [0.5]}),
    ("drop", {"drop": 0.5}),
    ("drop", {"drop": [0.5, 0, 0, 0], "residual": False}),
    ("hidden", {"hidden": [8, 9]}),
    ("hidden", {"hidden": []}),
    ("hidden", {"hidden": [0]}),
    ("hidden", {"hidden": [8193]}),
    ("hidden", {"hidden": [4] * 10}),
    ("hidden", {"hidden": [4], "preset": "tiny"}),
    ("preset", {"preset": "huge"}),
    ("batch_size", {"batch_size": 1025}),
    ("batch_size", {"batch_size": 1.5}),
    ("epochs", {"epochs": "3"}),
    ("epochs", {"epochs": True}),
    ("lr", {"lr": 0}),
    ("lr", {"lr": float("nan")}),
    ("lr", {"lr": float("inf")}),
    ("seed", {"seed": -1}),
    ("train_size", {"train_size": 4005}),
    ("train_size", {"train_size": 49_990}),
    ("test_size", {"test_size": 10_010}),
    ("drop_last", {"train_size": 50, "drop_last": True}),
]
CHECK = """(fields) => {
  try { return depthlab.checkSpec(fields); } catch (error) { return error.message; }
}"""


@pytest.fixture(scope="module")
def in_page(browser, site_url):
    with browser.new_page() as page:
        page.goto(site_url + "#headless")
        page.wait_for_function("() => 'depthlab' in globalThis")
        yield lambda fields: page.evaluate(CHECK, fields)


def in_python(fields):
    try:
        return msgspec.json.decode(msgspec.json.encode(fit_spec(parse_spec(fields), MNIST)))
    except LabError as error:
        return str(error)


@pytest.mark.parametrize(("field", "fields"), BAD)
def test_a_refusal_starts_with_the_field(in_page, field, fields):
    assert in_python(fields).startswith((f"{field}:", f"{field}["))
    assert in_page(fields).startswith(f"{field}:")


rates = st.sampled_from([0, 0.25, 0.5, 1])
values = st.one_of(
    st.sampled_from([None, True, False, "tiny", "decreasing", "mup", 0, 1, 10, 64, 10_000, 0.5]),
    st.lists(rates, min_size=1, max_size=4).filter(lambda drop: 0.5 in drop),
    st.lists(st.sampled_from([1, 17, 128]), max_size=5),
)


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(Spec.__struct_fields__[1:]), values, max_size=2))
def test_both_languages_agree(in_page, fields):
    python, page = in_python(fields), in_page(fields)
    assert isinstance(page, str) if isinstance(python, str) else page == python


def test_a_parsed_spec_is_complete_and_parses_to_itself():
    spec = parse_spec(preset="tiny")
    assert (spec.hidden, spec.drop) == ((128, 96, 64, 48, 32), (0, 0, 0, 0))
    assert parse_spec(msgspec.to_builtins(spec)) == spec == parse_spec(hidden=spec.hidden)


def test_later_widths_replace_an_earlier_preset():
    assert merge_fields({"preset": "full", "lr": 1}, {"hidden": [3]}) == {"lr": 1, "hidden": [3]}


def test_checkpoints():
    spec = parse_spec(epochs=12, evaluate_every=5)
    assert [epoch for epoch in range(1, 13) if spec.is_checkpoint(epoch)] == [1, 5, 10, 12]
