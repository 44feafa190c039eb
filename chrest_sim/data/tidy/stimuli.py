"""Reads the stimulus of each row, and the attributes that they have."""

from collections.abc import Mapping, Sequence
from itertools import compress

import attrs
import numpy as np

from chrest_sim.core.errors import MAX_ATTRIBUTES, InputError, require_at_most
from chrest_sim.core.experiment.stimuli import Attribute, Feature
from chrest_sim.core.names import listed, look_up
from chrest_sim.core.types import Ints
from chrest_sim.data.entries import Column, Entry, column_of, text_of
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spec import Declared
from chrest_sim.data.spelling import are_measurements, is_number, label_key, number
from chrest_sim.data.tidy.features import cues_in, marks_in, split_all
from chrest_sim.data.tidy.table import DataTable

MOST_NAMES = 8  # An attribute with more whole numbers than this is surely continuous.
Features = tuple[Feature | None, ...]
"""None stands for an empty cell."""


@attrs.frozen(eq=False)
class Shown:
    """The distinct stimuli of a table, and each row's position among them.

    Where the options vary, ``offers`` has each one's.
    """

    table: DataTable
    codes: Ints
    first_rows: Ints
    names: list[str]
    features: list[Features]
    attributes: list[Attribute]
    offers: list[tuple[str, ...]] = attrs.field(factory=list)


def attribute_names(table: DataTable) -> list[str]:
    if table.spec.features or not table.spec.has_features:
        return list(table.spec.features)
    _, strings = _strings(table, equally=True)
    return [f"d{place}" for place in range(1, max(map(len, strings.categories)) + 1)]


def cues_shown_in(table: DataTable, known: Sequence[str] = ()) -> Shown:
    """Read stimuli that are sets of cues. Unless it has a name, each is named like fever+rash."""
    cues, present = cues_in(table, known)
    require_at_most(MAX_ATTRIBUTES, len(cues), "cues")
    called = [table.required_labels(table.spec.stimulus)] if table.spec.stimulus else []
    codes, first = table.groups(*present.T.astype(int), *called)
    joined = ["+".join(compress(cues, row)) or "nothing" for row in present[first]]
    names = list(called[0][first]) if called else joined
    features: list[Features] = list(map(tuple, present[first].astype(int).tolist()))
    attributes = [Attribute(cue, (0, 1), cue=True) for cue in cues]
    return Shown(table, codes, first, names, features, attributes)


def shown_in(table: DataTable, declared: Mapping[str, Declared] | None) -> Shown:
    """Read names and features. Without ``declared`` attributes, features are mere sequences."""
    roles = table.spec
    in_strings = roles.has_features and not roles.features
    if in_strings:
        written, strings = _strings(table, equally=declared is not None)
    attributes = []
    # Each part of a row's features, as a position among some tuples.
    parts: list[tuple[Ints, Sequence[Features]]] = []
    if in_strings and declared is None:
        parts.append((strings.codes, list(strings.categories)))
    else:
        names = attribute_names(table)
        require_at_most(MAX_ATTRIBUTES, len(names), "attributes")
        stated = [(declared or {}).get(name) for name in names]
        found = _by_place(table, written, strings) if in_strings else _labels(table, stated)
        for name, labels, own in zip(names, found, stated, strict=True):
            attribute, codes, values = _attribute(table, name, labels, own)
            attributes.append(attribute)
            parts.append((codes, [(value,) for value in values]))
    called = [table.required_labels(roles.stimulus)] if roles.stimulus else []
    codes, first = table.groups(*(codes for codes, _ in parts), *called)
    features = [tuple(f for own, values in parts for f in values[own[row]]) for row in first]
    if called:
        table.refuse_summaries(called[0])
        names = list(called[0][first])
    elif in_strings:
        names = list(map(_name, written[first], features))
    else:
        names = list(map(name_by_features, features))
    return Shown(table, codes, first, names, features, [] if declared is None else attributes)


def _name(written: str, features: Features) -> str:
    """A string with more than features and spaces, like star-pink, is named as it is written."""
    spelt = name_by_features(features)
    return spelt if "".join(written.split()) in ("", spelt.replace(" ", "")) else written


def name_by_features(features: Features) -> str:
    parts = [f"{f:.15g}" if isinstance(f, float) else str(f) for f in features if f is not None]
    return ("" if all(len(part) == 1 for part in parts) else " ").join(parts)


def _strings(table: DataTable, *, equally: bool) -> tuple[Column, Column]:
    """Return each row's string as it is written, and as a tuple of features."""
    roles = table.spec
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

    rows, entries = table.converted(name, part)
    with table.in_column(name):
        strings = split_all(entries, roles.split_at, equally=equally)
    written = ["" if isinstance(each, tuple) else text_of(each) for each in entries]
    return column_of(written)[rows], column_of(strings)[rows]


