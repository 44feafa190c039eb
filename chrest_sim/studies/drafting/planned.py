"""Drafts a planned experiment from tables that have a row for each item or block."""

import re

from chrest_sim.core.names import listed, plain
from chrest_sim.studies.drafting import stimuli, values
from chrest_sim.studies.drafting.evidence import Evidence
from chrest_sim.studies.drafting.sections import Section
from chrest_sim.tasks.data.spelling import is_number

_USUAL_BLOCKS = 10


def planned_of(found: Evidence, catalogue: Evidence | None) -> list[Section]:
    """``found`` has the human values. It has the stimuli too, unless a catalogue has."""
    experiment, listing, wide_items = Section("[experiment]"), catalogue or found, []
    if catalogue:
        catalogue.take_named("condition")
        _guess_stimuli(catalogue)
        names = _names(catalogue)
        wide_items = [each for each in found.free if plain(each) in map(plain, names)]
        found.set_aside(wide_items)
    human = values.take_values(found)
    wide = wide_items or values.wide_blocks(human)
    # A mere "id" that each row has for itself is an item's, unless the items are columns.
    found.take_named(
        "participant",
        lambda n: bool(wide) or plain(n) != "id" or found.distinct(n) < len(found.table),
    )
    found.take_named("condition")
    found.take_named("block")
    blocks = found.values(name) if (name := found.role("block")) else values.wide_blocks(human)
    tables = [each.section for each in dict.fromkeys([listing, found])]
    if catalogue:
        _guess_name(found)
    elif blocks and not found.named("stimulus", "features"):
        tables.insert(0, _asking_for_stimuli())
    else:
        _guess_stimuli(found)
    if tables[1:]:
        experiment.state("stimuli", "stimuli")
    own = (
        found.role("condition")
        if tables[1:] and not (catalogue and catalogue.role("condition"))
        else None
    )
    conditions = found.values(own) if own else human.conditions
    if tables[0] is not listing.section:
        categories = ["A", "B"]
        experiment.guess("categories", categories, "no column names them")
        _state_conditions(experiment, conditions)
    else:
        categories = _guess_categories(listing, experiment, list(human.counts), conditions)
    stimuli.guess_attributes(listing, experiment)
    training = {"kind": "training", "blocks": len(blocks) or _USUAL_BLOCKS}
    if blocks:
        experiment.guess("phases", [training], "the data are a learning curve")
        tasks = [values.curve_task(found, human)]
    else:
        experiment.guess("phases", [training, {"kind": "test"}], "the data do not say how long")
        tasks = [values.time_task(found, name) for name in human.times]
        if human.shares or human.counts or wide_items or not tasks:
            tasks.insert(0, values.choice_task(found, human, categories, wide_items))
    for task in tasks:
        if tables[1:]:
            task.state("table", "data")
        if not blocks:
            task.guess("phase", "test", "the values are of a test")
        if catalogue and not (blocks or wide or found.stimulus_columns):
            task.guess("match", "position", "nothing but the order of the rows joins the tables")
    return [*tables, experiment, *tasks]


def _asking_for_stimuli() -> Section:
    section = Section("[tables.stimuli]")
    section.ask("text", "What were the stimuli?", "features, category\n011, A\n100, B")
    section.state("feature_string", "features")
    section.state("category", "category")
    return section


def _guess_name(found: Evidence) -> None:
    stimuli.guess_name(found)
    unique = [name for name in found.free if len(found.values(name)) == len(found.table)]
    texts = [name for name in unique if not all(map(is_number, found.values(name)))]
    if texts and not found.role("stimulus"):
        found.take("stimulus", texts[0], "each row has its own")


def _guess_stimuli(found: Evidence) -> None:
    found.take_named("category")
    has_string = stimuli.guess_feature_string(found)
    _guess_name(found)
    if not (has_string or stimuli.guess_features(found, found.free)):
        stimuli.ask_for_features(found)


def _names(found: Evidence) -> list[str]:
    """Name the stimuli as a study does: by their names, or else by their features."""
    if name := found.role("stimulus"):
        return found.values(name)
    rows = zip(*(map(str, found.labels(each)) for each in found.stimulus_columns), strict=True)
    spelt = (("" if all(len(part) == 1 for part in row) else " ").join(row) for row in rows)
    return list(dict.fromkeys(spelt))


def _state_conditions(experiment: Section, conditions: list[str]) -> None:
    if conditions:
        experiment.guess("conditions", {each: {} for each in conditions}, "they differ in nothing")


def _guess_categories(
    found: Evidence, experiment: Section, counted: list[str], conditions: list[str]
) -> list[str]:
    if name := found.role("category"):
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
