"""Runs a paper, and writes its figures."""

from collections.abc import Callable
from functools import singledispatch
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.core.engine.runner import Run
from chrest_sim.data.output import output_folder
from chrest_sim.studies.papers import find_paper
from chrest_sim.studies.papers.reproduction import Bench, Curves, Reproduction, Scatters
from chrest_sim.studies.validation.comparison import Comparison
from chrest_sim.views.figures.analyses import DISTRIBUTIONS_SIZE, plot_distributions
from chrest_sim.views.figures.plotting import (
    COLOURS,
    MARKERS,
    PANEL,
    WIDE,
    FigureFiles,
    figure_data,
    finish,
)
from chrest_sim.views.figures.search import plot_parameter
from chrest_sim.views.network.drawing import network_figure
from chrest_sim.views.network.excerpt import excerpt_of

Drawn = tuple[Figure, pd.DataFrame | None]
BAND = (0.1, 0.9)


def reproduce(
    paper: str,
    folder: str | Path | None = None,
    *,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    force: bool = False,
    tell: Callable[[str], None] = lambda news: None,
) -> Reproduction:
    """Run a paper again, and write its figures to a folder, by default named after the paper.

    Each figure is a PDF and a PNG file, with its data as CSV. ``tell`` is given news of progress.
    """
    chosen = find_paper(paper)
    bench = Bench(Path(chosen.name if folder is None else folder), seed, workers, tell)
    path = output_folder(bench.folder)
    files = {
        name: FigureFiles(path / f"{name}.pdf", path / f"{name}.png", force=force)
        for name in chosen.figures
    }
    found = chosen.run(bench)
    for name, exhibit in found.exhibits.items():
        files[name].write(*_drawn(exhibit))
    tell(f"Wrote {', '.join(found.exhibits)} to {path}.")
    return found


@singledispatch
def _drawn(exhibit: object) -> Drawn:
    raise TypeError(f"No figure is defined for a {type(exhibit).__name__}.")


@_drawn.register
def _(run: Run) -> Drawn:
    return network_figure(excerpt_of(run)), None


@_drawn.register
def _(comparison: Comparison) -> Drawn:
    figure = Figure(DISTRIBUTIONS_SIZE, layout="constrained")
    return figure, figure_data(plot_distributions(comparison, figure.add_subplot()))


@_drawn.register
def _(scatters: Scatters) -> Drawn:
    count = len(scatters.tasks)
    figure, tables = Figure((PANEL[0] * count, PANEL[1]), layout="constrained"), []
    for number, task in enumerate(scatters.tasks, start=1):
        ax = figure.add_subplot(1, count, number)
        plot_parameter(scatters.record, scatters.theory, scatters.parameter, task, ax)
        tables.append(figure_data(ax).assign(task=task))
    return figure, pd.concat(tables, ignore_index=True)


@_drawn.register
def _(curves: Curves) -> Drawn:
    figure = Figure(WIDE, layout="constrained")
    ax, tables = figure.add_subplot(), []
    legend: dict[str, object] = {}
    for (name, values), colour, marker in zip(
        curves.curves.items(), COLOURS, MARKERS, strict=False
    ):
        generations = np.arange(1, values.shape[1] + 1)
        band = ax.fill_between(
            generations, *np.quantile(values, BAND, axis=0), color=colour, alpha=0.2, lw=0
        )
        (line,) = ax.plot(generations, values.mean(axis=0), c=colour, marker=marker, ms=3, lw=1)
        legend[name] = band, line
        tables += [
            pd.DataFrame({"search": name, "run": run, "generation": generations, "value": row})
            for run, row in enumerate(values, start=1)
        ]
    ax.set_ylim(bottom=0)
    title = f"Mean of {len(values)} seeds; bands hold the middle {BAND[1] - BAND[0]:.0%}"
    data = pd.concat(tables, ignore_index=True)
    finish(ax, data, legend, title=title, xlabel="generation", ylabel=curves.measured)
    return figure, data
