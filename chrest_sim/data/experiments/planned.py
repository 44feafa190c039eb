"""An experiment made from a table of stimuli and a list of phases."""

from collections import Counter
from typing import cast, get_args

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.draws import Draws
from chrest_sim.core.errors import (
    MAX_ATTRIBUTES,
    MAX_STIMULI,
    MAX_TRIALS,
    InputError,
    require_at_most,
    require_count,
    within,
)
from chrest_sim.core.experiment.experiment import Condition, Item, Kind, Phase
from chrest_sim.core.experiment.rating_scale import RatingScale
from chrest_sim.core.experiment.stimuli import Answer, Attribute, Design, Patterns, Stimulus
from chrest_sim.core.names import as_spelt, look_up, plain
from chrest_sim.core.types import Ints
from chrest_sim.data.experiments import designs
from chrest_sim.data.experiments.options import payoffs_in, with_offers
from chrest_sim.data.spec import ExperimentSpec, PatternsSpec, PhaseSpec
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.ratings import scale_in
from chrest_sim.data.tidy.stimuli import Shown
from chrest_sim.data.tidy.table import NONE, ONE_CONDITION, DataTable, combinations

RightAnswers = dict[str, Answer | None]
_SHUFFLED = {"shuffled": True, "listed": False, "model": None}
_PATTERN_NAME = "name of the pattern"


def planned_conditions(spec: ExperimentSpec, table: DataTable) -> list[Condition]:
    """Make a condition for each in the table's condition column, or else each that is listed."""
    for key in ("fresh_start", "order", "runs", "study_trials", "test_trials", "feedback"):
        if getattr(spec, key):
            raise InputError(f"{key} is for an experiment that has a replay.")
    if spec.outcomes and not table.spec.probabilities:
        raise InputError("outcomes is for a table that has probabilities.")
    if table.spec.shown:
        raise InputError("shown is for an experiment that has a replay.")
    answers, column = designs.answers_in(table, spec), table.conditions
    shown, scale = with_offers(designs.stimuli_in(table, spec), spec), scale_in(table, spec.scale)
    names = column.categories if table.spec.condition else spec.conditions or [ONE_CONDITION]
    conditions = []
    for code, (name, own) in enumerate(designs.by_condition(spec, names).items()):
        rows = np.flatnonzero(column.codes == (code if table.spec.condition else 0))
        with within(f"Condition {name!r}" if len(names) > 1 else ""):
            conditions.append(ConditionBuilder(shown, answers, own, scale).condition(name, rows))
    return conditions


