"""The study of a stored result, played again with the user's code as it is today."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastbandit.errors import InputError
from fastbandit.policies.files import Reference, reference_in
from fastbandit.study.study import Study


def _current_file(copy: str, metadata: dict[str, Any], folder: Path, given: Sequence[Path]) -> Path:
    """The file that `copy` was made from. The copy itself could never show that the policy has changed."""
    origins = metadata["policy_origins"]
    for path in given:
        if path.name == Path(copy).name or len(origins) == len(given) == 1:
            return path
    if module := metadata.get("policy_modules", {}).get(copy):
        with suppress(InputError):
            return Reference(None, module, "").path()
    # Origins are relative to the result folder, which a checkout keeps true, or to where the run was started.
    for base, origin in zip((folder, Path.cwd()), origins[copy], strict=True):
        if origin and (base / origin).is_file():
            return base / origin
    raise InputError(
        f"cannot find today's {Path(copy).name}; name it with --code FILE, "
        f"or rerun the stored copy with --code {folder / copy}"
    )


def _redirected(value: Any, files: dict[str, Path]) -> Any:
    if isinstance(value, dict):
        keys = ("instances", "policies", "extra_policies", "policy")
        return {key: _redirected(item, files) if key in keys else item for key, item in value.items()}
    if isinstance(value, list):
        return [_redirected(item, files) for item in value]
    found = reference_in(value)
    return f"{files[found.file].resolve()}:{found.call}" if found and found.file in files else value


def stored_study(metadata: dict[str, Any], folder: Path, code: Sequence[Path] = ()) -> Study:
    """`code` names policy files to use in place of those that the stored run was made from."""
    origins = metadata.get("policy_origins", {})
    files = {copy: _current_file(copy, metadata, folder, code) for copy in origins}
    for path in code:
        if path not in files.values():
            names = ", ".join(Path(copy).name for copy in origins) or "none"
            raise InputError(f"{path} stands for no policy file of the stored run, which has {names}")
    return Study(folder=folder, **_redirected(metadata["study"], files))
