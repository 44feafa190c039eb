"""The manual's reference pages, made from the docstrings, the declarations and ``--help``."""

import inspect
import typing

from typer.main import get_command
from typer.testing import CliRunner

import chrest_sim
from chrest_sim.cli.commands import app
from chrest_sim.core.engine.runner import Trial
from chrest_sim.core.model.response_stage import SUPPLIED
from chrest_sim.theories import built_in_theories
from chrest_sim.views.documents.wording import parameter

# Each public name goes under the first heading that lists the start of its module.
HEADINGS = {
    "Fitting": ("studies.fitting", "studies.results", "definition", "optimiser", "data"),
    "Checking, planning and discovering": (
        "studies.validation",
        "studies.planning",
        "studies.discovery",
    ),
    "Simulating": ("studies", "core.engine"),
    "Figures and reports": ("views",),
    "Experiments": ("core.experiment", "core.feedback", "tasks.experiments"),
    "Tasks, measures and fitness": ("tasks",),
    "Writing a theory": ("core.model", "core.draws", "theories.arithmetic"),
    "Built-in theories": ("theories",),
    "Errors": ("core.errors",),
}


def _heading_of(member):
    module = member.__module__.removeprefix("chrest_sim.")
    return next(heading for heading, starts in HEADINGS.items() if module.startswith(starts))


def _autodoc(member, module):
    if not inspect.isclass(member):
        directive = f".. autofunction:: {module}.{member.__name__}"
    else:
        directive = f".. autoclass:: {module}.{member.__name__}"
        if member not in built_in_theories().values():
            directive += "\n   :members:"
        if member is chrest_sim.ArrayModel:
            directive += "\n   :inherited-members: Model"
    return f"```{{eval-rst}}\n{directive}\n```"


def _returned_by(functions):
    """Return this package's classes that these return, alone or in a collection."""
    found = set()
    for function in filter(inspect.isfunction, functions):
        returned = function.__annotations__.get("return")
        for each in (returned, *typing.get_args(returned)):
            if inspect.isclass(each) and each.__module__.startswith("chrest_sim."):
                found.add(each)
    return found


def api():
    public = [getattr(chrest_sim, name) for name in chrest_sim.__all__]
    yield "Import these from `chrest_sim`. [Work in Python](../python.md) has examples."
    for heading in HEADINGS:
        yield f"## {heading}"
        for member in public:
            if _heading_of(member) == heading:
                yield _autodoc(member, "chrest_sim")
    yield "## What the functions return"
    results = _returned_by(public) - set(public)
    methods = [m for each in results for name, m in vars(each).items() if name[0] != "_"]
    results.add(Trial)  # A run yields these.
    for member in sorted((results | _returned_by(methods)) - set(public), key=lambda c: c.__name__):
        yield _autodoc(member, member.__module__)


def commands():
    yield "This is what `chrest-sim COMMAND --help` prints."
    for name in get_command(app).commands:
        shown = CliRunner().invoke(app, [name, "--help"], prog_name="chrest-sim")
        yield f"## {name}\n\n```text\n{shown.output}```"


def _table(parameters):
    rows = [["Parameter", "Meaning", "Default", "Legal", "Searched"], ["---"] * 5]
    for name, each in parameters.items():
        searched = each.searched_values() + ("" if each.free else ", if freed")
        rows.append([f"`{name}`", each.doc, parameter(each.default), each.legal_values(), searched])
    return "\n".join(" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows)


def parameters():
    yield "A study [scales the search ranges](optimiser.md#search-ranges) to its design."
    for name, theory in built_in_theories().items():
        own = {key: each for key, each in theory.parameters.items() if each != SUPPLIED.get(key)}
        yield f"## {name}"
        yield f"```{{eval-rst}}\n{inspect.getdoc(theory)}\n```"
        yield _table(own)
        yield "\n".join(f"- {reference}" for reference in theory.references)
    yield "## The response stage\n\n[Every theory](theories.md#the-response-stage) also has these."
    yield _table(SUPPLIED)


PAGES = {"reference/api": api, "reference/commands": commands, "reference/parameters": parameters}
