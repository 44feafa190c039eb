"""How models, participants and results show themselves in Jupyter."""

from functools import singledispatch

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.model.participant import Participant, StateTable, StateTree
from chrest_sim.core.model.theory import Model
from chrest_sim.studies.papers.reproduction import Reproduction
from chrest_sim.studies.results.analyses import Plan, Recovery
from chrest_sim.studies.results.individual_fits import IndividualFits
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.simulation.predictions import Predictions
from chrest_sim.studies.validation.check import Inspection
from chrest_sim.studies.validation.comparison import Comparison
from chrest_sim.theories.chrest.participants import ChrestParticipant
from chrest_sim.views.html.pages import render
from chrest_sim.views.papers import tables as paper_tables
from chrest_sim.views.summaries import people, planning
from chrest_sim.views.tables import (
    comparisons,
    individuals,
    inspection,
    predictions,
    recoveries,
    summary,
)
from chrest_sim.views.text import trial_words
from chrest_sim.views.text.formatting import Section, parameter
from chrest_sim.views.text.state import cell, tree_lines

MOST_ROWS = 200


def _html(
    lines: list[str],
    sections: list[Section],
    trees: list[StateTree] | None = None,
    picture: str = "",
) -> str:
    texts = [(tree.title, tree_lines(tree.branches)) for tree in trees or []]
    return render(
        "notebook.html",
        lines=lines,
        sections=sections,
        trees=texts,
        picture=picture,
        most=MOST_ROWS,
    )


@singledispatch
def as_html(shown: object) -> str:
    return _html([repr(shown)], [])


@as_html.register
def _(model: Model) -> str:
    declared = model.parameters.values()
    columns = [
        ("parameter", list(model.parameters)),
        ("value", [parameter(value) for value in model.values().values()]),
        ("unit", [each.unit for each in declared]),
        ("meaning", [each.doc for each in declared]),
    ]
    return _html([], [Section(model.name, "", columns, [])])


@as_html.register
def _(results: Results) -> str:
    return _html(summary.introduction(results), summary.sections(results))


@as_html.register
def _(found: Predictions) -> str:
    return _html(predictions.introduction(found), predictions.sections(found))


@as_html.register
def _(found: Comparison) -> str:
    return _html(comparisons.introduction(found), comparisons.sections(found))


@as_html.register
def _(found: Reproduction) -> str:
    return _html(paper_tables.introduction(found), paper_tables.sections(found))


@as_html.register
def _(found: Recovery) -> str:
    return _html(recoveries.introduction(found), recoveries.sections(found))


@as_html.register
def _(found: Inspection) -> str:
    return _html(inspection.introduction(found), inspection.sections(found))


@as_html.register
def _(found: IndividualFits) -> str:
    return _html(
        individuals.introduction(found),
        [*people.summary(found, 16, 16, steps=False), *individuals.sections(found)],
    )


@as_html.register
def _(found: Plan) -> str:
    return _html([], planning.details(found))


@as_html.register
def _(run: Run) -> str:
    where = f"Trials so far: {run.progress.trials:,}" + (", the end" if run.finished else "")
    return _html([trial_words.who(run), where], []) + as_html(run.participant)


@as_html.register
def _(participant: Participant) -> str:
    parts = participant.describe()
    trees = [part for part in parts if isinstance(part, StateTree)]
    return _html([], [_section(part) for part in parts if isinstance(part, StateTable)], trees)


@as_html.register
def _(participant: ChrestParticipant) -> str:
    from chrest_sim.views.figures.plotting import as_address
    from chrest_sim.views.network.drawing import network_figure
    from chrest_sim.views.network.excerpt import excerpt_of

    tables = [_section(part) for part in participant.describe() if isinstance(part, StateTable)]
    return _html([], tables, picture=as_address(network_figure(excerpt_of(participant))))


def _section(table: StateTable) -> Section:
    rows = table.rows[:MOST_ROWS]
    note = f"The first {len(rows)} of {len(table.rows):,} rows." if rows != table.rows else ""
    columns = [(name, [cell(row[i]) for row in rows]) for i, name in enumerate(table.columns)]
    return Section(table.title, note, columns, [])
