"""Finds what response keys meant. Only a score can confirm that: right answers do not."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.names import listed
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.diagnosis.sessions import Sessions
from chrest_sim.data.issues import Issue
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.trials import FALSE_FEEDBACK, as_scores, tidied

_USUAL_SHARE, _FAR_BELOW_CHANCE, _MOST_GROUPS = 0.8, 0.7, 8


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

    def exceptions(self, name: str, least: float) -> tuple[list[dict[str, Any]], Bools, bool]:
        """Return other keys for a column's values that agree less, their rows, and if all agree."""
        codes, agree = self.table.loose(name).codes, self.agree(self.meanings())
        odd = np.bincount(codes, agree) / np.bincount(codes) < least
        values, all_agree = dict[tuple[int, ...], list[str]](), True
        for code in np.flatnonzero(odd):
            own = self.meanings(codes == code)
            values.setdefault(tuple(own), []).append(self.table.values(name)[code])
            all_agree &= bool(self.agree(own)[codes == code].all())
        found = [{"where": {name: v}, "keys": self.written(np.array(k))} for k, v in values.items()]
        return found, odd[codes], all_agree


def _about_keys(table: DataTable, response: str, categories: list[str]) -> Iterator[Issue]:
    roles, counts = table.spec, table.loose(response).value_counts()
    keys = sorted(counts.nlargest(len(categories)).index)
    key, scores = table.loose(response).set_categories(keys).codes, as_scores(table, roles.score)
    rows = (key >= 0) & (table.known["answer"].codes >= 0) & ~(np.isnan(scores) & bool(roles.score))
    presses = _Presses(table.only(rows), keys, categories, key[rows], scores[rows] != 0)
    usual, names = presses.meanings(), list(map(label_key, categories))
    stated = {"keys": presses.written(usual)}
    cause = f"In {table.title}, {response} holds {listed(keys)}. Which category did each stand for?"
    plainly = table.reply("all had the same keys", **stated)
    meant = [label_key(roles.keys.get(each, each)) for each in keys]
    if set(meant) - set(names):
        shared = [names[n] == each for n, each in zip(usual, meant, strict=True) if each in names]
        is_usual = counts[keys].sum() > _USUAL_SHARE * counts.sum()
        if roles.keys or (shared and all(shared)) or not is_usual:
            return  # The others are strays, and no keys.
    elif not roles.score or presses.agree(np.array(list(map(names.index, meant)))).all():
        return
    if not rows.any():
        yield Issue(cause, plainly, support="example")
    elif roles.score:
        yield _by_scores(presses, cause, stated)
    else:
        yield _by_accuracy(presses, cause, stated)


def _groups(table: DataTable) -> list[str]:
    few = [n for n in table.free if table.has_at_most(_MOST_GROUPS, n) and table.given(n).all()]
    return [*few, table.spec.named("participant")]


def _by_scores(presses: _Presses, cause: str, stated: dict[str, Any]) -> Issue:
    table, score = presses.table, presses.table.spec.score
    if not (wrong := ~presses.agree(presses.meanings())).any():
        return Issue(cause, table.reply("so the scores agree", **stated), support="confirmed")
    for name in _groups(table):
        others, _, all_agree = presses.exceptions(name, 1)
        if all_agree:
            reply = table.reply("so the scores agree", **stated, other_keys=others)
            return Issue(cause, reply, support="confirmed")
    cause = f"{score} contradicts the response and the category on {wrong.sum():,} trials."
    unused = table.reply("it is no score", **{"correct" if table.spec.correct else "error": ""})
    cause = table.at(int(wrong.argmax()), f"{cause} {FALSE_FEEDBACK}")
    return Issue(cause, unused.along_with(ignored=[score]), support="example")


def _by_accuracy(presses: _Presses, cause: str, stated: dict[str, Any]) -> Issue:
    """A few people below chance are more likely poor learners than a counterbalanced group."""
    table, who = presses.table, presses.table.spec.named("participant")
    plainly = table.reply("all had the same keys", **stated)
    for name in (each for each in _groups(table) if table.follows_from(each, who)):
        others, rows, _ = presses.exceptions(name, _FAR_BELOW_CHANCE / len(presses.categories))
        people = table.only(rows).distinct(who)
        are_many = people > 1 and 3 * people >= table.distinct(who)
        if are_many or (people and name == who):
            swapped = table.reply(f"keys differed by {name}", other_keys=others, **stated)
            cause += f" With the same keys, {name} {listed(table.values(name, rows))} did badly."
            return Issue(cause, *([swapped, plainly] if are_many else [plainly, swapped]))
    return Issue(cause, plainly)
