"""What planned and replayed experiments share: stimuli, answers, designs and timing."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.experiment.rating_scale import RatingScale
from chrest_sim.core.experiment.stimuli import (
    Answer,
    Attribute,
    Design,
    Feature,
    ResponseKind,
    Stimulus,
)
from chrest_sim.core.names import as_spelt, look_up
from chrest_sim.core.types import Ints
from chrest_sim.data.entries import text_of
from chrest_sim.data.experiments.options import named_only
from chrest_sim.data.spec import Declared, ExperimentSpec, PhaseSpec, stated_in
from chrest_sim.data.spelling import number, words_among
from chrest_sim.data.tidy.features import seem_cues, split_all
from chrest_sim.data.tidy.stimuli import Shown, attribute_names, cues_shown_in, shown_in
from chrest_sim.data.tidy.table import NONE, DataTable
from chrest_sim.data.tidy.trials import categories_in
from chrest_sim.tasks.experiments.pattern_sets import spelt
from chrest_sim.tasks.measures.times import PLAUSIBLE_MS

ROUNDING = 0.011  # Probabilities such as 0.33, 0.33 and 0.33 may miss 1 by this much.


@attrs.frozen(eq=False)
class Answers:
    """Each row's right answer, as a position among ``options`` or ``NONE``.

    Where outcomes are uncertain, each option is the likeliest of its ``chances``.
    """

    codes: Ints
    options: list[Answer]
    categories: list[str]
    targets: dict[str, tuple[float, ...]] = attrs.field(factory=dict)
    chances: list[tuple[float, ...]] = attrs.field(factory=list)


def answers_in(table: DataTable, spec: ExperimentSpec) -> Answers:
    roles, categories = table.spec, spec.categories
    if sum(map(bool, (categories, roles.associate, roles.targets))) != 1:
        raise InputError("List its categories, or else name an associate or targets column.")
    if roles.associate:
        codes, entries = table.converted(roles.associate, lambda entry: entry)
        given = words_among(list(map(text_of, entries)))
        entries = [each if text_of(each) in given else "" for each in entries]
        with table.in_column(roles.associate):
            words = split_all(entries, roles.split_at, equally=False)
        return Answers(np.where(np.take(list(map(bool, words)), codes), codes, NONE), [*words], [])
    if roles.targets:
        outputs = np.column_stack([table.numbers(name) for name in roles.targets])
        table.refuse(np.asarray(np.isnan(outputs).any(axis=1)), "a target is empty. Fill it in.")
        patterns, codes = np.unique(outputs, axis=0, return_inverse=True)
        targets = {spelt(each): tuple(each) for each in patterns.tolist()}
        return Answers(codes.ravel(), [*targets], [*targets], targets)
    if roles.probabilities and spec.feedback_type != "reward":
        return _uncertain_answers(table, categories)
    if roles.category is None:
        return Answers(np.full(len(table), NONE), [*categories], categories)
    return Answers(categories_in(table, "category", categories), [*categories], categories)


def _uncertain_answers(table: DataTable, categories: list[str]) -> Answers:
    known = {
        as_spelt(category, categories, "category"): table.numbers(name, percentages=False)
        for category, name in table.spec.probabilities.items()
    }
    if table.spec.category or len(known) < len(categories) - 1:
        raise InputError("Give the probabilities of all categories but one, and no category.")
    rest = 1 - np.sum(list(known.values()), axis=0)
    chances = np.column_stack([known.get(each, rest) for each in categories]).round(12)
    empty = np.isnan(chances).all(axis=1)
    valid = (chances >= 0).all(axis=1) & (abs(chances.sum(axis=1) - 1) < ROUNDING)
    table.refuse(~(valid | empty), "the probabilities must be 0 to 1, and sum to 1.")
    distinct, codes = np.unique(np.nan_to_num(chances, nan=1), axis=0, return_inverse=True)
    options: list[Answer] = [categories[each] for each in distinct.argmax(axis=1)]
    shares = list(map(tuple, (distinct / distinct.sum(axis=1, keepdims=True)).tolist()))
    return Answers(np.where(empty, NONE, codes.ravel()), options, categories, chances=shares)


def stimuli_in(table: DataTable, spec: ExperimentSpec) -> Shown:
    """Read the stimuli as the experiment declares them. Patterns are drawn later."""
    roles = table.spec
    if spec.patterns:
        rows, names = np.arange(len(table)), list(table.column(roles.named("stimulus")))
        return Shown(table, rows, rows, names, [(name,) for name in names], [])
    if not roles.has_features:
        kind = spec.feedback_type
        if kind == "reward" or (roles.stimulus and kind == "right-or-wrong"):
            return named_only(table)
        hint = ' For a bandit, give feedback_type = "reward".' if roles.probabilities else ""
        raise InputError(f"{table.title} needs its features or feature_string named.{hint}")
    if spec.pools and not roles.stimulus:
        raise InputError("Rows of one name make a pool, so name the table's stimulus column.")
    are_sequences = spec.pools or spec.recognition
    if are_sequences and spec.attributes not in ({}, "none"):
        raise InputError("Pools and recognition are for sequences. Leave out the attributes.")
    if spec.attributes == "none" or are_sequences or not (spec.categories or roles.targets):
        return shown_in(table, None)
    if spec.attributes == "cues" or (not spec.attributes and seem_cues(table)):
        return cues_shown_in(table)
    names = attribute_names(table)
    if isinstance(spec.attributes, str):
        return shown_in(table, dict.fromkeys(names, Declared(kind=spec.attributes)))
    return shown_in(table, {as_spelt(k, names, "attribute"): v for k, v in spec.attributes.items()})


def by_condition(spec: ExperimentSpec, names: Iterable[str]) -> dict[str, ExperimentSpec]:
    """Return the experiment as each condition has it, with whatever that states for itself."""
    found = dict.fromkeys(names, spec)
    for name, own in spec.conditions.items():
        found[as_spelt(name, found, "condition")] = attrs.evolve(spec, **stated_in(own))
    return found


def design_of(
    shown: Shown, stimuli: Ints, answers: Answers, spec: ExperimentSpec, scale: RatingScale | None
) -> Design:
    """Return a condition's design of some stimuli, without the attributes that none has."""
    table, categories = shown.table, answers.categories
    by_name: dict[str, int] = {}
    pools: dict[str, list[Iterable[Feature]]] = {}
    for code in stimuli.tolist():
        name = shown.names[code]
        other = by_name.setdefault(name, code)
        if spec.pools:
            pools.setdefault(name, []).append([f for f in shown.features[code] if f is not None])
        elif other != code:
            table.refuse_row(
                shown.first_rows[code],
                f"{name!r} has other features than in {table.place(shown.first_rows[other])}. If "
                "that is a matter of the condition, name its column.",
            )
    features = {code: shown.features[code] for code in by_name.values()}
    places = range(len(shown.attributes))
    used = [at for at in places if any(each[at] is not None for each in features.values())]
    found = []
    for code, each in features.items():
        values = [each[at] for at in used] if shown.attributes else list(each)
        if None in values:
            cause = "a feature is empty. Fill it in or, for absent cues, give attributes = 'cues'."
            table.refuse_row(shown.first_rows[code], cause)
        found.append(Stimulus(shown.names[code], [f for f in values if f is not None]))
    attributes = [shown.attributes[at] for at in used]
    usual: ResponseKind = "choice" if categories else "recall"
    return Design(
        attributes=attributes,
        stimuli=found,
        categories=categories,
        prototypes={
            as_spelt(category, categories, "category"): _prototype(each, attributes)
            for category, each in spec.prototypes.items()
        },
        targets=answers.targets,
        recognition=spec.recognition,
        pools=pools,
        # A rating on a scale goes with a choice, whose probability it may be.
        response=usual if scale else spec.response or usual,
        feedback=spec.feedback_type or "answer",
        offers={name: shown.offers[code] for name, code in by_name.items() if shown.offers},
        scale=scale,
        counterbalanced=spec.counterbalanced,
    )


def _prototype(texts: Sequence[str], attributes: Sequence[Attribute]) -> list[Feature]:
    if len(texts) == 1 < len(attributes):
        (texts,) = split_all(texts, None, equally=True)
    if len(texts) != len(attributes):
        raise InputError(f"A prototype needs {len(attributes)} features, not {len(texts)}.")
    with within("A prototype"):
        return [
            number(text)
            if each.continuous
            else look_up(text, {str(value): value for value in each.values}, each.name)
            for text, each in zip(texts, attributes, strict=True)
        ]


def timing(spec: ExperimentSpec, phase: PhaseSpec) -> dict[str, Any]:
    """Return a phase's interval and deadline: its own, or else the experiment's."""
    stated = stated_in(spec) | stated_in(phase)
    found = {key: time for key, time in stated.items() if key in ("interval_ms", "deadline_ms")}
    for key, time in found.items():
        if 0 < time < PLAUSIBLE_MS[0]:
            raise InputError(f"{key} = {time:g} looks like seconds. Write {time * 1000:g}.")
    return found
