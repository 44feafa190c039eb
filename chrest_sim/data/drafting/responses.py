"""Guesses which columns of a table of trials hold the response, the right answer and the time."""

from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd

from chrest_sim.core.names import listed
from chrest_sim.core.types import Bools
from chrest_sim.data.column_names import suggests
from chrest_sim.data.drafting.evidence import Evidence
from chrest_sim.data.entries import holding
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy import times
from chrest_sim.data.tidy.trials import NO, RIGHT, WRONG, YES

_MOST_CATEGORIES = 30
_STRAY_SHARE = 0.02
_WORSE_THAN_CHANCE = 0.35
_SCORES = {*YES, *NO, *RIGHT, *WRONG}


def has_trials(found: Evidence) -> bool:
    """Whether some column holds single responses, or says whether each was right."""
    rows = len(found.table)
    responses = [name for name in found.named("response") if len(found.values(name)) < 0.7 * rows]
    scores = [name for name in found.named("correct", "error") if _is_score(found, name)]
    repeats = found.is_headerless and any(found.distinct(each) < rows / 8 for each in found.free)
    return rows > 3 and bool(responses or scores or repeats)


def _saying(found: Evidence, name: str, words: Collection[str]) -> Bools:
    return holding(found.labels(name), lambda text: label_key(text) in words)


def _is_score(found: Evidence, name: str) -> bool:
    return bool(_saying(found, name, _SCORES).sum() > 0.8 * found.given(name).sum())


def leave_out_other_rows(found: Evidence) -> None:
    """Keep those sorts of row that have a right answer, or the same responses as such rows."""
    if not (rights := found.named("category", "associate")):
        return
    taught, answered = found.given(rights[0]), np.zeros(len(found.table), dtype=bool)
    taught &= ~found.table.ragged
    for name in found.named("response")[:1]:
        answered = np.isin(found.codes(name), found.codes(name)[taught]) & found.given(name)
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
    if (name := found.role("time")) and (values := found.numbers(name)) is not None:
        median = np.median(values[values > 0]) if (values > 0).any() else 0
        unit = times.likely_unit(median)
        found.section.guess("time_unit", unit, f"the median is {median:.4g}")
        if codes := [*np.unique(values[values < 0]).tolist(), *times.likely_codes(values, unit)]:
            found.section.guess("no_time", codes, "these look like codes")


def guess_answers(found: Evidence) -> list[str]:
    """Guess the score, the response, the right answer and the keys. Return the categories."""
    _guess_score(found)
    found.take_named("response", lambda name: not suggests(name, "category"))
    response, right = found.role("response"), _scored_right(found)
    if not found.named("category"):
        found.take_named("associate", partial(_is_associate, found))
    if found.role("associate"):
        return []
    few = [name for name in found.free if 1 < len(found.values(name)) <= _MOST_CATEGORIES]
    _guess_category(found, few, right)
    if response is None and right is None:
        question = f"Which column holds the response? There are: {listed(few)}."
        found.section.ask("response", question, few[-1] if few else "response")
    category = found.role("category")
    if response and category:
        _guess_keys(found, response, category, right)
    return found.values(name) if (name := category or response) else []


def _guess_score(found: Evidence) -> None:
    for role, word in (("correct", "correct"), ("error", "error"), ("correct", "feedback")):
        for name in filter(partial(_is_score, found), found.named(word)):
            # A column of 1 and 0 that is called feedback says whether there was any.
            if word != "feedback" or _saying(found, name, RIGHT).any():
                found.take(role, name, "by its name and values")
                return


def _scored_right(found: Evidence) -> Bools | None:
    if (name := found.role("correct", "error")) is None:
        return None
    others = [text for text in found.values(name) if label_key(text) not in _SCORES]
    if others and not found.role("response"):
        found.section.guess("no_response", others, "these say neither right nor wrong")
    yes = YES if found.role("correct") else NO
    return _saying(found, name, {*RIGHT, *yes})


def _is_associate(found: Evidence, name: str) -> bool:
    """There are as many associates as cues, but fewer categories than stimuli."""
    count = len(found.values(name))
    return any(len(found.values(each)) <= count for each in found.named("stimulus"))


def _guess_category(found: Evidence, few: list[str], right: Bools | None) -> None:
    named = [*found.named("category"), *found.named("associate", "correct")]
    named = [name for name in named if name in few]
    proven = [name for name in [*named, *few] if _explains(found, name, right)]
    if proven:
        found.take("category", proven[0], "the response is scored right just when it is this")
    elif named:
        found.take("category", named[0], "by its name")
    else:
        question = f"Which column holds the right category? There are: {listed(few)}."
        found.section.ask("category", question, next(iter(few), "category"))


def _explains(found: Evidence, name: str, right: Bools | None) -> bool:
    if right is None or (response := found.role("response")) is None:
        return False
    given, stated = (np.asarray(found.labels(each), dtype=object) for each in (response, name))
    known = found.given(response) & found.given(name)
    return bool(known.any() and np.mean((given == stated)[known] == right[known]) > 0.99)


def _guess_keys(found: Evidence, response: str, category: str, right: Bools | None) -> None:
    roles = {"key": response, "category": category, "who": str(found.role("participant"))}
    trials = pd.DataFrame({k: found.labels(name) for k, name in roles.items()}, dtype=object)
    names = set(map(label_key, found.values(category)))
    shares = trials["key"].value_counts(normalize=True)
    usual = shares[shares > _STRAY_SHARE].index[: len(names)]
    others = [key for key in found.values(response) if label_key(key) not in names]
    if usual.isin(others).any():
        telling = trials[trials["key"].isin(usual) & (True if right is None else right)].dropna()
        keys = _meanings(telling)
        reason = "so most responses are right" if right is None else "so the scores agree"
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
        who = found.role("participant")
        value = [{"where": {who: names}, "keys": dict(own)} for own, names in people.items()]
        found.section.guess("other_keys", value, "these people had the keys another way round")


def _meanings(trials: pd.DataFrame) -> dict[str, str]:
    """Give each key a category of its own, so that as many trials as can be are right."""
    from scipy.optimize import linear_sum_assignment

    counts = pd.crosstab(trials["key"], trials["category"])
    pairs = zip(*linear_sum_assignment(counts.to_numpy(), maximize=True), strict=True)
    return {counts.index[int(key)]: counts.columns[int(category)] for key, category in pairs}
