"""All that a kernel is compiled for. Parameter values, the arms' number and means and the horizon are run-time data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastbandit.compiler.snapshot import Snapshot
from fastbandit.compiler.translate.things import Report
from fastbandit.errors import InputError
from fastbandit.policies import Policy, Schedule
from fastbandit.policies.analysis import Analysis, Form, analysed
from fastbandit.policies.definition import Shape
from fastbandit.rewards import Arms
from fastbandit.rewards.models import Model
from fastbandit.rewards.samplers import Sampler

_NEED_A_MODEL = frozenset({"kl", "kl_upper", "posterior"})


@dataclass(frozen=True)
class Program:
    """Its repr, with the places of its code, is part of the compiled kernel's name."""

    form: Form
    reads: tuple[str, ...]
    shape: Shape | None
    is_users: bool
    is_interpreted: bool  # the kernel calls CPython for the policy
    sampler: type[Sampler]
    model: type[Model] | None
    mean_prior: str | None
    draw_mean: Callable[..., Any] | None = field(repr=False, compare=False)
    analysis: Analysis = field(repr=False, compare=False)

    @property
    def kind(self) -> str:
        return self.form.kind

    @property
    def oracle(self) -> bool:
        return self.form.oracle

    @property
    def code(self) -> Snapshot:
        return self.form.code

    @property
    def reads_time(self) -> bool:
        return "t" in self.reads

    @property
    def reads_best(self) -> bool:
        return "best_mean" in self.reads

    @property
    def keeps_squares(self) -> bool:
        return "variance" in self.reads and not self.sampler.pays_zero_or_one

    @property
    def keeps_coins(self) -> bool:
        return "posterior" in self.reads and self.model is not None and self.model.counts_coins


def schedule_of(arms: Arms, policy: Policy, horizon: int) -> Schedule:
    schedule: Schedule = policy.definition.functions["rule"](arms, horizon, **policy.parameters)
    return schedule._replace(opening=float(min(schedule.opening, horizon)))


def program_of(arms: Arms, policy: Policy, horizon: int, *, in_python: bool = False) -> tuple[Program, np.ndarray]:
    """The program of a frozen policy, and the numbers that it reads at run time. Refuses what does not go together."""
    definition = policy.definition
    if reason := policy.objection(arms):
        raise InputError(f"{policy.label} cannot play {arms.label}: {reason}")
    if policy.kind == "schedule":  # all schedules share their kernels
        form, numbers = policy.form(schedule_of(arms, policy, horizon)._asdict())
        form, analysis = replace(form, digest="", oracle=False), Analysis(frozenset(), Report())
    else:
        form, numbers = policy.form(policy.values(arms, horizon))
        analysis = analysed(form)
    if isinstance(analysis.obstacle, InputError) and not in_python:
        raise analysis.obstacle
    if arms.model is None and analysis.reads & _NEED_A_MODEL and not analysis.obstacle:
        raise InputError(
            f"{policy.label} cannot play {arms.label}: its divergence or posterior holds for rewards in [0, 1], "
            f"and these range from {arms.support[0]:g} to {arms.support[1]:g}"
        )
    is_interpreted = policy.kind in ("index", "general") and (in_python or analysis.obstacle is not None)
    program = Program(
        form=Form("", "", form.kind, (), (), (), form.oracle, False, Snapshot({}, "")) if is_interpreted else form,
        reads=tuple(
            sorted(
                {"best_mean", "t", "variance", *analysis.reads & {"posterior"}} if is_interpreted else analysis.reads
            )
        ),
        shape=definition.shape(arms) if definition.shape and not is_interpreted else None,
        is_users=not policy.builtin and not is_interpreted,
        is_interpreted=is_interpreted,
        sampler=arms.sampler,
        model=arms.model,
        mean_prior=arms.draw_mean.__name__ if arms.draw_mean else None,
        draw_mean=arms.draw_mean,
        analysis=analysis,
    )
    return program, numbers
