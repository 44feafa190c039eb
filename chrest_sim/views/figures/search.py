"""Figures of the search itself. They show its own scores, and say so."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.core.names import look_up
from chrest_sim.optimiser.analysis.predictive import THRESHOLD
from chrest_sim.studies.fitting.record import Record
from chrest_sim.views.documents.parameters import with_interval
from chrest_sim.views.figures.plotting import (
    GREY,
    PANEL,
    Source,
    axes,
    figure_of,
    finish,
    literal,
    logarithmic,
    record_of,
    spread,
    style_of,
    task_label,
)

MOST_GENERATIONS = 250
MOST_POINTS = 1_500
MOST_WRITTEN_CELLS = 600


def plot_convergence(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot each theory's best search score on a task against the generation.

    A score that rises as well as falls is drawn as its running median over a twentieth of the run.
    """
    record = record_of(source)
    index, ax = record.task_index(task), axes(ax, PANEL)
    name = record.header.tasks[index]
    legend: dict[str, object] = {}
    tables = []
    for number, theory in enumerate(record.theories):
        scores = pd.Series([each.best[theory].get(name, np.nan) for each in record.standings])
        window = 1 if scores.is_monotonic_decreasing else max(len(scores) // 20, 1)
        rows = pd.DataFrame(
            {
                "theory": theory,
                "generation": scores.index + 1,
                "search_fitness": scores,
                "drawn": scores.rolling(window, min_periods=1).median(),
            }
        ).iloc[spread(len(scores), MOST_GENERATIONS)]
        tables.append(rows)
        every = max(len(rows) // 5, 1)
        (legend[theory],) = ax.plot(
            rows["generation"],
            rows["drawn"],
            lw=1,
            ms=4,
            markevery=(every * number // len(record.theories), every),
            **style_of(record, theory),
        )
    data = pd.concat(tables, ignore_index=True)
    logarithmic(ax, "y", data["drawn"].dropna())
    ax.locator_params(axis="x", integer=True, nbins=5)
    title = task_label(record, index)
    return finish(ax, data, legend, title=title, xlabel="generation", ylabel="best search score")


def plot_parameter(
    source: Source, theory: str, parameter: str, task: str, ax: Axes | None = None
) -> Axes:
    """Plot search score against a parameter's value, as in Lane & Gobet's (2005) Fig. 3.

    The points are an even sample of the evaluations, and r is of them all. The line marks the best
    model on fresh participants.
    """
    record = record_of(source)
    theory, index = record.theory_name(theory), record.task_index(task)
    genes, models = record.header.spaces[theory].genes, record.succeeded(theory)
    column = look_up(
        parameter, {gene.name: n for n, gene in enumerate(genes)}, "searched parameter"
    )
    gene, ax = genes[column], axes(ax, PANEL)
    best, correlation = (each[column, index] for each in record.correlations[theory])
    rows = sorted({*spread(len(models), MOST_POINTS), int(models.fitness[:, index].argmin())})
    values, scores = models.points[rows, column], models.fitness[rows, index]
    colour = style_of(record, theory)["color"]
    ax.scatter(values, scores, s=5, color=colour, alpha=0.5, lw=0, rasterized=True)
    fitted = record.results.best(theory, task) if record.results else None
    shown = gene.value(best) if fitted is None else fitted.estimates.get(gene.name)
    if shown is not None:
        place = gene.options.index(shown) if isinstance(shown, str) else shown
        ax.axvline(place, color=GREY, lw=0.8, ls=":")
    where = "best score so far" if fitted is None else "best model"
    where = "no effect" if shown is None else f"{where} at {with_interval(shown, None)}"
    if gene.options:
        ax.set_xticks(range(len(gene.options)), map(literal, gene.options))
    ax.yaxis.set_major_formatter("{x:,.10g}")
    data = pd.DataFrame(
        {"id": models.ids[rows], gene.name: map(gene.value, values), "search_fitness": scores}
    )
    r = "undefined" if np.isnan(correlation) else f"{correlation:.2f}"
    return finish(
        ax,
        data,
        title=f"{theory}: {where}, r = {r}",
        xlabel=f"{gene.name} ({gene.unit})" if gene.unit else gene.name,
        ylabel=f"search score, {task_label(record, index)}",
    )


def correlations_size(record: Record) -> tuple[float, float]:
    genes = sum(len(space.genes) for space in record.header.spaces.values())
    return 3.6 + 0.55 * len(record.header.tasks), 1.3 + 0.22 * genes


def plot_correlations(source: Source, ax: Axes | None = None) -> Axes:
    """Map r for every searched parameter and task. Predictive variables are in bold."""
    record = record_of(source)
    tasks, ax = record.header.tasks, axes(ax, correlations_size(record))
    genes = [(name, g.name) for name, space in record.header.spaces.items() for g in space.genes]
    grid = np.vstack([record.correlations[theory][1] for theory in record.theories])
    mesh = ax.pcolormesh(grid, cmap="RdBu", vmin=-1, vmax=1, edgecolors="white", lw=0.5)
    for (row, column), r in np.ndenumerate(grid if grid.size <= MOST_WRITTEN_CELLS else []):
        ax.text(
            column + 0.5,
            row + 0.5,
            "" if np.isnan(r) else f"{r:z.2f}",
            size=7,
            ha="center",
            va="center",
            color="white" if abs(r) > 0.6 else "black",
            weight="bold" if r > THRESHOLD else "normal",
        )
    ax.set_xticks(np.arange(len(tasks)) + 0.5, map(literal, tasks), rotation=45, ha="right")
    ax.set_yticks(np.arange(len(genes)) + 0.5, [literal(" ".join(gene)) for gene in genes])
    ax.invert_yaxis()
    bar = figure_of(ax).colorbar(mesh, ax=ax, shrink=0.6 if len(genes) > 12 else 1)
    bar.set_label("r", size=9, rotation=0)
    bar.ax.tick_params(labelsize=8)
    data = pd.DataFrame(
        [(*genes[row], tasks[column], r) for (row, column), r in np.ndenumerate(grid)],
        columns=["theory", "parameter", "task", "r"],
    )
    return finish(ax, data)
