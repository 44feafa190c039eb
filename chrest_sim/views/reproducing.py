"""Runs a paper, and writes its figures."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.output import output_folder
from chrest_sim.studies.papers import Curves, Reproduction, Rerun, Scatters, find_paper
from chrest_sim.studies.validation.comparison import Comparison
from chrest_sim.views.figures import plotting
from chrest_sim.views.figures.analyses import plot_distributions
from chrest_sim.views.figures.layout import WIDE, axes, offscreen
from chrest_sim.views.figures.plotting import FigureFiles, figure_data, finish
from chrest_sim.views.figures.search import plot_parameter
from chrest_sim.views.network.drawing import network_figure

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
    """Run a paper's simulations again, and return our numbers beside the published ones.

    ``paper`` is a name such as "lane-gobet-2005". Its figures go to the ``folder``, by default of
    that name, as PDF and PNG with their data as CSV. Without ``force``, only earlier figures are
    replaced. ``tell`` is called with each line of news about the progress.
    """
    chosen = find_paper(paper)
    rerun = Rerun(Path(chosen.name if folder is None else folder), seed, workers, tell)
    path = output_folder(rerun.folder)
    files = {
        name: FigureFiles(path / f"{name}.pdf", path / f"{name}.png", force=force)
        for name in chosen.figures
    }
    found = chosen.run(rerun)
    for name, exhibit in found.exhibits.items():
        match exhibit:
            case Run():
                files[name].write(network_figure(exhibit), None)
            case Comparison():
                files[name].save(offscreen(plot_distributions, exhibit))
            case Scatters():
                files[name].write(*_scatters(exhibit))
            case Curves():
                files[name].save(offscreen(_plot_curves, exhibit))
    tell(f"Wrote {', '.join(found.exhibits)} to {path}.")
    return found


def _scatters(scatters: Scatters) -> tuple[Figure, pd.DataFrame]:
    figure = Figure((3.7 * len(scatters.tasks), 2.7), layout="constrained")
    tables = []
    for number, task in enumerate(scatters.tasks, start=1):
        ax = figure.add_subplot(1, len(scatters.tasks), number)
        plot_parameter(scatters.record, scatters.theory, scatters.parameter, task, ax)
        tables.append(figure_data(ax).assign(task=task))
    return figure, pd.concat(tables, ignore_index=True)


def _plot_curves(curves: Curves, ax: Axes) -> Axes:
    ax = axes(ax, WIDE)
    legend, tables = {}, []
    for number, (name, values) in enumerate(curves.curves.items()):
        generations, style = np.arange(1, values.shape[1] + 1), plotting.style_at(number)
        low, high = np.quantile(values, BAND, axis=0)
        band = ax.fill_between(generations, low, high, color=style["color"], alpha=0.2, lw=0)
        (line,) = ax.plot(generations, values.mean(axis=0), ms=3, lw=1, **style)
        legend[name] = band, line
        drawn = {"mean": values.mean(axis=0), "low": low, "high": high}
        tables += [
            pd.DataFrame(
                {"search": name, "run": run, "generation": generations, "value": row, **drawn}
            )
            for run, row in enumerate(values, start=1)
        ]
    ax.set_ylim(bottom=0)
    title = f"Mean of {len(values)} seeds; bands hold the middle {BAND[1] - BAND[0]:.0%}"
    data = pd.concat(tables, ignore_index=True)
    return finish(ax, data, legend, title=title, xlabel="generation", ylabel=curves.measured)
