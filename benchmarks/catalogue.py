"""Every policy and family beside its scalar Numba twin, and growth in K."""

from fastbandit.policies import CATALOGUE

from .measuring import (
    at_least,
    at_most,
    chosen,
    one_core,
    product_nanoseconds,
    row,
    run_parts,
    settings,
    table,
    twin_nanoseconds,
)
from .peers.plain_loop import POLICIES
from .suite.instances import FAMILIES, SHORTER_HORIZONS, TEN_ARMS, arms_for, bernoulli

HORIZON = 10_000
# Their twins follow the definition word for word and take no short cut, so a ratio would flatter us.
FROM_THE_HISTORY = ("npts", "giro", "besa", "sda", "ssmc", "gittins")


def _beside_twin(label, policy, arms):
    horizon = SHORTER_HORIZONS.get(policy, HORIZON)
    ours = product_nanoseconds(arms, policy, horizon)
    if policy in FROM_THE_HISTORY:
        row(label, "", ours, "", "", "")
    else:
        twin = twin_nanoseconds(arms, policy, horizon)
        row(label, twin, ours, *at_least(twin / ours, 4))


def _twin_table(what):
    title = f"Each {what} beside a scalar Numba loop: one core, ten arms, T = 10,000, ns a replication-round"
    table(title, what, "scalar loop", "fastbandit", "ratio", "target", "")


@one_core()
def policies():
    _twin_table("policy")
    for policy in chosen(CATALOGUE):
        _beside_twin(policy, policy, arms_for(policy))
    print("\netc_known_means plays two arms, and gittins to T = 500.")
    print("The scalar bayes_ucb calls SciPy's compiled Beta quantile.")


@one_core()
def families():
    _twin_table("family")
    for family in settings.families:
        for policy in settings.policies or ("ucb1", "thompson"):
            _beside_twin(f"{family}, {policy}", policy, FAMILIES[family])
    print("\nThe MDP has nine arms.")


@one_core()
def growth():
    counts = (10, 100, 1000)
    title = "Growth in K: one core, T = 10,000, ns a replication-round, and the worst growth for ten times the arms"
    table(title, "policy", *[f"K = {count}" for count in counts], "growth", "target", "")
    for policy in settings.policies or POLICIES:
        costs = [product_nanoseconds(bernoulli((0.1, *(TEN_ARMS[1:] * 111)[: k - 1])), policy) for k in counts]
        row(policy, *costs, *at_most(max(costs[1] / costs[0], costs[2] / costs[1]), 10))


def add_options(parser):
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES)[1:])
    settings.seconds, settings.repeats = 0.2, 1


if __name__ == "__main__":
    run_parts(__doc__, (policies, families, growth), add_options)
