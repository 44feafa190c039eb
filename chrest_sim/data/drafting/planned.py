"""Drafts a planned experiment from tables that have a row for each item or block."""

import re

import attrs
import numpy as np

from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Floats
from chrest_sim.data.column_names import suggests, words_of
from chrest_sim.data.drafting import roles
from chrest_sim.data.drafting.evidence import DraftSection, Evidence
from chrest_sim.data.drafting.sources import shared_start
from chrest_sim.data.spelling import is_number
from chrest_sim.data.tidy.stimuli import name_by_features
from chrest_sim.data.tidy.trials import likely_unit
from chrest_sim.data.toml_text import lone_or_list

_FEW_RESPONSES = 5
_NO_VALUES = ("features", "stimulus", "participant", "block", "condition", "time")
_BLOCK = re.compile(r"(?i)(block|blk|b|epoch)[-_. ]?\d+")
_USUAL_BLOCKS = 10


@attrs.frozen
class Values:
    """``counts`` gives each category's column or pattern, which may name ``conditions``."""

    shares: list[str]
    counts: dict[str, str]
    conditions: list[str]
    times: list[str]

    def __bool__(self) -> bool:
        return bool(self.shares or self.counts or self.times)

    @property
    def blocks(self) -> list[str]:
        return list(filter(_BLOCK.fullmatch, self.shares))


def take_values(found: Evidence) -> Values:
    numbers = {n: v[~np.isnan(v)] for n in found.free if (v := found.numbers(n)) is not None}
    times = [name for name in found.named("time") if name in numbers][:1]
    numbers = {name: v for name, v in numbers.items() if not suggests(name, *_NO_VALUES)}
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
        place = places[varying[0]]
        categories = [each.removeprefix(shared_start(place)) for each in place]
        return dict(zip(categories, names, strict=True)), []
    if len(varying) != 2:
        return {name: name for name in names}, []
    # The category changes from one column to the next, and the condition more slowly.
    fast, slow = sorted(varying, key=lambda n: places[n][0] == places[n][1])
    patterns = {p[fast]: "".join([*p[:slow], "{condition}", *p[slow + 1 :]]) for p in pieces}
    return patterns, list(dict.fromkeys(places[slow]))


def _curve_task(found: Evidence, values: Values) -> DraftSection:
    task, names = DraftSection("[[tasks]]"), values.blocks or values.shares[:1]
    means = [np.nanmean(each) for each in map(found.numbers, names) if each is not None]
    errors = means[:1] > means[-1:] or any("err" in plain(name) for name in names)
    task.guess("measure", "errors" if errors else "accuracy", "by the values' name or trend")
    task.state("by", "block")
    _guess_shares(found, task, names)
    return task


def _choice_task(
    found: Evidence, values: Values, categories: list[str], items: list[str]
) -> DraftSection:
    """A wide table has a column for each of the ``items``."""
    task, name = DraftSection("[[tasks]]"), next(iter(values.shares), "")
    if values.counts:
        task.state("measure", "choices")
        task.guess("counts", values.counts, "these are whole numbers")
        task.state("fitness", "log-likelihood")
        return task
    if suggests(name, "correct", "error"):
        task.guess("measure", "errors" if "err" in plain(name) else "accuracy", "by the name")
    else:
        words = [] if items else words_of(name).split()
        category = next((each for each in categories if plain(each) in words), categories[0])
        task.guess("measure", "choice-proportion", "the values are shares")
        task.guess("category", category, "they are the shares of this answer")
    _guess_shares(found, task, items or values.shares[:1])
    return task


def _time_task(found: Evidence, name: str) -> DraftSection:
    task, times = DraftSection("[[tasks]]"), found.numbers(name)
    task.state("measure", "response-time")
    task.guess("values", name, "by its name")
    if times is not None and likely_unit(float(np.nanmedian(times))) == "s":
        task.guess("unit", "s", f"the median is {np.nanmedian(times):.4g}")
    return task


def _guess_shares(found: Evidence, task: DraftSection, names: list[str]) -> None:
    if not names:
        question = f"Which column holds people's values? There are: {listed(found.free)}."
        task.ask("values", question, next(iter(found.free), "p_a"))
        return
    task.guess("values", lone_or_list(names), "these are shares")
    if any(np.nanmax(each) > 1 for each in map(found.numbers, names) if each is not None):
        task.guess("unit", "%", "some are above 1")