def _by_place(table: DataTable, written: Column, strings: Column) -> list[Column]:
    lengths = np.take([len(each) for each in strings.categories], strings.codes)

    def cause(row: int) -> str:
        text = str(written[row]) or name_by_features(strings.categories[strings.codes[row]])
        cure = (
            "If a spreadsheet dropped leading zeros, save the column as text"
            if text.isdecimal()
            else 'Name whole words in features, and for lists give attributes = "cues" or "none"'
        )
        return f"{text!r:.60} has {lengths[row]} features, but others have {lengths.max()}. {cure}."

    table.refuse(lengths != lengths.max(), cause)
    return [column_of(each)[strings.codes] for each in zip(*strings.categories, strict=True)]


def _labels(table: DataTable, stated: list[Declared | None]) -> list[Column]:
    """Merge spellings, unless the study lists values that differ only in their letter case."""
    cased = [bool(d and len(set(map(label_key, d.values))) < len(d.values)) for d in stated]
    names = table.spec.features
    found = [table.labels(name, cased=each) for name, each in zip(names, cased, strict=True)]
    for name, merged in zip(names, found, strict=True):
        if table.letter_case(name) is None:
            apart = table.labels(name, cased=True)
            if len(apart.categories) > len(merged.categories):
                _require_mere_spelling(table, name, apart, found)
    return found


def _require_mere_spelling(
    table: DataTable, name: str, apart: Column, merged: list[Column]
) -> None:
    """Letter case is a feature if it alone tells two named stimuli, or two categories, apart."""
    told_by = [table.labels(each) for each in (table.spec.stimulus, table.spec.category) if each]

    def confused(*features: Column) -> int:
        return table.distinct(*features, *told_by) - table.distinct(*features)

    if confused(*merged) > confused(*merged, apart):
        keys = [label_key(text) for text in apart.categories]
        twice = next(key for key in keys if keys.count(key) > 1)
        table.refuse_letter_case(name, *(t for t in apart.categories if label_key(t) == twice))


Coded = tuple[Attribute, Ints, Sequence[Feature | None]]
"""An attribute, and its feature in each row as a position among some values."""


def _attribute(table: DataTable, name: str, labels: Column, declared: Declared | None) -> Coded:
    has_column = bool(table.spec.features)
    if declared and declared.kind == "cue" and has_column:
        return Attribute(name, (0, 1), cue=True), marks_in(table, name).astype(int), (0, 1)
    if not (declared and declared.continuous):
        return _nominal(table, name, labels, declared)
    if has_column:
        numbers = table.numbers(name)
    else:
        numbers = np.take([number(text) for text in labels.categories], labels.codes)
    distinct, codes = np.unique(numbers, return_inverse=True)
    floats = [None if np.isnan(each) else each for each in distinct.tolist()]
    return Attribute(name, bins=declared.bins), codes, floats


def _nominal(table: DataTable, name: str, labels: Column, declared: Declared | None) -> Coded:
    texts = list(labels.categories)
    if declared is None and are_measurements(texts):
        raise _about_numbers(table, name, texts)
    for text in texts:
        if declared is None and text.endswith(".") and text[:-1] in texts:
            table.refuse(labels == text, f"{name} has both {text!r} and {text[:-1]!r}.")
    stated = {each: _feature(each) for each in declared.values} if declared else {}
    values: list[Feature] = []
    for text in texts:
        try:
            values.append(look_up(text, stated, f"value of {name}") if stated else _feature(text))
        except InputError as error:
            table.refuse(labels == text, str(error))
    numbers = sorted({each for each in values if isinstance(each, int)})
    words = sorted({each for each in values if isinstance(each, str)})
    ordered: list[Feature] = [*stated.values()] or [*numbers, *sorted(words, key=str.casefold)]
    return Attribute(name, ordered), labels.codes, [*values, None]


def _about_numbers(table: DataTable, name: str, texts: list[str]) -> Issue:
    """The reply covers all the attributes that hold numbers."""
    values = {name: table.values(name) for name in table.spec.features}
    if not values:
        places = zip(*_strings(table, equally=True)[1].categories, strict=True)
        values = dict(zip(attribute_names(table), map(list, places), strict=True))
    numeric = [name for name, own in values.items() if are_measurements(set(own))]
    kinds = {"they are measurements": "continuous", "they are mere names": "nominal"}
    is_mixed = not all(is_number(each) for own in values.values() for each in own)
    return Issue(
        f"{table.title}: {name} holds {listed(texts[:5])}. Is it 'continuous' or 'nominal'?",
        *(
            Reply(meaning, {"attributes": dict.fromkeys(numeric, kind) if is_mixed else kind})
            for meaning, kind in kinds.items()
        ),
        support=confirmed_if(len(texts) > MOST_NAMES or not all(map(str.isdecimal, texts))),
    )


def _feature(text: str) -> Feature:
    whole = text.removeprefix("-").isdecimal() and str(int(text)) == text
    return int(text) if whole else text
