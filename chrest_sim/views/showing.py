"""Finds the document of any result, and shows it in a notebook or as prose."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.model.participant import Participant, StateTable
from chrest_sim.core.model.theory import Model
from chrest_sim.studies.papers import Reproduction
from chrest_sim.studies.results.analyses import ExperimentPlan, Recovery
from chrest_sim.studies.results.discoveries import Discovery
from chrest_sim.studies.results.individual_fits import IndividualFits, read_individuals
from chrest_sim.studies.results.read_archive import read_results
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.simulation.predictions import Predictions
from chrest_sim.studies.validation.check import Inspection
from chrest_sim.studies.validation.comparison import Comparison
from chrest_sim.theories.chrest.participants import ChrestParticipant
from chrest_sim.views.documents import (
    comparison,
    discovery,
    group,
    inspection,
    plan,
    recovery,
    search,
    simulation,
)
from chrest_sim.views.documents.blocks import Block
from chrest_sim.views.documents.paper import findings
from chrest_sim.views.html.pages import render

DOCUMENTS: dict[type, Callable[[Any], list[Block]]] = {
    Results: search.document,
    IndividualFits: group.document,
    Inspection: inspection.document,
    ExperimentPlan: plan.document,
    Discovery: discovery.document,
    Recovery: recovery.document,
    Comparison: comparison.of_learners,
    Reproduction: comparison.of_paper,
    Predictions: simulation.of_predictions,
    Model: simulation.of_model,
}


def document(result: object) -> list[Block]:
    """Return all that there is to say of a result, with the answer first."""
    make = next((make for kind, make in DOCUMENTS.items() if isinstance(result, kind)), None)
    return make(result) if make else [repr(result)]


def as_html(shown: object) -> str:
    """Return what a notebook shows. A CHREST participant's network is drawn, in place of trees."""
    if not isinstance(shown, Run | Participant):
        return render("notebook.html", blocks=document(shown), picture="")
    blocks: list[Block] = []
    if isinstance(shown, Run):
        where = f"Trials so far: {shown.progress.trials:,}{', the end' if shown.finished else ''}"
        blocks, shown = [simulation.who(shown), where], shown.participant
    parts, picture = shown.describe(), ""
    if isinstance(shown, ChrestParticipant):
        from chrest_sim.views.figures.plotting import as_address
        from chrest_sim.views.network.drawing import network_figure

        parts = tuple(part for part in parts if isinstance(part, StateTable))
        picture = as_address(network_figure(shown))
    blocks += [block for part in parts for block in simulation.of_state(part)]
    return render("notebook.html", blocks=blocks, picture=picture)


def write_up(source: Results | IndividualFits | str | Path) -> str:
    """Return the results as text for a paper, with one paragraph for each task.

    ``source`` is what ``optimise`` or ``optimise_each`` returned, the path of an archive, or that
    of a folder of fits to each participant. A paragraph says what was fitted to which data, how
    the theories compare, and the best one's estimates with their intervals. The matching methods
    and references are in the page that ``report`` writes.
    """
    if isinstance(source, str | Path):
        is_folder = Path(source).expanduser().is_dir()
        source = read_individuals(source) if is_folder else read_results(source)
    if isinstance(source, IndividualFits):
        return "\n\n".join(findings.of_group(source, task) for task in source.first.tasks)
    return "\n\n".join(findings.of_search(source, task) for task in source.tasks)
