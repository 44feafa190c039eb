"""Finds the response, the right answer and the score, each of which may confirm the others."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

import attrs
import numpy as np

from chrest_sim.core.errors import MAX_CATEGORIES
from chrest_sim.data.column_names import suggests
from chrest_sim.data.drafting.drafter import Drafter, choice
from chrest_sim.data.issues import Reply
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.trials import as_scores, says_right_or_wrong

_MOST_UNNAMED = 12
_HINTS = ("answer", "associate", "correct")
_NO_ANSWERS = ("trial", "block", "run", "phase", "participant", "features", "stimulus", "time")


def scores_in(table: DataTable) -> list[str]:
    names = [*table.named("correct"), *table.named("error"), *table.named("feedback")]
    return [n for n in names if np.isfinite(as_scores(table, n)).sum() > 0.8 * table.given(n).sum()]


def usual_responses(table: DataTable, response: str) -> list[str]:
    shares = table.loose(response).value_counts() / table.given(response).sum()
    return [each for each in shares.index[shares > 0.05] if not suggests(each, "no answer")]


class _Pair(NamedTuple):
    """What speaks for a response and a category. Only the first four fields are evidence."""

    explains_score: bool
    has_name: bool
    share_labels: bool
    naming: int
    agreement: int
    constancy: int
    response: str
    category: str


@attrs.frozen(eq=False, slots=False)
class _Candidates:
    table: DataTable
    responses: list[str]

    @cached_property
    def categories(self) -> list[str]:
        return [
            n for n in self.table.named("category") if self.table.has_at_most(MAX_CATEGORIES, n)
        ]

    @cached_property
    def score(self) -> str | None:
        """A column called correct may hold the right answer, as 0 or 1."""
        is_unambiguous = self.categories or all(map(self.is_fixed, self.responses))
        return next(
            (n for n in scores_in(self.table) if is_unambiguous or not self.is_fixed(n)), None
        )

    @cached_property
    def unnamed(self) -> list[str]:
        few = [n for n in self.table.free if self.table.has_at_most(_MOST_UNNAMED, n)]
        return [name for name in few if name != self.score and not suggests(name, *_NO_ANSWERS)]

    @cached_property
    def shown(self) -> list[str]:
        return self.table.named("stimulus") or self.table.named("features")

    @property
    def is_response_named(self) -> bool:
        """An answer may be the person's or the right one, unless another column is the latter."""
        return any(self.categories or not suggests(name, "answer") for name in self.responses)

    def is_fixed(self, name: str) -> bool:
        """Whether it follows from the stimulus, as a right answer does."""
        table = self.table
        keys = [table.spec.named("participant"), *self.shown]
        has_repeats = len(keys) > 1 and 2 * table.distinct(*keys) <= len(table)
        return has_repeats and table.distinct(name) > 1 and table.follows_from(name, *keys)

    def explain(self, response: str, category: str) -> bool:
        """Whether a response is scored right just when it is each person's key for the category."""
        table, who = self.table, self.table.spec.named("participant")
        scores = as_scores(table, self.score)
        rows = table.given(response) & table.given(category) & np.isfinite(scores)
        if not (rows & (scores == 1)).any():
            return False
        if np.mean((table.same(response, category) == scores)[rows]) > 0.99:
            return True
        right = table.only(rows & (scores == 1))
        is_one_to_one = right.are_alike(response, category, who) and right.distinct(response) > 1
        errs = (scores[rows] == 0).any() and not table.only(rows).are_alike(response, category, who)
        is_decided = table.only(rows).follows_from(
            scores[rows].astype(int), who, response, category
        )
        return bool(is_one_to_one and errs and is_decided)

    def pairs(self) -> Iterator[_Pair]:
        """A column whose name says nothing must explain the score, or have the other's labels."""
        table = self.table
        rights = dict.fromkeys([*self.categories, *self.unnamed])
        responses = self.responses if self.is_response_named else self.unnamed
        for response, category in product(responses, rights):
            if response == category or response in self.categories:
                continue
            labels = [set(map(label_key, table.values(n))) for n in (response, category)]
            explains, share = self.explain(response, category), len(labels[0] & labels[1]) > 1
            naming = 2 * (category in self.categories) + suggests(category, *_HINTS)
            is_possible = self.is_response_named or not self.score
            if explains or (is_possible and (naming or (share and not self.categories))):
                shown = self.shown or set(self.unnamed) - {response}
                kinds = table.distinct(table.spec.named("participant"), *shown, category)
                evidence = explains, naming > 0, share, naming + (response in self.responses)
                agreement = round(10 * table.same(response, category).mean())
                yield _Pair(*evidence, agreement, -kinds, response, category)


