"""Fast, exact Monte Carlo for stochastic multi-armed bandits."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `fastbandit --help` waits for neither Numba nor pandas.
_EXPORTS = {
    "errors": ("InputError", "PolicyError", "SlowPolicyWarning"),
    "result": ("Result", "load", "to_latex", "to_markdown"),
    "rewards": ("Bernoulli", "Beta", "Discrete", "Exponential", "Gaussian", "MDP", "Poisson"),
    "policies": ("Policy", "index_policy", "per_arm", "per_run", "policy"),
    "engines.tracing": ("trace",),
    "simulation": ("simulate",),
    "study": ("Study",),
    "complexity": ("sample_complexity",),
}
_SUBMODULES = ("plots", "theory")
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    # `from fastbandit import inputs` asks here first, and must not load the catalogue.
    if not name.startswith("_") and find_spec(f"{__name__}.{name}") is None:
        catalogue = import_module(f"{__name__}.policies").CATALOGUE
        if name in catalogue:
            return catalogue[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name, obj=sys.modules[__name__])


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, *import_module(f"{__name__}.policies").CATALOGUE])
