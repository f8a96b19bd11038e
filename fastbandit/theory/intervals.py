"""Confidence intervals for means of replications."""

from typing import Any

import numpy as np
lazy from scipy.special import stdtrit

from fastbandit.errors import InputError
from fastbandit.inputs import real_number


def probability(value: object, name: str) -> float:
    number = real_number(value, name)
    if not 0 < number < 1:
        raise InputError(f"{name} must be a probability above 0 and below 1, not {value}")
    return number


def half_width(sem: Any, replications: Any, confidence: float) -> Any:
    """Half of Student's interval; NaN for one replication."""
    counts, rows = np.unique(np.asarray(replications, float), return_inverse=True)
    return sem * stdtrit(counts - 1, (1 + probability(confidence, "confidence")) / 2)[rows]
