"""Finds what response keys meant. Only a score can confirm that: right answers do not."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.names import listed
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.column_names import suggests
from chrest_sim.data.diagnosis.feedback import false_feedback
from chrest_sim.data.diagnosis.sessions import Sessions
from chrest_sim.data.issues import Issue, Reply, Support
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.trials import as_scores, tidied

_USUAL_SHARE, _FAR_BELOW_CHANCE, _MOST_GROUPS = 0.8, 0.7, 8
_MOST_CODES, _RARE = 3, 0.05  # More codes in no_response, on more of the trials, may hide errors.


def unreadable_responses(found: Sessions) -> Iterator[Issue]:
    """Tasks with filters are left to refuse the rows that they score."""
    table, categories = found.table, found.spec.categories
    if "answered" in table.known or any(each.where or each.condition for each in found.tasks):
        return
    table = found.only(table.known["responds"]).table
    if table.spec.response and categories and not table.spec.other_keys:
        yield from _about_keys(table, table.spec.response, categories)
    if found.tasks:
        tidied(table, ["answered"], categories)


@attrs.frozen(eq=False)
class _Presses:
    """Trials with a usual key and a right answer. A score, if any, says which were ``right``."""

    table: DataTable
    keys: list[str]
    categories: list[str]
    key: Ints
    right: Bools

    @classmethod
    def of(cls, table: DataTable, response: str, categories: list[str]) -> "_Presses":
        keys = sorted(table.loose(response).value_counts().nlargest(len(categories)).index)
        key = table.loose(response).set_categories(keys).codes
        scores = as_scores(table, table.spec.score)
        rows = (key >= 0) & (table.known["answer"].codes >= 0)
        rows &= np.isfinite(scores) | (not table.spec.score)
        return cls(table.only(rows), keys, categories, key[rows], scores[rows] != 0)

    def stated(self) -> Ints | None:
        """Return the keys' meanings, if the study gives them all."""
        meant = [label_key(self.table.spec.keys.get(each, each)) for each in self.keys]
        names = list(map(label_key, self.categories))
        return np.array(list(map(names.index, meant)), int) if set(meant) <= set(names) else None

    def meanings(self, rows: Bools | slice = slice(None)) -> Ints:
        """Give each key a category of its own, so that the most of these trials agree."""
        from scipy.optimize import linear_sum_assignment

        tallies: Floats = np.zeros((len(self.keys), len(self.categories)))
        places = self.key[rows], self.table.known["answer"].codes[rows]
        np.add.at(tallies, places, np.where(self.right[rows], 1, -1))
        return linear_sum_assignment(tallies, maximize=True)[1]

    def agree(self, meanings: Ints) -> Bools:
        return np.asarray((meanings[self.key] == self.table.known["answer"].codes) == self.right)

    def written(self, meanings: Ints) -> dict[str, str]:
        return {key: self.categories[n] for key, n in zip(self.keys, meanings, strict=True)}

    def exceptions(
        self, name: str, least: float, usual: Ints
    ) -> tuple[list[dict[str, Any]], Bools, bool]:
        """Return other keys for a column's values that agree less, their rows, and if all agree."""
        codes, agree = self.table.loose(name).codes, self.agree(usual)
        odd = pd.Series(agree).groupby(codes).transform("mean").to_numpy() < least
        values, all_agree = dict[tuple[int, ...], list[str]](), True
        for rows in (codes == code for code in np.unique(codes[odd])):
            own = self.meanings(rows)
            values.setdefault(tuple(own), []).append(self.table.text_at(name, int(rows.argmax())))
            all_agree &= bool(self.agree(own)[rows].all())
        found = [{"where": {name: v}, "keys": self.written(np.array(k))} for k, v in values.items()]
        return found, odd, all_agree


def below_chance(found: Sessions) -> Iterator[Issue]:
    """Responses that have the names of the categories may still be counterbalanced keys."""
    table, roles, categories = found.table, found.table.spec, found.spec.categories
    is_unscored = roles.response and not (roles.score or roles.other_keys)
    if not (is_unscored and categories and "correct" in table.known):
        return
    rows = found.answered & ~np.isnan(table.known["correct"])
    trials = np.bincount(found.session[rows])
    right = np.bincount(found.session[rows], table.known["correct"][rows])
    chance = trials / len(categories)
    poor = right < np.minimum(chance * _FAR_BELOW_CHANCE, chance - 2 * np.sqrt(chance))
    if poor.sum() < max(2, len(poor) / 3):
        return
    presses = _Presses.of(found.only(rows).table, roles.named("response"), categories)
    if (stated := presses.stated()) is None:
        return
    replies, support = _swap(presses, stated)
    # Whoever stated the keys has said what they meant, unless a column or everyone disagrees.
    if support == "likely" or not roles.keys or poor.all():
        cause = f"In {table.title}, {poor.mean():.0%} of the people are far below chance."
        yield from found.asking("below chance", cause, *replies, support=support)


