"""Where compiled code could part from Python: it gives CPython's numbers, stops where CPython does, or is refused."""

import dataclasses
import gc
import math
import os
import typing

import numpy as np
import pytest
from scipy import special

import fastbandit as fb

ARMS = fb.Bernoulli([0.5, 0.6, 0.7])
LEVELS, PAIR, GRID, LINE = (0.25, 0.5, 0.75), [1.0, 2.0], np.ones((2, 3)), np.poly1d([1, 0])


def defined(code):
    return (fb.policy if isinstance(code, type) else fb.index_policy)(code)


def bonus(arm, run):
    return math.sqrt(2 * math.log(run.t) / arm.pulls)


def forced(arm):
    if arm.pulls < 10:
        return 5.0


class best_starts_as_none:
    def choose(self, arms, run, rng):
        if run.t < run.n_arms:
            return int(run.t)
        best, top = 0, None
        for k in range(run.n_arms):
            score = arms.mean[k] + math.sqrt(2 * math.log(run.t) / arms.pulls[k])
            if top is None or score > top:
                best, top = k, score
        return best


class first_nan_wins:
    def choose(self, arms, run, rng):
        return np.argmax(arms.total / arms.pulls + np.sqrt(2 * np.log(run.t + 1) / arms.pulls))


class any_stops_early:
    calls = fb.per_run(0)

    def test(self, x):
        self.calls += 1
        return x >= 0.6

    def choose(self, arms, run, rng):
        any(self.test(arms.mean[k]) for k in (0, 1, 2))
        return self.calls % 3


class overlapping_slices:
    w = fb.per_arm()

    def choose(self, arms, run, rng):
        self.w[:] = 1.0
        tail = self.w[1:]
        tail += self.w[:-1]
        return int(self.w[-1]) - 1


class among_candidates:
    def choose(self, arms, run, rng):
        return rng.choice(np.flatnonzero(arms.pulls < arms.pulls.min() + 3))


class large_product:
    def choose(self, arms, run, rng):
        return 1 if (rng.integers(3) + 1) * int(run.horizon) * 50_000_000 > 0 else 0


class state_that_comes_late:
    def start(self, run, rng):
        self.last, self.phase, self.scores = None, "explore", None

    def choose(self, arms, run, rng):
        if self.phase == "explore":
            return 0 if self.last is None else (self.last + 1) % run.n_arms
        return np.argmax(self.scores)

    def update(self, arm, reward, arms, run, rng):
        self.last = arm
        if self.phase == "explore" and arms.total.max() >= 5:
            self.phase, self.scores = "commit", arms.mean.copy()


class array_that_comes_and_goes:
    def start(self, run, rng):
        self.plan, self.unused = None, None

    def choose(self, arms, run, rng):
        if rng.random() < 0.3:
            self.plan, self.unused = None, None
        return np.argmax(rng.random(run.n_arms) if self.plan is None else self.plan)

    def update(self, arm, reward, arms, run, rng):
        if self.plan is None:
            self.plan = arms.mean + rng.random(run.n_arms)
        else:
            old, self.plan = self.plan, None
            if reward:
                old *= 0.5
                self.plan = old


class ridge:
    def start(self, run, rng):
        self.inverse, self.b = np.eye(run.n_arms), np.zeros(run.n_arms)

    def choose(self, arms, run, rng):
        return np.argmax(self.inverse @ self.b + rng.normal(size=run.n_arms) * np.sqrt(np.diag(self.inverse)))

    def update(self, arm, reward, arms, run, rng):
        column = self.inverse[:, arm].copy()
        self.inverse -= np.outer(column, column) / (1 + column[arm])
        self.b[arm] += reward


class median_of_recent:
    def choose(self, arms, run, rng):
        recent = [np.median(arms.history(k)[-5:]) if arms.pulls[k] else 1.0 for k in range(run.n_arms)]
        return rng.argmax(recent + rng.random(run.n_arms) / 2)


def renames_and_rebinds(arm, run, c=2.0):
    n, m = arm.pulls, arm.mean
    k = arm.pulls
    first = math.log(1 + k) ** c
    c, k = c / run.t, k + run.t
    return m + math.log(2 + k) * c / first + (math.log(n - 5) / run.t if n > 5 else 0.0) + 1 / math.log(1 + n)


@dataclasses.dataclass
class Settings:
    c: float = 1.5

    def bonus(self, n):
        return self.c / math.sqrt(n)


SETTINGS = Settings()


class linear_thompson:
    features = np.array([[1.0, 0.0], [0.6, 0.8], [0.1, 1.0]])

    def start(self, run, rng):
        self.inverse, self.b = np.eye(self.features.shape[1]), np.zeros(len(GRID))

    def choose(self, arms, run, rng):
        with np.errstate(divide="ignore"):
            return np.argmax(self.features @ rng.multivariate_normal(self.inverse @ self.b, self.inverse))

    def update(self, arm, reward, arms, run, rng):
        column = self.inverse @ self.features[arm]
        self.inverse -= np.outer(column, column) / (1 + column @ self.features[arm])
        self.b += reward * self.features[arm]


