"""What planned and replayed experiments share: stimuli, answers, designs and timing."""

from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.draws import Draws
from chrest_sim.core.errors import (
    MAX_ATTRIBUTES,
    MAX_STIMULI,
    InputError,
    require_at_most,
    require_count,
    within,
)
from chrest_sim.core.experiment.stimuli import (
    Answer,
    Attribute,
    Design,
    Feature,
    Patterns,
    Stimulus,
)
from chrest_sim.core.names import as_spelt, look_up
from chrest_sim.core.types import Ints
from chrest_sim.data.spec import ConditionSpec, Declared, ExperimentSpec, PatternsSpec, PhaseSpec
from chrest_sim.data.spelling import number, text_of, words_among
from chrest_sim.data.tidy import columns
from chrest_sim.data.tidy.columns import NONE
from chrest_sim.data.tidy.datasets import Dataset
from chrest_sim.data.tidy.features import seem_cues, split_all
from chrest_sim.data.tidy.stimuli import Shown, attribute_names, cues_shown_in, shown_in
from chrest_sim.data.tidy.trials import categories_in
from chrest_sim.tasks.experiments.pattern_sets import spelt
from chrest_sim.tasks.measures.times import PLAUSIBLE_MS

ROUNDING = 0.011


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

    @classmethod
    def of(cls, dataset: Dataset, spec: ExperimentSpec) -> "Answers":
        roles, table = dataset.spec, dataset.table
        if sum(map(bool, (spec.categories, roles.associate, roles.targets))) != 1:
            raise InputError("List its categories, or else name an associate or targets column.")
        if roles.associate:
            codes, entries = columns.converted(table, roles.associate, lambda entry: entry)
            given = words_among(list(map(text_of, entries)))
            entries = [each if text_of(each) in given else "" for each in entries]
            with within(f"{columns.title(table)}, column {roles.associate!r}"):
                words = split_all(entries, roles.split_at, equally=False)
            return cls(np.where(np.array(list(map(bool, words)))[codes], codes, NONE), [*words], [])
        if roles.targets:
            outputs = np.column_stack([columns.numbers(table, name) for name in roles.targets])
            empty = np.asarray(np.isnan(outputs).any(axis=1))
            columns.refuse(table, empty, lambda _: "a target is empty. Fill it in.")
            patterns, codes = np.unique(outputs, axis=0, return_inverse=True)
            targets = {spelt(each): tuple(each) for each in patterns.tolist()}
            return cls(codes.ravel(), [*targets], [*targets], targets)
        if roles.probabilities:
            return cls._uncertain(dataset, spec.categories)
        if roles.category is None:
            return cls(np.full(len(table), NONE), [*spec.categories], spec.categories)
        codes = categories_in(table, roles, "category", spec.categories)
        return cls(codes, [*spec.categories], spec.categories)

    @classmethod
    def _uncertain(cls, dataset: Dataset, categories: list[str]) -> "Answers":
        table, stated = dataset.table, dataset.spec.probabilities
        known = {
            as_spelt(category, categories, "category"): columns.numbers(
                table, name, percentages=False
            )
            for category, name in stated.items()
        }
        if dataset.spec.category or len(known) < len(categories) - 1:
            raise InputError("Give the probabilities of all categories but one, and no category.")
        rest = 1 - np.sum(list(known.values()), axis=0)
        chances = np.column_stack([known.get(each, rest) for each in categories]).round(12)
        empty = np.isnan(chances).all(axis=1)
        wrong = ~((chances >= 0).all(axis=1) & (abs(chances.sum(axis=1) - 1) < ROUNDING) | empty)
        columns.refuse(table, wrong, lambda _: "the probabilities must be 0 to 1, and sum to 1.")
        distinct, codes = np.unique(np.nan_to_num(chances, nan=1), axis=0, return_inverse=True)
        options: list[Answer] = [categories[each] for each in distinct.argmax(axis=1)]
        shares = list(map(tuple, (distinct / distinct.sum(axis=1, keepdims=True)).tolist()))
        return cls(np.where(empty, NONE, codes.ravel()), options, categories, chances=shares)