def flattered(found: Sessions) -> Iterator[Issue]:
    """Look for lines that only make people look right."""
    table, roles = found.table, found.table.spec
    if not (roles.response and found.spec.categories):
        return
    dropped = [each for each in roles.no_response if not suggests(each, "no answer")]
    rows = table.given(roles.response) & ~found.answered & table.known["responds"]
    if len(dropped) > _MOST_CODES and rows.mean() > _RARE:
        cause = f"no_response leaves out {rows.sum():,} responses of {len(dropped)} kinds."
        cause += " If those were errors, list them among the categories instead."
        yield from found.asking("changed responses", cause)
    who = roles.named("participant")
    by_person = [each.where for each in roles.other_keys if list(each.where) == [who]]
    if by_person and not roles.score:
        people = table.values(who, np.any([chosen_rows(table, each) for each in by_person], axis=0))
        if 3 * len(people) < table.distinct(who):
            cause = f"Only {who} {listed(people)} had other_keys, and no column confirms that."
            reply = table.reply("they only learnt poorly", other_keys=[])
            yield from found.asking("changed responses", cause, reply)


def _about_keys(table: DataTable, response: str, categories: list[str]) -> Iterator[Issue]:
    presses, roles = _Presses.of(table, response, categories), table.spec
    keys, usual, stated = presses.keys, presses.meanings(), presses.stated()
    if stated is None:
        names, meant = set(map(label_key, categories)), presses.written(usual).items()
        shared = [label_key(key) == label_key(own) for key, own in meant if label_key(key) in names]
        pressed = table.loose(response).isin(keys).sum()
        is_usual = pressed > _USUAL_SHARE * table.given(response).sum()
        if roles.keys or (shared and all(shared)) or not is_usual:
            return  # The others are strays, and no keys.
    elif not roles.score or presses.agree(stated).all():
        return
    cause = f"In {table.title}, {response} holds {listed(keys)}. Which category did each stand for?"
    plainly = table.reply("all had the same keys", keys=presses.written(usual))
    if not len(presses.table):
        yield Issue(cause, plainly, support="example")
    elif roles.score:
        yield _by_scores(presses, cause, usual)
    else:
        swapped, support = _swap(presses, usual)
        yield Issue(cause, *([*swapped, plainly] if support == "likely" else [plainly, *swapped]))


def _groups(table: DataTable) -> list[str]:
    few = [n for n in table.free if table.has_at_most(_MOST_GROUPS, n)]
    return [*(n for n in few if table.loose(n).notna().all()), table.spec.named("participant")]


def _by_scores(presses: _Presses, cause: str, usual: Ints) -> Issue:
    table, score, keys = presses.table, presses.table.spec.score, presses.written(usual)
    if not (wrong := ~presses.agree(usual)).any():
        return Issue(cause, table.reply("so the scores agree", keys=keys), support="confirmed")
    for name in _groups(table):
        others, _, all_agree = presses.exceptions(name, 1, usual)
        if all_agree:
            reply = table.reply("so the scores agree", keys=keys, other_keys=others)
            return Issue(cause, reply, support="confirmed")
    cause = f"{score} contradicts the response and the category on {wrong.sum():,} trials."
    role = "correct" if table.spec.correct else "error"
    unused = table.reply(f"{score} says nothing of what people saw", shown="", **{role: ""})
    replies = false_feedback(table, score or ""), unused.along_with(ignored=[score])
    is_named = suggests(score or "", "feedback")
    return Issue(
        table.at(int(wrong.argmax()), cause), *replies, support="likely" if is_named else "example"
    )


def _swap(presses: _Presses, usual: Ints) -> tuple[list[Reply], Support]:
    """Offer other keys to those far below chance. It is likely only if a column sets them apart."""
    table, who = presses.table, presses.table.spec.named("participant")
    least, everyone = _FAR_BELOW_CHANCE / len(presses.categories), table.distinct(who)
    groups = [n for n in _groups(table) if table.follows_from(n, who)]
    for name in [*(n for n in groups if 2 * table.distinct(n) <= everyone), who]:
        others, rows, _ = presses.exceptions(name, least, usual)
        if 3 * table.only(rows).distinct(who) >= everyone:
            break
    meaning = f"{name} {listed(table.only(rows).texts(name))}, far below chance, had other keys"
    reply = table.reply(meaning, other_keys=others, keys=presses.written(usual))
    return [reply] if others else [], "example" if name == who else "likely"
