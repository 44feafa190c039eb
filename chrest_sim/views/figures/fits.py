"""Figures of the results. None of them shows a score that the search could have been lucky in."""

import moocore
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.core.types import Floats
from chrest_sim.views.figures.plotting import (
    GREY,
    PANEL,
    Source,
    axes,
    finish,
    literal,
    logarithmic,
    record_of,
    spread,
    style_of,
    task_label,
)

MOST_FRONT_POINTS = 200
MOST_MARKERS = 10
OF_INTEREST = 1.25


def plot_fits(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot each theory's best fit to a task, ± 2 standard errors, with the baselines."""
    record = record_of(source)
    results, index = record.fresh_results(), record.task_index(task)
    result, ax = results.tasks[index], axes(ax, PANEL)
    rows = []
    for theory in record.theories:
        fit = results.best(theory, task).fits[result.name]
        rows.append((theory, fit.fitness, fit.se))
    baselines = {"best constant": result.constant, "chance": result.chance}
    rows += [(name, value, 0.0) for name, value in baselines.items() if value is not None]
    for row, (name, fitness, se) in enumerate(rows):
        style = (
            style_of(record, name) if row < len(record.theories) else {"color": GREY, "marker": "|"}
        )
        ax.errorbar(fitness, row, xerr=2 * se if se else None, markersize=6, capsize=4, **style)
    ax.set_yticks(range(len(rows)), [literal(name) for name, _, _ in rows])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(axis="y", color="#e4e4e4")
    data = pd.DataFrame(rows, columns=["model", "fitness", "se"])
    logarithmic(ax, "x", data["fitness"])
    return finish(ax, data, xlabel=task_label(record, index))


def plot_trade_off(source: Source, task: str, other_task: str, ax: Axes | None = None) -> Axes:
    """Plot each theory's models that none of its others beats on both of two tasks.

    A noisy theory is represented by its finalists, as scored on the picking cohort. Models much
    worse than the best constant are left out, unless the theory has no others.
    """
    record = record_of(source)
    results, ax = record.fresh_results(), axes(ax, PANEL)
    pair = [record.task_index(task), record.task_index(other_task)]
    constants = np.array([results.tasks[index].constant or np.inf for index in pair])
    legend: dict[str, object] = {}
    tables = []
    for theory in record.theories:
        front = _front(record.fair_scores(theory)[:, pair], constants)
        (legend[theory],) = ax.plot(
            *front.T,
            drawstyle="steps-post",
            lw=1,
            ms=4,
            markevery=spread(len(front), MOST_MARKERS),
            **style_of(record, theory),
        )
        tables.append(pd.DataFrame({"theory": theory, "x": front[:, 0], "y": front[:, 1]}))
    data = pd.concat(tables, ignore_index=True)
    for axis, line, constant in zip("xy", (ax.axvline, ax.axhline), constants, strict=True):
        values = list(data[axis])
        if constant < np.inf:
            legend["constant"] = line(constant, color=GREY, lw=0.8, ls=":")
            values.append(constant)
        logarithmic(ax, axis, values)
    data.columns = pd.Index(["theory", *(record.header.tasks[index] for index in pair)])
    xlabel, ylabel = (task_label(record, index) for index in pair)
    return finish(ax, data, legend, xlabel=xlabel, ylabel=ylabel)


def _front(scores: Floats, constants: Floats) -> Floats:
    front = np.unique(scores[moocore.is_nondominated(scores)], axis=0)
    # An end of a front can buy a last digit on one task at any price on the other.
    useful = (front <= OF_INTEREST * constants).all(axis=1)
    front = front[useful] if useful.any() else front
    return front[spread(len(front), MOST_FRONT_POINTS)]
