"""Finds the columns that hold a stimulus's name and features."""

import re
from collections.abc import Collection, Iterator

import attrs

from chrest_sim.core.errors import MAX_STIMULI, InputError
from chrest_sim.core.names import listed
from chrest_sim.data.column_names import suggests
from chrest_sim.data.diagnosis.roles import revealed_by, spells_category
from chrest_sim.data.diagnosis.sessions import Sessions, in_stretches
from chrest_sim.data.drafting.drafter import Drafter, choice
from chrest_sim.data.drafting.sources import shared_start
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spelling import is_number
from chrest_sim.data.tidy.features import bare, split_all
from chrest_sim.data.tidy.stimuli import MOST_NAMES
from chrest_sim.data.tidy.table import DataTable, joined

OTHER_ROLES = (
    *("participant", "condition", "problem", "block", "trial", "onset", "run", "phase", "feedback"),
    *("reward", "points", "loss"),
    *("category", "response", "correct", "error", "rating", "time", "log", "screen"),
)
_FEW_LEVELS, _MOST_LISTED = 4, 200
_QUESTION = "What are the features of the stimuli?"


def settle_string(drafter: Drafter, table: DataTable) -> bool:
    """Look for a column whose values split into features. Say whether there is one."""
    found = sorted(_strings(table), key=lambda each: not each[1])
    if found:
        first = found[0][0].lines["feature_string"]
        rivals = (reply.lines["feature_string"] for reply, is_sure in found if is_sure)
        is_sure = found[0][1] and all(table.are_alike(first, each) for each in rivals)
        replies = (reply for reply, _ in found)
        support = confirmed_if(is_sure)
        drafter.settle(Issue(_QUESTION, *replies, support=support, columns=table.free))
    return bool(found)


def _strings(table: DataTable) -> Iterator[tuple[Reply, bool]]:
    suggested = table.named("features", "stimulus")
    for name in dict.fromkeys(suggested + _without_a_use(table)):
        texts = table.values(name) if table.has_at_most(MAX_STIMULI, name) else []
        if len(texts) < 2 or spells_category(table, name):
            continue
        reply = table.reply(f"{name} spells them, as in {listed(texts[:2])}", feature_string=name)
        if _are_cues(texts):
            yield reply.along_with(attributes="cues"), True
        elif span := _packed(texts):
            cut = {} if span == [1, max(map(len, texts))] else {"characters": span}
            is_binary = {c for text in texts for c in text[span[0] - 1 : span[1]]} == {"0", "1"}
            is_sure = is_binary and name in suggested and len(set(map(len, texts))) == 1
            if is_binary or name in suggested:
                yield attrs.evolve(reply, lines=reply.lines | cut), is_sure
        elif name in suggested and (places := _listing(texts)):
            yield reply, all(1 < len(set(each)) <= _FEW_LEVELS for each in places)


def _packed(texts: list[str]) -> list[int] | None:
    """Return the first and last of the characters that vary, if each of those may be a feature."""
    places = [set(place) for place in zip(*texts, strict=False)]
    is_even = len(set(map(len, texts))) == 1
    varying = [n for n, each in enumerate(places) if len(each) > 1 and (is_even or each < {*"012"})]
    inner = places[varying[0] : varying[-1] + 1] if varying else []
    symbols = "".join(set[str]().union(*inner))
    # Names such as A1, A2, B1, or 11, 12, 13, have few symbols too.
    most = _FEW_LEVELS - (symbols.isdecimal() and len(inner) == 2)
    if len(inner) < 2 or len(symbols) > most or not (symbols.isdecimal() or symbols.isalpha()):
        return None
    # Digits that never vary may be features, unless they are part of a longer name.
    if all(map(str.isdecimal, texts)):
        return [1, len(places)] if is_even else None
    return [varying[0] + 1, varying[-1] + 1]


def _listing(texts: list[str]) -> list[tuple[str, ...]]:
    """Return the values at each place of lists such as star-pink."""
    try:
        found = split_all(texts, None, equally=True)
    except InputError:
        return []
    spelt = all(each == tuple(bare(text)) for each, text in zip(found, texts, strict=True))
    is_list = not spelt and len(set(map(len, found))) == 1 and len(found[0]) > 1
    return list(zip(*found, strict=True)) if is_list else []


def _are_cues(texts: list[str]) -> bool:
    """Lists of unequal length, like fever and fever+rash, whose words come up again."""
    lists = [re.split(r"\s*[+&,]\s*", text) for text in texts]
    words = [word for each in lists for word in each]
    recur = len(set(words)) < len(words) and all(word[:1].isalpha() for word in words)
    return recur and len(set(map(len, lists))) > 1


def guess_name(drafter: Drafter, table: DataTable, taken: Collection[str] = ()) -> DataTable:
    """A name tells all the features, which stim_size beside stim_colour does not."""
    owners = list(filter(None, [table.spec.participant, table.spec.condition]))
    free = [name for name in _without_a_use(table) if name not in taken]
    features = [name for name in free if suggests(name, "features")]
    words = [name for name in free if not (table.spec.outcome or _holds_numbers(table, name))]
    unique = [name for name in words if table.distinct(name) == len(table) > 2]
    for name in [] if table.spec.stimulus else table.named("stimulus") + unique:
        is_numbered = name[-1].isdigit() and len(features) > 1
        if not is_numbered and all(table.follows_from(each, name, *owners) for each in features):
            return drafter.guess(table, "it tells the stimuli apart", stimulus=name)
    return table


