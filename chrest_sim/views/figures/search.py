"""Figures of the search itself. They show its own estimates of fitness, and say so."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.core.names import look_up
from chrest_sim.optimiser.analysis.predictive import THRESHOLD
from chrest_sim.views.documents.parameters import with_interval
from chrest_sim.views.figures import plotting
from chrest_sim.views.figures.layout import SQUARE, axes, figure_of, literal
from chrest_sim.views.figures.plotting import GREY, finish, parameter_in_words
from chrest_sim.views.figures.searched_task import SearchedTask, Source, record_of

MOST_GENERATIONS = 250
MOST_POINTS = 1_500
MOST_WRITTEN_CELLS = 600


def plot_convergence(source: Source, task: str, ax: Axes | None = None) -> Axes:
    """Plot each theory's best fitness in the search, without a penalty, against the generation.

    One that rises as well as falls is drawn as its running median over a twentieth of the run.
    """
    own, ax = SearchedTask(source, task), axes(ax, SQUARE)
    tables = []
    for number, (theory, style) in enumerate(own.styles.items()):
        best = pd.Series([each.best[theory].get(own.name, np.nan) for each in own.record.standings])
        window = 1 if best.is_monotonic_decreasing else max(len(best) // 20, 1)
        rows = pd.DataFrame({"theory": theory, "generation": best.index + 1})
        rows = rows.assign(search_fitness=best, drawn=best.rolling(window, min_periods=1).median())
        rows = rows.iloc[plotting.spread(len(best), MOST_GENERATIONS)]
        every = max(len(rows) // 5, 1)
        marked = every * number // len(own.styles), every
        x, y = rows["generation"], rows["drawn"]
        ax.plot(x, y, lw=1, ms=4, markevery=marked, label=theory, **style)
        tables.append(rows)
    data = pd.concat(tables, ignore_index=True)
    plotting.logarithmic(ax, "y", data["drawn"].dropna())
    ax.locator_params(axis="x", integer=True, nbins=5)
    title, ylabel = "During the search, without penalties", f"best {own.label()}"
    legend = plotting.the_rest(own.hidden)
    return finish(ax, data, legend, title=title, xlabel="generation", ylabel=ylabel)


def plot_parameter(
    source: Source, theory: str, parameter: str, task: str, ax: Axes | None = None
) -> Axes:
    """Plot fitness in the search against a parameter's value, as in Lane & Gobet's (2005) Fig. 3.

    The points are an even sample of the evaluations, and r is of them all. The line marks the best
    model on fresh participants.
    """
    own = SearchedTask(source, task)
    record, index, theory = own.record, own.index, own.record.theory_name(theory)
    genes, models = record.header.spaces[theory].genes, record.scored_on(theory, index)
    if not models:
        raise plotting.NothingToDrawError(f"No {theory} model was scored on {own.name}.")
    column = look_up(parameter, {g.name: n for n, g in enumerate(genes)}, "searched parameter")
    gene, ax = genes[column], axes(ax, SQUARE)
    best, correlation = (each[column, index] for each in record.correlations[theory])
    rows = np.union1d(plotting.spread(len(models), MOST_POINTS), models.fitness[:, index].argmin())
    values, scores = models.points[rows, column], models.fitness[rows, index]
    colour = own.every_style[theory]["color"]
    ax.scatter(values, scores, s=5, color=colour, alpha=0.5, lw=0, rasterized=True)
    fitted = record.results.best(theory, task) if record.results else None
    shown = gene.value(best) if fitted is None else fitted.estimates.get(gene.name)
    where = "no effect"
    if shown is not None:
        place = gene.options.index(shown) if isinstance(shown, str) else shown
        ax.axvline(place, color=GREY, lw=0.8, ls=":")
        where = f"best {'so far' if fitted is None else 'model'} at {with_interval(shown, None)}"
    if gene.options:
        plotting.name_ticks(ax, range(len(gene.options)), gene.options)
    ax.yaxis.set_major_formatter("{x:,.10g}")
    data = pd.DataFrame({"id": models.ids[rows], gene.name: map(gene.value, values)})
    data["search_fitness"] = scores
    r = "undefined" if np.isnan(correlation) else f"{correlation:.2f}"
    title, ylabel = f"{theory} in the search, r = {r}\n{where}", own.label()
    xlabel = parameter_in_words(gene.name)
    if gene.unit and f"({gene.unit})" not in xlabel:
        xlabel += f" ({gene.unit})"
    return finish(ax, data, title=title, xlabel=xlabel, ylabel=ylabel)


def plot_correlations(source: Source, ax: Axes | None = None) -> Axes:
    """Map r for every searched parameter and task, as ``plot_parameter`` gives it for one.

    Lane & Gobet's (2005) predictive variables, whose r is high, are in bold.
    """
    record = record_of(source)
    tasks = record.header.tasks
    genes = [(name, g.name) for name, space in record.header.spaces.items() for g in space.genes]
    ax = axes(ax, (0.5 + 0.45 * len(tasks), 0.5 + 0.2 * len(genes)))
    grid = np.vstack([record.correlations[theory][1] for theory in record.theories])
    mesh = ax.pcolormesh(grid, cmap="RdBu", vmin=-1, vmax=1, edgecolors="white", lw=0.5)
    for (row, column), r in np.ndenumerate(grid if grid.size <= MOST_WRITTEN_CELLS else []):
        colour = "white" if abs(r) > 0.6 else "black"
        font = {"size": 7, "color": colour, "weight": "bold" if r > THRESHOLD else "normal"}
        text = "" if np.isnan(r) else f"{r:z.2f}"
        ax.text(column + 0.5, row + 0.5, text, font, ha="center", va="center")
    ax.set_xticks(np.arange(len(tasks)) + 0.5, map(literal, tasks), rotation=45, ha="right")
    names = [literal(f"{theory}: {parameter_in_words(gene)}") for theory, gene in genes]
    ax.set_yticks(np.arange(len(genes)) + 0.5, names)
    ax.invert_yaxis()
    beside = ax.inset_axes((1.04, 0, 0.04, min(1, 12 / len(genes))))
    figure_of(ax).colorbar(mesh, beside, ticks=[-1, 0, 1]).set_label("correlation, r", size=9)
    rows = [(*genes[row], tasks[column], r) for (row, column), r in np.ndenumerate(grid)]
    return finish(ax, pd.DataFrame(rows, columns=["theory", "parameter", "task", "r"]))
