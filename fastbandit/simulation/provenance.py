"""The study file that reproduces a run, with the policy files that it names."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from fastbandit.policies import Policy
from fastbandit.policies.files import reference_in, texts_with_imports
lazy from fastbandit.simulation.standalone import standalone_source


def study_toml(document: dict[str, Any]) -> str:
    return tomli_w.dumps(document)


def settings_entries(**keys: Any) -> dict[str, Any]:
    """Keys as a study file has them: none that is unset, and a single horizon as a number."""
    keys = {
        name: list(value) if isinstance(value, tuple) else value for name, value in keys.items() if value is not None
    }
    if len(keys.get("horizon", ())) == 1:
        keys["horizon"] = keys["horizon"][0]
    return keys


def given_call(policy: Policy) -> str:
    """The parameters that were given, as "(alpha=2)". The default label shows just those."""
    return policy._spell(policy._given, in_full=True).removeprefix(policy.name)


class PolicyFiles:
    """Files for a result folder: `texts` by their path in it, and for each policy file the user's own, if any."""

    def __init__(self, folder: Path | None = None) -> None:
        self.texts: dict[str, str] = {}
        self._folder = folder or Path()
        self._origins: dict[str, Path | None] = {}
        self.modules: dict[str, str] = {}  # for those that were named as modules

    def entry(self, given: str | Policy, parsed: Policy) -> str | dict[str, str]:
        """An item of `policies` in a study file."""
        if isinstance(given, str) and not parsed.builtin:
            return self.spelling(given)
        spelling, label = self.spelling(parsed), parsed.given_label
        return spelling if label is None else {"policy": spelling, "label": label}

    def spelling(self, policy: str | Policy) -> str:
        """The policy as the stored study file names it. A file is copied; a Python object is written out as one."""
        if isinstance(policy, str):
            if (reference := reference_in(policy)) is None:
                return policy
            path = reference.path(self._folder)
            copy = self._place(texts_with_imports(path), path)
            if reference.module:
                self.modules[copy] = reference.module
            return f"{copy}:{reference.call}"
        if policy.builtin:
            return policy.name + given_call(policy)
        origin = Path(policy.source.rpartition(":")[0]) if policy.source else None
        name, text = standalone_source(policy)
        return f"{self._place({f'{name}.py': text}, origin)}:{name}{given_call(policy)}"

    def origins(self, out: Path | None) -> dict[str, list[str | None]]:
        """Where each policy file came from: as seen from the result folder, and from the working directory."""
        return {copy: [_relative(path, out), _relative(path, Path())] for copy, path in self._origins.items()}

    def _place(self, texts: dict[str, str], origin: Path | None) -> str:
        """Put files side by side in the first folder where no name is taken. Returns the path of the first."""
        number, folder, main = 1, "policies", next(iter(texts))
        # Two files that are alike today may not stay so, and each needs its own origin.
        while self._origins.get(f"{folder}/{main}", origin) != origin or any(
            self.texts.get(f"{folder}/{name}", text) != text for name, text in texts.items()
        ):
            number += 1
            folder = f"policies/{number}"
        self.texts.update({f"{folder}/{name}": text for name, text in texts.items()})
        self._origins[first := f"{folder}/{main}"] = origin
        return first


def _relative(path: Path | None, start: Path | None) -> str | None:
    """Relative, so that it stays true in another checkout and says nothing of the home folder."""
    with suppress(ValueError):  # another drive
        return Path(os.path.relpath(path, start.resolve())).as_posix() if path and start else None
    return None
