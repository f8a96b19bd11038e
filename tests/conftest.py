import os
import shlex
from pathlib import Path

import pytest
from hypothesis import settings

from fastbandit.cli import main

# Tests share compiled kernels between workers and runs, and leave the user's own cache alone.
os.environ.setdefault("FASTBANDIT_CACHE", str(Path(__file__).parents[1] / ".kernel_cache"))
os.environ["MPLBACKEND"] = "Agg"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder; returns what it printed, on stderr if it should fail with 2."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        printed = capsys.readouterr()
        assert stop.value.code == status, printed
        return printed.err if status == 2 else printed.out

    return run


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("fastbandit.result.Result.save_figures", lambda *args, **options: [])
