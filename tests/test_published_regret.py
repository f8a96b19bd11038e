"""Mean regret as published.

Garivier and Cappé, "The KL-UCB algorithm for bounded stochastic bandits and beyond", COLT 2011, Figures 1 and 2, read
from the figures' vector paths; Baudry, Kaufmann and Maillard, "Sub-sampling for efficient non-parametric bandit
exploration", NeurIPS 2020, Table 6. Their code for SSMC takes a shortcut that lowers its regret on the ten arms, so
that value is set against the policy in the paper's study.
"""

import math
from itertools import groupby

import pytest

import fastbandit as fb
from fastbandit.papers import PAPERS
from tests.agreement import reference_rows, simulate

CURVES = [
    list(points)
    for _, points in groupby(reference_rows("published.csv"), lambda row: (row["source"], row["policy"], row["means"]))
]


def reading_error(source, value):
    least = {"garivier2011-fig1": 0.1, "garivier2011-fig2": 0.7}
    return max(least[source], 0.005 * value) if source in least else 0.0


def cases(points):
    source, policy, means = (points[0][key] for key in ("source", "policy", "means"))
    subsamples = source.startswith("baudry2020") and policy != "thompson"  # several times the cost of a round
    for replications in (2048,) if subsamples else (2048, 16_384):
        marks = pytest.mark.slow if subsamples or replications > 2048 else ()
        name = f"{source}-{policy}-{len(means)} arms from {means[0]}-{replications}"
        yield pytest.param(points, replications, marks=marks, id=name)


@pytest.mark.parametrize(("points", "replications"), [case for points in CURVES for case in cases(points)])
def test_published_curve(points, replications, tmp_path):
    rounds = [int(point["t"]) for point in points]
    PAPERS["baudry2020"].copy_study(tmp_path)
    arms, policy = fb.Bernoulli(points[0]["means"]), fb.policies.parse_policy(points[0]["policy"], tmp_path)
    table = simulate(arms, policy, rounds[-1], replications, checkpoints=rounds).regret
    for point, row in zip(points, table.itertuples(), strict=True):
        published = float(point["mean"])
        error = math.hypot(row.regret_sem, float(point["std"] or row.regret_std) / math.sqrt(int(point["runs"])))
        tolerance = reading_error(point["source"], published) + 4 * error
        assert row.regret_mean == pytest.approx(published, abs=tolerance), f"at t = {row.t}"
