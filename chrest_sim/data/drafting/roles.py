"""Guesses which columns hold the response, the right answer, the time and the stimulus."""

import re
from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd

from chrest_sim.core.errors import MAX_STIMULI, InputError
from chrest_sim.core.names import listed
from chrest_sim.core.types import Bools
from chrest_sim.data.column_names import suggests
from chrest_sim.data.drafting.evidence import DraftSection, Evidence
from chrest_sim.data.entries import holding
from chrest_sim.data.spelling import are_measurements, label_key
from chrest_sim.data.tidy.features import bare, split_all
from chrest_sim.data.tidy.trials import RIGHT, SCORES, likely_codes, likely_unit, scored_right

_MOST_CATEGORIES = 30
_STRAY_SHARE = 0.02
_WORSE_THAN_CHANCE = 0.35
_MOST_VALUES = 8
_NO_FEATURES = ("participant", "condition", "block", "trial", "onset", "run", "phase", "feedback")


def has_trials(found: Evidence) -> bool:
    """Whether some column holds single responses, or says whether each was right."""
    rows = len(found.table)
    responses = [name for name in found.named("response") if len(found.values(name)) < 0.7 * rows]
    scores = [name for name in found.named("correct", "error") if _is_score(found, name)]
    repeats = found.roles.columns and any(found.distinct(each) < rows / 8 for each in found.free)
    return rows > 3 and bool(responses or scores or repeats)


def _saying(found: Evidence, name: str, words: Collection[str]) -> Bools:
    return holding(found.labels(name), lambda text: label_key(text) in words)


def _is_score(found: Evidence, name: str) -> bool:
    return bool(_saying(found, name, SCORES).sum() > 0.8 * found.given(name).sum())


def leave_out_other_rows(found: Evidence) -> None:
    """Keep those sorts of row that have a right answer, or the same responses as such rows."""
    if not (rights := found.named("category", "associate")):
        return
    taught = found.given(rights[0]) & ~found.table.ragged
    answered = np.zeros_like(taught)
    if responses := found.named("response"):
        codes = found.codes(responses[0])
        answered = np.isin(codes, codes[taught]) & found.given(responses[0])
    rows = pd.DataFrame({"taught": taught, "answered": answered})
    options = {}
    for name in found.sorting():
        shares = rows.groupby(found.codes(name)).transform("mean")
        kept = np.asarray((shares["taught"] > 0) | (shares["answered"] > 0.8))
        if kept.any() and not kept.all() and found.given(name)[kept].all():
            options[name] = kept
    if options:
        name = min(options, key=lambda each: options[each].sum())
        found.restrict(options[name])
        found.section.guess("where", {name: found.values(name)}, "the other rows are no trials")


def guess_time(found: Evidence) -> None:
    found.take_named("time", lambda name: found.numbers(name) is not None)
    if (name := found.roles.time) and (values := found.numbers(name)) is not None:
        median = np.median(values[values > 0]) if (values > 0).any() else 0
        unit = likely_unit(median)
        found.section.guess("time_unit", unit, f"the median is {median:.4g}")
        if codes := [*np.unique(values[values < 0]).tolist(), *likely_codes(values, unit)]:
            found.section.guess("no_time", codes, "these look like codes")


def guess_answers(found: Evidence) -> list[str]:
    """Guess the score, the response, the right answer and the keys. Return the categories."""
    _guess_score(found)
    found.take_named("response", lambda name: not suggests(name, "category"))
    response, score = found.roles.response, found.roles.score
    scores = found.values(score) if score and not response else []
    if others := [text for text in scores if label_key(text) not in SCORES]:
        found.section.guess("no_response", others, "these say neither right nor wrong")
    if not found.named("category"):
        found.take_named("associate", partial(_is_associate, found))
    if found.roles.associate:
        return []
    few = [name for name in found.free if 1 < len(found.values(name)) <= _MOST_CATEGORIES]
    _guess_category(found, few)
    if not (response or score):
        question = f"Which column holds the response? There are: {listed(few)}."
        found.section.ask("response", question, few[-1] if few else "response")
    category = found.roles.category
    if response and category:
        _guess_keys(found, response, category)
    return found.values(name) if (name := category or response) else []


def _guess_score(found: Evidence) -> None:
    for role, word in (("correct", "correct"), ("error", "error"), ("correct", "feedback")):
        for name in filter(partial(_is_score, found), found.named(word)):
            # A column of 1 and 0 that is called feedback says whether there was any.
            if word != "feedback" or _saying(found, name, RIGHT).any():
                found.take(role, name, "by its name and values")
                return


