"""Hypothesis strategies that generate small experiments, and models that can do them.

Making a strategy costs more than drawing from it, so each is made once.
"""

from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice
from typing import Any, TypeVar, get_args

import attrs
from hypothesis import strategies as st

from chrest_sim.core.errors import MAX_SEED, InputError
from chrest_sim.core.experiment.experiment import Condition, Experiment, Item, Kind, Phase
from chrest_sim.core.experiment.stimuli import Answer, Attribute, Design, Feature, Stimulus
from chrest_sim.core.feedback import FeedbackKind, Reward
from chrest_sim.core.model.parameters import Integer, Parameter, Real, Weights
from chrest_sim.core.model.response_history import OF_HISTORY
from chrest_sim.core.model.theory import Model

T = TypeVar("T")

seeds = st.integers(0, MAX_SEED)

_BINARY: list[dict[str, Any]] = [{"values": (0, 1)}, {"values": (1, 0)}, {"values": ("s", "l")}]
_ANY_KIND = [*_BINARY, {"values": ("red", "green", "blue")}, {"bins": (-0.5, 0.0, 1.0)}]
_LABELS = [("A", "B"), ("yes", "no"), ("$", "a b"), ("A", "B", "C"), ("a", "b", "c", "d")]
_WORDS = st.lists(st.sampled_from("ab$"), min_size=1, max_size=6).map(tuple)
_SIZES = st.floats(-2, 2)


@cache
def _integers(low: int, high: int) -> st.SearchStrategy[int]:
    return st.integers(low, high)


def _pick(draw: st.DrawFn, options: Sequence[T]) -> T:
    return options[draw(_integers(0, len(options) - 1))]


def _features(draw: st.DrawFn, attributes: Sequence[Attribute]) -> tuple[Feature, ...]:
    if not attributes:
        return draw(_WORDS)
    return tuple(draw(_SIZES) if a.continuous else _pick(draw, a.values) for a in attributes)


@st.composite
def designs(draw: st.DrawFn) -> Design:
    """Binary attributes, attributes of any kind, or sequences, which may cue a recall."""
    kinds = _pick(draw, [_BINARY, _ANY_KIND, []])
    categories = _pick(draw, _LABELS if kinds else [(), *_LABELS[2:], ()])
    count = _pick(draw, range(1, 6)) if kinds else 0
    attributes = [Attribute(f"d{number}", **_pick(draw, kinds)) for number in range(count)]
    names = [f"s{number}" for number in range(draw(_integers(1, 10)))]
    stimuli = [Stimulus(name, _features(draw, attributes)) for name in names]
    stated = {}
    is_stated = _pick(draw, [False, True])
    if attributes and is_stated:
        stated[_pick(draw, categories)] = _features(draw, attributes)
    return Design(attributes=attributes, stimuli=stimuli, categories=categories, prototypes=stated)


def _phase(draw: st.DrawFn, name: str, design: Design, criteria: bool) -> Phase:
    kind = "training" if name == "first" else _pick(draw, ["test", "training", "study"])
    answers: list[Answer | None] = [*design.categories]
    answers = answers or [draw(_WORDS) for _ in range(draw(_integers(1, 5)))]
    if kind != "study":
        answers.append(None)
    repeated = [_pick(draw, design.stimuli) for _ in range(draw(_integers(0, 3)))]
    items = [Item(stimulus.name, _pick(draw, answers)) for stimulus in (*design.stimuli, *repeated)]
    can_stop = criteria and kind != "study" and any(item.answer for item in items)
    criterion = _pick(draw, [None, None, 1, 2]) if can_stop else None
    # Not round numbers, which a sum of squared guesses could equal but for rounding.
    tolerance = _pick(draw, [None, 0.1234, 1.2345]) if criterion and design.categories else None
    shuffled = _pick(draw, [True, False, None])
    if (kind, shuffled, criterion) == ("training", False, None):
        own_kinds = [None, *get_args(Kind)]
        items = [attrs.evolve(i, kind=_pick(draw, own_kinds)) if i.answer else i for i in items]
    return Phase(
        name,
        items,
        kind=kind,  # type: ignore[arg-type]
        blocks=_pick(draw, [8, 1, 3, 15] if name == "first" else [1, 2]),
        shuffled=shuffled,
        interval_ms=_pick(draw, [10_000, 2_000, 3_333.3, 30_000]),
        deadline_ms=None if tolerance else _pick(draw, [None, None, 900, 2_000]),
        criterion=criterion,
        tolerance=tolerance,
    )


def _accepts(theory: type[Model], design: Design) -> bool:
    try:
        theory().check(design)
    except InputError:
        return False
    return True


@cache
def _designs_for(theory: type[Model]) -> st.SearchStrategy[Design]:
    return designs().filter(lambda design: _accepts(theory, design))


@st.composite
def experiments(draw: st.DrawFn, theory: type[Model], *, criteria: bool = True) -> Experiment:
    """An experiment of one condition that the theory can do."""
    design = draw(_designs_for(theory))
    names = ["first", "second", "third"][: draw(_integers(1, 3))]
    phases = [_phase(draw, name, design, criteria) for name in names]
    condition = Condition("only", design, phases)
    if design.categories and draw(_integers(0, 2)) == 2:
        condition = _with_other_feedback(draw, theory, condition)
    return Experiment("generated", [condition])


def _with_other_feedback(draw: st.DrawFn, theory: type[Model], plain: Condition) -> Condition:
    """It may be false, or a reward, and on a real person's responses. The options may vary."""
    categories, phases = plain.design.categories, []
    offers = {each.name: categories[_pick(draw, [0, 1]) :] for each in plain.design.stimuli[1:3]}
    kinds = (attrs.evolve(plain.design, feedback=kind) for kind in get_args(FeedbackKind))
    design = _pick(draw, [each for each in kinds if _accepts(theory, each)])
    design = attrs.evolve(design, offers=_pick(draw, [{}, offers]))
    for phase in plain.phases:
        items = [_fed_back(draw, item, design) for item in phase.items]
        phases.append(attrs.evolve(phase, items=items, deadline_ms=None))
    if _pick(draw, [True, False]):
        return Condition(plain.name, design, phases)
    said = [_pick(draw, [*categories, None]) for _ in range(7)]
    responses = list(islice(cycle(said), plain.trials))
    rewards = [n % 3 - 1 for n in range(plain.trials if design.feedback == "reward" else 0)]
    return Condition(plain.name, design, phases, responses=responses, rewards=rewards)


def _fed_back(draw: st.DrawFn, item: Item, design: Design) -> Item:
    if design.feedback == "reward":
        payoffs = [Reward(1, 0.8), Reward(1, 0.2, -1), Reward(2.5)]
        return attrs.evolve(item, rewards=[_pick(draw, payoffs) for _ in design.categories])
    shown = _pick(draw, [None, *design.categories]) if item.answer else None
    return attrs.evolve(item, shown=shown)


@cache
def _values(parameter: Parameter, size: int) -> st.SearchStrategy[Any]:
    if isinstance(parameter, Weights):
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


@st.composite
def models(draw: st.DrawFn, theory: type[Model], design: Design) -> Model:
    """Models from the whole of every range, its ends included. Options such as habit stay off."""
    values = {}
    for name, parameter in theory.parameters.items():
        if parameter is OF_HISTORY.get(name):
            continue
        size = len(parameter.labels(design)) if isinstance(parameter, Weights) else 1
        values[name] = draw(_values(parameter, size))
    return theory(**values)