@attrs.frozen(eq=False)
class ConditionBuilder:
    shown: Shown
    answers: designs.Answers
    spec: ExperimentSpec
    scale: RatingScale | None

    def condition(self, name: str, rows: Ints) -> Condition:
        shown, answers = self.shown, self.answers
        stimuli = pd.unique(shown.codes[rows])
        design = designs.design_of(shown, stimuli, answers, self.spec, self.scale)
        if not self.spec.phases:
            raise InputError("Give it phases, or a table of real trials to replay.")
        if design.feedback == "reward":
            return Condition(name, design, [self._phase(p, {}, rows) for p in self.spec.phases])
        right: RightAnswers = dict.fromkeys(design.positions)
        codes = self._per_stimulus(rows, answers.codes, "another answer")
        right |= {stimulus: answers.options[code] for stimulus, code in codes.items()}
        chances = {name: answers.chances[code] for name, code in codes.items() if answers.chances}
        if self.spec.patterns:
            design = _with_patterns(design, shown.table, rows, self.spec.patterns)
        if self.spec.members and shown.table.spec.category:
            raise InputError("Give members or a category column, not both.")
        for category, members in self.spec.members.items():
            for member in (as_spelt(each, right, "stimulus") for each in members):
                answer = as_spelt(category, answers.categories, "category")
                if right[member] not in (None, answer):
                    raise InputError(f"{member!r} is in {right[member]} and in {answer}.")
                right[member] = answer
        if self.spec.recognition and not answers.categories:
            raise InputError("Recognition needs two categories: the familiar one, and the other.")
        phases = [self._phase(each, right, rows) for each in self.spec.phases]
        if chances:
            phases = [self._uncertain(each, chances) for each in phases]
        return Condition(name, design, phases)

    def _uncertain(self, phase: Phase, chances: dict[str, tuple[float, ...]]) -> Phase:
        """Each trial draws its outcome, or else each block has them in their exact shares."""
        items: list[Item] = []
        for item, count in Counter(phase.items).items():
            own = chances.get(item.stimulus, ())
            if not own or self.spec.outcomes != "exact" or not phase.shows_answers:
                items += [attrs.evolve(item, chances=() if 1 in own else own)] * count
                continue
            times = np.array(own) * count
            whole = times.round()
            if abs(times - whole).max() > designs.ROUNDING * count / 2 or whole.sum() != count:
                raise InputError(
                    f"{item.stimulus!r} comes {count} times in a block, which cannot have the "
                    f"exact shares {own}. Change its frequency, or let outcomes be drawn."
                )
            for category, each in zip(self.answers.categories, whole, strict=True):
                items += [Item(item.stimulus, category)] * int(each)
        if phase.shuffled is False:
            left = {name: iter([i for i in items if i.stimulus == name]) for name in phase.stimuli}
            items = [next(left[each.stimulus]) for each in phase.items]
        return attrs.evolve(phase, items=items)

    def _per_stimulus(self, rows: Ints, values: Ints, other: str) -> dict[str, int]:
        """Return each stimulus's value, on which its rows must agree. NONE says nothing."""
        shown, table = self.shown, self.shown.table
        rows = rows[values[rows] != NONE]
        found: dict[str, int] = {}
        for row in rows[combinations([shown.codes[rows], values[rows]], len(rows))[1]]:
            name = shown.names[shown.codes[row]]
            if values[found.setdefault(name, row)] != values[row]:
                table.refuse_row(
                    row,
                    f"{name!r} has {other} than in {table.place(found[name])}. If that "
                    "differs by condition, name that column; "
                    "if by person or by trial, use replay; if by chance, give probabilities.",
                )
        return {name: int(values[row]) for name, row in found.items()}

    def _frequencies(self, phase: PhaseSpec, names: list[str], rows: Ints) -> dict[str, int]:
        if isinstance(phase.frequency, int):
            return dict.fromkeys(names, phase.frequency)
        if isinstance(phase.frequency, dict):
            stated, what = phase.frequency.items(), "stimulus of the phase"
            return dict.fromkeys(names, 1) | {as_spelt(k, names, what): n for k, n in stated}
        return self._per_stimulus(rows, self._counts_in(phase.frequency), "another frequency")

    def _counts_in(self, column: str) -> Ints:
        table = self.shown.table
        numbers = np.nan_to_num(table.numbers(column))
        wrong = (numbers < 0) | (numbers > MAX_TRIALS) | (numbers != numbers.round())
        table.refuse(wrong, f"{column} must be a whole number of trials.")
        return numbers.astype(int)

    def _rewarded(self, phase: PhaseSpec, kind: Kind, rows: Ints) -> list[tuple[Item, int]]:
        """Each row is a kind of trial. Unless stated, its right answer is what pays best."""
        shown, answers, spec = self.shown, self.answers, self.spec
        if spec.members or spec.patterns or spec.outcomes:
            raise InputError("Rewards take no members, patterns or outcomes. Leave those out.")
        payoffs, names = payoffs_in(shown.table, spec), [shown.names[n] for n in shown.codes[rows]]
        wanted = {as_spelt(each, shown.names, "stimulus") for each in phase.items} or set(names)
        if isinstance(phase.frequency, str):
            counts = self._counts_in(phase.frequency)[rows].tolist()
        else:
            counts = list(map(self._frequencies(phase, names, rows).__getitem__, names))
        listed = []
        for row, name, count in zip(rows, names, counts, strict=True):
            rewards, code = payoffs.rewards[payoffs.codes[row]], answers.codes[row]
            offered = shown.offers[shown.codes[row]] if shown.offers else spec.categories
            pairs = zip(spec.categories, rewards, strict=False)
            worth = {option: reward.expected for option, reward in pairs if option in offered}
            best = [option for option in worth if worth[option] == max(worth.values())]
            usual = best[0] if len(best) == 1 else None
            if name in wanted and (rewards or kind == "test"):
                answer = usual if code == NONE else answers.options[code]
                listed.append((Item(name, answer, rewards=rewards), count))
        if not listed:
            raise InputError(
                f"No row for {kind} has rewards. Name their columns by rewards or probabilities."
            )
        return listed

    def _phase(self, phase: PhaseSpec, right: RightAnswers, rows: Ints) -> Phase:
        kind, kinds = phase.kind or cast(Kind, plain(phase.name or "")), get_args(Kind)
        if kind not in kinds:
            raise InputError(f"The phase {phase.name or ''!r} needs a kind: {', '.join(kinds)}.")
        if phase.criterion and phase.blocks <= phase.criterion:
            raise InputError("A phase with a criterion needs blocks: the most that it may take.")
        if phase.where:
            rows = rows[chosen_rows(self.shown.table, phase.where)[rows]]
        if self.spec.feedback_type == "reward":
            listed = self._rewarded(phase, kind, rows)
        else:
            names = self._items(phase, kind, right, rows)
            frequencies = self._frequencies(phase, names, rows)
            listed = [(Item(name, right[name]), frequencies[name]) for name in names]
        for frequency in (*(count for _, count in listed), sum(count for _, count in listed)):
            require_count("A frequency", frequency, 0, MAX_TRIALS)
        return Phase(
            phase.name or kind,
            [item for item, count in listed for _ in range(count)],
            kind=kind,
            blocks=phase.blocks,
            shuffled=_SHUFFLED[phase.order],
            criterion=phase.criterion,
            tolerance=phase.tolerance,
            **designs.timing(self.spec, phase),
        )

    def _items(self, phase: PhaseSpec, kind: Kind, right: RightAnswers, rows: Ints) -> list[str]:
        roles, shown = self.shown.table.spec, self.shown
        # A log of trials may give the right answer for an item that was only tested.
        chosen = phase.where or phase.items or isinstance(phase.frequency, str)
        if roles.outcome and kind != "test" and len(self.spec.phases) > 1 and not chosen:
            raise InputError(f"Say which stimuli are for {kind}, by the phase's where or items.")
        choices = {
            "all": list(right),
            "trained": [name for name in right if right[name]],
            "untrained": [name for name in right if not right[name]],
        } | {name: [name] for name in right}
        listed = phase.items or ["all" if kind == "test" else "trained"]
        present = {shown.names[code] for code in np.unique(shown.codes[rows])}
        names = [n for each in listed for n in look_up(each, choices, "stimulus") if n in present]
        if not names:
            raise InputError(f"There is no stimulus for {kind}. Has any a category?")
        return names


