"""The documents of what is built in."""

from collections.abc import Iterable, Mapping

from chrest_sim.core.names import gist
from chrest_sim.data.study_file.load import built_in_studies
from chrest_sim.data.study_file.study_file import BUILT_IN
from chrest_sim.optimiser.evolution import built_in_algorithms
from chrest_sim.studies.papers import built_in_papers
from chrest_sim.tasks.fitness import built_in_fitnesses
from chrest_sim.tasks.measures import built_in_measures
from chrest_sim.theories import built_in_theories, find_theory
from chrest_sim.views.documents.blocks import Block, Heading, Table
from chrest_sim.views.documents.wording import parameter


def _kinds() -> dict[str, Mapping[str, type]]:
    return {
        "Measures": built_in_measures(),
        "Fitness functions": built_in_fitnesses(),
        "Algorithms": built_in_algorithms(),
    }


def names() -> list[Block]:
    rows = [[name, gist(theory)] for name, theory in built_in_theories().items()]
    others = {"Studies": BUILT_IN, **_kinds(), "Papers": built_in_papers()}
    return [
        Table(["theory", "is"], rows, labels=2),
        *(f"{title}: {', '.join(kinds)}" for title, kinds in others.items()),
        "'chrest-sim list THEORY' shows its parameters, and --details everything.",
    ]


def theories(wanted: Iterable[str]) -> list[Block]:
    blocks: list[Block] = ["A study scales the search ranges to its design; 'check' shows them."]
    header = ["parameter", "default", "meaning, legal values and search range"]
    for theory in map(find_theory, wanted):
        rows = []
        for name, declared in theory.parameters.items():
            search = declared.searched_values()
            when = "" if declared.free else ", if a study frees it"
            values = f"Legal: {declared.legal_values()}. Search: {search}{when}."
            rows.append([name, parameter(declared.default), f"{declared.doc}\n{values}".strip()])
        blocks += [Heading(f"Theory {theory.name}"), gist(theory), Table(header, rows, labels=3)]
    return blocks


def everything() -> list[Block]:
    blocks = [*theories(built_in_theories()), Heading("Studies and their experiments")]
    blocks += [
        f"{study.name}: {study.summary}\n"
        + "".join(f"  Its experiment: {each.summary}\n" for each in study.experiments)
        + f"  Its tasks: {', '.join(task.name for task in study.tasks)}"
        for study in built_in_studies().values()
    ]
    for title, kinds in _kinds().items():
        blocks += [Heading(title), *(f"{name}: {gist(k)}" for name, k in kinds.items())]
    papers = (f"{paper.name}: {paper.summary}" for paper in built_in_papers().values())
    return [*blocks, Heading("Papers"), *papers]
