"""The figure of a fair comparison."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.studies.validation.comparison import Comparison
from chrest_sim.views.figures.pictures import COLOURS, MARKERS, axes
from chrest_sim.views.figures.plotting import finish, spread

SIZE = (6.4, 3.2)
MOST_STEPS = 1_000


def plot_distributions(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Plot the share of each contender's runs that scored at most so much.

    A failure never counts, so a curve that ends below 100% shows how many runs failed.
    """
    ax = axes(ax, SIZE)
    scores = np.concatenate([each.scores for each in comparison.contenders])
    steps = np.unique([0.0, *scores])
    steps = steps[spread(len(steps), MOST_STEPS)]
    legend: dict[str, object] = {}
    tables = []
    for number, each in enumerate(comparison.contenders):
        shares = np.searchsorted(np.sort(each.ranked_scores), steps, "right") / comparison.runs
        (legend[each.name],) = ax.plot(
            steps,
            shares,
            drawstyle="steps-post",
            color=COLOURS[number % len(COLOURS)],
            marker=MARKERS[number % len(MARKERS)],
            markevery=(0.15 * number / len(comparison.contenders), 0.15),
            lw=1.2,
            ms=4,
        )
        tables.append(pd.DataFrame({"contender": each.name, "score": steps, "share": shares}))
    ax.set_ylim(-0.02, 1.02)
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.grid(axis="y", color="#e4e4e4")
    return finish(
        ax,
        pd.concat(tables, ignore_index=True),
        legend,
        title=f"{comparison.study}: {comparison.runs:,} fresh runs each",
        xlabel=comparison.measured,
        ylabel="successful runs, cumulative",
    )