def with_copies(table: DataTable, spec: PatternsSpec) -> DataTable:
    """Give a row and a name to each pattern that will be drawn for a participant."""
    if table.spec.has_features:
        raise InputError("Patterns are drawn, so their table has no features. Leave those out.")
    counts = table.numbers(spec.copies) if spec.copies else np.ones(len(table))
    valid = (counts >= 0) & (counts <= MAX_STIMULI) & (counts == counts.round())
    table.refuse(~valid, f"{spec.copies} must be a whole number of patterns.")
    rows = np.repeat(np.arange(len(table)), counts.astype(int))
    require_at_most(MAX_STIMULI * len(table.conditions.categories), len(rows), "patterns")
    kinds = pd.Series(table.required_labels(table.spec.named("stimulus"))[rows]).astype(str)
    numbers = kinds.groupby([kinds, table.conditions.codes[rows]]).cumcount() + 1
    names = pd.Categorical(kinds + " " + numbers.astype(str))
    longer = table.only(rows).with_column(_PATTERN_NAME, names)
    return attrs.evolve(longer.with_roles(stimulus=_PATTERN_NAME), left_out={})


def _with_patterns(design: Design, table: DataTable, rows: Ints, spec: PatternsSpec) -> Design:
    """A pattern without a prototype is unrelated to all others."""
    require_count("attributes", spec.attributes, 1, MAX_ATTRIBUTES)
    if bool(spec.values) == bool(spec.range) or len(spec.range) not in (0, 2):
        raise InputError("Give the patterns a range, like [0, 30], or else values, like [0, 1].")
    owners = table.labels(spec.prototype).codes[rows].astype(int)
    owners = pd.factorize(np.where(owners == NONE, -1 - np.arange(len(rows)), owners))[0]
    sizes = table.numbers(spec.distortion)
    valid = (sizes >= 0) & (sizes <= (1 if spec.values else np.inf))
    table.refuse(~valid, f"{spec.distortion} is no distortion. Give 0 for none.")
    values = [int(each) if each.isdecimal() else each for each in spec.values]
    attributes = [Attribute(f"d{n + 1}", values) for n in range(spec.attributes)]
    blank = [Stimulus(each.name, [(values or [0])[0]] * spec.attributes) for each in design.stimuli]
    patterns = Patterns(owners.tolist(), sizes[rows].tolist(), *spec.range)
    design = attrs.evolve(design, attributes=attributes, stimuli=blank, patterns=patterns)
    return attrs.evolve(design, stimuli=design.drawn_for(Draws()).stimuli)
