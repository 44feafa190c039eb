"""Reads the stimulus of each row, and the attributes that they have."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NoReturn

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import MAX_ATTRIBUTES, InputError, require_at_most, within
from chrest_sim.core.experiment.stimuli import Attribute, Feature
from chrest_sim.core.names import listed, look_up
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.spec import Declared, Roles
from chrest_sim.data.spelling import Column, Entry, coded, is_number, label_key, number, text_of
from chrest_sim.data.tidy import columns
from chrest_sim.data.tidy.columns import combinations
from chrest_sim.data.tidy.features import Split, cues_in, marks_in, split_all

Features = tuple[Feature | None, ...]
"""None stands for an empty cell."""


@attrs.frozen(eq=False)
class Shown:
    """The distinct stimuli of some rows, and each row's position among them."""

    codes: Ints
    first_rows: Ints
    names: list[str]
    features: list[Features]
    attributes: list[Attribute]


def attribute_names(table: pd.DataFrame, roles: Roles) -> list[str]:
    if roles.features or not roles.has_features:
        return list(roles.features)
    _, _, strings = _strings(table, roles, equally=True)
    return [f"d{place}" for place in range(1, max(map(len, strings)) + 1)]


def cues_shown_in(table: pd.DataFrame, roles: Roles, known: Sequence[str] = ()) -> Shown:
    """Read stimuli that are sets of cues. Unless it has a name, each is named like fever+rash."""
    names, present = cues_in(table, roles, known)
    require_at_most(MAX_ATTRIBUTES, len(names), "cues")
    called = [columns.required_labels(table, roles.stimulus)] if roles.stimulus else []
    codes, first = combinations([*present.T.astype(int), *(c.codes for c in called)], len(table))
    joined = ["+".join(compress(names, row)) or "nothing" for row in present[first]]
    features: list[Features] = list(map(tuple, present[first].astype(int).tolist()))
    attributes = [Attribute(name, (0, 1), cue=True) for name in names]
    return Shown(codes, first, list(called[0][first]) if called else joined, features, attributes)


def shown_in(table: pd.DataFrame, roles: Roles, declared: Mapping[str, Declared] | None) -> Shown:
    """Read names and features. Without ``declared`` attributes, features are mere sequences."""
    if not roles.stimulus_columns:
        raise InputError("Name the table's stimulus, features or feature_string column.")
    attributes: list[Attribute] = []
    # Each part of a row's features, as a position among some tuples.
    parts: list[tuple[Ints, Sequence[Features]]] = []
    in_strings = roles.has_features and not roles.features
    if in_strings:
        at, written, strings = _strings(table, roles, equally=declared is not None)
    if in_strings and declared is None:
        distinct = {each: n for n, each in enumerate(dict.fromkeys(strings))}
        parts.append((np.array([distinct[each] for each in strings])[at], list(distinct)))
    else:
        names = attribute_names(table, roles)
        require_at_most(MAX_ATTRIBUTES, len(names), "attributes")
        stated = [(declared or {}).get(name) for name in names]
        found = (
            _by_place(table, at, written, strings) if in_strings else _labels(table, roles, stated)
        )
        for name, labels, own in zip(names, found, stated, strict=True):
            if own and own.kind == "cue" and not in_strings:
                attribute, codes, values = _cue(name, marks_in(table, name))
            elif own and own.continuous:
                numbers = _as_numbers(labels) if in_strings else columns.numbers(table, name)
                attribute, codes, values = _continuous(name, numbers, own)
            else:
                attribute, codes, values = _nominal(table, name, labels, own)
            attributes.append(attribute)
            parts.append((codes, [(value,) for value in values]))
    keys = [codes for codes, _ in parts]
    if roles.stimulus:
        called = columns.required_labels(table, roles.stimulus)
        columns.refuse_summaries(table, called)
        keys.append(called.codes)
    codes, first = combinations(keys, len(table))
    features = [tuple(f for own, values in parts for f in values[own[row]]) for row in first]
    if roles.stimulus:
        names = list(called[first])
    else:
        texts = [written[at[row]] if in_strings else "" for row in first]
        names = list(map(_name, texts, features))
    return Shown(codes, first, names, features, attributes if declared is not None else [])


def _name(written: str, features: Features) -> str:
    """A string with more than features and spaces, like star-pink, is named as it is written."""
    spelt = _spelt(features)
    return spelt if "".join(written.split()) in ("", spelt.replace(" ", "")) else written


def _spelt(features: Features) -> str:
    parts = [f"{f:.15g}" if isinstance(f, float) else str(f) for f in features if f is not None]
    return ("" if all(len(part) == 1 for part in parts) else " ").join(parts)


