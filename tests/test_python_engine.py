"""engine="python": any Python runs, on the same draws; and CPython as the referee of compiled code."""

import decimal
import math
import subprocess
import sys

import numpy as np
import pytest

import fastbandit as fb
from fastbandit.compiler import elementary
from fastbandit.compiler.python import functions

ARMS = fb.Bernoulli([0.5, 0.6, 0.7])


@fb.policy
class anything:
    def start(self, run, rng):
        self.seen = {}

    def choose(self, arms, run, rng):
        print(f"t = {run.t:.0f}")
        try:
            return min(set(range(run.n_arms)) - self.seen.keys())
        except ValueError:
            return max(self.seen, key=lambda k: decimal.Decimal(sum(self.seen[k])) / len(self.seen[k]))

    def update(self, arm, reward, arms, run, rng):
        self.seen.setdefault(arm, []).append(reward)


def test_any_python_runs_and_prints(capsys):
    result = fb.simulate(fb.Bernoulli([0, 1, 0]), anything, horizon=5, replications=2, engine="python")
    assert result.regret.regret_mean.iloc[-1] == 2
    assert capsys.readouterr().out.split("\n")[:-1] == [f"t = {t}" for t in range(5)] * 2


def test_a_breakpoint_stops_in_the_policy(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import fastbandit as fb\n@fb.index_policy\ndef mine(arm, run):\n    breakpoint()\n    return arm.mean\n"
        "fb.trace(fb.Bernoulli([1]), mine, horizon=2, engine='python')\n"
    )
    done = subprocess.run(
        [sys.executable, "mine.py"],
        cwd=tmp_path,
        input="p 'pulls', int(arm.pulls)\nc\nc\n",
        capture_output=True,
        text=True,
    )
    assert "('pulls', 1)" in done.stdout, done.stderr


@pytest.mark.parametrize("policy", ["ucb1", "imed", "bayes_ucb", "sda", "kl_ms", "thompson", "epsilon_greedy"])
def test_the_catalogue_runs_there_too(policy):
    plain, compiled = (
        fb.simulate(ARMS, policy, horizon=40, replications=200, engine=engine).regret.iloc[-1]
        for engine in ("python", "lockstep")
    )
    assert abs(plain.regret_mean - compiled.regret_mean) < compiled.regret_sem


@pytest.mark.slow
@pytest.mark.parametrize("policy", [name for name in fb.policies.CATALOGUE if name != "etc_known_means"])
def test_all_of_the_catalogue_runs_there(policy):
    test_the_catalogue_runs_there_too(policy)


def test_its_numbers_do_not_depend_on_the_threads():
    policy = fb.index_policy(lambda arm, run, rng: arm.mean + rng.normal() / arm.pulls)
    one, two = (fb.simulate(ARMS, policy, horizon=300, replications=40, engine="python", threads=n) for n in (1, 2))
    assert one.pulls.equals(two.pulls)


def test_unseeded_randomness_is_refused_even_there():
    class hidden:
        def choose(self, arms, run, rng):
            return __import__("numpy").random.randint(3)

    with pytest.raises(fb.PolicyError, match="draw from `rng`"):
        fb.simulate(ARMS, fb.policy(hidden), horizon=5, replications=1, engine="python")


def index_with_log10(arm, run):
    return arm.mean + math.log10(run.t + arm.total) / arm.pulls


class choice_with_log10:
    def choose(self, arms, run, rng):
        return np.argmax(arms.mean + np.log10(2 + run.t + arms.total) / (1 + arms.pulls))


@pytest.mark.parametrize("policy", [fb.index_policy(index_with_log10), fb.policy(choice_with_log10)])
def test_the_referee_stops_a_job_that_was_compiled_wrongly(policy, monkeypatch, tmp_path):
    monkeypatch.setenv("FASTBANDIT_CACHE", str(tmp_path))
    monkeypatch.setitem(functions.IN_LANES, "log10", elementary.log2)
    for _ in range(2):
        with pytest.raises(fb.PolicyError, match=r"does not compute what Python does: at t = \d+"):
            fb.simulate(ARMS, policy, horizon=1000, replications=10)


def test_the_referee_allows_for_rounding():
    class on_the_edge:
        def choose(self, arms, run, rng):
            return int(run.t) % 20 if run.t < 20 else int(arms.mean.sum() == np.cumsum(arms.mean)[-1])

    arms, policy = fb.Gaussian(np.linspace(0, 1, 20)), fb.policy(on_the_edge)
    compiled, plain = (fb.trace(arms, policy, horizon=200, engine=engine).arm for engine in ("lockstep", "python"))
    assert not compiled.equals(plain)  # NumPy sums in pairs


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_referee_allows_for_rounding_in_the_state(seed, monkeypatch):
    class gaussian_process:
        def start(self, run, rng):
            z = np.linspace(0, 1, run.n_arms)
            self.cov, self.mean = np.exp(-0.5 * (z[:, None] - z[None, :]) ** 2 / 0.3**2), np.zeros_like(z)

        def choose(self, arms, run, rng):
            beta = 2 * np.log(run.n_arms * (run.t + 1) ** 2 * np.pi**2 / 0.6)
            return np.argmax(self.mean + np.sqrt(beta * np.diag(self.cov)))

        def update(self, arm, reward, arms, run, rng):
            gain = self.cov[:, arm] / (self.cov[arm, arm] + 0.25)
            self.mean += gain * (reward - self.mean[arm])
            self.cov -= gain[:, None] * self.cov[:, arm]

    monkeypatch.setattr("fastbandit.compiler.cache.KernelFile.is_approved", False)
    arms = fb.Bernoulli([0.5, 0.7, 0.6, 0.3])
    result = fb.simulate(arms, fb.policy(gaussian_process), horizon=150, replications=1, seed=seed)
    assert result.regret.engine[0] == "lockstep"


def test_an_error_in_a_notebook_is_a_line_long():
    with pytest.raises(fb.PolicyError) as caught:
        fb.simulate(ARMS, fb.index_policy(lambda arm, run: arm.puls), horizon=5, replications=1)
    (shown,) = caught.value._render_traceback_()
    assert "did you mean 'pulls'" in shown
