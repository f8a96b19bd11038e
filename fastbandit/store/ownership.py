"""Which files in a folder may be replaced without being asked."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

lazy from filelock import FileLock, Timeout

from fastbandit.errors import InputError
from fastbandit.store.layout import FIGURES, LOCK, STUDY, TABLES, is_superseded, texts_of
from fastbandit.store.reading import stored_metadata

_ADVICE = "choose another folder, or replace it with --overwrite (overwrite=True)"
# How PNG and PDF files spell the creator that `plots.save` gives them.
_FIGURE_MARKS = (b"tEXtSoftware\x00fastbandit", b"/Creator (fastbandit")


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn a failure of the file system into one line."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {os.strerror(error.errno) if error.errno else error}") from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and keep other runs out of it. The thread that holds the lock can take it again."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder.resolve() / LOCK, is_singleton=True).acquire(blocking=False)
        except Timeout:
            raise InputError(f"another run is writing to {folder}; wait for it, or choose another folder") from None
    with lock:
        yield


def check_folder(
    folder: str | Path,
    identity: str | None,
    *,
    overwrite: bool = False,
    replaces: str | None = None,
    keep_study: bool = False,
    texts: Mapping[str, str] | None = None,
    figures: bool = True,
) -> None:
    """Refuse a folder to which the run `identity` cannot be saved, or only at the loss of something else.

    `replaces` is the identity of a stored run that may go. `texts` are the text files that will be written.
    """
    folder = Path(folder).expanduser()
    wanted: dict[str, str | None] = {STUDY: None} if texts is None else dict(texts)
    if keep_study:
        wanted.pop(STUDY, None)
    tables = [f"{name}.parquet" for name in TABLES]
    with writing_to(folder):
        nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"cannot write to {folder}: {nearest} is not a folder")
        # On Windows, `tempfile` tries a folder that it may not write to again and again.
        trial = nearest / ".fastbandit-trial"
        trial.touch()
        trial.unlink(missing_ok=True)
        for name in (*tables, *wanted):
            if (folder / name).is_dir():
                raise InputError(f"cannot write to {folder}: {name} in it is a folder")
        if overwrite:
            return
        try:
            stored = stored_metadata(folder)
        except InputError as error:
            raise InputError(f"{error}; {_ADVICE}") from None
        if stored and stored.get("identity") not in {identity, replaces} - {None}:
            raise InputError(f"{folder} holds a different run; {_ADVICE}")
        own = {f"{name}.parquet" for name in ("regret", *stored.get("checksums", ()))} if stored else set()
        old_texts = texts_of(stored or {})
        own |= {name for name, text in [*wanted.items(), *old_texts.items()] if has_text(folder / name, text)}
        _refuse_foreign(
            folder / name for name in (*tables, *wanted) if name not in own and not is_superseded(folder, name)
        )
        if figures:
            _refuse_foreign_figures(folder)


def check_figures(folder: Path, identity: str | None) -> None:
    """Refuse to put the figures of the run `identity` beside another run's tables, or over someone else's pictures."""
    if (stored := stored_metadata(folder)) and stored.get("identity") != identity:
        raise InputError(f"{folder} holds a different run; {_ADVICE}")
    with writing_to(folder):
        _refuse_foreign_figures(folder)


def _refuse_foreign_figures(folder: Path) -> None:
    _refuse_foreign(folder / name for name in FIGURES if not is_own_figure(folder / name))


def _refuse_foreign(paths: Iterable[Path]) -> None:
    for path in paths:
        if os.path.lexists(path):
            raise InputError(f"{path} was not written by fastbandit, or was edited since; {_ADVICE}")


def has_text(path: Path, text: str | None) -> bool:
    """Whether the file says `text`, line ends and a byte-order mark aside."""
    if text is None or not path.is_file():
        return False
    return path.read_text(encoding="utf-8-sig", errors="replace").splitlines() == text.lstrip("\ufeff").splitlines()


def is_own_figure(path: Path) -> bool:
    return path.is_file() and any(mark in path.read_bytes() for mark in _FIGURE_MARKS)