def _strings(
    table: pd.DataFrame, roles: Roles, *, equally: bool
) -> tuple[Ints, list[str], list[Split]]:
    """Return each row's position among the strings, which are given as written and as split."""
    name, span = roles.feature_string or roles.named("stimulus"), roles.characters
    if span and (len(span) != 2 or not 1 <= span[0] <= span[1]):
        raise InputError(f"characters cannot be {span}. Give the first and last, like [1, 8].")

    def part(entry: Entry) -> Entry:
        text = text_of(entry)
        if roles.features_of:
            return look_up(text, roles.features_of, "stimulus in features_of")
        if not text or (span and len(text) < span[1]):
            raise InputError(f"{text!r} is too short to hold the features.")
        return text[span[0] - 1 : span[1]] if span else entry

    rows, entries = columns.converted(table, name, part)
    with within(f"{columns.title(table)}, column {name!r}"):
        strings = split_all(entries, roles.split_at, equally=equally)
    return rows, ["" if isinstance(e, tuple) else text_of(e) for e in entries], strings


def _by_place(
    table: pd.DataFrame, rows: Ints, written: list[str], strings: list[Split]
) -> list[Column]:
    lengths = np.array([len(each) for each in strings])[rows]

    def cause(row: int) -> str:
        text = written[rows[row]] or _spelt(strings[rows[row]])
        cure = (
            "If a spreadsheet dropped leading zeros, save the column as text"
            if text.isdecimal()
            else 'Name whole words in features, and for lists give attributes = "cues" or "none"'
        )
        return f"{text!r:.60} has {lengths[row]} features, but others have {lengths.max()}. {cure}."

    columns.refuse(table, lengths != lengths.max(), cause)
    places = (pd.factorize(np.array(each, dtype=object)) for each in zip(*strings, strict=True))
    return [coded(codes[rows], texts) for codes, texts in places]


def _labels(table: pd.DataFrame, roles: Roles, stated: list[Declared | None]) -> list[Column]:
    """Merge spellings, unless the study lists values that differ only in their letter case."""
    cased = [bool(d and len(set(map(label_key, d.values))) < len(d.values)) for d in stated]
    found = [columns.labels(table, n, cased=c) for n, c in zip(roles.features, cased, strict=True)]
    for place, name in enumerate(roles.features):
        if columns.spelt(table, name) not in columns.conventions(table).letter_case:
            apart = columns.labels(table, name, cased=True)
            if len(apart.categories) > len(found[place].categories):
                _require_mere_spelling(table, roles, found, place, apart)
    return found


def _require_mere_spelling(
    table: pd.DataFrame,
    roles: Roles,
    merged: list[Column],
    place: int,
    apart: Column,
) -> None:
    """Letter case is a feature if it alone tells two named stimuli, or two categories, apart."""
    told_by = [columns.labels(table, n).codes for n in (roles.stimulus, roles.category) if n]

    def confused(features: Sequence[Ints]) -> int:
        sizes = [
            len(combinations(keys, len(table))[1]) for keys in ([*features, *told_by], features)
        ]
        return sizes[0] - sizes[1]

    codes = [each.codes for each in merged]
    if confused(codes) > confused([*codes, apart.codes]):
        keys = [label_key(text) for text in apart.categories]
        twice = next(key for key in keys if keys.count(key) > 1)
        spellings = [text for text in apart.categories if label_key(text) == twice]
        columns.refuse_letter_case(table, roles.features[place], *spellings)


Coded = tuple[Attribute, Ints, Sequence[Feature | None]]
"""An attribute, and its feature in each row as a position among some values."""


def _as_numbers(labels: Column) -> Floats:
    return np.take([number(text) for text in labels.categories], labels.codes)


def _cue(name: str, present: Bools) -> Coded:
    return Attribute(name, (0, 1), cue=True), present.astype(int), (0, 1)


def _continuous(name: str, numbers: Floats, declared: Declared) -> Coded:
    distinct, codes = np.unique(numbers, return_inverse=True)
    floats = [None if np.isnan(each) else each for each in distinct.tolist()]
    return Attribute(name, bins=declared.bins), codes, floats


def _nominal(table: pd.DataFrame, name: str, labels: Column, declared: Declared | None) -> Coded:
    texts = list(labels.categories)

    def refuse(text: str, cause: str) -> NoReturn:
        columns.refuse_row(table, int(np.argmax(labels == text)), cause)

    if declared is None and all(map(is_number, texts)):
        whole = all(text.lstrip("+-").isdecimal() for text in texts)
        if len(texts) > 2 or not whole:
            raise InputError(
                f"{columns.title(table)}: {name} holds {listed(texts[:5])}. Say whether it is "
                "'continuous' or 'nominal' in the experiment's attributes."
            )
    for text in (each for each in texts if declared is None and each.endswith(".")):
        if text[:-1] in texts:
            refuse(text, f"{name} has both {text!r} and {text[:-1]!r}.")
    stated = {each: _feature(each) for each in declared.values} if declared else {}
    values: list[Feature] = []
    for text in texts:
        try:
            values.append(look_up(text, stated, f"value of {name}") if stated else _feature(text))
        except InputError as error:
            refuse(text, str(error))
    ordered = stated.values() or sorted(
        set(values),
        key=lambda v: (0, v, "") if isinstance(v, int) else (1, 0, f"{v}".casefold() + f"\0{v}"),
    )
    return Attribute(name, ordered), labels.codes, [*values, None]


def _feature(text: str) -> Feature:
    whole = text.removeprefix("-").isdecimal() and str(int(text)) == text
    return int(text) if whole else text
