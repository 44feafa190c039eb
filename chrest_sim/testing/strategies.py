"""Hypothesis strategies that generate small experiments, and models that can do them."""

from typing import Any, get_args

import attrs
from hypothesis import strategies as st

from chrest_sim.core.errors import MAX_SEED, InputError
from chrest_sim.core.experiment.experiment import Condition, Experiment, Item, Kind, Phase
from chrest_sim.core.experiment.stimuli import Answer, Attribute, Design, Feature, Stimulus
from chrest_sim.core.model.parameters import Integer, Parameter, Real, Weights
from chrest_sim.core.model.theory import Model

seeds = st.integers(0, MAX_SEED)

_BINARY: list[dict[str, Any]] = [{"values": (0, 1)}, {"values": (1, 0)}, {"values": ("s", "l")}]
_ANY_KIND = [*_BINARY, {"values": ("red", "green", "blue")}, {"bins": (-0.5, 0.0, 1.0)}]
_LABELS = [("A", "B"), ("yes", "no"), ("$", "a b"), ("A", "B", "C"), ("a", "b", "c", "d")]
_ORDERS = [True, False, None]
_WORDS = st.lists(st.sampled_from("ab$"), min_size=1, max_size=6).map(tuple)


def _values_of(attribute: Attribute) -> st.SearchStrategy[Feature]:
    return st.floats(-2, 2) if attribute.continuous else st.sampled_from(attribute.values)


@st.composite
def designs(draw: st.DrawFn) -> Design:
    """Binary attributes, attributes of any kind, or sequences, which may cue a recall."""
    kinds = draw(st.sampled_from([_BINARY, _ANY_KIND, []]))
    categories = draw(st.sampled_from(_LABELS if kinds else [(), *_LABELS[2:], ()]))
    attributes = [
        Attribute(f"d{number}", **draw(st.sampled_from(kinds)))
        for number in range(draw(st.integers(1, 5)) if kinds else 0)
    ]
    features: st.SearchStrategy[tuple[Feature, ...]] = (
        st.tuples(*map(_values_of, attributes)) if attributes else _WORDS
    )
    stimuli = [Stimulus(f"s{n}", draw(features)) for n in range(draw(st.integers(1, 10)))]
    stated = st.dictionaries(st.sampled_from(categories or "?"), features, max_size=1)
    return Design(
        attributes=attributes,
        stimuli=stimuli,
        categories=categories,
        prototypes=draw(stated) if attributes else {},
    )


@st.composite
def _phases(draw: st.DrawFn, name: str, design: Design, criteria: bool) -> Phase:
    kind = "training" if name == "first" else draw(st.sampled_from(["test", "training", "study"]))
    words = [] if design.categories else draw(st.lists(_WORDS, min_size=1, max_size=5))
    right: list[Answer] = [*design.categories, *words]
    answers = st.sampled_from([*right, *([] if kind == "study" else [None])])
    shown = [*design.stimuli, *draw(st.lists(st.sampled_from(design.stimuli), max_size=3))]
    items = [Item(stimulus.name, draw(answers)) for stimulus in shown]
    can_stop = criteria and kind != "study" and any(item.answer for item in items)
    criterion = draw(st.sampled_from([None, None, 1, 2])) if can_stop else None
    # Not round numbers, which a sum of squared guesses could equal but for rounding.
    tolerances = [None, 0.1234, 1.2345] if criterion and design.categories else [None]
    tolerance, shuffled = draw(st.sampled_from(tolerances)), draw(st.sampled_from(_ORDERS))
    if (kind, shuffled, criterion) == ("training", False, None):
        own_kinds = st.sampled_from([None, *get_args(Kind)])
        items = [attrs.evolve(i, kind=draw(own_kinds)) if i.answer else i for i in items]
    return Phase(
        name,
        items,
        kind=kind,  # type: ignore[arg-type]
        blocks=draw(st.sampled_from([8, 1, 3, 15] if name == "first" else [1, 2])),
        shuffled=shuffled,
        interval_ms=draw(st.sampled_from([10_000, 2_000, 3_333.3, 30_000])),
        deadline_ms=None if tolerance else draw(st.sampled_from([None, None, 900, 2_000])),
        criterion=criterion,
        tolerance=tolerance,
    )


def _accepts(theory: type[Model], design: Design) -> bool:
    try:
        theory().check(design)
    except InputError:
        return False
    return True


@st.composite
def experiments(draw: st.DrawFn, theory: type[Model], *, criteria: bool = True) -> Experiment:
    """An experiment of one condition that the theory can do."""
    design = draw(designs().filter(lambda design: _accepts(theory, design)))
    names = ["first", "second", "third"][: draw(st.integers(1, 3))]
    phases = [draw(_phases(name, design, criteria)) for name in names]
    return Experiment("generated", [Condition("only", design, phases)])


def _settings(parameter: Parameter, design: Design) -> st.SearchStrategy[Any]:
    if isinstance(parameter, Weights):
        size = len(parameter.labels(design))
        return st.none() | st.lists(st.floats(0, 1), min_size=size, max_size=size).filter(any)
    if not isinstance(parameter, Real) or parameter.search is None:
        return st.sampled_from(parameter.examples())
    low, high = parameter.search
    legal_ends = [end for end in parameter.valid if abs(end) < float("inf")]
    inside = (
        st.integers(int(low), int(high))
        if isinstance(parameter, Integer)
        else st.integers(0, 1000).map(lambda n: max(high - (high - low) * n / 1000, low))
    )
    return st.sampled_from([*parameter.examples(), low, high, *legal_ends]) | inside


def models(theory: type[Model], design: Design) -> st.SearchStrategy[Model]:
    """Models from the whole of every range, its ends included."""
    settings = {name: _settings(each, design) for name, each in theory.parameters.items()}
    return st.builds(theory, **settings)
