"""What is built in."""

from inspect import getdoc

from rich.console import Console

from chrest_sim.core.model.theory import Model
from chrest_sim.optimiser.algorithms import built_in_algorithms
from chrest_sim.studies.definition.load import built_in_studies
from chrest_sim.studies.papers import built_in_papers
from chrest_sim.tasks.fitness import built_in_fitnesses
from chrest_sim.tasks.measures import built_in_measures
from chrest_sim.theories import built_in_theories
from chrest_sim.views.terminal.printing import blank_table, heading, terminal
from chrest_sim.views.text.formatting import parameter


def print_listing() -> None:
    console = terminal()
    console.print("A search range in brackets applies only where a study frees the parameter.")
    for theory in built_in_theories().values():
        _print_theory(console, theory)
    heading(console, "Studies, each with an experiment of its name")
    for study in built_in_studies().values():
        console.print(f"{study.name}: {study.summary}")
        console.print(f"  Its experiment: {study.experiments[0].summary}")
        console.print(f"  Its tasks: {', '.join(task.name for task in study.tasks)}")
    for title, kinds in (
        ("Measures", built_in_measures()),
        ("Fitness functions", built_in_fitnesses()),
        ("Algorithms", built_in_algorithms()),
    ):
        heading(console, title)
        for name, kind in kinds.items():
            console.print(f"{name}: {_first_line(kind)}")
    heading(console, "Papers")
    for paper in built_in_papers().values():
        console.print(f"{paper.name}: {paper.summary}")


def _print_theory(console: Console, theory: type[Model]) -> None:
    heading(console, f"Theory {theory.name}", _first_line(theory))
    table = blank_table()
    for header in ("parameter", "default"):
        table.add_column(header, no_wrap=True)
    table.add_column("meaning, legal values and search range", overflow="fold")
    for name, declared in theory.parameters.items():
        search = declared.searched_values() if declared.free else f"({declared.searched_values()})"
        values = f"Legal: {declared.legal_values()}. Search: {search}."
        table.add_row(name, parameter(declared.default), f"{declared.doc}\n{values}".strip())
    console.print(table)


def _first_line(documented: type) -> str:
    return (getdoc(documented) or "").partition("\n")[0].replace("``", "")
