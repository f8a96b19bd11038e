"""Work that needs a process of its own: start-up, cold compiles, peak memory and other instruction sets."""

import os
import subprocess
import sys
import tempfile

AVX2_ONLY = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}


def python(code, **environment):
    """What `code` prints in a new interpreter."""
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def command_line(*arguments):
    python(f"import sys, fastbandit.cli; sys.argv[1:] = {list(map(str, arguments))}; fastbandit.cli.main()")


def run_command(policy, means, horizon, replications, *options):
    """`fastbandit run` from start to figure, into a new folder."""
    with tempfile.TemporaryDirectory() as folder:
        job = ["--means", ",".join(map(str, means)), "--horizon", horizon, "--replications", replications]
        command_line("run", "--policy", policy, *job, "--out", folder, *options)


def cold_compile(policy, engine="lockstep", imports=""):
    """Seconds for a first tiny run with an empty kernel cache, imports excluded. `policy` is an expression."""
    code = f"""
import time, fastbandit as fb
{imports}
simulate, arms, policy = fb.simulate, fb.Bernoulli([0.9, 0.8]), {policy}
start = time.perf_counter()
simulate(arms, policy, horizon=100, replications=16, engine={engine!r})
print(time.perf_counter() - start)
"""
    with tempfile.TemporaryDirectory() as cache:
        return float(python(code, FASTBANDIT_CACHE=cache))


def peak_megabytes(policy, means, horizon, replications, engine="lockstep"):
    """Peak resident memory of a process that runs one job and reads its table. Compile the policy first."""
    # Linux carries getrusage's peak over from the parent process, so read this process's own.
    code = f"""
import pathlib, fastbandit as fb
fb.simulate(fb.Bernoulli({means}), {policy!r}, horizon={horizon}, replications={replications}, engine={engine!r}).regret
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    return float(python(code)) * 1024 / 1e6