COMPILED = [
    linear_thompson,
    lambda arm, run: arm.mean + SETTINGS.bonus(arm.pulls) * math.log(run.t + SETTINGS.c),
    renames_and_rebinds,
    lambda arm, run: arm.mean + math.sqrt(math.log2(run.t) / 2 ** math.floor(math.log2(arm.pulls))),
    best_starts_as_none,
    first_nan_wins,
    any_stops_early,
    overlapping_slices,
    among_candidates,
    large_product,
    state_that_comes_late,
    array_that_comes_and_goes,
    ridge,
    median_of_recent,
    lambda arm, run: 5.0 if forced(arm) else arm.mean,
    lambda arm, run: arm.mean + 4 * 2 ** -int(math.log10(run.t)) * run.n_arms**-1 / arm.pulls,
    lambda arm, run: arm.mean + PAIR[int(arm.pulls > 9)] / 2 ** int(arm.pulls),
    lambda arm, run: arm.mean + 1 / (1 << int(arm.pulls)) + 1 / min(int(arm.pulls), 10**19),
    lambda arm, run: arm.mean + bonus(arm, run) + (0.1 if arm.mean > run.best_mean - 1e-9 else 0.0),
    lambda arm, run: math.floor(arm.mean * arm.pulls + 1e-9) / arm.pulls + bonus(arm, run),
    lambda arm, run: 0.0 if arm.pulls in [10, 20] and arm.mean < 0.7 else arm.mean + bonus(arm, run),
    lambda arm, run: arm.mean + getattr(arm, "variance") * math.log(getattr(run, "t")) / arm.pulls,  # noqa: B009
    lambda arm, run: arm.mean + (1.0 if isinstance(PAIR, list) else 2.0) * sum(GRID[1]) / arm.pulls,
    lambda arm, run, rng: arm.mean + rng.standard_normal() / math.sqrt(arm.pulls),
]


def assert_plays_as_in_cpython(policy):
    compiled, plain = (fb.trace(ARMS, policy, horizon=120, replication=3, engine=e) for e in ("lockstep", "python"))
    np.testing.assert_allclose(compiled, plain, rtol=1e-5)
    compiled, plain = (
        fb.simulate(ARMS, policy, horizon=60, replications=12, keep_final=True, engine=e) for e in ("auto", "python")
    )
    assert compiled.final.regret.equals(plain.final.regret)
    return compiled.regret.engine[0]


@pytest.mark.filterwarnings("error::fastbandit.SlowPolicyWarning")
@pytest.mark.parametrize("code", COMPILED)
def test_it_runs_in_lanes_as_in_cpython(code):
    assert assert_plays_as_in_cpython(defined(code)) == "lockstep"


def used_up(arm, run):
    terms = (x * arm.mean for x in LEVELS)
    return sum(terms) + sum(terms) + 1 / arm.pulls


def halves(n):
    return 1.0 if n < 1 else halves(n / 2) / 2


class replaces_what_it_loops_over:
    def start(self, run, rng):
        self.order = np.arange(run.n_arms)

    def choose(self, arms, run, rng):
        for k in self.order:
            self.order = (self.order + 1) % run.n_arms
            if arms.mean[k] > 0.5:
                break
        return k


@pytest.mark.parametrize(
    ("code", "cause", "engine"),
    [
        (used_up, "a generator", "python"),
        (replaces_what_it_loops_over, "an old name", "python"),
        (lambda arm, run: arm.mean + halves(arm.pulls), "calls itself", "python"),
        (lambda arm, run: LINE(arm.mean) + 1 / arm.pulls, "poly1d", "python"),
        (
            lambda arm, run: special.betaincinv(1 + arm.total, 1 + arm.pulls - arm.total, 0.9),
            "lane by lane",
            "lockstep",
        ),
    ],
)
def test_code_that_leaves_the_lanes_is_named_once_and_still_right(code, cause, engine):
    with pytest.warns(fb.SlowPolicyWarning, match=cause) as caught:
        assert assert_plays_as_in_cpython(defined(code)) == engine
    assert [warning.filename for warning in caught] == [__file__]


def unset_later(arm, run):
    if arm.pulls < 10:
        c = 2
    return arm.mean + c / arm.pulls


@pytest.mark.parametrize("engine", ["lockstep", "python"])
@pytest.mark.parametrize(
    "index",
    [
        unset_later,
        lambda arm, run: min(1.0, math.sqrt(math.log(20 / arm.pulls))),
        lambda arm, run: arm.mean + forced(arm),
        lambda arm, run: arm.mean + LEVELS[int(arm.pulls)],
        lambda arm, run: arm.mean + 1 / (int(arm.pulls) - 5),
        lambda arm, run: int(arm.mean / (arm.pulls - 5)),
    ],
)
def test_it_stops_where_cpython_does(index, engine):
    with pytest.raises(fb.PolicyError, match=r"failed at t = \d+ of replication \d+: .*test_dialect.py, line \d+"):
        fb.simulate(ARMS, fb.index_policy(index), horizon=300, replications=3, engine=engine)


