"""Policies: how to define one, and the catalogue."""

# These modules fill the catalogue.
from fastbandit.policies import (  # noqa: F401
    bayesian,
    confidence,
    divergence,
    gittins,
    phased,
    randomised,
    schedules,
    subsampling,
    weights,
)
from fastbandit.policies.decorators import Schedule, index_policy, per_arm, per_run, policy
from fastbandit.policies.definition import CATALOGUE, Policy
from fastbandit.policies.parsing import parse_policy
from fastbandit.policies.schedules import exploration_rounds

__all__ = [
    "CATALOGUE",
    "Policy",
    "Schedule",
    "exploration_rounds",
    "index_policy",
    "parse_policy",
    "per_arm",
    "per_run",
    "policy",
]
