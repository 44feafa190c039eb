"""One offline page that tells what a search found."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

import attrs
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chrest_sim.core.errors import InputError
from chrest_sim.core.output import Output, Sealed, as_csv, output_folder
from chrest_sim.optimiser.analysis.predictive import predictive_variables
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.studies.fitting.record import Record, read_record
from chrest_sim.studies.networks.learnt import USUAL_EXPOSURE_MS
from chrest_sim.studies.results.analyses import Recovery
from chrest_sim.studies.results.data_files import changes_since
from chrest_sim.studies.results.discoveries import holds_discovery, read_discovery
from chrest_sim.studies.results.individual_fits import IndividualFits, archives_of, read_individuals
from chrest_sim.studies.results.results import Results, TaskResult
from chrest_sim.theories.chrest.participants import ChrestParticipant, Viewer
from chrest_sim.views.documents import discovery, group, parameters, populations, recovery, search
from chrest_sim.views.documents.blocks import Block, Heading, Priority, Table, Verbatim, visible
from chrest_sim.views.documents.paper import findings
from chrest_sim.views.documents.paper.methods import methods
from chrest_sim.views.documents.simulation import settings
from chrest_sim.views.figures import boards, people, plotting
from chrest_sim.views.figures.analyses import plot_recovery
from chrest_sim.views.figures.discovery import plot_front, plot_learning
from chrest_sim.views.figures.fits import plot_fits, plot_trade_off
from chrest_sim.views.figures.predictions import (
    VIEWS,
    plot_check,
    plot_predictions,
    plot_residuals,
    plot_times,
)
from chrest_sim.views.figures.search import plot_convergence, plot_correlations, plot_parameter
from chrest_sim.views.html.pages import data_address, render
from chrest_sim.views.network.drawing import network_figure

REPORT = Sealed("report", (".html",))
MOST_TRADE_OFFS = 12
MOST_PARAMETERS = 15
MOST_RECOVERED = 32


@attrs.frozen(eq=False)
class Plate:
    """A figure on the page, with its data if it has any."""

    description: str
    figure: Figure
    data: pd.DataFrame | None = None
    caption: str = ""

    @property
    def file_name(self) -> str:
        return re.sub(r"\W+", "-", self.description).strip("-").lower()[:100]

    @property
    def inches_high(self) -> float:
        return round(self.figure.get_figheight(), 2)

    def picture_address(self) -> str:
        return plotting.as_address(self.figure)

    def data_address(self) -> str:
        return "" if self.data is None else data_address("text/csv", as_csv(self.data).encode())


def _plate(title: str, plot: Callable[..., Axes], *of: object, caption: str = "") -> Plate | None:
    try:
        ax = plotting.offscreen(plot, *of)
    except plotting.NothingToDrawError:
        return None
    return Plate(title, plotting.figure_of(ax), plotting.figure_data(ax), caption)


def _drawn(plates: Iterable[Plate | None]) -> list[Plate]:
    return [each for each in plates if each]


@attrs.frozen
class Chapter:
    """A part of a result's document, and its figures. The ``note`` is shown only with those.

    A chapter ``of_people`` has tables with a row for each person.
    """

    title: str
    blocks: Sequence[Block] = ()
    plates: list[Plate] = attrs.field(default=(), converter=_drawn)
    note: str = ""
    of_people: bool = False


def report(
    archive: str | Path,
    output: str | Path | None = None,
    *,
    figures: str | Path | None = None,
    force: bool = False,
) -> Path:
    """Write an HTML page with every table and figure of a search, and return its path.

    ``archive`` is the archive of ``optimise`` or ``discover``, or the folder of ``optimise_each``.
    The page goes to ``output``, or else beside that. ``figures`` names a new folder that also gets
    each figure as PDF, with its data as CSV. Without ``force``, only an earlier report is replaced.
    """
    path = Path(archive).expanduser()
    if path.is_dir():
        fits, beside = read_individuals(path), Path(f"{path.resolve()}.html")
        path = next(iter(archives_of(path, fits.results).values()))
    else:
        with Archive(path):
            fits, beside = None, path.with_suffix(".html")
    target = Output(beside if output is None else output, REPORT, force)
    folder = None if figures is None else output_folder(figures)
    # Which figures there are depends on the search, so an earlier set must not be mixed in.
    if folder and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the figures.")
    if holds_discovery(path):
        headings, chapters = _of_discovery(path)
    else:
        headings, chapters = _of_search(read_record(path), fits)
    shown = [each for each in chapters if visible(each.blocks) or each.plates]
    page = render("report.html", **headings, chapters=shown)
    target.write(page.encode())
    if folder:
        for number, plate in enumerate((p for each in chapters for p in each.plates), start=1):
            files = plotting.FigureFiles(folder / f"{number:02}-{plate.file_name}.pdf")
            files.write(plate.figure, plate.data)
    return target.path


def _of_search(record: Record, fits: IndividualFits | None) -> tuple[dict[str, str], list[Chapter]]:
    text = methods(record, fits)
    size = f"{record.generations:,} generations · {len(record.history):,} evaluations"
    headings = {
        "title": f"Report on {record.snapshot.name}",
        "subtitle": f"{', '.join(record.theories)} · seed {record.header.seed} · "
        + (f"{len(fits.results):,} participants, fitted apart" if fits else size),
        "notice": record.changed_data if fits else search.notice(record),
    }
    return headings, [
        *(_group_chapters(fits) if fits else _chapters(record)),
        Chapter("Methods", text.paragraphs),
        Chapter("References", text.references),
    ]


def _of_discovery(path: Path) -> tuple[dict[str, str], list[Chapter]]:
    found = read_discovery(path)
    with Archive(path) as archive:
        notice = changes_since(archive)
    size = (
        f"seed {found.seed} · {found.theories_tried:,} theories in {found.generations} generations"
    )
    curves = (
        "Simulated people meet the held-out people's trials, but act on their own responses. A "
        "curve ends where over a fifth of the real sessions have ended."
    )
    return {"title": f"A new theory for {found.study}", "subtitle": size, "notice": notice}, [
        Chapter("What was found", discovery.answer(found)[1:]),
        Chapter("Learning curves", (), [_plate("Learning curves", plot_learning, found)], curves),
        Chapter("The rivals", discovery.held_out(found)[1:]),
        Chapter(
            "The Pareto front", discovery.front(found)[1:], [_plate("Front", plot_front, found)]
        ),
        Chapter("Methods", discovery.methods(found)),
        Chapter("The theory's file", [Verbatim(found.source)]),
    ]


def _first_of(most: int, count: int, what: str) -> str:
    return f" Only {most} of the {count} {what} are drawn." if count > most else ""


def _chapters(record: Record) -> list[Chapter]:
    results, tasks = record.results, record.header.tasks
    note = (
        "These are the search's own scores, not results. For a stochastic theory they are partly "
        "luck, and flatter it. Scores that rise as well as fall are drawn as a running median over "
        "a twentieth of the run."
    )
    curves = [_plate(f"Convergence on {t}", plot_convergence, record, t) for t in tasks]
    convergence = Chapter("Convergence", (), curves, note)
    if results is None:
        return [convergence, _predictive(record)]
    fits = [_plate(f"Fits to {task}", plot_fits, record, task) for task in tasks]
    matches = [plate for task in tasks for plate in _prediction_plates(record, task)]
    answer, details = _answer_and_details(search.comparison(results))
    chapters = [
        Chapter(_question(results), answer),
        Chapter("The fits in detail", details, fits, search.cohorts(results)),
        Chapter("Results in words", [findings.of_search(results, t) for t in results.tasks]),
        Chapter("People and models", (), matches, _about_predictions(results)),
        *_population_chapters(results),
        _trade_offs(record, results),
        Chapter("The best models", parameters.estimates(results), _model_plates(record, results)),
    ]
    if results.rests_on_search:
        importance = Chapter("Importance of parameters", parameters.explanations(results))
        chapters += [importance, convergence, _predictive(record)]
    if results.recovery:
        chapters.append(_recovery(results.recovery))
    return [
        *chapters,
        Chapter("Each participant", populations.each_person(results), of_people=True),
    ]


def _question(results: Results) -> str:
    return "Which theory wins" if len(results.searched) > 1 else "How well the theory fits"


def _answer_and_details(blocks: Iterable[Block]) -> tuple[list[Block], list[Block]]:
    """Both get every heading, which is shown only if something follows it.

    The answer has a table's brief columns, and the details have it whole, beside its key.
    """
    answer, details = list[Block](), list[Block]()
    for block in visible(blocks):
        if isinstance(block, Table) and block.brief and block.priority < Priority.DETAIL:
            answer.append(block.shortened(len(block.rows)))
            details.append(block)
            continue
        if block.priority < Priority.DETAIL:
            answer.append(block)
        if block.priority == Priority.DETAIL or isinstance(block, Heading):
            details.append(block)
    return answer, details


def _about_predictions(results: Results) -> str:
    note = "Each theory has its best model for a task."
    if any(task.as_populations for task in results.tasks):
        note = "A population's predictions are the mean of those of each person's posterior."
    if any(task.trials and task.trials.by_block.participants for task in results.tasks):
        note += (
            " In the curve of the best models, each point is a mean over people, with its standard "
            "error, and the models' lines are of the same trials. If people trained for different "
            "lengths, any final tests are lined up after the longest training."
        )
    return note


def _evidence(fits: people.Fits) -> list[Plate | None]:
    return [_plate(f"Evidence on {t}", people.plot_evidence, fits, t) for t in fits.selections]


def _spreads(fits: people.Fits, tasks: Iterable[TaskResult]) -> list[Plate | None]:
    pairs = [(fit.theory, task.name) for task in tasks for fit in task.judged.ranking]
    return [_plate(f"Estimates of {a} on {b}", people.plot_spread, fits, a, b) for a, b in pairs]


def _population_chapters(results: Results) -> list[Chapter]:
    spreads = _spreads(results, [task for task in results.tasks if task.as_populations])
    note = "Each point is a person's posterior centre, and each line their 95% interval."
    return [
        Chapter("How common each theory is", populations.frequencies(results), _evidence(results)),
        Chapter("How people differ", populations.details(results), spreads, note),
    ]


def _prediction_plates(record: Record, task: str) -> list[Plate | None]:
    views: dict[str, Callable[..., Axes]] = {f"Predictions for {task}": plot_predictions}
    if record.fresh_results().task(task).trials:
        views = {f"{task} by {by}": partial(plot_predictions, by=by) for by in VIEWS}
    views[f"Simulations of {task}"] = plot_check
    views |= {f"Residuals for {task}": plot_residuals, f"Times for {task}": plot_times}
    return [_plate(title, plot, record, task) for title, plot in views.items()]


def _trade_offs(record: Record, results: Results) -> Chapter:
    # Tasks that score the same data in two ways hardly compete, so one stands for both.
    by_data: dict[str, str] = {}
    for name, task in record.snapshot.tasks.items():
        by_data.setdefault(repr((task.experiment, task.measure, task.human)), name)
    pairs = list(combinations(by_data.values() if len(by_data) > 1 else record.header.tasks, 2))
    plates = [
        _plate(f"Trade-off of {a} and {b}", plot_trade_off, record, a, b)
        for a, b in pairs[:MOST_TRADE_OFFS]
    ]
    note = (
        "In the figures, each line joins a theory's models that none of its others beats on both "
        "tasks; a single point means that one model is best at both. Stochastic theories are "
        "represented by their finalists, scored on fresh participants. Models over a quarter worse "
        "than the best constant are left out where there are others."
    )
    note += _first_of(MOST_TRADE_OFFS, len(pairs), "pairs of tasks")
    return Chapter("Trade-offs", search.trade_offs(results), plates, note)


def _predictive(record: Record) -> Chapter:
    found, plates = [], []
    for theory, space in record.header.spaces.items():
        values, correlations = record.correlations[theory]
        found += predictive_variables(theory, space, record.header.tasks, values, correlations)
    for each in sorted(found, key=lambda variable: -variable.correlation)[:MOST_PARAMETERS]:
        title = f"{each.theory} {each.parameter} against {each.task}"
        plates.append(_plate(title, plot_parameter, record, each.theory, each.parameter, each.task))
    if record.header.width:
        plates.append(_plate("All correlations", plot_correlations, record))
    note = (
        "A search crowds around good models, so these correlations describe the search as well as "
        "the theories. The map gives r for every parameter and task."
    )
    if found:
        note += " Each scatter shows an even sample of the evaluations, and marks the best model."
    note += _first_of(MOST_PARAMETERS, len(found), "predictive variables")
    blocks = parameters.predictive(found, record.results)
    return Chapter("Predictive variables", blocks, plates, note)


def _model_plates(record: Record, results: Results) -> Iterator[Plate | None]:
    """Show a participant of CHREST's compromise, and of its model for the first task it wins."""
    for theory in record.theories:
        won = [task.name for task in results.tasks if task.winner == theory]
        for goal in dict.fromkeys([*won[:1], results.best(theory).goal]):
            run = record.participant(results.best(theory, goal))
            if run is not None and isinstance(run.participant, ChrestParticipant):
                title = f"Network of {theory} for {goal}"
                values = settings(run.model, run.condition.design)
                caption = f"{title}: one participant's, at the end. {values}"
                yield Plate(title, network_figure(run.advance()), caption=caption)
            elif run is not None and isinstance(run.participant, Viewer):
                for trial in run:  # To the first position that is seen for a usual time, if any.
                    if run.time_ms - trial.start_ms >= USUAL_EXPOSURE_MS:
                        break
                title = f"Recall by {theory} for {goal}"
                caption = f"{title}: one trial of {run.condition.name}."
                yield _plate(title, boards.plot_recall, run, caption=caption)


