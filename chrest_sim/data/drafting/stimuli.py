"""Guesses which columns say what was shown."""

import re
from collections.abc import Collection

from chrest_sim.core.errors import MAX_STIMULI, InputError
from chrest_sim.core.names import listed
from chrest_sim.data.column_names import suggests
from chrest_sim.data.drafting.evidence import DraftSection, Evidence
from chrest_sim.data.spelling import are_measurements
from chrest_sim.data.tidy.features import bare, split_all

_MOST_VALUES = 8
_NO_FEATURES = ("participant", "condition", "block", "trial", "onset", "run", "phase", "feedback")


def guess_feature_string(found: Evidence) -> bool:
    """Look for a column whose values split evenly, into parts that each have a few values."""
    suggested = found.named("features", "stimulus")
    for name in dict.fromkeys([*suggested, *found.free]):
        texts = found.values(name)
        if not 1 < len(texts) <= MAX_STIMULI:
            continue
        span = _packed(texts, suggested=name in suggested)
        if span or (name in suggested and _is_listing(texts)) or _are_cues(texts):
            found.take("feature_string", name, f"it holds {listed(texts[:2])}")
            if span and span != [1, len(texts[0])]:
                found.section.guess("characters", span, "the others never vary")
            return True
    return False


def guess_name(found: Evidence) -> None:
    """Several numbered columns, like cue1 and cue2, are features and no name."""
    several = len(found.named("features")) > 1
    found.take_named("stimulus", lambda name: not (several and name[-1].isdigit()))


def _packed(texts: list[str], *, suggested: bool) -> list[int] | None:
    """Return the first and last of the characters that vary, if each of those is a feature."""
    if len(set(map(len, texts))) > 1:
        return None
    places = [set(place) for place in zip(*texts, strict=True)]
    varying = [n for n, place in enumerate(places) if len(place) > 1]
    inner = places[varying[0] : varying[-1] + 1] if varying else []
    symbols = "".join(sorted(set[str]().union(*inner)))
    if symbols == "01":
        likely = suggested or texts[0].startswith("0")
    else:
        # Names such as A1, A2, B1, or 11, 12, 13, have few symbols too.
        counted = symbols.isdecimal() and len(inner) == 2 and len(symbols) > 3
        likely = suggested and len(symbols) <= 4 and not counted
        likely &= symbols.isdecimal() or symbols.isalpha()
    if len(inner) < 2 or not likely:
        return None
    # Digits that never vary may be features, unless they are part of a longer name.
    return [1, len(places)] if texts[0].isdecimal() else [varying[0] + 1, varying[-1] + 1]


def _is_listing(texts: list[str]) -> bool:
    try:
        found = split_all(texts, None, equally=True)
    except InputError:
        return False
    spelt = all(each == tuple(bare(text)) for each, text in zip(found, texts, strict=True))
    return not spelt and len(set(map(len, found))) == 1 and len(found[0]) > 1


def _are_cues(texts: list[str]) -> bool:
    """Lists of unequal length, like fever and fever+rash, whose words come up again."""
    lists = [re.split(r"\s*[+&,]\s*", text) for text in texts]
    words = [word for each in lists for word in each]
    recur = len(set(words)) < len(words) and all(word[:1].isalpha() for word in words)
    return recur and len(set(map(len, lists))) > 1


def guess_features(found: Evidence, candidates: list[str]) -> bool:
    """Take the candidates whose names suggest features, or else all that could be some."""

    def could_be(name: str) -> bool:
        count, measured = len(found.values(name)), found.numbers(name) is not None
        return count > 1 and (count <= _MOST_VALUES or measured)

    possible = [n for n in candidates if could_be(n) and not suggests(n, *_NO_FEATURES)]
    named = [name for name in possible if suggests(name, "features")]
    if possible:
        reason = "by their names" if named else "they are left over, and vary with the stimulus"
        found.take("features", named or possible, reason)
    return bool(possible)


def ask_for_features(found: Evidence) -> None:
    if (name := found.role("stimulus")) is None:
        question = f"Which columns hold the features? There are: {listed(found.free)}."
        found.section.ask("features", question, found.free[:2] or ["colour", "size"])
        return
    names = found.values(name)
    question = f"What are the features of {listed(names)}?"
    found.section.ask("features_of", question, dict(zip(names, ["0110", "0011"], strict=False)))


def guess_attributes(found: Evidence, experiment: DraftSection) -> None:
    if (name := found.role("feature_string")) and _are_cues(found.values(name)):
        experiment.guess("attributes", "cues", "each stimulus lists those that are present")
        return
    attributes = _attributes(found)
    kinds = {name: "continuous" for name, values in attributes.items() if are_measurements(values)}
    if kinds:
        value = "continuous" if len(kinds) == len(attributes) else kinds
        experiment.guess("attributes", value, 'they hold numbers. For mere names: "nominal"')


def _attributes(found: Evidence) -> dict[str, Collection[str]]:
    if (name := found.role("feature_string")) is None:
        return {each: found.values(each) for each in found.section.values.get("features", ())}
    first, last = found.section.values.get("characters", (1, None))
    texts = [text[first - 1 : last] for text in found.values(name)]
    places = zip(*split_all(texts, None, equally=True), strict=False)
    return {f"d{number}": set(place) for number, place in enumerate(places, start=1)}
