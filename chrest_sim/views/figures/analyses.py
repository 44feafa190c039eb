"""Figures of a fair comparison, a recovery and a plan, and the files of a plan."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt
from chrest_sim.core.output import Columns, Output, Sealed
from chrest_sim.data.column_names import is_pattern
from chrest_sim.studies.planning.next_files import study_text, trial_list
from chrest_sim.studies.results.analyses import WANTED_POWER, ExperimentPlan, Recovery
from chrest_sim.studies.validation.comparison import Comparison
from chrest_sim.views.figures import plotting
from chrest_sim.views.figures.layout import Panels, axes, offscreen
from chrest_sim.views.figures.plotting import GREY, FigureFiles, finish, style_at, theory_styles

MOST_STEPS = 1_000
NEXT_STUDY = Sealed("planned study", (".toml",))
_TRIAL_COLUMNS = "phase", "block", "trial", "stimulus", "feedback"
TRIAL_LIST = Columns("list of trials", (".csv",), _TRIAL_COLUMNS, ".*", "category")


def plot_distributions(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Plot the share of each contender's runs that scored at most so much.

    A failure never counts, so a curve that ends below 100% shows how many runs failed.
    """
    ax = axes(ax, (4.4, 2.4))
    scores = np.concatenate([each.scores for each in comparison.contenders])
    steps = np.unique([0.0, *scores])
    steps = steps[plotting.spread(len(steps), MOST_STEPS)]
    tables = []
    for number, each in enumerate(comparison.contenders):
        shares = np.searchsorted(np.sort(each.ranked_scores), steps, "right") / comparison.runs
        style = style_at(number, markevery=(0.15 * number / len(comparison.contenders), 0.15))
        ax.plot(steps, shares, ds="steps-post", lw=1.2, ms=4, label=each.name, **style)
        tables.append(pd.DataFrame({"contender": each.name, "score": steps, "share": shares}))
    ax.set_ylim(-0.02, 1.02)
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.grid(axis="y", color=plotting.GRID)
    title = f"{comparison.study}: {comparison.runs:,} fresh runs each"
    data = pd.concat(tables, ignore_index=True)
    ylabel = "successful runs, cumulative"
    return finish(ax, data, title=title, xlabel=comparison.measured, ylabel=ylabel)


def plot_recovery(found: Recovery, theory: str, parameter: str, *, ax: Axes | None = None) -> Axes:
    """Plot a parameter's estimates against its true values, from what ``recover`` returned.

    Each point is one simulated data set. Perfect estimates would lie on the line.
    """
    table, theory = found.table(), as_spelt(theory, found.theories, "theory")
    table = table[table["theory"] == theory]
    parameter = as_spelt(parameter, table["parameter"].unique(), "parameter")
    data = table[table["parameter"] == parameter].infer_objects()
    ax = axes(ax, (1.9, 1.8))
    values = sorted([*data["known"], *data["refitted"]])
    ax.plot(values, values, color="0.7", linewidth=1, zorder=0)
    colour = theory_styles(found.theories)[theory]["color"]
    ax.scatter(data["known"], data["refitted"], s=14, color=colour)
    title = f"{theory}: {plotting.parameter_in_words(parameter)}"
    return finish(ax, data, title=title, xlabel="true value", ylabel="estimate")


def plot_power(found: ExperimentPlan, ax: Axes | None = None) -> Axes:
    """Plot how often the true theory is ahead, and a clear winner, by the number of participants.

    ``found`` is what ``plan`` returned. The dotted line marks the power that a plan aims for.
    """
    panels, data = Panels(ax, 2, (2.3, 2.1)), found.table()
    titles = {"power": "the true theory is ahead", "decided": "and is a clear winner"}
    for column, panel in zip(titles, panels.each, strict=True):
        panel.axhline(WANTED_POWER, color=GREY, lw=0.6, ls=":")
        for (design, truth), rows in data.groupby(["design", "truth"], sort=False):
            style = theory_styles(found.theories, label=f"{design}, {truth} true")[str(truth)]
            style |= {"ls": "--", "mfc": "white"} if design == "current" else {}
            panel.plot(rows["participants"], rows[column], lw=1.2, ms=4, **style)
        plotting.logarithmic_at(panel, sorted(set(data["participants"]))[::2])
        panel.set_ylim(-0.04, 1.04)
        panel.yaxis.set_major_formatter("{x:.0%}")
    panels.arrange(list(titles.values()))
    title = f"Telling {' from '.join(found.theories)} on {found.task}"
    xlabel = "participants in each condition (log scale)"
    return finish(panels.ax, data, title=title, xlabel=xlabel, ylabel="share of experiments")


class PlanFiles:
    """Make it before the work: it refuses files that it must not replace."""

    def __init__(self, output: str | Path, *, force: bool = False) -> None:
        self._study = Output(output, NEXT_STUDY, force)
        name = self._study.path.name
        if is_pattern(name) or "\\" in name or not name.isprintable():
            raise InputError(
                f"A study called {name!r} could not name its file of data. "
                "Choose a name without stars, braces, backslashes or unprintable characters."
            )
        self._trials = Output(self._beside("trials.csv"), TRIAL_LIST, force)
        self._figure = FigureFiles(self._beside("power.png"), force=force)

    def _beside(self, ending: str) -> Path:
        return self._study.path.with_name(f"{self._study.path.stem}-{ending}")

    def write(self, found: ExperimentPlan) -> list[Path]:
        self._figure.save(offscreen(plot_power, found))
        if found.next_study is None or not found.can_be_told_apart:
            return [self._beside("power.png")]
        summary = f"A design to tell {' from '.join(found.theories)}, planned from {found.study}."
        data, folder = self._beside("data.csv").name, self._study.path.parent
        self._study.write(study_text(found.next_study, summary, data, folder).encode())
        self._trials.write_table(trial_list(found.next_study, found.seed))
        return [self._study.path, self._trials.path, self._beside("power.png")]


def save_plan(found: ExperimentPlan, output: str | Path, *, force: bool = False) -> list[Path]:
    """Write the proposed study file and, beside it, a list of its trials and the power curves.

    Return the files written: only the curves, if no design tells the theories apart. Without
    ``force``, only the files of an earlier plan are replaced.
    """
    return PlanFiles(output, force=force).write(found)
