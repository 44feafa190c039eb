"""What a paper calls a study's theories, parameters and data. An archive keeps it as wording."""

from collections.abc import Sequence

import attrs

from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.model.model_set import SEPARATOR
from chrest_sim.core.model.parameters import Weights
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import as_tuple
from chrest_sim.definition.rival import Rival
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

    Where a study has several variants of one theory, each is a ``variant_of`` that one's title,
    and has the ``settings`` of the parameters in which they differ. A parameter with several
    values has one in each of some conditions, or of the ``experiments``.
    """

    title: str
    remark: str = ""
    references: tuple[str, ...] = ()
    parameters: dict[str, ParameterTerms] = attrs.field(factory=dict)
    variant_of: str = ""
    settings: dict[str, str] = attrs.field(factory=dict)
    experiments: tuple[str, ...] = ()


@attrs.frozen
class TaskTerms:
    """The ``phrases`` name the measure, and then say of what."""

    phrases: tuple[str, ...] = attrs.field(converter=as_tuple)
    source: str = ""

    @property
    def data(self) -> str:
        return " ".join(self.phrases)


@attrs.frozen
class Terms:
    """Each is by its name in the study. ``experiments`` holds their summaries."""

    theories: dict[str, TheoryTerms] = attrs.field(factory=dict)
    tasks: dict[str, TaskTerms] = attrs.field(factory=dict)
    experiments: dict[str, str] = attrs.field(factory=dict)

    def theory(self, name: str) -> TheoryTerms:
        return self.theories.get(name) or TheoryTerms(_plain_title(name))

    def task(self, name: str) -> TaskTerms:
        return self.tasks.get(name) or TaskTerms([f"the data of “{name}”"])

    def shared_with(self, others: Sequence["Terms"]) -> "Terms":
        """Keep what is true of everybody's data, as people may be in different conditions."""
        tasks = {}
        for name, own in self.tasks.items():
            theirs = [each.task(name).phrases for each in others]
            shared = [phrase for phrase in own.phrases if all(phrase in each for each in theirs)]
            tasks[name] = attrs.evolve(own, phrases=shared or own.phrases[:1])
        return attrs.evolve(self, tasks=tasks)


def _plain_title(name: str) -> str:
    return f"the “{name}” model"


def terms_of(study: Study) -> Terms:
    experiments = {each.name: each.summary for each in study.experiments}
    theories = {
        rival.name: attrs.evolve(_of_theory(rival.theory), experiments=tuple(experiments))
        for rival in (*study.theories, *study.left_out)
    }
    for rival in study.theories:
        variants = [each for each in study.theories if each.theory is rival.theory]
        if len(variants) > 1:
            settings = {
                name: _setting(study, rival, name)
                for name in rival.theory.parameters
                if len({_setting(study, each, name) for each in variants}) > 1
            }
            own, title = theories[rival.name], f"the “{rival.name}” variant"
            theories[rival.name] = attrs.evolve(
                own, title=title, variant_of=own.title, settings=settings
            )
    tasks = {task.name: TaskTerms(task.in_words, task.source) for task in study.tasks}
    return Terms(theories, tasks, experiments)


def _setting(study: Study, rival: Rival, name: str) -> str:
    """Say how a study treats a parameter, such as "fixed at 3" or "free in each condition"."""
    space, named = study.spaces[rival.name], rival.theory.parameter_name
    if name in space.fixed:
        value = space.fixed[name]
        return "equal" if value is None else f"fixed at {value}".removesuffix(".0")
    if not any(each.partition(SEPARATOR)[0] == name for each in space.columns):
        return "unused"
    ranges = {named(key): ends for key, ends in rival.ranges.items()}
    words = ["tied" if name in map(named, rival.tied) else "free"]
    words += ["from {:g} to {:g}".format(*ranges[name])] if name in ranges else []
    words += ["in each condition"] if name in map(named, rival.per_condition) else []
    words += ["in each experiment"] if name in map(named, rival.per_experiment) else []
    words += [f"at each level of “{rival.by[name]}”"] if name in rival.by else []
    return " ".join(words)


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
    wording = header.wording
    if "terms" in wording:
        return converter.structure(wording["terms"], Terms)
    cited = wording.get("cited", {}).get("theories", {})
    return Terms(
        {name: TheoryTerms(_plain_title(name), "", tuple(own)) for name, own in cited.items()},
        {
            name: TaskTerms([f"the measure “{task['measured']}”"], task["source"])
            for name, task in wording["tasks"].items()
        },
    )