def _recovery(found: Recovery) -> Chapter:
    names = [
        (each.theory, each.parameter) for each in found.parameters if each.correlation is not None
    ]
    plates = [
        _plate(f"Recovery of {theory} {gene}", plot_recovery, found, theory, gene)
        for theory, gene in names[:MOST_RECOVERED]
    ]
    note = _first_of(MOST_RECOVERED, len(names), "parameters")
    return Chapter("Recovery", recovery.tables(found), plates, note)


def _group_chapters(fits: IndividualFits) -> list[Chapter]:
    blocks: list[Block] = []
    matches, spreads = [], _spreads(fits, fits.first.tasks)
    for task in fits.first.tasks:
        name = task.name
        blocks += [*group.head_counts(fits, task, Priority.ANSWER), findings.of_group(fits, task)]
        matches.append(_plate(f"People and models on {name}", people.plot_people, fits, name))
    intervals = "Lines span 95% intervals, and an arrow marks an end that the data do not close."
    return [
        Chapter(_question(fits.first), [*blocks, *group.caveats(fits)], _evidence(fits)),
        Chapter("The spread of parameters", (), spreads, intervals),
        Chapter("People and models", (), matches, "Each person has their own best models."),
        Chapter("Each participant", group.participants(fits), of_people=True),
    ]
