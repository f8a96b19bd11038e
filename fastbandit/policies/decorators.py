"""The decorators that define a policy, one for each kind."""

import inspect
import math
import numbers
import os
from collections.abc import Mapping
from difflib import get_close_matches
from types import FunctionType
from typing import Any, NamedTuple

from fastbandit.compiler.source import nested_code, syntax_tree
from fastbandit.errors import PolicyError
from fastbandit.policies.calling import State
from fastbandit.policies.definition import CATALOGUE, Definition, Kind, Policy
from fastbandit.policies.parameters import REQUIRED, Parameter

_METHODS = {"start": "self, run, rng", "choose": "self, arms, run, rng", "update": "self, arm, reward, arms, run, rng"}


class Schedule(NamedTuple):
    """When a policy explores, around the arm with the best estimate.

    It opens with `opening` rounds, in turn or at random. Then it commits for ever, or in round n explores with
    probability min(epsilon, decay / n). An estimate starts at `initial`, and is the sample mean unless `step` is set.
    """

    opening: float = 0.0
    in_turn: bool = True
    commits: bool = False
    epsilon: float | None = None
    decay: float | None = None
    initial: float = -math.inf
    step: float | None = None


def _define(
    target: Any, kind: Kind, functions: Mapping[str, Any], parameters: Mapping[str, Parameter], **traits: Any
) -> Policy:
    builtin = str(target.__module__).startswith("fastbandit.policies.")
    name = "anonymous" if target.__name__ == "<lambda>" else target.__name__
    if "label" in parameters:
        raise PolicyError(f"{name} cannot have a parameter named label, which sets a policy's name in figures")
    plain = [function for function in functions.values() if isinstance(function, FunctionType)]
    filename = plain[0].__code__.co_filename
    in_a_file = not builtin and target.__qualname__ == name and os.path.isfile(filename)
    if not builtin:
        for function in plain:
            syntax_tree(function)  # now, while the file still holds what was loaded
    source = f"{os.path.abspath(filename)}:{name}" if in_a_file else None
    traits["original"] = target
    defined = Policy(
        Definition(name, kind, functions, parameters, inspect.getdoc(target) or "", source, builtin, **traits), {}
    )
    if builtin:
        CATALOGUE[name] = defined
    return defined


def _from_function(function: Any, kind: Kind, leading: str, traits: Mapping[str, Any]) -> Any:
    if function is None:
        return lambda function: _from_function(function, kind, leading, traits)
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType):
        raise PolicyError(f"an {kind} policy is a function of ({leading}), not {function!r}")
    listed = list(inspect.signature(function, follow_wrapped=False).parameters.values())
    count = leading.count(",") + 1
    if len(listed) < count or any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in listed):
        raise PolicyError(f"{function.__name__} must take ({leading}) and then its parameters, each by name")
    takes_rng = kind == "index" and [p.name for p in listed[count : count + 1]] == ["rng"]
    if takes_rng and traits.get("monotone"):
        raise PolicyError(f"{function.__name__} draws at random, so it cannot be monotone")
    parameters = {p.name: Parameter(p.default, p.annotation) for p in listed[count + takes_rng :]}
    return _define(function, kind, {"rule": function}, parameters, takes_rng=takes_rng, **traits)


def index_policy(function: Any = None, /, *, monotone: bool = False, oracle: bool = False, **traits: Any) -> Any:
    """Define a policy by a function `(arm, run, **parameters)`. Each arm is played once, then the highest index.

    `arm` has mean, pulls, total and variance. `run` has t, horizon, n_arms, best_mean, kl(p, q) and kl_upper(p, level).
    A third argument named `rng` gives random numbers, afresh for each arm and round.
    `monotone=True` lets the policy leap. It declares that the index never falls as the mean or t grows, and never
    rises as the pulls or another arm's mean grow. `oracle=True` adds arm.true_mean.
    """
    return _from_function(function, "index", "arm, run", {"monotone": monotone, "oracle": oracle, **traits})


def posterior_policy(function: Any = None, /, **traits: Any) -> Any:
    """Define a policy by each arm's posterior; the arm with the largest draw is played."""
    return _from_function(function, "posterior", "arm, run", traits)


def schedule_policy(function: Any = None, /, **traits: Any) -> Any:
    """Define a policy by a function `(arms, horizon, **parameters)` that returns a Schedule."""
    return _from_function(function, "schedule", "arms, horizon", traits)


def _state(per_arm: bool, initial: Any) -> Any:
    if not isinstance(initial, numbers.Real):
        raise PolicyError(f"state starts as a number, not {initial!r}; set anything else in start(self, run, rng)")
    return State(per_arm, float(initial))


def per_arm(initial: float = 0.0) -> Any:
    """Declare a number for each arm in an `@fb.policy` class."""
    return _state(True, initial)


def per_run(initial: float = 0.0) -> Any:
    """Declare one number for each replication in an `@fb.policy` class."""
    return _state(False, initial)


def _never_called(functions: Mapping[str, Any]) -> set[str]:
    codes = (getattr(f, "fget", getattr(f, "__func__", f)).__code__ for f in functions.values())
    return functions.keys() - {name for code in codes for part in nested_code(code) for name in part.co_names}


def policy(cls: Any = None, /, *, oracle: bool = False, **traits: Any) -> Any:
    """Define a policy by a class with `choose(self, arms, run, rng)`, which returns an arm.

    Plain class attributes are its parameters. Its state is what `start(self, run, rng)` sets, and the `per_arm` and
    `per_run` attributes. `update(self, arm, reward, arms, run, rng)` runs after each round; both are optional.
    `oracle=True` adds arms.true_mean. `prepare=function` runs `function(run, rewards, **parameters)` in ordinary Python
    before each cell, and the dictionary that it returns becomes further read-only attributes.
    """
    if cls is None:
        return lambda cls: policy(cls, oracle=oracle, **traits)
    if not isinstance(cls, type) or not isinstance(getattr(cls, "choose", None), FunctionType):
        raise PolicyError(
            f"@fb.policy takes a class with choose({_METHODS['choose']}); for a function, use @fb.index_policy"
        )
    members: dict[str, Any] = {}
    annotations: dict[str, Any] = {}
    for base in reversed(cls.__mro__[:-1]):
        annotations |= inspect.get_annotations(base)
        members |= {
            name: member for name, member in vars(base).items() if not name.startswith("__") or name == "__init__"
        }
    functions: dict[str, Any] = {
        name: member for name, member in members.items() if isinstance(member, FunctionType | property | staticmethod)
    }
    if "__init__" in functions:
        raise PolicyError(
            f"{cls.__name__} cannot have __init__; declare class attributes, or use start({_METHODS['start']})"
        )
    for name, arguments in _METHODS.items():
        unused = [other for other in _never_called(functions) if abs(len(other) - len(name)) < 2]
        if name not in functions and (typos := get_close_matches(name, unused, 1, 0.8)):
            raise PolicyError(f"{cls.__name__} has a method {typos[0]} that nothing calls; did you mean {name}?")
        if name in functions and functions[name].__code__.co_argcount != arguments.count(",") + 1:
            raise PolicyError(f"{name} of {cls.__name__} must take ({arguments})")
    state = {name: member for name, member in members.items() if isinstance(member, State)}
    names = [name for name in {**annotations, **members} if name not in functions and name not in state]
    parameters = {name: Parameter(members.get(name, REQUIRED), annotations.get(name)) for name in names}
    return _define(cls, "general", functions, parameters, state=state, oracle=oracle, **traits)