def planned_of(found: Evidence, catalogue: Evidence | None) -> list[DraftSection]:
    """``found`` has the human values. It has the stimuli too, unless a catalogue has."""
    experiment, listing, wide_items = DraftSection("[experiment]"), catalogue or found, []
    if catalogue:
        catalogue.take_named("condition")
        _guess_stimuli(catalogue)
        names = _names(catalogue)
        wide_items = [each for each in found.free if plain(each) in map(plain, names)]
        found.set_aside(wide_items)
    human = take_values(found)
    wide = wide_items or human.blocks
    # A mere "id" that each row has for itself is an item's, unless the items are columns.
    found.take_named(
        "participant",
        lambda n: bool(wide) or plain(n) != "id" or found.distinct(n) < len(found.table),
    )
    found.take_named("condition")
    found.take_named("block")
    blocks = found.values(name) if (name := found.roles.block) else human.blocks
    tables = [found.section]
    if catalogue:
        _guess_name(found)
        tables.insert(0, catalogue.section)
    elif blocks and not found.named("stimulus", "features"):
        tables.insert(0, _asking_for_stimuli())
    else:
        _guess_stimuli(found)
    conditions = human.conditions
    if len(tables) > 1:
        experiment.state("stimuli", "stimuli")
        if (name := found.roles.condition) and not (catalogue and catalogue.roles.condition):
            conditions = found.values(name)
    if tables[0] is listing.section:
        categories = _guess_categories(listing, experiment, list(human.counts), conditions)
    else:
        categories = ["A", "B"]
        experiment.guess("categories", categories, "no column names them")
        _state_conditions(experiment, conditions)
    roles.guess_attributes(listing, experiment)
    training = {"kind": "training", "blocks": len(blocks) or _USUAL_BLOCKS}
    if blocks:
        experiment.guess("phases", [training], "the data are a learning curve")
        tasks = [_curve_task(found, human)]
    else:
        experiment.guess("phases", [training, {"kind": "test"}], "the data do not say how long")
        tasks = [_time_task(found, name) for name in human.times]
        if human.shares or human.counts or wide_items or not tasks:
            tasks.insert(0, _choice_task(found, human, categories, wide_items))
    for task in tasks:
        if len(tables) > 1:
            task.state("table", "data")
        if not blocks:
            task.guess("phase", "test", "the values are of a test")
        if catalogue and not (blocks or wide or found.roles.stimulus_columns):
            task.guess("match", "position", "nothing but the order of the rows joins the tables")
    return [*tables, experiment, *tasks]


def _asking_for_stimuli() -> DraftSection:
    section = DraftSection("[tables.stimuli]")
    section.ask("text", "What were the stimuli?", "features, category\n011, A\n100, B")
    section.state("feature_string", "features")
    section.state("category", "category")
    return section


def _guess_name(found: Evidence) -> None:
    roles.guess_name(found)
    unique = [name for name in found.free if len(found.values(name)) == len(found.table)]
    texts = [name for name in unique if not all(map(is_number, found.values(name)))]
    if texts and not found.roles.stimulus:
        found.take("stimulus", texts[0], "each row has its own")


def _guess_stimuli(found: Evidence) -> None:
    found.take_named("category")
    has_string = roles.guess_feature_string(found)
    _guess_name(found)
    if not (has_string or roles.guess_features(found, found.free)):
        roles.ask_for_features(found)


def _names(found: Evidence) -> list[str]:
    """Name the stimuli as a study does: by their names, or else by their features."""
    if name := found.roles.stimulus:
        return found.values(name)
    columns = [map(str, found.labels(each)) for each in found.roles.stimulus_columns]
    return list(dict.fromkeys(map(name_by_features, zip(*columns, strict=True))))


def _state_conditions(experiment: DraftSection, conditions: list[str]) -> None:
    if conditions:
        experiment.guess("conditions", {each: {} for each in conditions}, "they differ in nothing")


def _guess_categories(
    found: Evidence, experiment: DraftSection, counted: list[str], conditions: list[str]
) -> list[str]:
    if name := found.roles.category:
        experiment.guess("categories", found.values(name), "the values of that column")
        _state_conditions(experiment, conditions)
        return found.values(name)
    names = _names(found)
    by_letter = {c: [n for n in names if re.fullmatch(rf"(?i){c}[-_ ]?\d+", n)] for c in "ABCD"}
    members = {category: own for category, own in by_letter.items() if own}
    categories = counted or (list(members) if len(members) > 1 else ["A", "B"])
    reason = "by the names of the counts" if counted else "no column names them"
    experiment.guess("categories", categories, reason)
    example = {category: names[n : n + 2] for n, category in zip((0, 2), categories, strict=False)}
    question = "Which stimuli were trained in each category"
    if conditions:
        each = {name: {"members": example} for name in conditions[:2]}
        experiment.ask("conditions", f"{question}, in each of {listed(conditions)}?", each)
    elif list(map(plain, members)) == list(map(plain, categories)):
        experiment.guess("members", members, "by the letters in their names")
    else:
        experiment.ask("members", f"{question}? They are: {listed(names)}.", example)
    return categories
