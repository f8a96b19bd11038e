"""What a policy reads and needs, found by translating it with stand-ins for the rest of the kernel."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from fastbandit.compiler.snapshot import Snapshot
from fastbandit.compiler.translate.things import Report
from fastbandit.compiler.vetting import PURE_LIBRARIES, vet
from fastbandit.compiler.words import Array, Real, Unsupported, as_length, exact, read_only, rows, unknown
from fastbandit.errors import PolicyError
from fastbandit.policies.calling import State, own_object, unpack, with_shape
from fastbandit.policies.draws import NoDraws
from fastbandit.policies.generator import Generator
from fastbandit.policies.results import as_result
from fastbandit.policies.views import Arm, Arms, Run
lazy from fastbandit.compiler.kernel import dry_run

_READABLE = frozenset({"t", "horizon", "best_mean", "variance", "history", "kl", "kl_upper", "posterior", "quantile"})
_WAYS_TO_READ_UNSEEN = frozenset({"getattr", "vars", "attrgetter", "__dict__", "__getattribute__"})


@dataclass(frozen=True)
class Form:
    """All that decides how a policy's code is translated."""

    digest: str
    places: str = field(repr=False)
    kind: str
    parameters: tuple[tuple[str, Any], ...]  # packed
    tables: tuple[Any, ...]
    state: tuple[tuple[str, State], ...]
    oracle: bool
    takes_rng: bool
    code: Snapshot = field(repr=False, compare=False)


@dataclass(frozen=True)
class Analysis:
    """`reads` holds attributes of `arm`, `arms` and `run`. `obstacle` is why the code cannot be compiled, if so."""

    reads: frozenset[str]
    report: Report
    obstacle: Unsupported | PolicyError | None = None


class _NoPosterior:
    def __init__(self) -> None:
        pass

    def quantile(self, tail: Real) -> Real:
        return unknown(np.float64)

    @classmethod
    def _explain_missing(cls, name: str, known: Any) -> str:
        return f"a posterior has quantile(tail), and no {name}"


class _NoModel:
    def __init__(self) -> None:
        pass

    def kl(self, p: Real, q: Real) -> Real:
        return unknown(np.float64)

    kl_upper = kl

    def posterior(self, pulls: Real, total: Real, prior: Any) -> _NoPosterior:
        return _NoPosterior()


def _run(horizon: Any, n_arms: Any) -> Run:
    return Run(unknown(np.float64, False), horizon, n_arms, unknown(np.float64), _NoModel())


def _play_index(form: Form, numbers: Array) -> None:
    x, n_arms = unknown(np.float64), as_length(unknown(np.int64, False))
    arm, rng = Arm(x, exact(x), x, x, x, x if form.oracle else None), (Generator(NoDraws(), n_arms),) * form.takes_rng
    parameters = dict(unpack(form.code, form.parameters, form.tables, numbers))
    index = form.code.functions["rule"](arm, _run(unknown(np.float64, False), n_arms), *rng, **parameters)
    if form.kind == "index":
        as_result(index, "rule")


def _start(form: Form, parameters: tuple[Any, ...], horizon: Any, n_arms: Any) -> tuple[Any, Generator]:
    own, rng = own_object(form.code, parameters, form.state, n_arms), Generator(NoDraws(), n_arms)
    if "start" in form.code.functions:
        own.start(_run(horizon, n_arms), rng)
    return own, rng


def _play_general(form: Form, numbers: Array) -> None:
    horizon, n_arms = unknown(np.float64, False), as_length(unknown(np.int64, False))
    column, history = read_only(rows(n_arms), "arms"), read_only(rows((n_arms, n_arms)), "arms")
    arms = Arms(column, column, column, column, column if form.oracle else None, history)
    own, rng = _start(form, unpack(form.code, form.parameters, form.tables, numbers), horizon, n_arms)
    for _ in range(n_arms):
        as_result(own.choose(arms, _run(horizon, n_arms), rng), "choose")
        if "update" in form.code.functions:
            own.update(unknown(np.int32), unknown(np.float64), arms, _run(horizon, n_arms), rng)


def _check_fit_for_cpython(code: Snapshot, obstacle: Unsupported) -> None:
    for library in sorted(code.libraries - PURE_LIBRARIES):
        raise PolicyError(
            f"{obstacle.place}: {obstacle} is not compiled, and {library} may not repeat its results; "
            'engine="python" runs it'
        )


@lru_cache(maxsize=512)
def analysed(form: Form) -> Analysis:
    main = form.code.functions["choose" if form.kind == "general" else "rule"].__code__
    place = f"{main.co_filename}, line {main.co_firstlineno}"
    try:
        for function in form.code.helpers:
            vet(function)
        try:
            report = dry_run(_play_general if form.kind == "general" else _play_index, (form,))
            return Analysis(frozenset(name for owner, name in report.reads if owner != "Own") & _READABLE, report)
        except Unsupported as error:
            error.place = error.place or place
            _check_fit_for_cpython(form.code, error)
            obstacle: Unsupported | PolicyError = error
    except PolicyError as error:
        obstacle = error if ", line " in str(error) else PolicyError(f"{place}: {error}")
    # CPython may read whatever the code could name.
    mentioned = _READABLE - {"posterior"} if form.code.words & _WAYS_TO_READ_UNSEEN else form.code.words & _READABLE
    return Analysis(mentioned, Report(), obstacle.with_traceback(None))


def _start_only(form: Form, parameters: tuple[Any, ...], horizon: float, n_arms: int, numbers: Array) -> None:
    tables = tuple(with_shape(packed, table) for packed, table in zip(form.tables, form.code.tables, strict=True))
    _start(form, unpack(form.code, parameters, tables, numbers), horizon, n_arms)


def numbers_in_state(form: Form, values: Mapping[str, Any], horizon: int, n_arms: int) -> int:
    """How many numbers the arrays that `start` makes hold, with these parameters."""
    known = tuple((name, with_shape(packed, values[name])) for name, packed in form.parameters)
    return _numbers_in_state(form, known, horizon, n_arms)


@lru_cache(maxsize=512)
def _numbers_in_state(form: Form, parameters: tuple[Any, ...], horizon: int, n_arms: int) -> int:
    if not (learnt := analysed(form).report).state_shapes:
        return 0
    report = dry_run(_start_only, (form, parameters, np.float64(horizon), n_arms), learnt.guesses)
    if not all(isinstance(length, int) for shape in report.state_shapes for length in shape):
        start = form.code.functions["start"].__code__
        raise PolicyError(
            f"{start.co_filename}, line {start.co_firstlineno}: start makes an array whose shape does not follow from "
            'the parameters, K, T and the shapes of tables; engine="python" runs it'
        )
    return sum(map(math.prod, report.state_shapes))
