"""Reads which options each row has on offer, and what each of them would give."""

from itertools import compress

import attrs
import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Attribute, Feature
from chrest_sim.core.feedback import Reward
from chrest_sim.core.names import as_spelt, look_up
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.entries import Entry, text_of
from chrest_sim.data.spec import ExperimentSpec, TableSpec
from chrest_sim.data.spelling import is_missing, label_key
from chrest_sim.data.tidy.features import split_all
from chrest_sim.data.tidy.stimuli import Shown
from chrest_sim.data.tidy.table import DataTable

ONLY_STIMULUS = "trial"


def with_feedback_type(spec: ExperimentSpec, roles: TableSpec) -> ExperimentSpec:
    """A column of rewards says what the feedback is."""
    has_rewards = roles.reward or roles.rewards
    kind = spec.feedback_type or ("reward" if has_rewards else "answer")
    if has_rewards and (kind != "reward" or roles.shown):
        raise InputError("The feedback is a reward here. Leave out feedback_type and shown.")
    if spec.unrewarded is not None and not (kind == "reward" and roles.probabilities):
        raise InputError("unrewarded is for rewards that have probabilities. Leave it out.")
    return attrs.evolve(spec, feedback_type=kind)


def named_only(table: DataTable) -> Shown:
    """Without features, each named stimulus is a cue. Without names, all trials have one cue."""
    name = table.spec.stimulus
    labels = table.required_labels(name) if name else table.constant(ONLY_STIMULUS)
    codes, first = table.groups(labels)
    names = list(labels[first])
    features: list[tuple[Feature | None, ...]] = [tuple(int(a == b) for b in names) for a in names]
    cues = [Attribute(each, (0, 1), cue=True) for each in names]
    return Shown(table, codes, first, names, features, cues)


@attrs.frozen(eq=False)
class Payoffs:
    """Each row's position among some ``rewards``, which have one for each category, or none."""

    codes: Ints
    rewards: list[tuple[Reward, ...]]


def payoffs_in(table: DataTable, spec: ExperimentSpec, paid: Floats | None = None) -> Payoffs:
    """Amounts that are not stated are the two that were ``paid``, or else 1 and 0."""
    if not _has_payoffs(table, spec):
        return Payoffs(np.zeros(len(table), int), [()])
    amounts, chances, stated = _amounts_and_chances(table, spec)
    lower, higher = paid if paid is not None and len(paid) == 2 else (0.0, 1.0)
    amounts = amounts if table.spec.rewards else amounts * higher
    rows = np.column_stack([amounts, chances, stated.any(axis=1)])
    distinct, codes = np.unique(rows, axis=0, return_inverse=True)
    count, otherwise = len(spec.categories), lower if spec.unrewarded is None else spec.unrewarded
    rewards = [
        tuple(Reward(row[n], row[count + n], otherwise) for n in range(count) if row[-1])
        for row in distinct.tolist()
    ]
    return Payoffs(codes.ravel(), rewards)


def _has_payoffs(table: DataTable, spec: ExperimentSpec) -> bool:
    return spec.feedback_type == "reward" and bool(table.spec.rewards or table.spec.probabilities)


def _amounts_and_chances(table: DataTable, spec: ExperimentSpec) -> tuple[Floats, Floats, Bools]:
    """Return [row, category], and where they are stated. What has no column at all is 1."""
    roles, categories = table.spec, spec.categories
    found = np.ones((2, len(table), len(categories)))
    for own, role in zip(found, ("rewards", "probabilities"), strict=True):
        columns = {as_spelt(k, categories, "category"): v for k, v in getattr(roles, role).items()}
        if 0 < len(columns) < len(categories):
            raise InputError(f"Each option pays by itself, so give {role} a column for every one.")
        for category, name in columns.items():
            percentages = None if role == "rewards" else False
            own[:, categories.index(category)] = table.numbers(name, percentages=percentages)
    impossible = np.asarray((abs(found[1] - 0.5) > 0.5).any(axis=1))
    table.refuse(impossible, "a probability must be 0 to 1.")
    stated = np.asarray(~np.isnan(found).any(axis=0))
    if roles.rewards and roles.probabilities:
        lone = (np.isnan(found[0]) != np.isnan(found[1])).any(axis=1)
        table.refuse(lone, "an option needs both its reward and its probability.")
    return np.where(stated, found[0], 0), np.where(stated, found[1], 0), stated


def with_offers(shown: Shown, spec: ExperimentSpec) -> Shown:
    """A stimulus with another set of options on offer is another stimulus."""
    table, categories = shown.table, spec.categories
    if not (table.spec.options or _has_payoffs(table, spec)):
        return shown
    stated = np.zeros((len(table), len(categories)), bool)
    if _has_payoffs(table, spec):
        stated = _amounts_and_chances(table, spec)[2]
    offered = _listed(table, categories) if table.spec.options else stated
    offered = offered | ~offered.any(axis=1, keepdims=True)
    lacking = (offered & ~stated).any(axis=1) & stated.any(axis=1)
    table.refuse(np.asarray(lacking), "an option is on offer, but has no reward.")
    if offered.all():
        return shown
    codes, first = table.groups(shown.codes, *offered.T.astype(int))
    old, offers = shown.codes[first], [tuple(compress(categories, row)) for row in offered[first]]
    names, is_split = [], np.bincount(old) > 1
    for code, options in zip(old, offers, strict=True):
        name, choice = shown.names[code], " or ".join(options)
        if shown.names == [ONLY_STIMULUS]:
            name = choice
        elif is_split[code]:
            name = f"{name}: {choice}"
        names.append(name)
    features = [shown.features[code] for code in old]
    return Shown(table, codes, first, names, features, shown.attributes, offers)


def _listed(table: DataTable, categories: list[str]) -> Bools:
    """Each column of ``options`` names one, or lists several."""
    numbers = {name: number for number, name in enumerate(categories)}
    known, offered = set(map(label_key, categories)), np.zeros((len(table), len(numbers)), bool)

    def marks(entry: Entry) -> Bools:
        text, own = text_of(entry), np.zeros(len(numbers), bool)
        if label_key(text) in known:
            own[look_up(text, numbers, "category")] = True
        elif not is_missing(text):
            (names,) = split_all([entry], table.spec.split_at, equally=False)
            own[[look_up(name, numbers, "category") for name in names]] = True
        return own

    for name in table.spec.options:
        offered |= table.mapped(name, marks, bool)
    return offered
