"""A study, from a TOML file or from the same keys in Python."""

import re
import tomllib
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from fastbandit.errors import InputError
from fastbandit.inputs import read_toml
from fastbandit.policies import Policy
from fastbandit.result import Result
from fastbandit.simulation.estimate import DryRun, dry_run
from fastbandit.simulation.experiment import Experiment, Settings
from fastbandit.simulation.provenance import PolicyFiles, given_call, settings_entries, study_toml
from fastbandit.study.expansion import Expansion, located
from fastbandit.study.grids import grid_table
from fastbandit.study.schema import Specification, validated

MAX_FILE_BYTES = 256 * 2**20

_PER_INSTANCE = ("horizon", "replications", "checkpoints", "policies")


class Study:
    """Instances by policies by horizons, with grids.

    The keywords are the keys of a study file: `instances`, `policies`, `horizon`, `replications`, `seed`,
    `checkpoints`, `engine`, `keep_final`, `epsilon` and `title`. An entry of `instances` or `policies` is a
    dictionary as in the file, or an instance or a policy itself. Policy files are looked for in `folder`.
    """

    def __init__(self, *, folder: str | PathLike[str] = ".", **keys: Any) -> None:
        self._folder = Path(folder).expanduser().resolve()
        self._path: Path | None = None
        self._keys = validated(keys)
        self._settings = Settings.read(self._keys.seed, self._keys.engine, self._keys.keep_final, self._keys.epsilon)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Study:
        """Read a study file, or the one in a result folder. Policy files are not run until the study is."""
        path = Path(path).expanduser()
        if path.is_dir():
            path /= "study.toml"
        with located(str(path)):
            keys = _read(path)
            if "folder" in keys:
                validated(keys)  # a keyword of this class, but not a key of the file
            study = cls(folder=path.parent, **keys)
        study._path = path.resolve()
        return study

    @property
    def title(self) -> str | None:
        return self._keys.title

    def replace(self, **changes: Any) -> Study:
        """A copy with other values for some keys, which also replace those of single instances."""
        keys = _document(self._keys, lambda policy: policy)
        for instance in keys["instances"]:
            for name in changes.keys() & _PER_INSTANCE:
                instance.pop(name, None)
            if "policies" in changes:
                instance.pop("extra_policies", None)
        return Study(folder=self._folder, **{**keys, **changes})

    def to_toml(self) -> str:
        """The study file, with policy files named as they were given."""
        return study_toml(self._document(lambda p: p if isinstance(p, str) else _spelt_with_source(p)))

    def experiment(self) -> Experiment:
        """Expand the grids, with the policies' code as it is now."""
        if self._path is None:
            cells = Expansion(self._keys, self._folder).cells()
        else:
            with located(self._path.name):
                cells = Expansion(self._keys, self._folder).cells()
        files = PolicyFiles(self._folder)
        document = self._document(files.spelling)
        return Experiment(cells, self._settings, document, files, [self._path] if self._path else [])

    def dry_run(self) -> DryRun:
        """The cells, with estimates of time and disk. Every pairing is checked and compiled."""
        return dry_run(self.experiment())

    def run(
        self,
        out: str | PathLike[str] | None = None,
        *,
        threads: int | str | None = None,
        client: Any = None,
        progress: bool | None = None,
        overwrite: bool = False,
    ) -> Result:
        """Run every cell. The options are those of `simulate`."""
        return self.experiment().run(out, threads=threads, client=client, progress=progress, overwrite=overwrite)

    def _document(self, spelling: Callable[[str | Policy], str]) -> dict[str, Any]:
        return _document(self._keys.model_copy(update=vars(self._settings)), spelling)

    def __repr__(self) -> str:
        return f"<Study\n{self.to_toml()}>"


def _spelt_with_source(policy: Policy) -> str:
    return (policy.source or policy.name) + given_call(policy)


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"a study file holds at most {MAX_FILE_BYTES // 2**20} MB")
        text = path.read_text(encoding="utf-8-sig")
        return read_toml(text)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("TOML must be UTF-8; save the file with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        # Quoting the line shows what an editor hides, such as a no-break space.
        line = re.search(r"at line (\d+)", str(error))
        quoted = text.split("\n")[int(line[1]) - 1] if line else None
        raise InputError(f"not valid TOML: {error}" + (f": {quoted[:100]!r}" if quoted else "")) from None


def _document(study: Specification, spelling: Callable[[Any], Any]) -> dict[str, Any]:
    """The study as the dictionary of its file, with each policy passed through `spelling`."""

    def table(section: Any) -> Any:
        keys = settings_entries(**{**(section.model_extra or {}), **vars(section)})
        keys = {name: value for name, value in keys.items() if value != {}}
        for name in keys.keys() & {"instances", "policies", "extra_policies"}:
            keys[name] = [table(entry) for entry in keys[name]]
        if "grid" in keys:
            keys["grid"] = grid_table(keys["grid"])
        if "policy" in keys:
            if isinstance(keys["policy"], Policy) and (label := keys["policy"].given_label) is not None:
                keys.setdefault("label", label)
            keys["policy"] = spelling(keys["policy"])
        return keys["policy"] if list(keys) == ["policy"] else keys

    return table(study)
