"""What a run survives: a damaged kernel cache, and Ctrl-C wherever it comes."""

import os
import signal
import subprocess
import sys

import pytest

from tests.running import wait_for

RUN = """
import fastbandit as fb
print(fb.simulate(fb.Bernoulli([0.9, 0.8]), "uniform", horizon=9, replications=9).table("regret")["regret_mean"])
"""


def zero_4_kb(path):
    contents = path.read_bytes()
    path.write_bytes(contents[:5000] + bytes(4096) + contents[9096:])


def swap_in_another(path):
    path.write_bytes(next(other for other in path.parent.iterdir() if other != path).read_bytes())


def put_a_folder_there(path):
    path.unlink()
    (path / "inner").mkdir(parents=True)


def test_a_damaged_cache_heals(tmp_path):
    def run():
        done = subprocess.run([sys.executable, "-c", RUN], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout, {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}

    environment = os.environ | {"FASTBANDIT_CACHE": str(tmp_path)}
    expected, files = run()
    assert len(files) == 3
    emptied, cut_short = (lambda path, size=size: os.truncate(path, size) for size in (0, 3000))
    for damages in [(emptied, cut_short, zero_4_kb), (swap_in_another, zero_4_kb, put_a_folder_there)]:
        for path, damage in zip(files, damages, strict=True):
            damage(path)
        printed, healed = run()
        assert (printed, healed.keys()) == (expected, files.keys())
    assert run() == (expected, healed)  # they were loaded, and not written again


ENDLESS = """
import signal, sys, threading, time
import fastbandit as fb

signal.signal(signal.SIGINT, signal.default_int_handler)

def endless(arm, run):
    x = arm.mean
    while True:
        x = x / 2
        if x < 0:
            return x

class spinning:
    def choose(self, arms, run, rng):
        x = 0.0
        for k in range(10**15):
            x = x / 2 + arms.total[0]
        return x > 0

def announce():
    # Once a thread has spent half a second in the call of a kernel.
    seen = 0
    while seen < 50:
        callers = [frame.f_code for frame in sys._current_frames().values()]
        in_kernel = any("kernel" in code.co_varnames + code.co_freevars for code in callers)
        seen = seen + 1 if in_kernel else 0
        time.sleep(0.01)
    open("started", "w").close()

arms = fb.Bernoulli([0.9, 0.8])
threading.Thread(target=announce, daemon=True).start()
try:
    {call}
except KeyboardInterrupt:
    time.sleep(0.3)
    sys.exit(130 if threading.active_count() <= 2 else "a kernel is still running")
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows sends Ctrl-C only to a whole console")
@pytest.mark.parametrize(
    "call",
    [
        "fb.simulate(arms, fb.index_policy(monotone=True)(endless), horizon=99, replications=9)",
        "fb.simulate(arms, fb.index_policy(endless), horizon=99, replications=9)",
        "fb.trace(arms, fb.policy(spinning), horizon=99)",
    ],
)
def test_one_ctrl_c_stops_a_policy_that_never_returns(tmp_path, call):
    (tmp_path / "script.py").write_text(ENDLESS.format(call=call))
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path) as process:
        try:
            wait_for((tmp_path / "started").exists)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()


COMPILING_FOR_EVER = """
import signal, sys, time
import numba.core.dispatcher
from fastbandit.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)
numba.core.dispatcher.Dispatcher.compile = lambda *_: (open("started", "w").close(), time.sleep(1e6))
sys.argv[1:] = "run --means 0.9,0.8 -p ucb1 -T 9 -n 9".split()
main()
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows sends Ctrl-C only to a whole console")
def test_the_command_line_does_not_wait_for_the_compiler(tmp_path):
    with subprocess.Popen([sys.executable, "-c", COMPILING_FOR_EVER], cwd=tmp_path) as process:
        try:
            wait_for((tmp_path / "started").exists)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
