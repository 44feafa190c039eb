"""A wrong study gets a question whose line mends it, and a right one gets none."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drafts import accept_likely_answers
from layouts import sessions_of

from chrest_sim import Context, InputError, check, draft_study, evaluate, load_study
from chrest_sim.core.errors import DataWarning
from chrest_sim.data.issues import Issue
from chrest_sim.data.study_file.load import open_study_file
from chrest_sim.data.toml_text import toml_section

ROLES = {"participant": "who", "features": ["a", "b"], "category": "right", "response": "said"}
CHOICES = {"measure": "choices", "fitness": "log-likelihood"}


def trials():
    """Three people learn for four blocks that the first feature decides, and err now and then."""
    rng, rows = np.random.default_rng(1), []
    for who in (1, 2, 3):
        for trial, n in enumerate(np.concatenate([rng.permutation(4) for _ in range(4)])):
            said = n // 2 if rng.random() < 0.75 else 1 - n // 2
            rows.append((who, trial + 1, n // 2, n % 2, "AB"[n // 2], "AB"[said]))
    return pd.DataFrame(rows, columns=["who", "trial", "a", "b", "right", "said"])


def write(table, lines=(), task=CHOICES):
    sections = {
        "tables.t": {"file": "data.csv"} | ROLES,
        "experiment": {"replay": "t", "categories": ["A", "B"]},
    }
    for section, key, value in lines:
        sections.setdefault(section, {})[key] = value
    table.to_csv("data.csv", index=False)
    parts = [toml_section(f"[{name}]", own) for name, own in sections.items()]
    Path("study.toml").write_text(
        "\n".join([*parts, toml_section("[[tasks]]", task), "[theories.context]"])
    )


def strictly():
    return open_study_file("study.toml", strict=True).study()


def t(key, value):
    return "tables.t", key, value


def e(key, value):
    return "experiment", key, value


T = trials()
LATE = T["trial"] > 8
OTHER = {"A": "B", "B": "A"}
MISSED = T["trial"] == 5
WRONG = {
    "two roles": (T, [t("features", ["a", "b", "said"])], "both features and response"),
    "a copy of the response": (
        T.assign(key=T["said"].map({"A": 70, "B": 74})),
        [t("features", ["a", "b", "key"])],
        "gives the response away",
    ),
    "a copy of the answer": (
        T.assign(proc="Proc" + T["right"]),
        [t("features", ["a", "b", "proc"])],
        "gives the right answer away",
    ),
    "swapped": (T, [t("category", "said"), t("response", "right")], "differs between people"),
    "the person's score": (
        T.assign(hit=T["said"] == T["right"]),
        [t("features", ["a", "b", "hit"])],
        "gives the response away",
    ),
    "a code for no response": (
        pd.concat([T.assign(rt=800), T[MISSED].assign(trial=17, said="X")]),
        [e("categories", ["A", "B", "X"])],
        "only missed trials have",
    ),
    "two rows a trial": (
        pd.concat([T.assign(dv="rt"), T.assign(dv="gaze")]).sort_values(["who", "trial"]),
        [],
        "trial 1 comes again",
    ),
    "names that start again": (
        T.assign(group=T["who"] // 3, who=T["who"] % 2),
        [],
        "trial 1 comes again",
    ),
    "a missed category": (
        pd.concat([T, T[MISSED].assign(trial=17, right="-1", said="", a=2)]),
        [e("categories", ["A", "B", "-1"]), e("attributes", "nominal")],
        "only missed trials have",
    ),
    "practice": (
        pd.concat(
            [T[T["trial"] < 3].assign(trial=T["trial"] - 2, kind="practice"), T.assign(kind="main")]
        ),
        [],
        "marks practice trials",
    ),
    "trials that were filled in": (
        pd.concat([T.assign(rt=800), T[T["trial"] < 3].assign(trial=T["trial"] + 16)]),
        [],
        "a response but no rt",
    ),
    "the last block first": (
        T.assign(cycle=np.where(LATE, 0, 1)),
        [e("order", ["cycle", "trial"])],
        "trial 1 comes after 16",
    ),
}


def issue_of(table, lines, message, task=CHOICES):
    write(table, lines, task)
    with pytest.raises(Issue, match=re.escape(message)) as raised:
        strictly()
    return raised.value


@pytest.mark.parametrize("name", WRONG)
def test_the_first_reply_mends_a_wrong_study_and_the_last_keeps_it(name):
    write(T)
    truth = sorted(sessions_of(strictly()))
    table, lines, message = WRONG[name]
    issue = issue_of(table, lines, message)
    write(table, [*lines, *issue.replies[0].settings()])
    assert sorted(each[:16] for each in sessions_of(strictly())) == truth
    write(table, [*lines, *issue.replies[-1].settings()])
    try:
        strictly()
    except InputError as error:
        assert message not in str(error)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"right": T["right"].where(~LATE, T["right"].map(OTHER))}, "the right answer to"),
        ({"b": T["b"] + 2 * LATE}, "splits each person's trials"),
    ],
)
def test_two_problems_are_not_joined(changes, message):
    table, nominal = T.assign(deck=1 + LATE, **changes), [e("attributes", "nominal")]
    issue = issue_of(table, nominal, message)
    write(table, [*nominal, *issue.replies[0].settings()])
    assert list(map(len, sessions_of(strictly()))) == [8] * 6


def test_a_category_that_nobody_chooses_may_mark_transfer_items():
    new = T[T["trial"] < 3].assign(trial=T["trial"] + 16, right="T", b=2)
    lines = [e("categories", ["A", "B", "T"]), e("attributes", "nominal")]
    issue = issue_of(pd.concat([T, new]), lines, "nobody ever responds 'T'")
    write(pd.concat([T, new]), [*lines, *issue.replies[0].settings()])
    assert [trial[1] for trial in sessions_of(strictly())[0][-2:]] == [None, None]


def test_a_group_far_below_chance_is_asked_about_but_one_poor_learner_is_not():
    table = pd.concat([T.assign(who=n // 2 + 1, said=T["right"])[T["who"] == 1] for n in range(8)])
    table = table.assign(trial=np.arange(len(table)) % 32, hand=table["who"] % 2)
    write(table.assign(said=table["said"].where(table["who"] > 1, table["said"].map(OTHER))))
    assert list(map(right_in, sessions_of(strictly()))) == [0, 32, 32, 32]
    table["said"] = table["said"].where(table["hand"] == 0, table["said"].map(OTHER))
    write(table, issue_of(table, [], "50% of the people are far below").replies[0].settings())
    assert list(map(right_in, sessions_of(strictly()))) == [32] * 4


@pytest.mark.parametrize(
    ("table", "lines", "message"),
    [
        (
            T.drop(columns="trial").assign(rt=T.index + 500).loc[T.index.repeat(2)],
            [],
            "in the table twice",
        ),
        (
            T.assign(ok=(T["said"] == T["right"]).where(~LATE)),
            [t("correct", "ok")],
            "look like a test",
        ),
        (
            T.assign(said=T["said"].where(T["trial"] > 4, T["trial"])),
            [t("no_response", [1, 2, 3, 4])],
            "leaves out 12 responses",
        ),
        (
            pd.concat([T, T[T["who"] == 1].assign(who=4)]),
            [t("other_keys", [{"where": {"who": 4}, "keys": OTHER}])],
            "Only who 4 had other_keys",
        ),
        (T.rename(columns={"a": "shape"}), [t("features", ["b"])], "shape is a feature too"),
        (
            T.assign(image=T["right"] + "_" + T["b"].astype(str)),
            [t("features", None), t("feature_string", "image")],
            "is the name of a category",
        ),
    ],
)
def test_other_signs_of_a_wrong_study(table, lines, message):
    assert issue_of(table, lines, message).replies


def test_a_study_that_may_be_intended_still_loads_as_it_did_with_a_warning(run):
    write(T.assign(right=T["right"].where(~LATE, T["right"].map(OTHER))))
    with pytest.warns(DataWarning, match="changing categories"):
        assert list(map(len, sessions_of(load_study("study.toml")))) == [16] * 3
    code, _, said = run("check", "study.toml")
    assert (code, 'intended = ["changing categories"]' in said) == (2, True)


def test_one_that_would_fit_something_else_is_refused_by_every_command():
    write(*WRONG["swapped"][:2])
    with pytest.raises(InputError, match="swapped"):
        load_study("study.toml")


def test_study_rows_are_not_scored_as_errors():
    table = T.assign(Running=np.where(LATE, "Recall", "Watch"), said=T["said"].where(LATE))
    task, lines = (
        {"measure": "accuracy", "by": "all", "unanswered": "wrong"},
        [e("feedback", "all")],
    )
    issue = issue_of(table, lines, "all trials with Running Watch count as errors", task)
    write(table, [*lines, *issue.replies[0].settings()], task)
    assert strictly().tasks[0].observed == pytest.approx((T["said"] == T["right"])[LATE].mean())


def test_a_test_comes_after_the_study_phase_that_is_described():
    lines = [e("test_trials", {"phase": "test"})]
    issue_of(T.assign(phase="test"), lines, "nothing has taught yet")
    members = e("members", {"A": ["00"], "B": ["11"]})
    write(T, [t("category", None), members, e("phases", {"kind": "study", "blocks": 3})])
    study = strictly()
    for each in study.experiments[0].conditions:
        items = each.phases[0].items
        assert sorted((i.stimulus, i.answer, i.kind) for i in items[:6:2] + items[1:6:2]) == [
            *[("00", "A", "study")] * 3,
            *[("11", "B", "study")] * 3,
        ]
        assert [item.kind for item in items[6:]] == ["test"] * 16
    (fit,) = evaluate(Context(sensitivity=2, weights=(0.75, 0.25)), study).values()
    distance = 0.75 * T["a"] + 0.25 * T["b"]
    p_a = 1 / (1 + np.exp(-2 * (1 - distance) + 2 * distance))
    assert fit.fitness == pytest.approx(-np.log(np.where(T["said"] == "A", p_a, 1 - p_a)).sum())


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"block": (T["trial"] - 1) // 4, "trial": (T["trial"] - 1) % 4},
        {"session": 1 + LATE, "age": 20 + T["who"], "points": T["trial"] // 3},
        {
            "side": np.random.default_rng(2).choice(["left", "right"], len(T)),
            "item": T["a"] * 2 + T["b"],
        },
        {"said": T["right"]},
        {"a": T["a"].map(dict(enumerate("AB"))), "b": T["b"].map(dict(enumerate("AB")))},
    ],
)
def test_a_right_study_gets_no_question(columns):
    write(T.assign(**columns))
    assert list(map(len, sessions_of(strictly()))) == [16] * 3


@pytest.mark.parametrize(
    ("features", "kinds", "message"),
    [
        (["a", "right"], ["training", "test"], "in both features and category"),
        (["a", "p"], ["training", "test"], "in both features and a task's values"),
        (["a", "b"], ["test"], "nothing is taught"),
    ],
)
def test_a_planned_experiment_is_checked_too(features, kinds, message):
    items = pd.DataFrame({"a": [0, 1], "b": [0, 0], "right": ["A", "B"], "p": [1, 0]})
    lines = [t("features", features), t("participant", None), t("response", None)]
    lines += [e("replay", None), e("phases", [{"kind": each} for each in kinds])]
    issue_of(items, lines, message, {"measure": "accuracy", "phase": "test", "values": "p"})


def test_people_who_flip_coins_get_no_question():
    rng = np.random.default_rng(3)
    for _ in range(30):
        write(T.assign(said=rng.choice(["A", "B"], len(T))))
        assert strictly().tasks[0].observed.sum() == len(T)


def test_check_shows_the_ends_and_the_accuracy_by_block():
    table = T.assign(block=(T["trial"] + 3) // 4)
    write(table, [t("block", "block"), e("test_trials", {"block": 4})])
    (preview,) = check("study.toml").previews
    assert [(each.trial, each.response, each.feedback) for each in preview.trials] == [
        (n + 1, T["said"][n], T["right"][n] if n < 3 else "") for n in (0, 1, 2, 13, 14, 15)
    ]
    right = (T["said"] == T["right"]).groupby(table["block"].astype(str)).mean()
    assert preview.accuracy == pytest.approx(right.to_dict())


# For each case: the questions that its draft asks, and the rows that are then used.
CASES = {
    "allowed-keys-as-response": (0, 32),
    "answer-as-feature": (3, 32),
    "answer-beside-response": (0, 36),
    "estimates-mapped-as-keys": (2, 72),
    "foils-as-no-response": (1, 120),
    "ids-restart-in-each-group": (1, 48),
    "last-test-is-block-zero": (0, 24),
    "long-choice-shares": (2, 6),
    "mat-struct-of-matrices": (5, 246),
    "missed-trials-third-category": (2, 298),
    "picture-names-with-suffix": (1, 24),
    "poor-learner-keys-swapped": (1, 80),
    "problem-types-pooled": (2, 6),
    "recall-without-study": (1, 18),
    "score-without-response": (0, 6),
    "several-rows-a-trial": (1, 16),
    "study-rows-count-as-errors": (1, 8),
    "unique-continuous-stimuli": (0, 24),
}


def right_in(session):
    return sum(answer == said for _, answer, _, said in session)


RIGHT_VALUES = {
    "allowed-keys-as-response": lambda s, keys: keys["response"] == "abresp",
    "answer-as-feature": lambda s, keys: keys["features"] == ["column3", "column4"],
    "answer-beside-response": lambda s, _: (
        sum(t[3] == "A" for e in sessions_of(s) for t in e) == 16
    ),
    "estimates-mapped-as-keys": lambda s, _: sum(map(right_in, sessions_of(s))) == 31,
    "foils-as-no-response": lambda s, _: sum(map(right_in, sessions_of(s))) == 107,
    "ids-restart-in-each-group": lambda s, _: list(map(len, sessions_of(s))) == [12] * 4,
    "last-test-is-block-zero": lambda s, _: [t[2] for t in sessions_of(s)[0]] == [0] * 8 + [1] * 4,
    "long-choice-shares": lambda s, _: s.tasks[0].human["all", "itch: flu"] == 0.9,
    "mat-struct-of-matrices": lambda s, _: len(sessions_of(s)) == 6,
    "missed-trials-third-category": lambda s, keys: keys["no_category"] == [-1],
    "picture-names-with-suffix": lambda s, keys: keys["characters"] == [1, 2],
    "poor-learner-keys-swapped": lambda s, _: right_in(sessions_of(s)[3]) == 4,
    "problem-types-pooled": lambda s, _: s.tasks[0].human["6", "3"] == 0.41,
    "recall-without-study": lambda s, _: s.experiments[0].conditions[0].trials == 12,
    "score-without-response": lambda s, _: [t[3] for t in sessions_of(s)[0]] == list("BBAAAB"),
    "several-rows-a-trial": lambda s, _: list(map(len, sessions_of(s))) == [8, 8],
    "study-rows-count-as-errors": lambda s, _: list(s.tasks[0].observed) == [1, 0.5, 0.5, 1],
    "unique-continuous-stimuli": lambda s, keys: keys["features"] == ["x", "y"],
}


@pytest.mark.shared
@pytest.mark.parametrize("name", CASES)
def test_the_offered_answers_give_the_right_values(shared_data, name):
    folder = shared_data.parent / "cases" / "drafts" / name
    draft = draft_study(
        [each for each in sorted(folder.iterdir()) if each.suffix in (".csv", ".mat")]
    )
    accept_likely_answers()
    text = draft.path.read_text("utf-8")
    ((_, table),) = open_study_file(draft.path, strict=True).scored()
    assert (len(draft.questions), len(table)) == CASES[name]
    assert RIGHT_VALUES[name](strictly(), next(iter(tomllib.loads(text)["tables"].values())))


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("false-feedback", "fb contradicts the response"),
        ("right-wrong-feedback-only", "Did people hear more"),
        ("procedure-as-feature", "What are the features"),
    ],
)
def test_the_other_cases_ask(shared_data, name, message):
    (question,) = draft_study(shared_data.parent / "cases/drafts" / name / "trials.csv").questions
    assert message in question


def test_the_blocks_of_a_test_after_a_described_study_need_no_mention():
    write(T.assign(block=(T["trial"] - 1) // 4), [e("phases", [{"kind": "study", "blocks": 1}])])
    strictly()


@pytest.mark.parametrize(
    ("table", "lines"),
    [(T, [e("test_trials", {"trial": {"max": 4}})]), (T.assign(half=np.where(LATE, "", "x")), [])],
    ids=["a range of tests", "a blank part"],
)
def test_no_reply_is_a_line_that_cannot_be_read(table, lines):
    write(table, lines)
    with pytest.raises(Issue) as raised:
        strictly()
    assert not re.search(r"none_of = \{|= nan", str(raised.value))
