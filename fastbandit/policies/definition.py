"""A policy: its one definition, and the values of its parameters."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from fastbandit.compiler.snapshot import Snapshot, snapshot
from fastbandit.compiler.source import kernel_sources_hash
from fastbandit.errors import InputError, unknown
from fastbandit.inputs import spell
from fastbandit.policies.analysis import Form, analysed
from fastbandit.policies.calling import Packer, State
from fastbandit.policies.parameters import REQUIRED, Parameter, checked, literal
from fastbandit.rewards import Arms

Kind = Literal["index", "posterior", "schedule", "general"]
# "bonus": the mean plus f(t) / sqrt(pulls). "kl": run.kl_upper(mean, f(t) / pulls), with f rising.
Shape = Literal["bonus", "kl"]

CATALOGUE: dict[str, Policy] = {}

_WIDEST_UNSCALED = 2.0  # a standard deviation four times that of any rewards in [0, 1]


@dataclass(frozen=True, eq=False)
class Definition:
    """What a decorator learns of a policy. `functions` holds "rule", or a general policy's methods."""

    name: str
    kind: Kind
    functions: Mapping[str, Any]
    parameters: Mapping[str, Parameter]
    doc: str
    source: str | None
    builtin: bool
    state: Mapping[str, State] = field(default_factory=dict)
    monotone: bool = False
    oracle: bool = False
    takes_rng: bool = False  # an index function does
    prepare: Callable[..., Mapping[str, Any]] | None = None  # of run, rewards and the parameters: further attributes
    shape: Callable[[Arms], Shape | None] | None = None
    uses_horizon: Callable[..., bool] | None = None  # of the parameters, where reading T does not decide it
    objection: Callable[..., str | None] | None = None  # of the arms and parameters: why they do not go together
    scale_is_deviation: bool = False  # its `scale` is the rewards' standard deviation, and not their range
    exact_in_single: bool = False  # known to lose nothing to float32, where the arms allow it
    original: Any = None  # the undecorated function or class, in the process that defined it
    frozen: Snapshot | None = None
    frozen_prepare: Snapshot | None = None

    @cached_property
    def _builtin_snapshot(self) -> Snapshot:
        """Unless its module says otherwise, it is kernel code, which needs no copy."""
        digest = f"{self.name}:{kernel_sources_hash()}"
        if next(iter(self.functions.values())).__globals__.get("IN_PYTHON_DIALECT"):
            return replace(snapshot(self.functions), digest=digest)
        return Snapshot(dict(self.functions), digest)

    def code(self) -> Snapshot:
        """The code as it would run now."""
        if self.frozen:
            return self.frozen
        if self.builtin:
            return self._builtin_snapshot
        prepared_by = self.prepare and snapshot({"prepare": self.prepare}).digest
        return snapshot(self.functions, (dict(self.state), self.oracle, self.kind, *filter(None, [prepared_by])))

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the frozen code alone."""
        if self.frozen is None:
            return vars(self)
        prepare = self.frozen_prepare and self.frozen_prepare.functions["prepare"]
        return {**vars(self), "functions": self.frozen.functions, "original": None, "prepare": prepare}

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (_builtin_definition, (self.name,)) if self.builtin else super().__reduce_ex__(protocol)


def _builtin_definition(name: str) -> Definition:
    return CATALOGUE[name].definition


class Policy:
    """A policy with values for its parameters. Calling it gives the same policy with other values or a label."""

    def __init__(self, definition: Definition, given: Mapping[str, Any], label: str | None = None) -> None:
        if label is not None and not isinstance(label, str):
            raise InputError(f"a label must be text, not {label!r}")
        for name in given.keys() - definition.parameters.keys():
            raise unknown(f"parameter of {definition.name}", name, definition.parameters)
        self.definition, self._given, self._label = definition, given, label
        self.name, self.kind, self.builtin = definition.name, definition.kind, definition.builtin
        self.source, self.__doc__ = definition.source, definition.doc
        self.parameters: dict[str, Any] = {
            name: checked(given.get(name, parameter.default), parameter, f"{name} of {self.name}")
            for name, parameter in definition.parameters.items()
            if name in given or parameter.default is not REQUIRED
        }
        if self.builtin:
            self.parameters.update(
                {name: literal(x.tolist(), name) for name, x in self.parameters.items() if isinstance(x, np.ndarray)}
            )
        self._is_made = True

    def __setattr__(self, name: str, value: Any) -> None:
        if getattr(self, "_is_made", False):
            raise AttributeError(
                f"a policy cannot be changed; call it for another, as in {self.name}({name}={value!r:.20})"
            )
        super().__setattr__(name, value)

    def __call__(self, /, *values: Any, label: str | None = None, **parameters: Any) -> Policy:
        names = list(self.definition.parameters)
        if len(values) > len(names):
            raise InputError(f"{self.name} takes {', '.join(names) or 'no parameters'}, but got {len(values)} values")
        for name in parameters.keys() & names[: len(values)]:
            raise InputError(f"{name} of {self.name} is given twice")
        given = {**self._given, **dict(zip(names, values, strict=False)), **parameters}
        return Policy(self.definition, given, self._label if label is None else label)

    def _spell(self, names: Any, *, in_full: bool = False) -> str:
        shown = ", ".join(
            f"{name}={spell(value, in_full=in_full)}" for name, value in self.parameters.items() if name in names
        )
        return f"{self.name}({shown})" if shown else self.name

    @cached_property
    def spelling(self) -> str:
        """The policy with every parameter filled in."""
        return self._spell(self.parameters)

    @property
    def label(self) -> str:
        """What figures and tables show."""
        return self._spell(self._given) if self._label is None else self._label

    @property
    def given_label(self) -> str | None:
        return self._label

    @property
    def summary(self) -> str:
        return self.definition.doc.partition("\n")[0]

    def values(self, arms: Arms, horizon: int) -> dict[str, Any]:
        """The parameters, with what `prepare` adds to them."""
        if self.definition.prepare is None:
            return self.parameters
        run = SimpleNamespace(horizon=horizon, n_arms=arms.n_arms)
        rewards = SimpleNamespace(family=arms.family, support=arms.support, sigma=getattr(arms, "sigma", None))
        prepared = self.definition.prepare(run, rewards, **self.parameters)
        return self.parameters | {
            name: literal(x, f"{name} of {self.name}", keep_integers=True) for name, x in prepared.items()
        }

    def form(self, values: Mapping[str, Any]) -> tuple[Form, np.ndarray]:
        """What its code is translated for, and the numbers that the code then reads at run time."""
        definition, code, packer = self.definition, self.definition.code(), Packer()
        parameters = tuple((name, packer.pack(value)) for name, value in values.items())
        traits = tuple(definition.state.items()), definition.oracle, definition.takes_rng
        return Form(
            code.digest, code.places, self.kind, parameters, packer.pack(code.tables), *traits, code
        ), packer.numbers()

    @property
    def horizon_aware(self) -> bool:
        definition = self.definition
        if definition.uses_horizon:
            return definition.uses_horizon(**self.parameters)
        if definition.prepare:  # what it gives can depend on the rewards, so there is no one form to ask
            return any("horizon" in snapshot(code).words for code in (definition.functions, {"": definition.prepare}))
        return self.kind != "schedule" and "horizon" in analysed(self.form(self.freeze().parameters)[0]).reads

    def fingerprint(self) -> str:
        """A hash of the code and of the helpers, globals and closure values that it reads now."""
        return self.definition.code().digest

    def objection(self, arms: Arms) -> str | None:
        """Why this policy cannot play these arms, if it cannot."""
        if self.definition.objection and (reason := self.definition.objection(arms, **self.parameters)):
            return reason
        if not self.builtin or "scale" not in self.parameters or "scale" in self._given or arms.bounded:
            return None
        # A larger alpha or c widens the bonus just as a larger scale does.
        widening = max(1, max(self.parameters.get("alpha", 0), 0) ** 0.5 / 2, self.parameters.get("c", 0))
        if arms.largest_deviation <= _WIDEST_UNSCALED * widening:
            return None
        width = arms.support[1] - arms.support[0]
        scale = arms.largest_deviation * (1 if self.definition.scale_is_deviation else 2)
        if math.isfinite(width) and not self.definition.scale_is_deviation:
            scale = width
        return (
            f"its bonus is made for rewards of size 1, and these have a standard deviation of up to "
            f"{arms.largest_deviation:.4g}; give it scale={float(f'{scale:.4g}'):g}, "
            "or scale=1 to keep the formula as it is"
        )

    def freeze(self) -> Policy:
        """This policy as it is now, proof against later edits and fit to send to a worker."""
        for name in self.definition.parameters.keys() - self.parameters.keys():
            raise InputError(f"{self.name} needs a value for {name}, as in {self.name}({name}=1)")
        if self.builtin or self.definition.frozen:
            return self
        prepare = self.definition.prepare and snapshot({"prepare": self.definition.prepare})
        return Policy(
            replace(self.definition, frozen=self.definition.code(), frozen_prepare=prepare), self._given, self._label
        )

    def found_at(self, source: str) -> Policy:
        """This policy, known to load again from "file.py:name"."""
        if self.builtin:
            return self
        return Policy(replace(self.definition, source=source), self._given, self._label)

    def __repr__(self) -> str:
        return self.spelling

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        frozen = self.definition.frozen
        code = (frozen.digest, self.definition.monotone, self.source) if frozen else self.definition
        return code, self.spelling, self._label
