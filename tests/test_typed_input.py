"""Input as people type or hold it is read rightly, or refused with both of its readings."""

import io
import itertools
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastbandit as fb
from fastbandit.inputs import read_toml, real_numbers, whole_number
from fastbandit.policies import CATALOGUE, parse_policy
from tests.running import ARMS


def table(text, header=None):
    return pd.read_csv(io.StringIO(text), header=header)


@pytest.mark.parametrize("family", [fb.Bernoulli, fb.Gaussian, fb.Poisson, fb.Exponential, fb.Beta])
@pytest.mark.parametrize(
    "means",
    [table("0.9,0.8"), table("0.9\n0.8"), table("a,b\n0.9,0.8", 0), np.array([[0.9, 0.8]]), pd.Series([0.9, 0.8])],
)
def test_a_table_gives_its_numbers_and_not_its_headings(family, means):
    assert family(means).means == (0.9, 0.8)


def test_tables_elsewhere():
    assert fb.Discrete(table("0.2,0.6"), table("0.5,0.5\n0,1")).means == (0.4, 0.6)
    study = fb.Study(instances=[{"means": table("0.9,0.8")}], policies="uniform", horizon=table("5,7"), replications=2)
    assert study.run().at_horizons[["instance", "horizon"]].values.tolist() == [[ARMS.spelling, 5], [ARMS.spelling, 7]]


@pytest.mark.parametrize(
    ("means", "cause"),
    [
        (table("0.9,0.8", 0), "0.9 as a heading.*header=None"),
        (table("0.9\n0.8\n0.7", 0), "0.9 as a heading"),
        (table("0.9,0.8\n0.7,0.6"), "2 by 2"),
        (b"01", "list of numbers"),
    ],
)
def test_doubtful_tables_are_refused(means, cause):
    with pytest.raises(fb.InputError, match=cause):
        fb.Gaussian(means)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("1,5, 2,5", "[1, 5, 2, 5] or [1.5, 2.5]"),
        ("1,5; 2,5", "[1, 5, 2, 5] or [1.5, 2.5]"),
        ("1,5 2,5", "[1, 5, 2, 5] or [1.5, 2.5]"),
        ("1,5,2,5", "[1, 5, 2, 5] or [1.5, 2.5]"),
        ("0,9,0,8", "[0, 9, 0, 8] or [0.9, 0.8]"),
        ("0,9,0,125,1,2", "[0, 9, 0, 125, 1, 2] or [0.9, 0.125, 1.2]"),
        ("0,-0,5", "[0, -0, 5] or [0, -0.5]"),
        ("1,200,1,500", "[1, 200, 1, 500] or [1200, 1500]"),
        ("1 200 1 500", "[1, 200, 1, 500] or [1200, 1500]"),
        ("950,1,200", "[950, 1, 200] or [950, 1200]"),
        ("1,500.5, 2,250.5", "[1, 500.5, 2, 250.5] or [1500.5, 2250.5]"),
        ("1 500, 2 500", "[1, 500, 2, 500] or [1500, 2500]"),
        ("1,000, 2,000", "[1000, 2000]"),
        ("1,500,000,2,000,000", "[1500000, 2000000]"),
        ("0,05,0,1", "[0.05, 0.1]"),
        ("0,05", "0.05"),
    ],
)
def test_a_list_with_two_readings_is_refused_with_spellings_that_are_read(text, advice):
    with pytest.raises(fb.InputError) as refusal:
        fb.Gaussian(text)
    assert str(refusal.value).endswith(f"; write {advice}")
    for spelling in advice.split(" or "):
        fb.Gaussian(spelling)


@pytest.mark.parametrize(
    "text",
    [
        "0.9,0.8",
        "1,2,3",
        "1,2,3,4",
        "0,1",
        "0,9",
        "1,0,0,0",
        "0,1,0,1",
        "0,1,2,3",
        "0,0.5",
        "0,1e-3",
        "6,5,5,5",
        "1,200",
        "1,10,100",
        "100,50,200",
    ],
)
def test_ordinary_lists_are_read(text):
    numbers = [float(part) for part in text.split(",")]
    assert list(real_numbers(text, "them")) == read_toml(f"means = [{text}]")["means"] == numbers


