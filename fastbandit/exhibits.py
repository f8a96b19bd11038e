"""A folder's finished figures and text, which replace only what was written this way and not edited since."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

lazy from matplotlib.figure import Figure

from fastbandit.errors import InputError
from fastbandit.store import check_folder
from fastbandit.store.ownership import writing_to
lazy from fastbandit import plots

# The hash of every file written so far. It only grows, so a write that is cut off leaves no file unaccounted for.
_LEDGER = ".exhibits"


def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()


def check_exhibits(folder: Path, figures: Iterable[str], texts: Iterable[str], overwrite: bool) -> None:
    """Refuse a folder that cannot be written, or that has someone else's file under one of these names."""
    check_folder(folder, None, overwrite=True)
    with writing_to(folder):
        known = (folder / _LEDGER).read_bytes().split() if (folder / _LEDGER).exists() else []
        for name in (*texts, *(f"{name}.{suffix}" for name in figures for suffix in ("png", "pdf"))):
            path = folder / name
            if not overwrite and path.exists() and _digest(path) not in known:
                raise InputError(
                    f"{path} was not written by this command, or was edited since; "
                    "choose another folder, or replace it with --overwrite"
                )


def write_exhibits(folder: Path, figures: Mapping[str, Figure], texts: Mapping[str, str], overwrite: bool) -> None:
    """Write each figure as PNG and PDF, and each text under its name."""
    check_exhibits(folder, figures, texts, overwrite)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".exhibits-") as staging:
            for name, figure in figures.items():
                plots.save(figure, Path(staging, name))
            for name, text in texts.items():
                Path(staging, name).write_text(text, encoding="utf-8")
            staged = list(Path(staging).iterdir())
            with (folder / _LEDGER).open("ab") as ledger:
                ledger.writelines(_digest(path) + b"\n" for path in staged)
            for path in staged:
                os.replace(path, folder / path.name)
