"""What a paper calls a study's theories, parameters and data. An archive keeps it as wording."""

from typing import Any

import attrs

from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.model.parameters import Weights
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Json
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.archive.archive import Header


@attrs.frozen
class ParameterTerms:
    """A set of numbers has one ``per`` attribute or category."""

    doc: str = ""
    unit: str = ""
    per: str = ""


@attrs.frozen
class TheoryTerms:
    """A theory that has no published name gets a plain ``title``, and a ``remark`` on what it is.

    Where a study has several variants of it, each has the ``fixed`` values that set it apart.
    """

    title: str
    remark: str = ""
    references: tuple[str, ...] = ()
    parameters: dict[str, ParameterTerms] = attrs.field(factory=dict)
    fixed: dict[str, Any] = attrs.field(factory=dict)


@attrs.frozen
class TaskTerms:
    data: str
    source: str = ""


@attrs.frozen
class Terms:
    """Each is by its name in the study. ``experiments`` holds their summaries."""

    theories: dict[str, TheoryTerms] = attrs.field(factory=dict)
    tasks: dict[str, TaskTerms] = attrs.field(factory=dict)
    experiments: dict[str, str] = attrs.field(factory=dict)

    def theory(self, name: str) -> TheoryTerms:
        return self.theories.get(name) or TheoryTerms(_plain_title(name))

    def task(self, name: str) -> TaskTerms:
        return self.tasks.get(name) or TaskTerms(f"the data of “{name}”")


def _plain_title(name: str) -> str:
    return f"the “{name}” model"


def terms_of(study: Study) -> Terms:
    theories = {}
    for rival in study.theories:
        own, space = _of_theory(rival.theory), study.spaces[rival.name]
        variants = [study.spaces[r.name] for r in study.theories if r.theory is rival.theory]
        if len(variants) > 1:
            fixed = {
                name: value
                for name, value in space.fixed.items()
                if not all((name, value) in other.fixed.items() for other in variants)
            }
            own = attrs.evolve(own, title=f"the “{rival.name}” variant of {own.title}", fixed=fixed)
        theories[rival.name] = own
    for rival in study.left_out:
        theories[rival.name] = _of_theory(rival.theory)
    return Terms(
        theories,
        {task.name: TaskTerms(task.in_words, task.source) for task in study.tasks},
        {each.name: each.summary for each in study.experiments},
    )


def _of_theory(theory: type[Model]) -> TheoryTerms:
    """A subclass may have changed its parent, so it never takes that one's published name."""
    parameters = {
        name: ParameterTerms(each.doc, each.unit, each.per if isinstance(each, Weights) else "")
        for name, each in theory.parameters.items()
    }
    title, remarks = vars(theory).get("published_name"), []
    if not title:
        if theory.published_name:
            remarks.append(f"a variant of {theory.published_name}")
        if theory.__doc__:
            remarks.append(as_phrase(theory.__doc__.strip().partition("\n")[0]))
    title = title or _plain_title(theory.name)
    return TheoryTerms(title, "; ".join(remarks), tuple(theory.references), parameters)


def as_phrase(sentence: str) -> str:
    """Return a line of documentation as it would stand in brackets. "SD" keeps its capitals."""
    first = sentence.partition(" ")[0]
    start = sentence[:1] if first[1:].isupper() else sentence[:1].lower()
    return (start + sentence[1:]).removesuffix(".").replace("``", "")


def read_terms(header: Header) -> Terms:
    """An archive that was made without them has only its theories' references, and axis labels."""
    wording: Json = header.wording
    if "terms" in wording:
        return converter.structure(wording["terms"], Terms)
    cited = wording.get("cited", {}).get("theories", {})
    return Terms(
        {name: TheoryTerms(_plain_title(name), "", tuple(own)) for name, own in cited.items()},
        {
            name: TaskTerms(f"the measure “{task['measured']}”", task["source"])
            for name, task in wording["tasks"].items()
        },
    )