@given(st.lists(st.floats(-1e6, 1e6) | st.integers(-999, 999), min_size=1), st.sampled_from([",", ", ", " ", "; "]))
def test_a_list_with_points_or_with_spaces_after_its_commas_is_read(numbers, separator):
    numbers = numbers if len(separator) == 2 else [float(x) for x in numbers]
    text = separator.join(str(x) if "e" not in str(x) else f"{x:.17e}" for x in numbers)
    assert real_numbers(text, "them") == tuple(numbers)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[instances]]\nmeans=[0,9, 0,8]", r"means .* 4 numbers, .* \[0, 9, 0, 8\] or \[0.9, 0.8\]"),
        ("[[instances]]\nmeans = [\n  0,9, # the best\n  0,8,\n]", r"\[0.9, 0.8\]"),
        ("horizon=[1,500]", r"horizon .* \[1, 500\] or \[1500\]"),
        ('"checkpoints" = [10,000]', r"checkpoints .* write \[10000\]"),
        ('policies = [{ policy = "ucb", grid = { alpha = [0,5, 1,5] } }]', r"alpha .* \[0.5, 1.5\]"),
        ("[[instances]]\ngrid = { means = [[0.5, 0.4], [0,9,0,8]] }", r"means .* \[0.9, 0.8\]"),
    ],
)
def test_a_list_with_two_readings_in_a_study_file(tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(fb.InputError, match=cause):
        fb.Study.load(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "horizon = [1, 500]\ncheckpoints = [10, 500]",
        "horizon = [10,100]",
        "horizon = [100,500]\ncheckpoints = [10,20, 30]",
        "observed = [[0,1,0,3,2,2,4,1,3,0], [1,2,3,\n  4,5,6]]",
        "title = 'horizon = [1,500]' # means = [0,9, 0,8]",
        'title = """a "b\n[0,9, 0,8]"""\nlabel = "\\" [0,9, 0,8]"',
    ],
)
def test_ordinary_study_files_are_read(text):
    assert read_toml(text) == tomllib.loads(text)


@given(st.integers(1000, 10**15), st.sampled_from(".,  "))
def test_thousands_separators_never_give_another_number(number, separator):
    with pytest.raises(fb.InputError):
        whole_number(f"{number:,}".replace(",", separator), "it")


@pytest.mark.parametrize(
    "line", ["horizon = 10.000", "horizon = [5, 10.000]", "horizon = { start = 1, stop = 10.000, count = 2 }"]
)
def test_a_point_for_thousands_in_a_study_file(tmp_path, line):
    (tmp_path / "study.toml").write_text(
        f'{line}\nreplications = 5\npolicies = ["ucb1"]\n[[instances]]\nmeans = [1.000]'
    )
    with pytest.raises(fb.InputError, match=r"toml: horizon(: stop)?, 10.000, could be 10000 or 10;"):
        fb.Study.load(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"), [("etc(explore=1.000)", "1000 or 1;"), ("epsilon_greedy(0,1)", "0.1 or two")]
)
def test_ambiguous_parameters(text, cause):
    with pytest.raises(fb.InputError, match=cause):
        parse_policy(text)
    assert parse_policy("ucb(alpha=1.000)") == fb.ucb(alpha=1)


@pytest.mark.parametrize("many", [range(1, 10**30), itertools.count(1), np.broadcast_to(0.5, 10**10), "0.5," * 10**6])
def test_a_limit_is_named_before_the_values_are_read(many):
    with pytest.raises(fb.InputError, match="arms can hold at most 100,000"):
        fb.Bernoulli(many)
    if not isinstance(many, str):
        with pytest.raises(fb.InputError, match="checkpoints can hold at most 100,000"):
            fb.simulate(ARMS, "ucb1", horizon=1e9, replications=1, checkpoints=many)


@pytest.mark.parametrize("name", [name for name, policy in CATALOGUE.items() if "scale" in policy.parameters])
def test_a_formula_for_unit_rewards_refuses_wide_ones(name):
    scale = 10 if name in ("ocucb", "adaucb") else 20
    with pytest.raises(fb.InputError, match=f"give it scale={scale}, or scale=1"):
        fb.simulate(fb.Gaussian([0, -5], sigma=10), name, horizon=10, replications=1)
    assert CATALOGUE[name].objection(fb.Gaussian([0, -5])) is None
    assert CATALOGUE[name](scale=1).objection(fb.Gaussian([0, -5], sigma=10)) is None


def test_the_scale_that_is_advised_works():
    with pytest.raises(fb.InputError, match="scale=3000,"):
        fb.simulate(fb.Discrete.observed([[1000, 4000], [2000, 2500]]), "ucb1", horizon=10, replications=1)
    wide = fb.simulate(fb.Gaussian([0, -5], sigma=10), "ucb1(scale=20)", horizon=1000, replications=256)
    unit = fb.simulate(fb.Gaussian([0, -0.25], sigma=0.5), "ucb1", horizon=1000, replications=256)
    np.testing.assert_allclose(wide.regret.regret_mean, 20 * unit.regret.regret_mean, rtol=1e-3)


def test_moss_anytime_is_defined_above_minus_one():
    index = fb.trace(fb.Bernoulli([1, 1]), fb.moss_anytime(alpha=-0.85), horizon=4).iloc[3][["index_0", "index_1"]]
    assert index.max() == pytest.approx(1 + np.sqrt(0.075 * np.log(1.5)))
    with pytest.raises(fb.InputError, match="above -1"):
        fb.moss_anytime(alpha=-1)


@pytest.mark.parametrize("family", [fb.Bernoulli, fb.Gaussian, fb.Poisson, fb.Exponential, fb.Beta])
def test_means_that_only_rounding_parts_are_level(family):
    constant = fb.theory.lai_robbins(family([0.1 + 0.2, 0.3, 0.1]))
    assert constant == pytest.approx(fb.theory.lai_robbins(family([0.3, 0.1])))
    assert family([2e-15, 1e-15] if family is not fb.Gaussian else [1, 1 - 1e-12]).gaps[1] > 0
