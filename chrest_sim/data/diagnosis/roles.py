"""Checks that each column holds what its role says."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain
from chrest_sim.core.types import Ints
from chrest_sim.data.column_names import suggests
from chrest_sim.data.diagnosis.sessions import Sessions
from chrest_sim.data.issues import Issue, Reply
from chrest_sim.data.tidy.features import split_all
from chrest_sim.data.tidy.ratings import ratings_in
from chrest_sim.data.tidy.table import NONE, DataTable

_GIVEN = ("response", "correct", "error", "rating", "reward", "time")
_MAY_SHARE = ("associate", "stimulus", "condition")
"""These may be the column of another role too, but not of what a person gave."""
_ROLES = ("feature_string", "category", "participant", "block", *_MAY_SHARE, *_GIVEN)
_FEWEST_REPEATS = 8


def _without_feature(table: DataTable, name: str) -> list[Reply]:
    others = [each for each in table.spec.features if each != name]
    is_one = 0 < len(others) < len(table.spec.features)
    return [table.reply("it is no feature", features=others)] if is_one else []


def two_roles(found: Sessions) -> Iterator[Issue]:
    roles, uses = found.table.spec, dict[str, str]()
    named = [(name, "features") for name in roles.features]
    named += [(name, role) for role in _ROLES if (name := getattr(roles, role))]
    values = {name for task in found.tasks for name in (*task.values, *task.counts.values())}
    named += [(name, "a task's values") for name in roles.features if name in values]
    for name, role in named:
        other = uses.setdefault(plain(name), role)
        if other != role and role not in _MAY_SHARE:
            cause = f"In {found.table.title}, column {name!r} is in both {other} and {role}."
            replies = _without_feature(found.table, name)
            yield from found.asking("two roles", cause, *replies, refuses=True)


def revealed_by(found: Sessions, name: str, others: list[str]) -> str:
    """Say what a supposed feature gives away, beside the other features, if anything."""
    table, roles = found.table, found.table.spec
    if not table.has_at_most(len(table) // 4, name):
        return ""

    def is_like(codes: Ints) -> bool:
        part, known = found.only(codes != NONE), codes[codes != NONE]
        varies = not part.table.follows_from(known, part.session)
        return varies and part.table.are_alike(name, known, part.session)

    if not (roles.answer and is_like(table.loose(roles.answer).codes)):
        given = [table.loose(each).codes for each in (roles.response, roles.score) if each]
        if roles.response and roles.category:
            scored = table.given(roles.response) & table.given(roles.category)
            given.append(np.where(scored, table.same(roles.response, roles.category), NONE))
        return "the response" if any(map(is_like, given)) else ""
    # In the simplest problems, one of several like features does decide the category.
    has_sibling = any(table.values(name) == table.values(each) for each in others)
    adds_nothing = not others or table.follows_from(name, found.session, *others)
    is_plausible = has_sibling or not adds_nothing or suggests(name, "features")
    is_suspect = suggests(name, "category", "response") or not is_plausible
    return "the right answer" if is_suspect else ""


def spells_category(table: DataTable, name: str) -> bool:
    """Whether one part of strings such as A_1.jpg, and no other, has the categories' names."""
    if table.spec.category is None or table.spec.characters:
        return False
    with suppress(InputError):
        strings = split_all(table.values(name), table.spec.split_at, equally=True)
        places = zip(*strings, strict=False)
        return [set(each) for each in places].count(set(table.values(table.spec.category))) == 1
    return False


def revealing_features(found: Sessions) -> Iterator[Issue]:
    table, features = found.table, found.table.spec.features
    if (string := table.spec.feature_string) and spells_category(table, string):
        cause = f"In {table.title}, a part of each {string!r} is the name of a category."
        yield from found.asking("revealing feature", f"{cause} Leave that out by characters.")
    for name in features:
        if what := revealed_by(found, name, [each for each in features if each != name]):
            cause = f"In {table.title}, the feature {name!r} gives {what} away."
            replies, refuses = _without_feature(table, name), what == "the response"
            yield from found.asking("revealing feature", cause, *replies, refuses=refuses)


