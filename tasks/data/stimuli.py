"""Reads the stimulus of each row, and the attributes that they have."""

from collections.abc import Mapping, Sequence
from typing import Literal

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, listed, look_up, require_at_most
from chrest_sim.core.limits import MAX_ATTRIBUTES
from chrest_sim.core.stimuli import Attribute, Feature
from chrest_sim.core.types import Ints
from chrest_sim.tasks.data.roles import Rows
from chrest_sim.tasks.data.spelling import is_missing, label_key, number
from chrest_sim.tasks.data.table import NONE, Column, combinations

Features = tuple[Feature | None, ...]
"""None stands for an empty cell."""

_SUMMARIES = {"total", "totals", "sum", "mean", "average"}


@attrs.frozen(kw_only=True)
class Declared:
    """What a study says of an attribute. ``values`` make it nominal, and ``bins`` continuous."""

    kind: Literal["nominal", "continuous"] | None = None
    values: list[str] = attrs.field(factory=list)
    bins: list[float] = attrs.field(factory=list)

    @property
    def continuous(self) -> bool:
        return self.kind == "continuous" or bool(self.bins)


@attrs.frozen(eq=False)
class Shown:
    """The distinct stimuli of some rows, and each row's position among them."""

    codes: Ints
    first_rows: Ints
    names: list[str]
    features: list[Features]
    attributes: list[Attribute]


def sequence(text: str) -> tuple[str, ...]:
    """Split at spaces or, without any, into characters."""
    return tuple(text.split() if " " in text else text)


def attribute_names(rows: Rows) -> list[str]:
    if rows.roles.feature_string is None:
        return list(rows.roles.features)
    _, strings = _strings(rows)
    return [f"d{place}" for place in range(1, len(strings[0]) + 1)]


def shown_in(rows: Rows, declared: Mapping[str, Declared] | None) -> Shown:
    """Read names and features. Without ``declared`` attributes, features are mere sequences."""
    roles, table = rows.roles, rows.table
    if roles.features and roles.feature_string:
        raise InputError("Give features or feature_string, not both.")
    if not roles.stimulus_columns:
        raise InputError("Name the table's stimulus, features or feature_string column.")
    attributes: list[Attribute] = []
    # Each part of a row's features, as a position among some tuples.
    parts: list[tuple[Ints, Sequence[Features]]] = []
    if declared is None and roles.feature_string:
        parts.append(_strings(rows))
    else:
        names = attribute_names(rows)
        require_at_most(MAX_ATTRIBUTES, len(names), "attributes")
        for name, column in zip(names, _label_columns(rows, declared or {}), strict=True):
            attribute, (codes, values) = _attribute(rows, name, column, (declared or {}).get(name))
            attributes.append(attribute)
            parts.append((codes, [(value,) for value in values]))
    labels = rows.required("stimulus") if roles.stimulus else None
    if labels:
        summary = labels.where(lambda text: text.casefold() in _SUMMARIES)
        table.refuse(
            summary, lambda _: "this looks like a summary. Leave it out by where or range."
        )
    keys = [codes for codes, _ in parts] + ([labels.codes] if labels else [])
    codes, first = combinations(keys, len(rows))
    found = [tuple(f for at, values in parts for f in values[at[row]]) for row in first]
    names = [labels[row] for row in first] if labels else [_spelt(each) for each in found]
    return Shown(codes, first, names, found, attributes if declared is not None else [])


def _spelt(features: Features) -> str:
    parts = [f"{f:.15g}" if isinstance(f, float) else str(f) for f in features if f is not None]
    return ("" if all(len(part) == 1 for part in parts) else " ").join(parts)


def _strings(rows: Rows) -> tuple[Ints, list[tuple[str, ...]]]:
    name, span = str(rows.roles.feature_string), rows.roles.characters
    if span and (len(span) != 2 or not 1 <= span[0] <= span[1]):
        raise InputError(f"characters cannot be {span}. Give the first and last, like [1, 8].")
    distinct: dict[tuple[str, ...], int] = {}

    def code(text: str) -> int:
        if not text or (span and len(text) < span[1]):
            raise InputError(f"{text!r} is too short to hold the features.")
        return distinct.setdefault(
            sequence(text[span[0] - 1 : span[1]] if span else text), len(distinct)
        )

    positions, codes = rows.table.converted(name, code)
    return np.array(codes)[positions], list(distinct)


