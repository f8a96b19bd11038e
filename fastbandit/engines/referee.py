"""When a user's policy is first compiled, CPython replays the start of a run on the same draws, and must agree.

The two may differ by rounding, and a policy can turn that into another choice. So a difference counts only if CPython's
own answer stands when its inputs are shaken in their last bits.
"""

import math
import time
from collections.abc import Callable

import numpy as np

from fastbandit.engines.exchange import ANSWER, BEST_MEAN, CALL, CHOOSE, FIRST_RECORD, INDEX, NEXT, REWARD, T
from fastbandit.engines.interpreting import Interpreter, in_cpython
from fastbandit.errors import PolicyError
from fastbandit.policies import Policy
from fastbandit.policies.services import compiling_seconds

_MOST_RECORDS, _MOST_NUMBERS = 3000, 10**6
_REPLAY_SECONDS = 0.15


def blank_tape(interpreter: Interpreter) -> np.ndarray:
    size = len(interpreter.record)
    tape = np.zeros(FIRST_RECORD + size * min(_MOST_RECORDS, max(_MOST_NUMBERS // size, 2)))
    tape[NEXT] = FIRST_RECORD
    return tape


def _replay(interpreter: Interpreter, records: np.ndarray, seconds: float = math.inf) -> np.ndarray:
    """CPython's answer to each record, for as many as there is time."""

    def clock() -> float:
        return time.perf_counter() - compiling_seconds()

    answers, deadline = [], clock() + seconds
    interpreter.begin(0)
    for record in records:
        interpreter.record[:] = record
        interpreter.answer()
        answers.append(interpreter.record[ANSWER])
        if clock() > deadline:
            break
    return np.array(answers)


def _shaken(records: np.ndarray, size: float, turn: float) -> np.ndarray:
    """Equal numbers stay equal, and whole numbers stay as they are."""
    shaken = records.copy()
    for part in (shaken[:, BEST_MEAN : BEST_MEAN + 1], shaken[:, REWARD:]):
        part *= 1 + np.where(part % 1 > 0, size * np.sin(turn * np.frexp(part)[0]), 0)
    return shaken


def judge(policy: Policy, new_interpreter: Callable[[], Interpreter], tape: np.ndarray, is_single: bool) -> bool:
    """Raises if CPython disagrees with the kernel that filled the tape. Returns whether the tape held anything."""
    records = tape[FIRST_RECORD : int(tape[NEXT])].reshape(-1, len(new_interpreter().record))
    tolerance, shake = (1e-3, 1e-6) if is_single else (1e-9, 1e-13)
    with in_cpython(policy):
        answers = _replay(new_interpreter(), records, _REPLAY_SECONDS)
        records, compiled = records[: len(answers)], records[: len(answers), ANSWER]
        is_index = records[:, CALL] == INDEX
        scale = np.median(np.abs(answers[np.isfinite(answers)])) if np.isfinite(answers).any() else 0.0
        agrees = np.isclose(compiled, answers, tolerance * is_index, tolerance * scale * is_index, equal_nan=True)
        if agrees.all():
            return len(records) > 0
        end = agrees.argmin() + 1
        for size, turn in ((shake, 1e4), (-shake, 1e4), (shake, 7e5), (-shake, 7e5)):
            try:
                moved = np.abs(_replay(new_interpreter(), _shaken(records[:end], size, turn)) - answers[:end])
            except (ArithmeticError, LookupError, ValueError):  # so it stands at an edge
                return True
            if moved.any() if records[end - 1, CALL] == CHOOSE else 10 * moved[-1] >= abs(compiled - answers)[end - 1]:
                return True
    what = "an index is" if is_index[end - 1] else "choose returns"
    raise PolicyError(
        f"{policy.label} does not compute what Python does: at t = {records[end - 1, T]:.0f} {what} "
        f"{compiled[end - 1]:.12g} when compiled, and {answers[end - 1]:.12g} in CPython. "
        'engine="python" runs it as written. Unless it hinges on a last bit of rounding, please report this as a bug'
    )
