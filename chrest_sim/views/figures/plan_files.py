"""A plan's power curves, and the files that an experimenter takes away."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from chrest_sim.core.errors import InputError
from chrest_sim.data.column_names import is_pattern
from chrest_sim.data.output import Columns, Output, Sealed
from chrest_sim.studies.planning.next_files import study_text, trial_list
from chrest_sim.studies.results.plans import WANTED_POWER, Plan
from chrest_sim.views.figures.figure_files import FigureFiles
from chrest_sim.views.figures.pictures import GREY, axes
from chrest_sim.views.figures.plotting import figure_data, finish, panels, style_at

SIZE = (7.4, 3.2)
NEXT_STUDY = Sealed("planned study", (".toml",))
TRIAL_LIST = Columns(
    "list of trials",
    (".csv",),
    ("phase", "block", "trial", "stimulus", "feedback"),
    ".*",
    "category",
)


def plot_power(found: Plan, ax: Axes | None = None) -> Axes:
    """Plot how often the true theory is ahead, and a clear winner, against the participants."""
    ax, data, legend = axes(ax, SIZE), found.table(), dict[str, object]()
    titles = {"power": "the true theory is ahead", "decided": "and is a clear winner"}
    for column, panel in zip(titles, panels(ax, list(titles.values()), 2), strict=True):
        panel.axhline(WANTED_POWER, color=GREY, lw=0.6, ls=":")
        for (design, truth), rows in data.groupby(["design", "truth"], sort=False):
            style = style_at(found.theories.index(str(truth)))
            style |= {"ls": "--", "mfc": "white"} if design == "current" else {}
            (legend[f"{design}, {truth} true"],) = panel.plot(
                rows["participants"], rows[column], lw=1.2, ms=4, **style
            )
        sizes = sorted(set(data["participants"]))
        panel.set(xscale="log", ylim=(-0.04, 1.04))
        panel.set_xticks(sizes[::2], [f"{size:,}" for size in sizes[::2]])
        panel.xaxis.set_minor_locator(NullLocator())
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    title = f"Telling {' from '.join(found.theories)} on {found.task}"
    xlabel = "participants in each condition (log scale)"
    return finish(ax, data, legend, title=title, xlabel=xlabel, ylabel="share of experiments")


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

    def write(self, found: Plan) -> list[Path]:
        figure = Figure(SIZE, layout="constrained")
        self._figure.write(figure, figure_data(plot_power(found, figure.add_subplot())))
        if found.next_study is None or not found.can_be_told_apart:
            return [self._beside("power.png")]
        summary = f"A design to tell {' from '.join(found.theories)}, planned from {found.study}."
        data, folder = self._beside("data.csv").name, self._study.path.parent
        self._study.write(study_text(found.next_study, summary, data, folder).encode())
        self._trials.write_table(trial_list(found.next_study, found.seed))
        return [self._study.path, self._trials.path, self._beside("power.png")]


def save_plan(found: Plan, output: str | Path, *, force: bool = False) -> list[Path]:
    """Write the proposed study file and, beside it, a list of its trials and the power curves."""
    return PlanFiles(output, force=force).write(found)