def _label_columns(rows: Rows, declared: Mapping[str, Declared]) -> list[Column]:
    if rows.roles.feature_string is None:
        return [_labels(rows, name, declared.get(name)) for name in rows.roles.features]
    codes, strings = _strings(rows)
    lengths = np.array([len(each) for each in strings])[codes]
    rows.table.refuse(
        lengths != lengths.max(),
        lambda row: (
            f"{''.join(strings[codes[row]])!r} has {lengths[row]} features, but others have "
            f"{lengths.max()}. If a spreadsheet dropped leading zeros, save the column as text."
        ),
    )
    return [Column(codes, place) for place in zip(*strings, strict=True)]


def _labels(rows: Rows, name: str, declared: Declared | None) -> Column:
    """Merge spellings, unless the study lists values that differ only in their letter case."""
    raw, merged = rows.table.column(name), rows.table.labels(name)
    if declared and len(set(map(label_key, declared.values))) < len(declared.values):
        return Column(np.where(raw.where(is_missing), NONE, raw.codes), raw.texts)
    spellings = {raw.texts[code] for code in np.unique(raw.codes[merged.codes != NONE])}
    if len(merged.texts) == 1 < len(spellings) and not _is_number(merged.texts[0]):
        raise InputError(
            f"{rows.table.name}: {name} has only {listed(sorted(spellings))}. If letter case is "
            "what varies, list them as that attribute's values."
        )
    return merged


def _is_number(text: str) -> bool:
    try:
        number(text, lambda: ".")
    except InputError:
        return False
    return True


def _attribute(
    rows: Rows, name: str, labels: Column, declared: Declared | None
) -> tuple[Attribute, tuple[Ints, Sequence[Feature | None]]]:
    """Return an attribute, and its feature in each row as a position among some values."""
    if declared and declared.continuous:
        if rows.roles.feature_string:
            numbers = np.array([number(text) for text in labels.texts])[labels.codes]
        else:
            numbers = rows.table.numbers(name)
        distinct, codes = np.unique(numbers, return_inverse=True)
        floats = [None if np.isnan(each) else each for each in distinct.tolist()]
        return Attribute(name, bins=declared.bins), (codes, floats)
    used, first = np.unique(labels.codes, return_index=True)
    texts = {
        labels.texts[code]: int(row) for code, row in zip(used, first, strict=True) if code != NONE
    }
    if declared is None and all(map(_is_number, texts)):
        whole = all(text.lstrip("-").isdecimal() for text in texts)
        if len(texts) > 2 or not whole:
            raise InputError(
                f"{rows.table.name}: {name} holds {listed(list(texts)[:5])}. Say whether it is "
                "'continuous' or 'nominal' in the experiment's attributes."
            )
    for text in (each for each in texts if declared is None and each.endswith(".")):
        if text[:-1] in texts:
            rows.table.refuse_row(texts[text], f"{name} has both {text!r} and {text[:-1]!r}.")
    stated = {each: _feature(each) for each in declared.values} if declared else {}
    values: dict[str, Feature] = {}
    for text, row in texts.items():
        try:
            values[text] = look_up(text, stated, f"value of {name}") if stated else _feature(text)
        except InputError as error:
            rows.table.refuse_row(row, str(error))
    ordered = stated.values() or sorted(
        set(values.values()),
        key=lambda v: (0, v, "") if isinstance(v, int) else (1, 0, str(v).casefold()),
    )
    return Attribute(name, ordered), (labels.codes, [*map(values.get, labels.texts), None])


def _feature(text: str) -> Feature:
    whole = text.removeprefix("-").isdecimal() and str(int(text)) == text
    return int(text) if whole else text
