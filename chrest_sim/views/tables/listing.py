"""What is built in."""

from collections.abc import Sequence

from rich.console import Console

from chrest_sim.core.model.theory import Model
from chrest_sim.core.names import gist
from chrest_sim.data.study_file.load import built_in_studies
from chrest_sim.optimiser.evolution import built_in_algorithms
from chrest_sim.studies.papers import built_in_papers
from chrest_sim.tasks.fitness import built_in_fitnesses
from chrest_sim.tasks.measures import built_in_measures
from chrest_sim.theories import built_in_theories, find_theory
from chrest_sim.views.terminal.printing import blank_table, heading, terminal
from chrest_sim.views.text.formatting import parameter


def print_names() -> None:
    console, table = terminal(), blank_table()
    table.add_column("theory", no_wrap=True)
    table.add_column("is")
    for name, theory in built_in_theories().items():
        table.add_row(name, gist(theory))
    console.print(table)
    for title, kinds in (
        ("Studies", built_in_studies()),
        ("Measures", built_in_measures()),
        ("Fitness functions", built_in_fitnesses()),
        ("Algorithms", built_in_algorithms()),
        ("Papers", built_in_papers()),
    ):
        console.print(f"{title}: {', '.join(kinds)}")
    console.print("'chrest-sim list THEORY' shows its parameters, and --details everything.")


def print_theories(names: Sequence[str]) -> None:
    console, theories = terminal(), list(map(find_theory, names))
    console.print("A search range in brackets applies only where a study frees the parameter.")
    console.print("A study scales the ranges to its own stimuli and times; 'check' shows them.")
    for theory in theories:
        _print_theory(console, theory)


def print_listing() -> None:
    console = terminal()
    print_theories(list(built_in_theories()))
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
            console.print(f"{name}: {gist(kind)}")
    heading(console, "Papers")
    for paper in built_in_papers().values():
        console.print(f"{paper.name}: {paper.summary}")


def _print_theory(console: Console, theory: type[Model]) -> None:
    heading(console, f"Theory {theory.name}", gist(theory))
    table = blank_table()
    for header in ("parameter", "default"):
        table.add_column(header, no_wrap=True)
    table.add_column("meaning, legal values and search range", overflow="fold")
    for name, declared in theory.parameters.items():
        search = declared.searched_values() if declared.free else f"({declared.searched_values()})"
        values = f"Legal: {declared.legal_values()}. Search: {search}."
        table.add_row(name, parameter(declared.default), f"{declared.doc}\n{values}".strip())
    console.print(table)
