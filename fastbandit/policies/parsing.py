"""Policies written as text: "ucb(alpha=2)", "KL-UCB" or "mine.py:my_ucb(c=1)". Values are literals, never evaluated."""

import ast
import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fastbandit.errors import InputError, unknown
from fastbandit.inputs import read_float
from fastbandit.policies.definition import CATALOGUE, Policy
from fastbandit.policies.files import Reference, reference_in, run_file

_ALIASES = {
    "ts": "thompson",
    "thompsonsampling": "thompson",
    "epsgreedy": "epsilon_greedy",
    "egreedy": "epsilon_greedy",
    "epsngreedy": "epsilon_n_greedy",
    "explorethencommit": "etc",
    "ucb1tuned": "ucb_tuned",
    "gradient": "gradient_bandit",
    "phe": "perturbed_history",
    "polya": "polya_urn",
    "random": "uniform",
}
_WORDS = {"true": True, "false": False, "none": None, "inf": float("inf")}
_IN_JSON = {"True": "true", "False": "false", "inf": "Infinity", "nan": "NaN"}
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u2212\u00a0", "\"\"''- ")
_FORM = re.compile(r"(?P<name>[^():]+?)\s*(?P<arguments>\(.*\))?", re.DOTALL)


def _letters(name: str) -> str:
    name = name.lower().replace("+", "plus").replace("\u03b5", "epsilon").replace("\u00f3", "o")
    return re.sub(r"[\W_]", "", name)


@cache
def _spellings() -> dict[str, str]:
    return _ALIASES | {_letters(name): name for name in CATALOGUE}


def _value(node: ast.expr, source: str, text: str) -> Any:
    if isinstance(node, ast.Constant) and isinstance(node.value, float):
        return read_float(str(ast.get_source_segment(source, node)))
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "array" and len(node.args) == 1:
        with suppress(ValueError):
            return np.array(
                json.loads(re.sub(r"True|False|inf|nan", lambda word: _IN_JSON[word[0]], ast.unparse(node.args[0])))
            )
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id.lower(), node.id)  # a shell strips the quotes of order="random"
    try:
        return ast.literal_eval(node)
    except ValueError, TypeError:
        raise InputError(f"{ast.unparse(node)} in {text!r} is not a plain value such as 0.5") from None


def _with_arguments(policy: Policy, arguments: str, text: str) -> Policy:
    source = f"policy{arguments}"
    if pair := re.match(r"\(\s*(-?\d+),(\d+)\s*[,)]", arguments):
        raise InputError(f"{text!r} could have the value {pair[1]}.{pair[2]} or two values; write that, or name them")
    try:
        call = ast.parse(source, mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        call = None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or not all(k.arg for k in call.keywords):
        raise InputError(f"cannot read the policy {text!r}; write it as in ucb(alpha=1.5), with a point for decimals")
    parameters = {str(keyword.arg): _value(keyword.value, source, text) for keyword in call.keywords}
    if len(parameters) < len(call.keywords):
        raise InputError(f"a parameter is given twice in {text!r}")
    return policy(*(_value(node, source, text) for node in call.args), **parameters)


def _from_file(reference: Reference, name: str, folder: Path | str | None) -> Policy:
    path, file = reference.path(folder), reference.file or reference.module
    names = vars(run_file(path))
    if name in names and not isinstance(names[name], Policy):
        raise InputError(f"{name} in {file} is not a policy; put @fb.index_policy or @fb.policy above it")
    if name not in names:
        raise unknown(f"policy in {file}", name, [key for key, value in names.items() if isinstance(value, Policy)])
    return names[name].found_at(f"{path}:{name}")


def parse_policy(policy: Any, folder: Path | str | None = None) -> Policy:
    """The policy that a text names. A file's path starts from `folder`. A Policy passes through."""
    if isinstance(policy, Policy):
        return policy
    if not isinstance(policy, str):
        hint = "; put @fb.index_policy or @fb.policy above it" if callable(policy) else ""
        raise InputError(f"{getattr(policy, '__name__', policy)!r} is not a policy{hint}")
    reference = reference_in(policy)
    form = _FORM.fullmatch(reference.call if reference else policy.strip())
    if form is None:
        raise InputError(f"cannot read the policy {policy!r}; write it as in ucb(alpha=2) or mine.py:my_ucb(c=1)")
    name = form["name"]
    if reference:
        found = _from_file(reference, name, folder)
    elif name.endswith(".py"):
        raise InputError(f"name the policy after its file, as in {name}:my_ucb")
    elif _letters(name.removeprefix("fb.")) in _spellings():
        found = CATALOGUE[_spellings()[_letters(name.removeprefix("fb."))]]
    else:
        raise unknown("policy", name, CATALOGUE)
    if not form["arguments"]:
        return found
    # Text inside plain quotes, such as a label, stays as it was typed.
    parts = re.split(r"""("[^"]*"|'[^']*')""", form["arguments"])
    parts[::2] = [part.translate(_TYPOGRAPHY) for part in parts[::2]]
    return _with_arguments(found, "".join(parts), policy)
