"""Compiled kernels on disk: a file each, under a checksum.

Numba's own cache has no checksum, so damaged machine code would be run, and its index has no lock.
"""

import hashlib
import os
import pickle
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs
from numba.core import caching, compiler, serialize

_CHECKSUM_BYTES = 32


class KernelFile(caching.NullCache):
    """The cache of one kernel. A file that is missing, unreadable or damaged is a miss, and is written anew."""

    def __init__(self, name: str) -> None:
        folder = os.environ.get("FASTBANDIT_CACHE") or platformdirs.user_cache_dir("fastbandit")
        self._path = Path(folder, f"{name}.kernel").expanduser()
        self._is_approved = False

    @property
    def is_approved(self) -> bool:
        """Whether some process has checked this kernel against CPython."""
        self._is_approved = self._is_approved or os.path.exists(self._path.with_suffix(".approved"))
        return self._is_approved

    def approve(self) -> None:
        self._is_approved = True
        with suppress(OSError):
            self._path.with_suffix(".approved").touch()

    def _checksum(self, contents: bytes) -> bytes:
        """It covers the name, so that a whole file in another's place is noticed too."""
        return hashlib.sha256(self._path.name.encode() + contents).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._path.read_bytes()
        except OSError:
            return None
        if stored[:_CHECKSUM_BYTES] != self._checksum(stored[_CHECKSUM_BYTES:]):
            return None
        context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(stored[_CHECKSUM_BYTES:]))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        contents = serialize.dumps(compiled._reduce())
        partial = self._path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(self._checksum(contents) + contents)
            shutil.rmtree(self._path, ignore_errors=True)
            os.replace(partial, self._path)
        except OSError:  # a full or read-only disk: each process then compiles for itself
            with suppress(OSError):
                partial.unlink()