@attrs.frozen(eq=False)
class Materials:
    """The stimuli of some rows, from which each condition takes its own."""

    dataset: Dataset
    shown: Shown
    spec: ExperimentSpec

    @classmethod
    def of(cls, dataset: Dataset, spec: ExperimentSpec) -> "Materials":
        roles, table = dataset.spec, dataset.table
        if spec.patterns:
            return cls(dataset, placeholders(dataset), spec)
        if not roles.has_features:
            raise InputError(f"{columns.title(table)} needs its features or feature_string named.")
        if spec.pools and not roles.stimulus:
            raise InputError("Rows of one name make a pool, so name the table's stimulus column.")
        are_sequences = spec.pools or spec.recognition
        if are_sequences and spec.attributes not in ({}, "none"):
            raise InputError("Pools and recognition are for sequences. Leave out the attributes.")
        if spec.attributes == "none" or are_sequences or not (spec.categories or roles.targets):
            return cls(dataset, shown_in(table, roles, None), spec)
        if spec.attributes == "cues" or (not spec.attributes and seem_cues(table, roles)):
            return cls(dataset, cues_shown_in(table, roles), spec)
        names = attribute_names(table, roles)
        if isinstance(spec.attributes, dict):
            stated = spec.attributes.items()
            declared = {as_spelt(name, names, "attribute"): each for name, each in stated}
        else:
            declared = dict.fromkeys(names, Declared(kind=spec.attributes))
        return cls(dataset, shown_in(table, roles, declared), spec)

    def design(
        self,
        stimuli: Iterable[int],
        categories: Sequence[str],
        prototypes: Mapping[str, Sequence[str]],
    ) -> Design:
        """Return a design of some stimuli, without the attributes that none of them has."""
        shown, table = self.shown, self.dataset.table
        by_name: dict[str, int] = {}
        pools: dict[str, list[Iterable[Feature]]] = {}
        for code in stimuli:
            other = by_name.setdefault(shown.names[code], code)
            if self.spec.pools:
                member = [each for each in shown.features[code] if each is not None]
                pools.setdefault(shown.names[code], []).append(member)
            elif other != code:
                columns.refuse_row(
                    table,
                    shown.first_rows[code],
                    f"{shown.names[code]!r} has other features than in "
                    f"{columns.place(table, shown.first_rows[other])}. If that is a matter of the "
                    "condition, name its column.",
                )
        features = {code: shown.features[code] for code in by_name.values()}
        places = range(len(shown.attributes))
        used = [at for at in places if any(each[at] is not None for each in features.values())]
        found = []
        for code, each in features.items():
            own = [each[at] for at in used] if shown.attributes else list(each)
            if None in own:
                columns.refuse_row(
                    table,
                    shown.first_rows[code],
                    "a feature is empty. Fill it in or, for absent cues, give attributes = 'cues'.",
                )
            found.append(Stimulus(shown.names[code], [f for f in own if f is not None]))
        attributes = [shown.attributes[at] for at in used]
        stated = {
            as_spelt(category, categories, "category"): _prototype(each, attributes)
            for category, each in prototypes.items()
        }
        return Design(
            attributes=attributes,
            stimuli=found,
            categories=categories,
            prototypes=stated,
            recognition=self.spec.recognition,
            pools=pools,
            response=self.spec.response or ("choice" if categories else "recall"),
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


def timing(*specs: PhaseSpec | ConditionSpec) -> dict[str, float]:
    """Return a phase's interval and deadline, each from the first of these that gives it."""
    found = {}
    for key in ("interval_ms", "deadline_ms"):
        for time in [getattr(spec, key) for spec in specs if getattr(spec, key) is not None][:1]:
            if 0 < time < PLAUSIBLE_MS[0]:
                raise InputError(f"{key} = {time:g} looks like seconds. Write {time * 1000:g}.")
            found[key] = time
    return found


NAME = "name of the pattern"


def with_copies(dataset: Dataset, spec: PatternsSpec) -> Dataset:
    """Give each pattern a row and a name."""
    table = dataset.table
    if dataset.spec.has_features:
        raise InputError("Patterns are drawn, so their table has no features. Leave those out.")
    counts = columns.numbers(table, spec.copies) if spec.copies else np.ones(len(table))
    wrong = ~((counts >= 0) & (counts <= MAX_STIMULI) & (counts == counts.round()))
    columns.refuse(table, wrong, lambda _: f"{spec.copies} must be a whole number of patterns.")
    rows = np.repeat(np.arange(len(table)), counts.astype(int))
    require_at_most(MAX_STIMULI * len(dataset.conditions().categories), len(rows), "patterns")
    kinds = pd.Series(columns.required_labels(table, dataset.spec.named("stimulus"))[rows]).astype(
        str
    )
    numbers = kinds.groupby([kinds, dataset.conditions().codes[rows]]).cumcount() + 1
    longer = table.iloc[rows].assign(**{NAME: pd.Categorical(kinds + " " + numbers.astype(str))})
    return Dataset(dataset.name, dataset.spec, longer).with_roles(stimulus=NAME)


def placeholders(dataset: Dataset) -> Shown:
    rows, names = np.arange(len(dataset)), list(dataset.table[NAME])
    return Shown(rows, rows, names, [(name,) for name in names], [])


def with_patterns(design: Design, dataset: Dataset, rows: Ints, spec: PatternsSpec) -> Design:
    """A pattern without a prototype is unrelated to all others."""
    require_count("attributes", spec.attributes, 1, MAX_ATTRIBUTES)
    if bool(spec.values) == bool(spec.range) or len(spec.range) not in (0, 2):
        raise InputError("Give the patterns a range, like [0, 30], or else values, like [0, 1].")
    table = dataset.table
    owners = columns.labels(table, spec.prototype).codes[rows].astype(int)
    owners = pd.factorize(np.where(owners == NONE, -1 - np.arange(len(rows)), owners))[0]
    sizes = columns.numbers(table, spec.distortion)
    wrong = ~(sizes >= 0) | ((sizes > 1) & bool(spec.values))
    columns.refuse(table, wrong, lambda _: f"{spec.distortion} is no distortion. Give 0 for none.")
    values = [int(each) if each.isdecimal() else each for each in spec.values]
    attributes = [Attribute(f"d{n + 1}", values) for n in range(spec.attributes)]
    blank = [Stimulus(each.name, [(values or [0])[0]] * spec.attributes) for each in design.stimuli]
    patterns = Patterns(owners.tolist(), sizes[rows].tolist(), *spec.range)
    design = attrs.evolve(design, attributes=attributes, stimuli=blank, patterns=patterns)
    return attrs.evolve(design, stimuli=design.drawn_for(Draws()).stimuli)
