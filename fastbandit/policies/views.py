"""What a policy sees of its replication. The same classes are compiled, and handed to CPython."""

from collections.abc import Iterable
from typing import Any

from fastbandit.compiler.words import Real, Rows, Whole, each
from fastbandit.errors import unknown

IN_PYTHON_DIALECT = True


class View:
    """Something that users' code reads by name. What it was not found to read is not there."""

    _called = ""

    @classmethod
    def _explain_missing(cls, name: str, known: Iterable[str]) -> str:
        if name == "true_mean":
            return "only an oracle sees the true means; define the policy with oracle=True"
        return str(unknown(f"attribute of {cls._called}", name, known))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(self._explain_missing(name, [known for known in dir(self) if known[0] != "_"]))


class Arm(View):
    """One arm, which has been played."""

    _called = "arm"

    def __init__(self, mean: Real, pulls: Real, total: Real, variance: Real, evidence: Real, true_mean: Real) -> None:
        self.mean, self.pulls, self.total, self.variance, self._evidence = mean, pulls, total, variance, evidence
        if true_mean is not None:
            self.true_mean = true_mean


class Arms(View):
    """Each arm's statistics, as read-only arrays. The mean and variance of an unplayed arm are 0."""

    _called = "arms"

    def __init__(self, pulls: Rows, total: Rows, mean: Rows, variance: Rows, true_mean: Rows, history: Rows) -> None:
        self.pulls, self.total, self.mean, self.variance, self._history = pulls, total, mean, variance, history
        if true_mean is not None:
            self.true_mean = true_mean

    def history(self, arm: Whole) -> Rows:
        """An arm's rewards in order, read-only."""
        if not (arm >= -len(self.pulls)) & (arm < len(self.pulls)) & (arm == int(arm)):
            raise IndexError("arms.history got no arm")
        own = int(arm) + len(self.pulls) * int(arm < 0)
        return self._history[own][: int(self.pulls[own])]


class Run(View):
    """The replication as a whole: t rounds are over."""

    _called = "run"

    def __init__(self, t: Real, horizon: Real, n_arms: Whole, best_mean: Real, model: Any) -> None:
        self.t, self.horizon, self.n_arms, self.best_mean, self._model = t, horizon, n_arms, best_mean, model

    def kl(self, p: Real, q: Real) -> Real:
        """The divergence of the rewards' family between two means."""
        return each(lambda a, b: self._model.kl(a * 1.0, b * 1.0), None, p, q)

    def kl_upper(self, p: Real, level: Real) -> Real:
        """The largest q with kl(p, q) <= level."""
        return each(lambda a, b: self._model.kl_upper(a * 1.0, b * 1.0), None, p, level)

    def posterior(self, arm: Arm, prior: Any = None) -> Any:
        return self._model.posterior(arm.pulls, arm._evidence, prior)


class Own(View):
    """A policy's `self`."""

    _called = "self"
