"""What the papers' figures share."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes

from fastbandit.papers.published import Value
from fastbandit.plots.legends import name
from fastbandit.plots.styles import slot_style
from fastbandit.result import Result


def panel(kind: str, part: Result, ax: Axes, looks: Mapping[str, int], title: str = "", **options: Any) -> None:
    """One of `fb.plots` without its legend. `looks` fixes each label's place in the palette across figures."""
    styles = {label: slot_style(looks[label]) for label in part.regret.label.unique() if label in looks}
    part.plot(kind, ax=ax, legend=False, title=title, styles=styles, **options)


def mark_published(
    ax: Axes, part: Result, values: Sequence[Value], unit: float = 1.0, looks: Mapping[str, int] | None = None
) -> None:
    """Ring the published values of the curves in `part`, in multiples of `unit`; with `looks`, in their colours."""
    drawn = set(zip(part.regret.instance_label, part.regret.label, part.regret.t, strict=True))
    if shown := [value for value in values if value[:3] in drawn]:
        rounds, heights = [value.t for value in shown], [value.published / unit for value in shown]
        ring: dict[str, Any] = {"markerfacecolor": "none", "markersize": 5, "zorder": 5}
        (rings,) = ax.plot(rounds, heights, "o", color="black", markeredgewidth=0.7, **ring)
        name(rings, "Published", order=2)
        if looks:
            for value, height in zip(shown, heights, strict=True):
                ax.plot(value.t, height, "o", color=slot_style(looks[value.policy])["color"], markeredgewidth=1, **ring)
        ax.set_ylim(top=max(ax.get_ylim()[1], 1.05 * max(heights)))
