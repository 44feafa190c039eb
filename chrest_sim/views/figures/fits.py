"""Figures of what the verdict judges: the fitness on fresh participants, plus any penalty."""

import moocore
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.views.figures.layout import SQUARE, axes, literal
from chrest_sim.views.figures.plotting import (
    GREY,
    GRID,
    MOST_THEORIES,
    NothingToDrawError,
    finish,
    logarithmic,
    spread,
    the_rest,
)
from chrest_sim.views.figures.searched_task import SearchedTask, Source, record_of

MOST_FRONT_POINTS = 200
MOST_MARKERS = 10
# An end of a front can buy a last digit on one task at any price on the other.
MOST_OVER_CONSTANT = 1.25


def plot_fits(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot each theory's fitness on a task plus any complexity penalty, best first, and baselines.

    ``source`` is an archive or, to read that only once, what ``read_record`` returned. Every
    ``plot_`` function draws on the matplotlib axes ``ax``, or on new ones, and returns them.

    A bar spans ± 2 standard errors of a theory's difference from the best.
    """
    own = SearchedTask(source, task)
    baselines = {"best constant": own.result.constant, "chance": own.result.chance}
    if own.result.as_populations and own.result.beats_constant and len(own.entries) > 1:
        baselines = {}  # They lie so far off that they would hide the differences.
    columns = ["fitness", "se", "cost", "penalised", "difference", "difference_se"]
    rows = [{"model": name, **entry.row()} for name, entry in own.entries.items()]
    for name, fitness in baselines.items():
        if fitness is not None:
            rows.append({"model": name, "fitness": fitness, "se": 0.0, "penalised": fitness})
    data = pd.DataFrame(rows, columns=["model", *columns]).astype(dict.fromkeys(columns, float))
    ax = axes(ax, (3.0, 0.5 + 0.22 * len(data)))
    ax.axvline(data["penalised"][0], color=GREY, lw=0.8, ls=":")
    for place, row in enumerate(data.to_dict("records")):
        style = own.every_style.get(row["model"], {"color": GREY, "marker": "|"})
        error = 2 * row["difference_se"] if row["difference_se"] > 0 else None
        ax.errorbar(row["penalised"], place, xerr=error, ms=6, capsize=4, **style)
        if row["cost"] > 0:
            ax.plot(row["fitness"], place, ms=5, mfc="white", alpha=0.6, zorder=1.5, **style)
    if (data["cost"] > 0).any():
        ax.plot([], "o", c=GREY, label="with penalty")
        ax.plot([], "o", c=GREY, mfc="white", label="without penalty")
    if (data["difference_se"] > 0).any():
        ax.plot([], c=GREY, label="± 2 SE of the\ndifference from\nthe best")
    unpaid = " (no penalty)" if own.result.weighing else ""
    names = [name if name in own.entries else name + unpaid for name in data["model"]]
    ax.set_yticks(range(len(data)), map(literal, names))
    ax.set_ylim(len(data) - 0.5, -0.5)
    ax.grid(axis="y", color=GRID)
    logarithmic(ax, "x", data[["fitness", "penalised"]])
    return finish(ax, data, xlabel=own.label(judged=True))


def plot_trade_off(source: Source, task: str, other_task: str, ax: Axes | None = None) -> Axes:
    """Plot each theory's models that none of its others beats on both of two tasks.

    Each has its theory's penalty added. A stochastic theory is represented by its finalists, as
    scored on the selection sample. Models much worse than the best constant are left out, unless
    the theory has no others.
    """
    record, ax = record_of(source), axes(ax, SQUARE)
    pair = SearchedTask(record, task), SearchedTask(record, other_task)
    constants = np.array([each.result.constant or np.inf for each in pair])
    columns = [each.name for each in pair] + [f"penalised({each.name})" for each in pair]
    tables = []
    orders = [list(each.entries) for each in pair]
    able = [theory for theory in orders[0] if theory in orders[1]]
    able.sort(key=lambda theory: sorted(order.index(theory) for order in orders))
    if not able:
        raise NothingToDrawError(f"No theory can do both {task} and {other_task}.")
    for theory in able[:MOST_THEORIES]:
        scores = record.fair_scores(theory)[:, [each.index for each in pair]]
        scores, style = scores[np.isfinite(scores).all(axis=1)], pair[0].every_style[theory]
        front = np.unique(scores[moocore.is_nondominated(scores)], axis=0)
        useful = (front <= MOST_OVER_CONSTANT * constants).all(axis=1)
        front = front[useful] if useful.any() else front
        front = front[spread(len(front), MOST_FRONT_POINTS)]
        drawn = front + np.array(
            [0 if e.result.as_populations else e.entries[theory].cost or 0 for e in pair]
        )
        marked = spread(len(front), MOST_MARKERS)
        ax.plot(*drawn.T, ds="steps-post", lw=1, ms=4, markevery=marked, label=theory, **style)
        tables.append(pd.DataFrame(np.hstack([front, drawn]), [theory] * len(front), columns))
    data = pd.concat(tables).reset_index(names="theory")
    for column, axis, line in ((0, "x", ax.axvline), (1, "y", ax.axhline)):
        values, constant = list(data.iloc[:, 3 + column]), constants[column]
        if constant < np.inf:
            line(constant, color=GREY, lw=0.8, ls=":", label="best constant")
            data[f"constant({pair[column].name})"] = constant
            values.append(constant)
        logarithmic(ax, axis, values)
    xlabel, ylabel = (each.label(judged=not each.result.as_populations) for each in pair)
    return finish(ax, data, the_rest(len(able) - MOST_THEORIES), xlabel=xlabel, ylabel=ylabel)
