"""The four headline policies beside the three peers; then threads, memory, start-up and cold compile."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from . import peer_costs
from .measuring import (
    at_least,
    at_most,
    best_of_turns,
    chosen,
    fitted,
    one_core,
    product_nanoseconds,
    row,
    run_parts,
    seconds,
    settings,
    simulation,
    table,
)
from .peers.plain_loop import POLICIES
from .suite import processes
from .suite.instances import TEN_ARMS, TWO_ARMS, bernoulli


def _one_turn(policy, means):
    return *peer_costs.measured_nanoseconds(policy, means), product_nanoseconds(bernoulli(means), policy)


@one_core()
def peers():
    title = "One core, T = 10,000, ns a replication-round"
    table(title, "arms", "policy", *peer_costs.PEER_NAMES, "fastbandit", "ratio", "floor", "", "goal", "")
    for means, floor, goal in ((TEN_ARMS, 8, 15), (TWO_ARMS, 4, 10)):
        for policy in chosen(POLICIES) if len(means) in settings.arms else ():
            *theirs, ours = best_of_turns(partial(_one_turn, policy, means), settings.turns)
            ratio = min(theirs) / ours
            row(len(means), policy, *theirs, ours, *at_least(ratio, floor), *at_least(ratio, goal)[1:])


def _one_thread(replications):
    simulation(bernoulli(TEN_ARMS), "ucb1", 10_000)(replications)


def threads():
    if len(os.sched_getaffinity(0)) < 2:
        print("\nThread scaling needs two cores.")
        return
    count = 4 * fitted(_one_thread, least=64)[1]
    one = seconds(lambda: _one_thread(count), 3, wall=True)
    two = seconds(lambda: simulation(bernoulli(TEN_ARMS), "ucb1", 10_000, threads=2)(count), 3, wall=True)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        halves = seconds(lambda: list(pool.map(_one_thread, [count // 2] * 2)), 4, wall=True)  # the first warms up
    table(f"Two cores against one: ucb1, ten arms, {count:,} replications", "", "seconds", "speed-up", "target", "")
    row("two threads", two, *at_least(one / two, 1.8))
    row("two processes", halves, one / halves, "", "")


def memory():
    simulation(bernoulli(TWO_ARMS), "ucb1", 100)(1)
    table("Peak memory: ucb1, two arms", "T", "replications", "MB", "target", "")
    for horizon, replications in ((100, 10**5), (100, 10**7), (10**7, 64)):
        megabytes = processes.peak_megabytes("ucb1", TWO_ARMS, horizon, replications)
        row(f"{horizon:,}", f"{replications:,}", *at_most(megabytes, 500))


def start_up():
    table("Start-up with a warm cache", "command", "seconds", "target", "")
    row("fastbandit --help", *at_most(seconds(lambda: processes.command_line("--help"), 5, wall=True), 0.4))
    small = seconds(lambda: processes.run_command("ucb1", TWO_ARMS, 1000, 1000), 3, wall=True)
    row("a small run with its figure", *at_most(small, 3))


def cold_compile():
    table("Cold compile", "policy", "seconds", "target", "")
    for policy in chosen(POLICIES):
        row(policy, *at_most(processes.cold_compile(repr(policy)), 5))


def add_options(parser):
    peer_costs.add_options(parser)
    parser.add_argument("--arms", nargs="+", type=int, choices=(2, 10), default=(2, 10), help="for the peers part")
    parser.add_argument("--turns", type=int, default=3, help="how often the peers part times each contestant")


if __name__ == "__main__":
    run_parts(__doc__, (peers, threads, memory, start_up, cold_compile), add_options)
