"""What a job costs each peer, compilation excluded. Call these on one core: JAX sizes its thread pool on import."""

import json
from functools import cache
from importlib import import_module
from pathlib import Path

from .measuring import fitted, seconds, settings

BATCH = {"plain_loop": 64, "numpy_loop": 2048, "jax_loop": 1024}  # replications near each peer's best
PEER_NAMES = ("plain Numba", "NumPy", "JAX")
RELATIVE_COST = {"klucb": 4, "thompson": 20}
SAVED = Path(".benchmarks/peers.json")


def add_options(parser):
    parser.add_argument("--reuse-peers", action="store_true", help="take peers' times from earlier runs: for tuning")


def _regrets(peer):
    return import_module(f"benchmarks.peers.{peer}").regrets


@cache
def _batch_seconds(peer, policy, means, horizon, batch):
    saved, key = json.loads(SAVED.read_text()) if SAVED.exists() else {}, repr((peer, policy, means, horizon, batch))
    if not (settings.reuse_peers and key in saved):
        regrets = _regrets(peer)
        if peer == "plain_loop":
            took, count = fitted(lambda count: regrets(policy, means, horizon, count), most=batch)
            saved[key] = took * batch / count
        else:
            if peer == "jax_loop":
                regrets(policy, means, horizon, batch)
            saved[key] = seconds(lambda: regrets(policy, means, horizon, batch, seed=1))
        SAVED.parent.mkdir(exist_ok=True)
        SAVED.write_text(json.dumps(saved))
    return saved[key]


def measured_nanoseconds(policy, means, horizon=10_000):
    """Each peer's cost of a replication-round, over the whole horizon at its best batch."""
    _batch_seconds.cache_clear()
    return [_batch_seconds(peer, policy, means, horizon, n) / (n * horizon) * 1e9 for peer, n in BATCH.items()]


def estimated_seconds(policy, means, horizon, replications):
    """Each peer's time for a job, scaled up from a part of it.

    Every peer runs its best batch again and again, so its time is proportional to the replications. The plain loop
    plays the whole horizon. NumPy and JAX do the same array operations in every round after one pull of each arm,
    so they play up to a few thousand rounds and those after the opening ones are scaled up.
    """
    n_arms, estimates = len(means), []
    for peer, best in BATCH.items():  # with many arms a smaller batch stays in cache
        batch = min(
            replications, best, max(256, 10**5 // n_arms) if peer == "numpy_loop" else max(64, 10_240 // n_arms)
        )
        opening = 0 if policy == "thompson" else n_arms
        rounds = max(50, min(4000, 2 * 10**7 // (batch * n_arms * RELATIVE_COST.get(policy, 1))))
        if peer == "plain_loop" or opening + rounds >= horizon:
            took = _batch_seconds(peer, policy, means, horizon, batch)
        else:
            start = _batch_seconds(peer, policy, means, opening, batch) if opening > rounds / 25 else 0.0
            rest = _batch_seconds(peer, policy, means, opening + rounds, batch) - start
            took = start + rest * (horizon - opening) / rounds
        estimates.append(took * replications / batch)
    return estimates
