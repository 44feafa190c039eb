"""Response times: their means and quantiles, of all responses or of each kind."""

import math
from collections.abc import Sequence
from typing import ClassVar, Literal, get_args

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.types import Floats, Ints, as_tuple
from chrest_sim.tasks.measure import TrialMeasure

Split = Literal["choice", "accuracy", "none"]
PLAUSIBLE_MS = (50, 200_000)
USUAL_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
BINS = 64


def require_milliseconds(times: Floats) -> None:
    """Refuse times whose median no person could have, as those are in another unit."""
    median, (least, most) = np.median(times), PLAUSIBLE_MS
    if not least <= median <= most:
        likely = "seconds, read as ms" if median < least else "ms, read as seconds"
        raise InputError(f"The median time is {median:,g} ms. Are they {likely}? Give their unit.")


class ResponseTime(TrialMeasure):
    """The mean time of all responses, right or wrong."""

    name: ClassVar[str] = "response-time"
    in_words: ClassVar[str] = "the mean response time"
    unit: ClassVar[str] = "ms"
    possible: ClassVar[tuple[float, float]] = (0, math.inf)
    reads: ClassVar[tuple[str, ...]] = ("time_ms",)
    needs: ClassVar[str] = "a time"

    def check_human(self, values: Floats) -> None:
        super().check_human(values)
        require_milliseconds(values)

    def lacking(self, predicted: Floats) -> str:
        # Relative to 0, a time is NaN.
        timed = np.nan_to_num(predicted).any()
        return "" if timed else "it gives no times. Give it a parameter response_ms."

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return trials["time_ms"].to_numpy()

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return responses.response_ms

    def worst(self, condition: Condition) -> float:
        phase = condition.phase(self.phase)
        return phase.deadline_ms or phase.interval_ms


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.nan))


@attrs.frozen
class SplitTimes(ResponseTime):
    """Each kind of response is weighed by how likely it is."""

    reads_choice_times: ClassVar[bool] = True

    split: Split = attrs.field(default="choice", kw_only=True)

    @property
    def reads(self) -> tuple[str, ...]:  # type: ignore[override]
        return "time_ms", *{"choice": ["response"], "accuracy": ["correct"]}.get(self.split, ())

    def check(self, condition: Condition) -> None:
        super().check(condition)
        if self.split not in get_args(Split):
            raise InputError(f"split cannot be {self.split!r}. Use choice, accuracy or none.")
        if condition.design.response != "choice":
            raise InputError(f"{self.name} needs choices. Measure response-time.")

    def kinds(self, categories: Sequence[str]) -> Sequence[str]:
        return {"choice": categories, "accuracy": ("right", "wrong")}.get(self.split, ("",))

    def by_kind(self, values: Floats, responses: Responses) -> Floats:
        """Sum [model, participant, trial, category, part] over the categories of each kind."""
        if self.split == "choice":
            return values
        if self.split == "none":
            return np.asarray(values.sum(axis=3, keepdims=True))
        answer, categories = responses.answer[..., None, None], np.arange(values.shape[3])[:, None]
        kinds = categories == answer, (categories != answer) & (answer >= 0)
        return np.stack([(values * kind).sum(axis=3) for kind in kinds], axis=3)

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return np.where(self._kind_of(trials).isna(), np.nan, trials["time_ms"])

    def _kind_of(self, trials: pd.DataFrame) -> "pd.Series[float]":
        if self.split == "choice":
            return trials["response"].cat.codes.astype(float)
        return 1 - trials["correct"] if self.split == "accuracy" else 0 * trials["time_ms"]

    def _observed(self, trials: pd.DataFrame, groups: Ints, shares: Sequence[float]) -> Floats:
        """Return means or, at some shares, quantiles. A kind that nobody gave has NaN."""
        given = trials["response"].cat.categories if self.split == "choice" else ()
        count = len(self.kinds(list(given)))
        places = groups * count + self._kind_of(trials).astype(int)
        times = trials["time_ms"].groupby(np.asarray(places))
        found = pd.concat([times.quantile(each) for each in shares] or [times.mean()], axis=1)
        whole = found.reindex(range((groups.max() + 1) * count))
        return whole.to_numpy().reshape(groups.max() + 1, -1)


