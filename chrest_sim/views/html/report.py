"""One offline page that tells what a search found."""

from itertools import combinations
from pathlib import Path

import attrs

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import InputError
from chrest_sim.data.output import Output, Sealed, output_folder
from chrest_sim.optimiser.analysis.predictive import predictive_among
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.studies.fitting.record import Record, read_record
from chrest_sim.studies.networks.learnt import USUAL_EXPOSURE_MS
from chrest_sim.studies.results.analyses import Recovery
from chrest_sim.studies.results.individual_fits import archives_of, read_individuals
from chrest_sim.studies.results.results import Results
from chrest_sim.theories.chrest.participants import ChrestParticipant, Viewer
from chrest_sim.views.figures import boards as board_figures
from chrest_sim.views.figures.analyses import plot_recovery
from chrest_sim.views.figures.fits import plot_fits, plot_trade_off
from chrest_sim.views.figures.plotting import PANEL, WIDE
from chrest_sim.views.figures.predictions import (
    VIEWS,
    has_times,
    is_drawn,
    plot_predictions,
    plot_residuals,
    plot_times,
    predictions_size,
)
from chrest_sim.views.figures.search import (
    correlations_size,
    plot_convergence,
    plot_correlations,
    plot_parameter,
)
from chrest_sim.views.html.chapters import Chapter, Plate, method_chapters, plate, save_plates
from chrest_sim.views.html.group_report import group_chapters
from chrest_sim.views.html.pages import render
from chrest_sim.views.network.drawing import network_figure
from chrest_sim.views.network.excerpt import excerpt_of
from chrest_sim.views.tables import estimates, explanations, recoveries, summary
from chrest_sim.views.tables.predictions import settings
from chrest_sim.views.text.methods import methods
from chrest_sim.views.text.write_up import of_verdict

REPORT = Sealed("report", (".html",))
MOST_TRADE_OFFS = 12
MOST_PARAMETERS = 15
MOST_RECOVERED = 32


def report(
    archive: str | Path,
    output: str | Path | None = None,
    *,
    figures: str | Path | None = None,
    force: bool = False,
) -> Path:
    """Write the report of a search, or of a folder of fits to each person, and return where.

    By default it goes beside them. ``figures`` names a new folder that also gets each figure as
    PDF, with its data as CSV. Without ``force``, only an earlier report is replaced.
    """
    path = Path(archive).expanduser()
    if path.is_dir():
        group, beside = (
            read_individuals(path),
            path.resolve().with_name(f"{path.resolve().name}.html"),
        )
    else:
        with Archive(path):
            group, beside = None, path.with_suffix(".html")
    target = Output(beside if output is None else output, REPORT, force)
    folder = None if figures is None else _empty_folder(figures)
    record = read_record(next(iter(archives_of(path, group.results).values())) if group else path)
    chapters = group_chapters(group) if group else _chapters(record)
    chapters += method_chapters(methods(record, group))
    size = f"{record.generations:,} generations · {len(record.history):,} evaluations"
    page = render(
        "report.html",
        title=f"Report on {record.header.description['name']}",
        subtitle=f"{', '.join(record.theories)} · seed {record.header.seed} · "
        + (f"{len(group.results):,} participants, fitted apart" if group else size),
        notice=record.changed_data if group else _notice(record),
        chapters=chapters,
    )
    target.write(page.encode())
    if folder is not None:
        save_plates([each for chapter in chapters for each in chapter.plates], folder)
    return target.path


def _chapters(record: Record) -> list[Chapter]:
    results = record.results
    return [
        *(_fit_chapters(record, results) if results else ()),
        *(_model_chapters(record, results) if results else ()),
        *_search_chapters(record),
        *(_recovery_chapters(results.recovery) if results and results.recovery else ()),
    ]


def _empty_folder(name: str | Path) -> Path:
    """Which figures there are depends on the search, so an earlier set must not be mixed in."""
    folder = output_folder(name)
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the figures.")
    return folder


def _notice(record: Record) -> str:
    results, notes = record.results, [record.changed_data] * bool(record.changed_data)
    if record.generations < record.planned_generations:
        notes.append(
            f"This search is unfinished: it has done {record.generations:,} of "
            f"{record.planned_generations:,} generations, so better models may still be found."
        )
    if results is None:
        notes.append("It uses code of its own, so fits on fresh participants come when it ends.")
    elif results.generations < record.generations:
        notes.append(f"The fits are those after generation {results.generations:,}.")
    if results and results.failures:
        notes.append(f"{results.failures:,} evaluations failed, and are left out.")
    return " ".join(notes)


