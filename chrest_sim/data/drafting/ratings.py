"""Drafts ratings on single trials: their column, their category and their scale."""

import numpy as np

from chrest_sim.core.types import Bools
from chrest_sim.data.column_names import suggests
from chrest_sim.data.drafting.drafter import Drafter
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.features import ABSENT
from chrest_sim.data.tidy.ratings import ratings_in
from chrest_sim.data.tidy.table import DataTable

_PILED = 0.01
_USUAL_SCALES = [(0, 1), (1, 5), (1, 7), (1, 9), (0, 10), (-10, 10), (0, 100), (-100, 100)]


def settle_further_ratings(drafter: Drafter, names: list[str]) -> None:
    """Ratings in place of a response, as in a test, are fitted. Those of confidence are not."""
    table = drafter.table("trials")
    unanswered = ~table.given(table.spec.outcome)
    names = [name for name in names if not suggests(name, "confidence")]
    alone = (n for n in names if _are_tests(table, table.given(n) & unanswered))
    if name := next(alone, None):
        drafter.guess(table, "some trials have only this", rating=name)


def _are_tests(table: DataTable, rows: Bools) -> bool:
    """Whether there are such rows, and they have no right answer, unlike missed trials."""
    return bool(rows.any() and table.given(table.spec.answer)[rows].mean() < 0.5)


def settle_scale(drafter: Drafter) -> None:
    """With a first category of "no", 0 or the like, ratings are of the other."""
    table, categories = drafter.table("trials"), drafter.experiment.categories
    drafter.state(
        "tasks.ratings" if table.spec.outcome else "tasks",
        measure="ratings",
        fitness="log-likelihood",
    )
    ordered = sorted(
        categories, key=lambda each: label_key(each) in ABSENT or suggests(each, "absence")
    )
    drafter.state("experiment", "ratings are of the first", categories=ordered)
    drafter.study()  # It asks about codes for no rating.
    ratings = ratings_in(drafter.table("trials"))
    ratings = ratings[~np.isnan(ratings)]
    used = float(ratings.min()), float(ratings.max())
    usual = next(
        (ends for ends in _USUAL_SCALES if ends[0] <= used[0] and used[1] <= ends[1]), used
    )
    # Ratings pile up at an end, but seldom at the furthest that anyone happened to go.
    piled = [np.count_nonzero(ratings == end) > max(1, _PILED * len(ratings)) for end in used]
    ends = [own if is_end else other for own, other, is_end in zip(used, usual, piled, strict=True)]
    drafter.state("experiment", f"the ratings run from {used[0]:g} to {used[1]:g}", scale=ends)
