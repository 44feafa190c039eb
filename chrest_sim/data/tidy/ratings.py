"""Reads ratings, and finds the scale that they were given on."""

from collections.abc import Sequence

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.rating_scale import MOST_POINTS, RatingScale
from chrest_sim.core.types import Floats
from chrest_sim.data.issues import Issue, Reply
from chrest_sim.data.spelling import is_number, number
from chrest_sim.data.tidy.table import DataTable


def ratings_in(table: DataTable) -> Floats:
    """Return NaN where there is none."""
    roles = table.spec
    ratings = table.numbers_given(roles.named("rating"))
    codes = [number(each, lambda: ".") for each in roles.no_response if is_number(each)]
    if roles.response not in (None, roles.rating):  # Its codes may be true ratings.
        others = ratings[~np.isin(ratings, codes) & ~np.isnan(ratings)]
        low, high = others.min(initial=0), others.max(initial=0)
        codes = [each for each in codes if not low <= each <= high]
    return np.where(np.isin(ratings, codes), np.nan, ratings)


def scale_in(table: DataTable, ends: Sequence[float]) -> RatingScale | None:
    """Its ends are those stated, or else those used. It has as few points as hold all ratings."""
    if len(ends) not in (0, 2):
        raise InputError("A scale needs its lowest and its highest rating, like [0, 100].")
    if not table.spec.rating:
        return _stated(*ends) if ends else None
    ratings = ratings_in(table)
    used = np.unique(ratings[~np.isnan(ratings)])
    if len(used) < 2:
        raise InputError(f"{table.title}: column {table.spec.rating!r} has no ratings that differ.")
    low, high = ends or _ends_used(table, used)
    scale = RatingScale(low, high)
    table.refuse(
        (ratings < scale.low) | (ratings > scale.high),
        lambda row: (
            f"the rating {ratings[row]:g} is not on the scale from {scale.low:g} to "
            f"{scale.high:g}. If it means that there was none, list it in no_response."
        ),
    )
    shares = (used - scale.low) / (scale.high - scale.low)
    fitting = (n for n in range(1, MOST_POINTS) if np.allclose(shares * n, np.rint(shares * n)))
    return RatingScale(scale.low, scale.high, next(fitting, MOST_POINTS - 1) + 1)


def _stated(low: float, high: float) -> RatingScale:
    is_whole = low.is_integer() and high.is_integer() and 1 < high - low < MOST_POINTS
    return RatingScale(low, high, int(high - low) + 1 if is_whole else MOST_POINTS)


def _ends_used(table: DataTable, used: Floats) -> tuple[float, float]:
    """Ask about a value that may be a code for none, as 999 or -1 may."""
    low, high = float(used[0]), float(used[-1])
    for end, others in ((low, used[1:]), (high, used[:-1])):
        is_far = len(others) > 2 and abs(others - end).min() > np.ptp(others)
        if is_far or (end < 0 <= others.min() and -end < high):
            raise Issue(
                f"{table.title}: the rating {end:g} lies apart from all others.",
                table.reply("it means none", no_response=[*table.spec.no_response, f"{end:g}"]),
                Reply("it is a rating", {"scale": [low, high]}),
            )
    return low, high
