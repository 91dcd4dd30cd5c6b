import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data.samples import HEADER, Imported, csv_text, table_rows, write
from depthlab.data.own.options import ChoiceError, Options, parse_options
from depthlab.data.own.source import Source
from depthlab.data.own.split import split_source, standardize
from depthlab.errors import LabError

SHARES = st.floats(0.01, 0.49)


def split(counts, **options):
    labels = np.repeat(np.arange(len(counts)), counts)
    classes = [f"c{index}" for index in range(len(counts))]
    source = Source(labels, labels, classes, np.zeros(len(labels), np.int8))
    return split_source(source, np.ones(len(labels), bool), Options(**options))


@settings(deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(3, 200), min_size=2, max_size=6), SHARES, SHARES)
def test_every_example_lands_in_one_pool_and_every_class_in_all(counts, validation, test):
    result = split(counts, validation_share=validation, test_share=test)
    assert sorted(np.concatenate(list(result.rows.values()))) == list(range(sum(counts)))
    found = {
        p: np.bincount(result.labels[r], minlength=len(counts)) for p, r in result.rows.items()
    }
    assert all(each.min() >= 1 for each in found.values())
    assert np.abs(found["test"] - np.multiply(counts, test)).max() <= 1
    assert np.abs(found["validation"] - np.multiply(counts, validation)).max() <= 1.5


def test_the_seed_alone_decides_the_split():
    first, again, other = (split([50, 50], seed=seed).rows["test"].tolist() for seed in (1, 1, 2))
    assert first == again and set(first) != set(other)


def test_a_class_too_small_to_split_is_named_and_can_be_left_out():
    with pytest.raises(ChoiceError, match="'c1' has 2"):
        split([9, 2, 9])
    result = split([9, 2, 9], skip_rare=True)
    assert result.classes == ["c0", "c2"]
    assert np.bincount(result.labels[result.rows["train"]]).tolist() == [7, 7]
    with pytest.raises(LabError, match="Are these the labels"):
        split([9, 1, 1], skip_rare=True)
    with pytest.raises(LabError, match="no examples to train on"):
        parse_options({"test_share": 0.9})


def test_standardisation_sees_the_training_split_alone(tmp_path):
    rows = table_rows(90)
    train = write(tmp_path / "a.csv", csv_text([HEADER, *rows[:60]]))
    tests = [rows[60:], [[1e6, *row[1:]] for row in rows[60:]]]
    usual, extreme = (
        Imported(train, test=write(tmp_path / "b.csv", csv_text([HEADER, *test]))) for test in tests
    )
    assert usual.manifest.standardization == extreme.manifest.standardization
    features = usual.pool("train").features
    np.testing.assert_allclose([features.mean(0), features.std(0)], [[0] * 3, [1] * 3], atol=1e-6)


def test_constant_and_large_columns():
    values = np.array([[0.1, 1.7e12 + i] for i in range(7)])
    result, scaling = standardize(values, np.arange(7), ["constant", "timestamp"])
    assert result.T.tolist() == [[0] * 7, [-1.5, -1, -0.5, 0, 0.5, 1, 1.5]]
    assert scaling.scale == [1, 2]
    with pytest.raises(LabError, match="column 'huge'"):
        standardize(np.array([[1e300], [-1e300]]), np.arange(2), ["huge"])


def test_a_subset_keeps_the_proportions_of_its_pool(tmp_path):
    rows = [[i / 7, "rare" if i < 100 else "usual"] for i in range(1000)]
    loaded = Imported(write(tmp_path / "a.csv", csv_text(rows)))
    assert np.bincount(loaded.examples("train", 50).labels).tolist() == [5, 45]