def _is_associate(found: Evidence, name: str) -> bool:
    """There are as many associates as cues, but fewer categories than stimuli."""
    count = len(found.values(name))
    return any(len(found.values(each)) <= count for each in found.named("stimulus"))


def _guess_category(found: Evidence, few: list[str]) -> None:
    named = [*found.named("category"), *found.named("associate", "correct")]
    named = [name for name in named if name in few]
    proven = [name for name in [*named, *few] if _explains(found, name)]
    if proven:
        found.take("category", proven[0], "the response is scored right just when it is this")
    elif named:
        found.take("category", named[0], "by its name")
    else:
        question = f"Which column holds the right category? There are: {listed(few)}."
        found.section.ask("category", question, next(iter(few), "category"))


def _explains(found: Evidence, name: str) -> bool:
    response = found.roles.response
    if not (response and found.roles.score):
        return False
    given, stated = (np.asarray(found.labels(each), dtype=object) for each in (response, name))
    known, right = found.given(response) & found.given(name), scored_right(found.table)
    return bool(known.any() and np.mean((given == stated)[known] == right[known]) > 0.99)


def _guess_keys(found: Evidence, response: str, category: str) -> None:
    columns = {"key": response, "category": category, "who": found.roles.named("participant")}
    trials = pd.DataFrame({k: found.labels(name) for k, name in columns.items()}, dtype=object)
    names = set(map(label_key, found.values(category)))
    shares = trials["key"].value_counts(normalize=True)
    usual = shares[shares > _STRAY_SHARE].index[: len(names)]
    others = [key for key in found.values(response) if label_key(key) not in names]
    if usual.isin(others).any():
        telling = trials[scored_right(found.table)] if found.roles.score else trials
        telling = telling[telling["key"].isin(usual)].dropna()
        keys = _meanings(telling)
        reason = "so the scores agree" if found.roles.score else "so most responses are right"
        found.section.guess("keys", keys, reason)
        _guess_other_keys(found, telling, keys)
    if strays := [key for key in others if key not in usual]:
        found.section.guess("no_response", strays, "these are none of the usual responses")


def _guess_other_keys(found: Evidence, trials: pd.DataFrame, keys: dict[str, str]) -> None:
    people: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for person, own in trials.groupby("who"):
        if (own["key"].map(keys) == own["category"]).mean() < _WORSE_THAN_CHANCE:
            people.setdefault(tuple(_meanings(own).items()), []).append(str(person))
    if people:
        who = found.roles.participant
        value = [{"where": {who: names}, "keys": dict(own)} for own, names in people.items()]
        found.section.guess("other_keys", value, "these people had the keys another way round")


def _meanings(trials: pd.DataFrame) -> dict[str, str]:
    """Give each key a category of its own, so that as many trials as can be are right."""
    from scipy.optimize import linear_sum_assignment

    counts = pd.crosstab(trials["key"], trials["category"])
    pairs = zip(*linear_sum_assignment(counts.to_numpy(), maximize=True), strict=True)
    return {counts.index[int(key)]: counts.columns[int(category)] for key, category in pairs}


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
                found.take("characters", span, "the others never vary")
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
    if (name := found.roles.stimulus) is None:
        question = f"Which columns hold the features? There are: {listed(found.free)}."
        found.section.ask("features", question, found.free[:2] or ["colour", "size"])
        return
    names = found.values(name)
    question = f"What are the features of {listed(names)}?"
    found.section.ask("features_of", question, dict(zip(names, ["0110", "0011"], strict=False)))


def guess_attributes(found: Evidence, experiment: DraftSection) -> None:
    if (name := found.roles.feature_string) and _are_cues(found.values(name)):
        experiment.guess("attributes", "cues", "each stimulus lists those that are present")
        return
    attributes = _attributes(found)
    kinds = {name: "continuous" for name, values in attributes.items() if are_measurements(values)}
    if kinds:
        value = "continuous" if len(kinds) == len(attributes) else kinds
        experiment.guess("attributes", value, 'they hold numbers. For mere names: "nominal"')


def _attributes(found: Evidence) -> dict[str, Collection[str]]:
    if (name := found.roles.feature_string) is None:
        return {each: found.values(each) for each in found.roles.features}
    first, last = found.roles.characters or (1, None)
    texts = [text[first - 1 : last] for text in found.values(name)]
    places = zip(*split_all(texts, None, equally=True), strict=False)
    return {f"d{number}": set(place) for number, place in enumerate(places, start=1)}