def varying_answers(found: Sessions) -> Iterator[Issue]:
    """People's responses vary, and right answers seldom do, so these two may be swapped."""
    answer, response = found.table.spec.answer, found.table.spec.response
    if not (answer and response):
        return
    part = found.only(found.table.given(answer) & found.answered)
    table, shown = part.table, part.stimulus
    for keys, between in (([shown], "people"), ([shown, part.session], "a person's trials")):
        if table.follows_from(answer, *keys):
            return
        repeats = len(table) - table.distinct(*keys) >= _FEWEST_REPEATS
        if repeats and table.follows_from(response, *keys) and table.distinct(response) > 1:
            role = "category" if table.spec.category else "associate"
            swapped = table.reply("they are swapped", **{role: response, "response": answer})
            if table.spec.category:
                swapped = swapped.along_with(categories=table.values(response))
            cause = f"In {table.title}, the right answer {answer!r} differs between {between} "
            cause += f"for one stimulus, while the response {response!r} never does."
            yield from found.asking("varying answers", cause, swapped, refuses=True)
            return


def odd_categories(found: Sessions) -> Iterator[Issue]:
    """Look for a code of missed trials or of transfer items among the categories."""
    table, roles, categories = found.table, found.table.spec, found.spec.categories
    if not (roles.category and "response" in table.known and len(categories) > 2):
        return
    answers, responses = table.known["answer"], table.known["response"]
    answered = found.answered & table.given(next(iter(found.times), None))
    is_ever_right = (answers.codes == responses.codes)[answered].any()
    if answered.sum() <= 4 * len(categories) or not is_ever_right:
        return
    for name in categories:
        is_right, is_given = np.asarray(answers == name), np.asarray(responses == name)
        if (is_given & answered).any() or not (is_right & table.known["responds"] | is_given).any():
            continue
        only_missed = not (is_right & answered).any()
        if only_missed:
            cause = f"In {table.title}, only missed trials have the category {name!r}."
        else:
            cause = f"In {table.title}, nobody ever responds {name!r}, "
            cause += "which may only mark transfer items."
        lines = {"no_category": [*roles.no_category, name]} if is_right.any() else {}
        lines |= {"no_response": [*roles.no_response, name]} if is_given.any() else {}
        others = [each for each in categories if each != name]
        reply = table.reply("it is no category", **lines).along_with(categories=others)
        yield from found.asking("odd category", cause, reply, refuses=only_missed)


def falling_ratings(found: Sessions) -> Iterator[Issue]:
    """Ratings are of the first category, so they should be highest where that is the answer."""
    table, categories = found.table, found.spec.categories
    if not (table.spec.rating and len(categories) > 1):
        return
    answers = pd.Series(table.known["answer"].codes).replace(NONE, np.nan)
    # In a test, the answer is the last that the stimulus had.
    answers = answers.groupby([found.session, found.stimulus]).ffill().fillna(NONE).astype(int)
    by_answer = pd.Series(ratings_in(table)).groupby(answers)
    means, errors = by_answer.mean().drop(NONE, errors="ignore").dropna(), by_answer.sem()
    if 0 not in means or (top := int(means.index[int(means.argmax())])) == 0:
        return
    if means[top] - means[0] > 3 * np.hypot(errors[top], errors[0]):
        first = categories[top]
        reordered = [first, *(each for each in categories if each != first)]
        yield from found.asking(
            "falling ratings",
            f"Ratings are taken to be of the first category, {categories[0]}, but in {table.title} "
            f"they are higher where the answer is {first}.",
            Reply(f"people rated {first}", {"categories": reordered}),
            support="confirmed",
            refuses=True,
        )
