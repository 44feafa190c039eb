"""Finds the response or rating, the right answer and the score. Each may confirm the others."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

import attrs
import numpy as np

from chrest_sim.core.errors import MAX_CATEGORIES
from chrest_sim.data.column_names import suggests
from chrest_sim.data.drafting.drafter import Drafter, choice
from chrest_sim.data.issues import Issue, Reply
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.features import ABSENT
from chrest_sim.data.tidy.ratings import ratings_in
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.trials import as_scores, says_right_or_wrong

_MOST_UNNAMED = 12
_HINTS = ("answer", "associate", "correct")
_NO_ANSWERS = ("trial", "block", "run", "phase", "participant", "features", "stimulus", "time")
_PILED = 0.01  # More than this share of ratings at the highest or lowest marks an end.
_USUAL_SCALES = [(0, 1), (1, 5), (1, 7), (1, 9), (0, 10), (-10, 10), (0, 100), (-100, 100)]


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
        names = self.table.named("category")
        return [name for name in names if self.table.has_at_most(MAX_CATEGORIES, name)]

    @cached_property
    def score(self) -> str | None:
        """A column called correct may hold the right answer, as 0 or 1."""
        is_unambiguous = self.categories or all(map(self.is_fixed, self.responses))
        names = (n for n in scores_in(self.table) if is_unambiguous or not self.is_fixed(n))
        return next(names, None)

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
        scored, right = table.only(rows), table.only(rows & (scores == 1))
        is_one_to_one = right.are_alike(response, category, who) and right.distinct(response) > 1
        errs = (scores[rows] == 0).any() and not scored.are_alike(response, category, who)
        is_decided = scored.follows_from(scores[rows].astype(int), who, response, category)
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
    found, pairs = _Candidates(table, responses), []
    cues, targets = table.named("stimulus")[:1], table.named("associate")[:1]
    are_named = cues and targets and not found.categories
    # There are as many associates as cues, but fewer categories than stimuli.
    if are_named and table.distinct(*targets) >= table.distinct(*cues):
        table = drafter.guess(table, "by its name", feature_string=cues[0], associate=targets[0])
        score = next(iter(scores_in(table)), None)
        if responses or not score:
            drafter.settle(choice(table, "response", responses, len(responses) == 1))
    else:
        score, pairs = found.score, sorted(found.pairs(), reverse=True)
        if pairs or responses or not (score and (found.categories or has_categories_elsewhere)):
            drafter.settle(_about_response(found, pairs))
        _settle_category(drafter, found, pairs, has_categories_elsewhere)
    table, is_proven = drafter.table("trials"), any(pair.explains_score for pair in pairs)
    if score in table.free and (is_proven or says_right_or_wrong(table, score)):
        role = "error" if suggests(score, "error") else "correct"
        drafter.guess(table, "by its name and values", **{role: score})


def _named_responses(drafter: Drafter) -> list[str]:
    """A list of the allowed keys is none. Columns that take turns, as in PsychoPy, become one."""
    table = drafter.table("trials")
    names = [name for name in table.named("response") if not suggests(name, "category")]
    varied = [n for n in names if not table.follows_from(n, table.spec.named("participant"))]
    names = [name for name in varied if len(table.values(name)) > 1] or names
    turns = [name for name in names if set(table.values(name)) <= set(table.values(names[0]))]
    if len(turns) < 2 or np.sum(list(map(table.given, turns)), axis=0).max() > 1:
        return names
    merged, components = {"any response": turns}, {name.split(".")[0] for name in turns}
    for role, joint in (("correct", "any correct"), ("time", "any rt")):
        own = [name for name in table.named(role) if name.split(".")[0] in components]
        merged |= {joint: own} if len(own) == len(turns) else {}
    drafter.guess(table, "each trial has one of each", merged=merged)
    return ["any response"]


def _best(pairs: list[_Pair]) -> list[_Pair]:
    return [pair for pair in pairs if pair[:4] == pairs[0][:4]]


def _about_response(found: _Candidates, pairs: list[_Pair]) -> Issue:
    table, rivals = found.table, [pair.response for pair in _best(pairs)] or found.responses
    are_one = all(table.same(rivals[0], each)[table.given(each)].all() for each in rivals)
    is_sure = are_one and (found.is_response_named or any(pair.explains_score for pair in pairs))
    names = [pair.response for pair in pairs] or found.responses or found.unnamed
    names = names or [n for n in table.free if len(table.values(n)) == 2 and n != found.score]
    return choice(table, "response", names, is_sure)


def _settle_category(
    drafter: Drafter, found: _Candidates, pairs: list[_Pair], is_elsewhere: bool
) -> None:
    """With two responses, a score gives the category."""
    table = drafter.table("trials")
    pairs = [pair for pair in pairs if pair.response == table.spec.response]
    if not (rivals := [pair.category for pair in _best(pairs)] or found.categories):
        usual = usual_responses(table, table.spec.response) if table.spec.response else []
        taught = {"members": {k: [] for k in usual}, "phases": [{"kind": "study", "blocks": 1}]}
        described = Reply("it has only the test of stimuli that you list", taught)
        if not (is_elsewhere or (found.score and len(usual) == 2)):
            drafter.settle(choice(table, "category", [], False, described))
        return
    best = rivals[0]
    is_alone = len(rivals) == 1 or suggests(best, *_HINTS)  # A feature may decide the category.
    is_sure = best in found.categories or (is_alone and any(pair.explains_score for pair in pairs))
    is_sure |= suggests(best, *_HINTS) and found.is_fixed(best)
    # The outcome that was shown may differ from the answer that was scored.
    rivals = rivals + [name for name in found.categories if table.same(best, name).any()]
    for each in rivals:
        both = table.only(table.given(each) & table.given(best))
        is_sure &= both.are_alike(best, each) and table.given(each).sum() <= table.given(best).sum()
    names = [*rivals, *(pair.category for pair in pairs)]
    drafter.settle(choice(table, "category", names, is_sure))


def settle_further_ratings(drafter: Drafter, names: list[str]) -> None:
    """Ratings in place of a response, as in a test, are fitted. Those of confidence are not."""
    table = drafter.table("trials")
    unanswered = ~table.given(table.spec.outcome)
    for name in (each for each in names if not suggests(each, "confidence")):
        rows = table.given(name) & unanswered
        # Unlike missed trials, those of a test have no right answer.
        if rows.any() and table.given(table.spec.answer)[rows].mean() < 0.5:
            drafter.guess(table, "some trials have only this", rating=name)
            return


def settle_scale(drafter: Drafter) -> None:
    """With a first category of "no", 0 or the like, ratings are of the other."""
    table, categories = drafter.table("trials"), drafter.experiment.categories
    section = "tasks.ratings" if table.spec.outcome else "tasks"
    drafter.state(section, measure="ratings", fitness="log-likelihood")
    ordered = sorted(categories, key=lambda c: label_key(c) in ABSENT or suggests(c, "absence"))
    drafter.state("experiment", "ratings are of the first", categories=ordered)
    drafter.study()  # It asks about codes for no rating.
    ratings = ratings_in(drafter.table("trials"))
    ratings = ratings[~np.isnan(ratings)]
    used = float(ratings.min()), float(ratings.max())
    wide_enough = (ends for ends in _USUAL_SCALES if ends[0] <= used[0] and used[1] <= ends[1])
    usual = next(wide_enough, used)
    # Ratings pile up at an end, but seldom at the furthest that anyone happened to go.
    piled = [np.count_nonzero(ratings == end) > max(1, _PILED * len(ratings)) for end in used]
    ends = [own if is_end else other for own, other, is_end in zip(used, usual, piled, strict=True)]
    drafter.state("experiment", f"the ratings run from {used[0]:g} to {used[1]:g}", scale=ends)
