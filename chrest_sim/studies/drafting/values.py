"""Guesses which columns of a table hold people's values, and drafts the tasks that read them."""

import re

import attrs
import numpy as np

from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Floats
from chrest_sim.studies.drafting.evidence import Evidence
from chrest_sim.studies.drafting.sections import Section
from chrest_sim.studies.drafting.sources import shared_start
from chrest_sim.tasks.data import senses
from chrest_sim.tasks.data.times import PLAUSIBLE_MS

_FEW_RESPONSES = 5
_NO_VALUES = ("features", "stimulus", "participant", "block", "condition", "time")
_BLOCK = re.compile(r"(?i)(block|blk|b|epoch)[-_. ]?\d+")


@attrs.frozen
class Values:
    """``counts`` gives each category's column or pattern, which may name ``conditions``."""

    shares: list[str]
    counts: dict[str, str]
    conditions: list[str]
    times: list[str]

    def __bool__(self) -> bool:
        return bool(self.shares or self.counts or self.times)


def take_values(found: Evidence) -> Values:
    numbers = {n: v[~np.isnan(v)] for n in found.free if (v := found.numbers(n)) is not None}
    times = [name for name in found.named("time") if name in numbers][:1]
    numbers = {name: v for name, v in numbers.items() if not senses.suggests(name, *_NO_VALUES)}
    named = [name for name in found.named("share", "correct", "error") if name in numbers]
    named = [name for name in named if numbers[name].min() >= 0 and numbers[name].max() <= 100]
    counts = [name for name, values in numbers.items() if _are_counts(name, values)]
    counts = [] if named or len(counts) < 2 or all(map(_BLOCK.fullmatch, counts)) else counts
    others = [name for name, values in numbers.items() if _are_shares(name, values)]
    shares = named or ([] if counts else others)
    found.set_aside([*shares, *counts, *times])
    return Values(shares, *_by_category(counts), times)


def _are_shares(name: str, values: Floats) -> bool:
    """Mere 0s and 1s are more likely a feature."""
    within = values.min() >= 0 and values.max() <= 1
    return bool(_BLOCK.fullmatch(name) or (within and (values % 1).any()))


def _are_counts(name: str, values: Floats) -> bool:
    whole = values.min() >= 0 and not (values % 1).any()
    return bool(whole and values.max() > _FEW_RESPONSES and plain(name) not in ("n", "total"))


def _by_category(names: list[str]) -> tuple[dict[str, str], list[str]]:
    """Find the categories, and any conditions, in the parts of these names that vary."""
    pieces = [re.split(r"([\W_]+)", name) for name in names]
    places = list(zip(*pieces, strict=True)) if len(set(map(len, pieces))) == 1 else []
    varying = [n for n, place in enumerate(places) if len(set(place)) > 1]
    if len(varying) == 1:
        categories = [
            each.removeprefix(shared_start(places[varying[0]])) for each in places[varying[0]]
        ]
        return dict(zip(categories, names, strict=True)), []
    if len(varying) != 2:
        return {name: name for name in names}, []
    # The category changes from one column to the next, and the condition more slowly.
    fast, slow = sorted(varying, key=lambda n: places[n][0] == places[n][1])
    patterns = {p[fast]: "".join([*p[:slow], "{condition}", *p[slow + 1 :]]) for p in pieces}
    return patterns, list(dict.fromkeys(places[slow]))


def wide_blocks(values: Values) -> list[str]:
    return list(filter(_BLOCK.fullmatch, values.shares))


def curve_task(found: Evidence, values: Values) -> Section:
    task, names = Section("[[tasks]]"), wide_blocks(values) or values.shares[:1]
    means = [np.nanmean(each) for each in map(found.numbers, names) if each is not None]
    errors = means[:1] > means[-1:] or any("err" in plain(name) for name in names)
    task.guess("measure", "errors" if errors else "accuracy", "by the values' name or trend")
    task.state("by", "block")
    _guess_shares(found, task, names)
    return task


def choice_task(
    found: Evidence, values: Values, categories: list[str], items: list[str]
) -> Section:
    """A wide table has a column for each of the ``items``."""
    task, name = Section("[[tasks]]"), next(iter(values.shares), "")
    if values.counts:
        task.state("measure", "choices")
        task.guess("counts", values.counts, "these are whole numbers")
        task.state("fitness", "log-likelihood")
        return task
    if senses.suggests(name, "correct", "error"):
        task.guess("measure", "errors" if "err" in plain(name) else "accuracy", "by the name")
    else:
        words = senses.words_of(name).split() * (not items)
        category = next((each for each in categories if plain(each) in words), categories[0])
        task.guess("measure", "choice-proportion", "the values are shares")
        task.guess("category", category, "they are the shares of this answer")
    _guess_shares(found, task, items or values.shares[:1])
    return task


def time_task(found: Evidence, name: str) -> Section:
    task, times = Section("[[tasks]]"), found.numbers(name)
    task.state("measure", "response-time")
    task.guess("values", name, "by its name")
    if times is not None and np.nanmedian(times) < PLAUSIBLE_MS[0]:
        task.guess("unit", "s", f"the median is {np.nanmedian(times):.4g}")
    return task


def _guess_shares(found: Evidence, task: Section, names: list[str]) -> None:
    if not names:
        question = f"Which column holds people's values? There are: {listed(found.free)}."
        task.ask("values", question, next(iter(found.free), "p_a"))
        return
    task.guess("values", names if names[1:] else names[0], "these are shares")
    if any(np.nanmax(each) > 1 for each in map(found.numbers, names) if each is not None):
        task.guess("unit", "%", "some are above 1")
