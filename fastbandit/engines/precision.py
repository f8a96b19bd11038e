"""How many lanes a lockstep kernel gets, and whether it may decide in float32, which doubles them."""

import math

from fastbandit.compiler.words import Layout
from fastbandit.engines.kernels import DOUBLE, ONE_LANE, SINGLE
from fastbandit.engines.probing import Probe, survives_single
from fastbandit.errors import InputError
from fastbandit.policies.analysis import numbers_in_state

STATE_BYTES = 2**29  # for the history and the state of all the replications that one thread plays at once
_LARGEST_COUNT = 2**24
_ROUNDING = 2.0**-24


def _may_be_single(probe: Probe) -> bool:
    """If its rounding is under a thousandth of the finest thing that a run can see: the best mean's error."""
    arms, policy, program = probe.arms, probe.policy, probe.program
    means, values = arms.typical_means, dict(program.form.parameters)
    deviation = arms.deviation(means.index(max(means)))
    error = deviation / math.sqrt(probe.horizon)
    size = max(max(means), -min(means), deviation)
    if probe.horizon > _LARGEST_COUNT or not (1e-12 < size < 1e12 and size * _ROUNDING < 1e-3 * error):
        return False
    if policy.kind == "schedule":  # a constant step shrinks differences without end
        return values["step"] is None
    if policy.kind == "posterior":  # a prior can be as sharp as any number of pulls
        return values["prior"] is None
    if policy.builtin and not policy.definition.exact_in_single:
        return False
    # The catalogue's formulas are known at their usual scale; any other must show it.
    if policy.builtin and size > 1e-3 and all(1e-3 < abs(x) < 100 * max(size, 0.1) for x in probe.numbers if x):
        return True
    if policy.kind == "general" or program.form.takes_rng or "posterior" in program.reads:
        return False
    return not program.analysis.report.needs_double and survives_single(probe, error / 10)


def _bytes_of_state(probe: Probe) -> int:
    program, policy, n_arms = probe.program, probe.policy, probe.arms.n_arms
    if not program.analysis.report.state_shapes and "history" not in program.reads:
        return 0
    values = policy.values(probe.arms, probe.horizon)
    history = n_arms * probe.horizon if "history" in program.reads else 0
    return 8 * (history + numbers_in_state(program.form, values, probe.horizon, n_arms))


def layout_of(probe: Probe) -> Layout:
    if probe.program.is_interpreted:
        return ONE_LANE
    if (size := _bytes_of_state(probe)) > STATE_BYTES:
        raise InputError(
            f"one replication of {probe.policy.label} to horizon {probe.horizon:,} needs {size / 2**20:,.0f} MB "
            f"for its state and the arms' history, and the limit is {STATE_BYTES // 2**20} MB"
        )
    if size * DOUBLE.width > STATE_BYTES:
        width = 2 ** int(math.log2(STATE_BYTES / size))
        return Layout(width, DOUBLE.real, min(width, 2))
    return SINGLE if _may_be_single(probe) else DOUBLE