def settle_answers(drafter: Drafter, has_categories_elsewhere: bool) -> None:
    responses = _named_responses(drafter)
    table = drafter.table("trials")
    found, is_proven = _Candidates(table, responses), False
    cues, targets = table.named("stimulus")[:1], table.named("associate")[:1]
    # There are as many associates as cues, but fewer categories than stimuli.
    if (
        cues
        and targets
        and not found.categories
        and table.distinct(*targets) >= table.distinct(*cues)
    ):
        table = drafter.guess(table, "by its name", feature_string=cues[0], associate=targets[0])
        score = next(iter(scores_in(table)), None)
        if responses or not score:
            drafter.settle(choice(table, "response", responses, len(responses) == 1))
    else:
        score, is_proven = found.score, _settle_choices(drafter, found, has_categories_elsewhere)
    table = drafter.table("trials")
    if score in table.free and (is_proven or says_right_or_wrong(table, score)):
        role = "error" if suggests(score, "error") else "correct"
        drafter.guess(table, "by its name and values", **{role: score})


def _named_responses(drafter: Drafter) -> list[str]:
    """A list of the allowed keys is none. Columns that take turns, as in PsychoPy, become one."""
    table = drafter.table("trials")
    names = [name for name in table.named("response") if not suggests(name, "category")]
    varied = (name for name in names if len(table.values(name)) > 1)
    names = [
        n for n in varied if not table.follows_from(n, table.spec.named("participant"))
    ] or names
    turns = [name for name in names if set(table.values(name)) <= set(table.values(names[0]))]
    if len(turns) > 1 and np.sum(list(map(table.given, turns)), axis=0).max() == 1:
        merged = {"any response": turns}
        for role, name in (("correct", "any correct"), ("time", "any rt")):
            own = [
                n
                for n in table.named(role)
                if any(n.split(".")[0] == t.split(".")[0] for t in turns)
            ]
            merged |= {name: own} if len(own) == len(turns) else {}
        drafter.guess(table, "each trial has one of each", merged=merged)
        return ["any response"]
    return names


def _settle_choices(drafter: Drafter, found: _Candidates, has_categories_elsewhere: bool) -> bool:
    """Return whether the score has confirmed the response and the category."""
    table, pairs = found.table, sorted(found.pairs(), reverse=True)
    tied = [pair for pair in pairs if pair[:4] == pairs[0][:4]]
    is_proven = any(pair.explains_score for pair in tied)
    if (
        pairs
        or found.responses
        or not (found.score and (found.categories or has_categories_elsewhere))
    ):
        rivals = [pair.response for pair in tied] or found.responses
        are_one = all(table.same(rivals[0], each)[table.given(each)].all() for each in rivals)
        names = [pair.response for pair in pairs] or found.responses or found.unnamed
        names = names or [n for n in table.free if len(table.values(n)) == 2 and n != found.score]
        drafter.settle(
            choice(table, "response", names, (found.is_response_named or is_proven) and are_one)
        )
    table = drafter.rows("trials")
    response = table.spec.response
    usual = usual_responses(table, response) if response else []
    names = [pair.category for pair in pairs if pair.response == response] or found.categories
    if names or not (has_categories_elsewhere or (found.score and len(usual) == 2)):
        rivals = [pair.category for pair in tied if pair.response == response] or names
        is_named = bool(rivals) and rivals[0] in found.categories
        is_hinted = bool(rivals) and suggests(rivals[0], *_HINTS)
        is_sure = is_proven or is_named or (is_hinted and found.is_fixed(rivals[0]))
        rivals += [n for n in found.categories if rivals and table.same(rivals[0], n).any()]
        for each in rivals:
            is_sure &= table.only(table.given(each) & table.given(rivals[0])).are_alike(
                rivals[0], each
            )
            is_sure &= table.given(each).sum() <= table.given(rivals[0]).sum()
        taught = {"members": {k: [] for k in usual}, "phases": [{"kind": "study", "blocks": 1}]}
        more = [] if names else [Reply("it has only the test of stimuli that you list", taught)]
        drafter.settle(choice(table, "category", names + rivals, is_sure, *more))
    return is_proven