class ChoiceTime(SplitTimes):
    """The mean time of each choice, or of right and of wrong answers."""

    name: ClassVar[str] = "choice-time"
    in_words: ClassVar[str] = "the mean time of each kind of response"

    def variants(self, categories: Sequence[str]) -> Sequence[str]:
        return self.kinds(categories)

    def width(self, categories: Sequence[str]) -> int:
        return 2 * len(self.kinds(categories))

    def values(self, responses: Responses, condition: Condition) -> Floats:
        chances = responses.probabilities
        return self.by_kind(np.stack([chances * responses.choice_ms, chances], axis=4), responses)

    def combined(self, parts: Floats) -> Floats:
        return _ratio(parts[..., ::2], parts[..., 1::2])

    def observed(self, trials: pd.DataFrame, groups: Ints) -> Floats:
        return self._observed(trials, groups, ())


@attrs.frozen
class TimeQuantiles(SplitTimes):
    """Quantiles of the times of all responses, of each choice, or of right and of wrong answers.

    A model's times are counted in bins, which are finest over the ``span_ms`` of the human values.
    """

    name: ClassVar[str] = "time-quantiles"
    in_words: ClassVar[str] = "the quantiles of response time"
    reads_distribution: ClassVar[bool] = True

    split: Split = attrs.field(default="none", kw_only=True)
    quantiles: tuple[float, ...] = attrs.field(
        default=USUAL_QUANTILES, converter=as_tuple, kw_only=True
    )
    span_ms: tuple[float, ...] = attrs.field(default=(), converter=as_tuple, kw_only=True)

    def check(self, condition: Condition) -> None:
        super().check(condition)
        if not self.quantiles or not all(0 < each < 1 for each in self.quantiles):
            raise InputError("Give quantiles between 0 and 1, like [0.1, 0.5, 0.9].")

    def suited_to(self, human: Floats) -> "TimeQuantiles":
        positive = human[human > 0]
        span = self.span_ms or ((positive.min(), positive.max()) if positive.size else (200, 5_000))
        return attrs.evolve(self, span_ms=tuple(map(float, span)))

    @property
    def edges_ms(self) -> Floats:
        low, high = self.span_ms
        middle = np.geomspace(low / 1.5, high * 1.5, BINS - 8)
        below, above = middle[0] / np.array([4, 2]), middle[-1] * 2.0 ** np.arange(1, 7)
        return np.hstack([0, below, middle, above])

    def variants(self, categories: Sequence[str]) -> Sequence[str]:
        kinds = self.kinds(categories)
        return [f"{kind} {share:g}".strip() for kind in kinds for share in self.quantiles]

    def width(self, categories: Sequence[str]) -> int:
        return 2 * BINS * len(self.kinds(categories))

    def values(self, responses: Responses, condition: Condition) -> Floats:
        """Each bin has its share and, if the theory gives single times, their sum."""
        edges, times = self.edges_ms, responses.choice_ms[..., None]
        parts = np.zeros((*responses.probabilities.shape, 2, BINS))
        if (below := responses.time_cdfs(edges[1:-1])) is not None:
            parts[..., 0, :] = np.diff(below, prepend=0, append=1)
        else:
            parts[..., 0, :] = edges[1:-1].searchsorted(times) == np.arange(BINS)
            parts[..., 1, :] = parts[..., 0, :] * times
        parts *= responses.probabilities[..., None, None]
        return self.by_kind(parts.reshape(*parts.shape[:4], -1), responses)

    def combined(self, parts: Floats) -> Floats:
        shares, sums = np.moveaxis(parts.reshape(*parts.shape[:-1], -1, 2, BINS), -2, 0)
        ends, edges, found = shares.cumsum(axis=-1), self.edges_ms, []
        for quantile in self.quantiles:
            wanted = quantile * ends[..., -1:]
            place = (ends < wanted).sum(axis=-1, keepdims=True)
            share, end, total = (np.take_along_axis(a, place, -1) for a in (shares, ends, sums))
            spread = edges[place + 1] - _ratio(end - wanted, share) * np.diff(edges)[place]
            is_single = sums.any(axis=-1, keepdims=True) | (shares[..., :1] == ends[..., -1:])
            found.append(np.where(is_single, _ratio(total, share), spread))
        return np.concatenate(found, axis=-1).reshape(*parts.shape[:-1], -1)

    def observed(self, trials: pd.DataFrame, groups: Ints) -> Floats:
        return self._observed(trials, groups, self.quantiles)