def _without_a_use(table: DataTable) -> list[str]:
    return [name for name in table.free if not suggests(name, *OTHER_ROLES)]


def candidates(table: DataTable) -> list[str]:
    """Return the columns that vary, and may tell what was shown."""
    names = [*table.named("stimulus", "features"), *_without_a_use(table)]
    return [
        name for name in names if table.distinct(name) > 1 and not suggests(name, "right answer")
    ]


def _holds_numbers(table: DataTable, name: str) -> bool:
    return all(map(is_number, table.only(table.given(name)).texts(name)[:100]))


def settle_features(
    drafter: Drafter, table: DataTable, taken: Collection[str] = (), grid: DataTable | None = None
) -> None:
    """Only names can confirm columns as features. The rows of a ``grid`` may be the stimuli."""
    found, name = Sessions.of(table, drafter.experiment, []), table.spec.stimulus
    possible = [n for n in _without_a_use(table) if n not in taken and _may_be_feature(found, n)]
    possible = [n for n in possible if not revealed_by(found, n, [e for e in possible if e != n])]
    if possible:
        drafter.settle(_about_columns(found, possible))
    elif name:
        drafter.settle(_about_names(table, table.values(name), grid))
    else:
        reply = table.reply("columns hold them", features=["colour", "size"])
        cause = f"{_QUESTION} No column seems to hold them, so they may have to be added."
        drafter.settle(Issue(cause, reply, support="example", columns=table.free))


def _about_columns(found: Sessions, possible: list[str]) -> Issue:
    """The x and y of a click, beside d1 to d3, have names of features but are of another kind."""
    table, name = found.table, found.table.spec.stimulus
    named = [n for n in possible if suggests(n, "features") and not suggests(n, "index", "placing")]
    few = [each for each in possible if table.has_at_most(MOST_NAMES, each)]
    told = name or table.spec.category
    parts = (own for own in (named, few) if len(own) > 1)
    enough = [own for own in parts if told and table.follows_from(told, found.session, *own)]
    is_whole = (named == possible or (name and named in enough)) and named not in (["x"], ["y"])
    kinds = {(each in few, each[-1].isdigit()) for each in named}
    if is_whole and (len(kinds) == 1 or not table.spec.outcome):
        return Issue(_QUESTION, table.reply("by their names", features=named), support="confirmed")
    numbered = [each for each in possible if shared_start([each, possible[0]])]
    family = [possible[0], *numbered] if numbered else []
    options = *sorted(enough, key=len), family, possible, named
    lists = dict.fromkeys(tuple(own) for own in options if own)
    replies = (table.reply("they are in these columns", features=list(own)) for own in lists)
    return Issue(_QUESTION, *replies, columns=table.free)


def _may_be_feature(found: Sessions, name: str) -> bool:
    table, roles = found.table, found.table.spec
    if not table.has_at_most(len(table), name):
        return False
    if not (table.has_at_most(MOST_NAMES, name) or _holds_numbers(table, name)):
        return False
    if roles.stimulus:
        goes_with_it = table.follows_from(name, found.session, roles.stimulus)
        return goes_with_it and not table.follows_from(name, found.session)
    if suggests(name, "features") or not roles.outcome:
        return True
    numbers = table.column(name).codes.astype(int)
    is_steady = table.follows_from(name, found.session) or in_stretches(numbers, found.session)
    return not (is_steady or name in found.counters)


def _about_names(table: DataTable, names: list[str], grid: DataTable | None) -> Issue:
    cause = f"What are the features of {listed(names)}?"
    if all(re.fullmatch("[01]+", each) for each in names):
        padded = {each: each.zfill(max(map(len, names))) for each in names}
        return Issue(cause, table.reply("they have lost their leading zeros", features_of=padded))
    if grid and names == [str(n + 1) for n in range(len(grid))]:
        columns = list(map(grid.loose, grid.names))
        numbered = {name: joined(columns, row) for row, name in enumerate(names)}
        return Issue(cause, table.reply("they number the other table's rows", features_of=numbered))
    width = max(2, len(names).bit_length())
    made_up = {each: f"{n:0{width}b}" for n, each in enumerate(names[:_MOST_LISTED])}
    cause += " A table of stimuli can also be given to init, beside this one."
    reply = table.reply("these were its features", features_of=made_up)
    return Issue(cause, reply, support="example")


def settle_stimuli(drafter: Drafter, table: DataTable, taken: Collection[str] = ()) -> None:
    """Settle the category, name and features of a table that lists stimuli."""
    if names := table.named("category"):
        drafter.settle(choice(table, "category", names, len(names) == 1))
    has_string = settle_string(drafter, drafter.table(table.name))
    table = guess_name(drafter, drafter.table(table.name), taken)
    if not has_string:
        settle_features(drafter, table, taken)