def catches(arm, run):
    try:
        return arm.mean + math.sqrt(math.log(50 / arm.pulls) / arm.pulls)
    except ValueError:
        return arm.mean


class weights_or_arms:
    def choose(self, arms, run, rng):
        return rng.choice(np.array([1, 2]))


class array_into_a_number:
    a = fb.per_run(1.0)

    def choose(self, arms, run, rng):
        self.a = arms.pulls + 0
        return 0


@pytest.mark.parametrize(
    ("code", "way_out"),
    [
        (catches, "test for the case with `if`"),
        (lambda arm, run: arm.mean + ((arm.pulls < 10) is True), "write == or the condition alone"),
        (lambda arm, run: arm.mean + ~(arm.pulls > 10), "write `not`"),
        (lambda arm, run: round(arm.mean, 1), "use np.round"),
        (lambda arm, run: arm.mean * len(os.environ), "read it into a global"),
        (lambda arm, run: arm.mean + (int(arm.pulls) + 2) ** 40, "use floats"),
        (weights_or_arms, "give arms as a list"),
        (array_into_a_number, "holds one number"),
    ],
)
def test_what_has_no_one_meaning_is_refused_with_its_line(code, way_out):
    with pytest.raises(fb.PolicyError, match=rf"test_dialect.py, line \d+: .*{way_out}"):
        fb.simulate(ARMS, defined(code), horizon=50, replications=2)


def test_what_a_policy_reads_is_found_by_compiling_it():
    def mentions(arm, run, known=False):
        horizon = run.horizon if known else run.t
        return arm.mean + math.sqrt(math.log(horizon) / arm.pulls)

    assert [fb.index_policy(mentions)(known=known).horizon_aware for known in (False, True)] == [False, True]
    assert fb.index_policy(lambda arm, run: getattr(run, "hori" + "zon") / arm.pulls).horizon_aware


def first_index(policy):
    return fb.trace(fb.Bernoulli([1.0, 1.0]), policy, horizon=3).index_0[2]


def test_an_edited_property_is_not_served_from_the_cache():
    class Doubling(typing.NamedTuple):
        a: float
        c = property(lambda self: self.a * 2)

    class Trebling(typing.NamedTuple):
        a: float
        c = property(lambda self: self.a * 3)

    def scaled(settings):
        return fb.index_policy(lambda arm, run: arm.mean * settings.c)

    assert [first_index(scaled(kind(1.0))) for kind in (Doubling, Trebling)] == [2, 3]


def test_a_large_table_outlives_the_run_that_compiled_it():
    table = np.ones((500, 500))
    policy = fb.index_policy(lambda arm, run, c=3.0: (c * table[int(arm.pulls)])[7])
    first = first_index(policy)
    gc.collect()
    others = [np.full((500, 500), 42.0) for _ in range(20)]
    assert (first, first_index(policy), len(others)) == (3, 3, 20)


def test_a_table_may_be_a_parameter():
    policy = fb.index_policy(lambda arm, run, table=None: table[int(arm.pulls)])
    assert [first_index(policy(table=np.arange(9.0) * c)) for c in (2, 5)] == [2, 5]


def test_a_policy_cannot_be_changed_in_silence():
    with pytest.raises(AttributeError, match=r"ucb\(alpha=1\)"):
        fb.ucb.alpha = 1


def test_a_quantile_at_a_fixed_level_runs():
    policy = fb.index_policy(lambda arm, run: run.posterior(arm).quantile(1e-4))
    found = fb.trace(fb.Bernoulli([1.0, 0.0]), policy, horizon=3)
    assert [found.index_0[2], found.index_1[2]] == pytest.approx([math.sqrt(1 - 1e-4), 1 - 1e-2], abs=1e-5)


def test_a_misspelt_update_is_not_left_unused():
    class forgetful:
        def choose(self, arms, run, rng):
            return 0

        def updat(self, arm, reward, arms, run, rng):
            pass

    with pytest.raises(fb.PolicyError, match="updat that nothing calls; did you mean update"):
        fb.policy(forgetful)


def test_a_stored_policy_keeps_the_methods_of_its_settings(tmp_path):
    policy = fb.index_policy(lambda arm, run: arm.mean + SETTINGS.bonus(arm.pulls) * math.log(run.t + SETTINGS.c))
    fb.simulate(ARMS, policy, horizon=60, replications=12).save(tmp_path / "out")
    stored = fb.policies.parse_policy("out/policies/anonymous.py:anonymous", tmp_path)
    assert fb.trace(ARMS, stored, horizon=30).equals(fb.trace(ARMS, policy, horizon=30))