def _fit_chapters(record: Record, results: Results) -> list[Chapter]:
    tasks = record.header.tasks
    # Tasks that score the same data in two ways hardly compete, so one stands for both.
    by_data: dict[str, str] = {}
    for name, task in record.header.description["tasks"].items():
        by_data.setdefault(repr((task["experiment"], task["measure"], task["human"])), name)
    pairs = list(combinations(by_data.values() if len(by_data) > 1 else tasks, 2))
    height = 0.8 + 0.2 * (len(record.theories) + 2)
    with_data = [t for n, t in enumerate(tasks) if is_drawn(record, n)]
    with_times = [t for n, t in enumerate(tasks) if has_times(record, n)]
    chapters = [
        Chapter(
            "Which theory wins",
            [
                summary.cohorts(results)
                + " Bars in the figures span ± 2 of those errors."
                * (not all(model.exact for model in results.models)),
            ],
            [
                summary.verdict(results),
                summary.comparison(results),
                *map(summary.held_out, results.cross_validations),
                *summary.shuffles(results),
            ],
            [plate(f"Fits to {t}", (2.75, height), plot_fits, record, t) for t in tasks],
        ),
        Chapter(
            "The verdicts in words",
            [of_verdict(results, task) for task in results.tasks[:MOST_TRADE_OFFS]],
        ),
    ]
    pictured = [
        Chapter(
            "People and models",
            ["Each theory is shown by its best model for that task, beside the human data."],
            plates=[each for task in with_data for each in _prediction_plates(record, task)]
            + [plate(f"Times for {t}", WIDE, plot_times, record, t) for t in with_times],
        ),
        Chapter(
            "Trade-offs",
            [
                "In the figures, each line joins a theory's models that none of its others beats "
                "on both tasks; a single point means that one model is best at both. Noisy "
                "theories are represented by their finalists, scored on fresh participants. Models "
                "over a quarter worse than the best constant are left out where there are others."
                + _first_of(MOST_TRADE_OFFS, len(pairs), "pairs of tasks")
            ],
            summary.trade_offs(results),
            [
                plate(f"Trade-off of {one} and {other}", PANEL, plot_trade_off, record, one, other)
                for one, other in pairs[:MOST_TRADE_OFFS]
            ],
        ),
    ]
    return chapters + [chapter for chapter in pictured if chapter.plates]


def _prediction_plates(record: Record, task: str) -> list[Plate]:
    size = predictions_size(record, record.task_index(task))
    residuals = plate(f"Residuals for {task}", size, plot_residuals, record, task)
    if record.fresh_results().task(task).trials is None:
        return [plate(f"Predictions for {task}", size, plot_predictions, record, task), residuals]
    views = (plate(f"{task} by {by}", PANEL, plot_predictions, record, task, by=by) for by in VIEWS)
    return [*views, residuals]


def _first_of(most: int, count: int, what: str) -> str:
    return f" Only {most} of the {count} {what} are drawn." if count > most else ""


def _search_chapters(record: Record) -> list[Chapter]:
    tasks, spaces = record.header.tasks, record.header.spaces
    found = [
        variable
        for theory, space in spaces.items()
        for variable in predictive_among(theory, space, tasks, *record.correlations[theory])
    ]
    plates = [
        plate(
            f"{v.theory} {v.parameter} against {v.task}",
            PANEL,
            plot_parameter,
            record,
            v.theory,
            v.parameter,
            v.task,
        )
        for v in sorted(found, key=lambda variable: -variable.correlation)[:MOST_PARAMETERS]
    ]
    if record.header.width:
        plates.append(
            plate("All correlations", correlations_size(record), plot_correlations, record)
        )
    return [
        Chapter(
            "Convergence",
            [
                "These are the search's own scores, not results. For a noisy theory they are "
                "partly luck, and flatter it. Scores that rise as well as fall "
                "are drawn as a running median over a twentieth of the run."
            ],
            plates=[
                plate(f"Convergence on {t}", PANEL, plot_convergence, record, t) for t in tasks
            ],
        ),
        Chapter(
            "Predictive variables",
            [
                "A search crowds around good models, so these correlations describe the search as "
                "well as the theories. The map gives r for every parameter and task."
                + " Each scatter shows an even sample of the evaluations, and marks the best model "
                "of the tables above."
                * bool(found)
                + _first_of(MOST_PARAMETERS, len(found), "predictive variables")
            ],
            [explanations.predictive(found, record.results)],
            plates,
        ),
    ]


def _model_chapters(record: Record, results: Results) -> list[Chapter]:
    plates = []
    for theory in record.theories:
        won = [task.name for task in results.tasks if task.winner == theory]
        for goal in dict.fromkeys([*won[:1], results.best(theory).goal]):
            fitted = results.best(theory, goal)
            run = record.participant(fitted)
            if run is not None and isinstance(run.participant, ChrestParticipant):
                title = f"Network of {theory} for {fitted.goal}"
                values = settings(run.model, run.condition.design)
                caption = f"{title}: one participant's, at the end. {values}"
                plates.append(
                    Plate(title, network_figure(excerpt_of(run.advance())), None, caption)
                )
            elif run is not None and isinstance(run.participant, Viewer):
                plates += _recall_plates(f"{theory} for {fitted.goal}", run)
    return [
        Chapter("The best models", [], estimates.sections(results), plates),
        Chapter("What the data say of the parameters", [], explanations.sections(results)),
    ]


def _recall_plates(model: str, run: Run) -> list[Plate]:
    """The first position that one participant sees for a usual time, or else the last."""
    for trial in run:
        if run.time_ms - trial.start_ms >= USUAL_EXPOSURE_MS:
            break
    title = f"Recall by {model}"
    drawn = plate(title, board_figures.SIZE, board_figures.plot_recall, run)
    return [attrs.evolve(drawn, caption=f"{title}: one trial of {run.condition.name}.")]


def _recovery_chapters(found: Recovery) -> list[Chapter]:
    plates = [
        plate(
            f"Recovery of {each.theory} {each.parameter}",
            (2.7, 2.6),
            plot_recovery,
            found,
            each.theory,
            each.parameter,
        )
        for each in found.parameters
        if each.correlation is not None
    ]
    words = recoveries.introduction(found)[1] + _first_of(MOST_RECOVERED, len(plates), "parameters")
    return [Chapter("Recovery", [words], recoveries.sections(found), plates[:MOST_RECOVERED])]
