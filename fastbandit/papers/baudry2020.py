"""Baudry, Kaufmann and Maillard 2020, Table 6."""

from matplotlib.figure import Figure

from fastbandit import plots
from fastbandit.papers.drawing import mark_published, panel
from fastbandit.papers.published import Value
from fastbandit.result import Result

NOTES = (
    "The published errors come from the table's standard deviations and its 5,000 runs.",
    "The paper pulls each arm once first. The catalogue's `thompson`, which does not, is drawn beside it.",
    "The authors' code for SSMC searches for the leader's worst block only when the leader changes. The catalogue's "
    "`ssmc` follows Chan's rule and is drawn beside it; on the ten arms it ends 1% to 2% above the published value.",
    "In RB-SDA and LB-SDA a challenger wins a tie, and in WR-SDA a coin decides it, as in the authors' code. The "
    "table's PHE and LDS-SDA are left out.",
)
_AS_PUBLISHED = "Thompson, each arm once first"
_SHORTCUT = "SSMC, authors' shortcut"
_INSTANCES = ("(0.9, 0.8)", "(0.6, 0.5)", "Ten arms, 0.1 to 0.01", "0.9 and seven of 0.85")
_TABLE = {  # the mean and standard deviation on each instance
    _AS_PUBLISHED: ((11.2, 10.0), (22.9, 29.2), (94.2, 15.8), (108.1, 45.1)),
    "BESA": ((11.7, 12.1), (22.1, 25.2), (88.1, 89.2), (147.5, 209.8)),
    _SHORTCUT: ((12.3, 7.3), (24.3, 38.2), (100.1, 20.0), (119.9, 40.8)),
    "RB-SDA": ((11.5, 10.1), (22.0, 34.5), (89.0, 19.8), (105.1, 41.1)),
    "WR-SDA": ((11.6, 10.2), (21.5, 17.3), (86.9, 21.7), (106.9, 42.1)),
    "LB-SDA": ((12.2, 7.4), (24.0, 24.6), (100.7, 21.3), (119.6, 42.7)),
}
PUBLISHED = [
    Value(instance, policy, 20_000, mean, runs=5000, reading_error=0.05, published_std=std)
    for policy, column in _TABLE.items()
    for instance, (mean, std) in zip(_INSTANCES, column, strict=True)
]
_LOOKS = {"Thompson": 0, _AS_PUBLISHED: 4, "BESA": 1, "SSMC": 2, _SHORTCUT: 8, "RB-SDA": 3, "WR-SDA": 6, "LB-SDA": 5}


def _table6(result: Result) -> Figure:
    figure, axes = plots.figure(2, 2, height=4.2)
    for ax, instance in zip(axes.flat, _INSTANCES, strict=True):
        part = result.select(instance=instance)
        panel("regret", part, ax, _LOOKS, instance, xscale="linear", bounds=False)
        ax.locator_params("x", nbins=5)
        mark_published(ax, part, PUBLISHED, looks=_LOOKS)
    plots.legend(figure)
    return figure


FIGURES = {"table6": _table6}
