"""What a table's values mean: each coding is read right, or asked about with the line to add."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from chrest_sim import Chrest, InputError, Study, evaluate, load_study, optimise_each

REPLAY = 'replay = "t"\ncategories = ["A", "B"]'
ERRORS = 'measure = "errors"\nby = "all"'
ROLES = {"participant": "who", "feature_string": "cues", "category": "right", "response": "said"}


def study(table="", experiment=REPLAY, task=ERRORS, *, roles=None, **columns):
    """By default, two people sort 01 and 10 three times each, and err on their first trial."""
    usual = {"who": ["p"] * 6 + ["q"] * 6, "cues": ["01", "10"] * 6, "right": list("AB") * 6}
    frame = pd.DataFrame(usual | {"said": list("BBABAB") * 2} | columns)
    frame.to_csv("data.csv", index=False)
    named = "".join(f'{k} = "{v}"\n' for k, v in (ROLES | (roles or {})).items() if v)
    Path("study.toml").write_text(
        f'[tables.t]\nfile = "data.csv"\n{named}{table}\n[experiment]\n{experiment}\n'
        f"[[tasks]]\n{task}\n[theories.chrest]\n"
    )
    return load_study("study.toml")


def values(*keys, **columns):
    return list(study(*keys, **columns).tasks[0].observed)


def items(found):
    return found.experiments[0].conditions[0].phases[0].items


def features(found):
    return [each.features for each in found.experiments[0].conditions[0].design.stimuli]


def refused(message):
    return pytest.raises(InputError, match=re.escape(message))


def each(*six):
    return list(six) * 2


@pytest.mark.parametrize(
    ("columns", "where"),
    [
        ({"phase": each(1, 1, 1, 1, 2, 2)}, ""),
        ({"v3": each(*["Learn"] * 4, *["Transfer"] * 2)}, ""),
        ({"v3": each(*["training"] * 4, *["critical"] * 2)}, ""),
        ({"blockType": each(*"xxxxyy")}, ""),
        ({"isTest": each(0, 0, 1, 0, 1, 0)}, ""),
        ({"feedback": each(1, 0, 1, 1, 0, 1)}, ""),
        ({"fb": each("Correct", "Wrong", "Correct", "Correct", "", "")}, ""),
        ({"phase": ["test"] * 12}, ""),
        ({"v3": each(1, 1, 2, 2, 3, 3)}, "v3 = 3"),
        ({"v3": each(1, 2, 3, 4, 5, 6)}, "v3 = { min = 3, max = 4 }"),
    ],
)
def test_a_replay_with_signs_of_phases_must_say_which_had_feedback(columns, where):
    task = f"{ERRORS}\nwhere = {{ {where} }}"
    with refused('feedback = "all"') as error:
        study("", REPLAY, task, **columns)
    line = re.search("test_trials = .*}", str(error.value))[0]
    assert "test" in {item.kind for item in items(study("", f"{REPLAY}\n{line}", task, **columns))}
    assert {i.kind for i in items(study("", f'{REPLAY}\nfeedback = "all"', task, **columns))} == {
        None
    }


@pytest.mark.parametrize(
    ("columns", "where"),
    [
        ({"block": each(1, 1, 2, 2, 3, 3)}, ""),
        ({"phase": [1] * 6 + [2] * 6}, "phase = 2"),
        ({"phase": each(*["train"] * 4, *["test"] * 2), "right": each(*"ABAB", "", "")}, ""),
        ({"feedback": each("Wrong", *["Correct"] * 5)}, ""),
        ({"outlier": each(0, 1, 0, 0, 1, 0)}, "outlier = 0"),
        ({"project": ["pilot test"] * 12}, 'cues = "01"'),
    ],
)
def test_a_replay_without_them_is_not_asked(columns, where):
    assert len(items(study("", REPLAY, f"{ERRORS}\nwhere = {{ {where} }}", **columns))) == 6


def test_responses_cannot_rename_a_replays_choices():
    with refused("Leave out responses"):
        study(task='measure = "choices"\nresponses = ["B", "A"]')


def test_feedback_may_name_the_trials_that_had_it():
    found = study("", f"{REPLAY}\nfeedback = {{ fb = 1 }}", fb=each(1, 0, 1, 1, 0, 0))
    assert [item.kind for item in items(found)] == [None, "test", None, None, "test", "test"]


@pytest.mark.parametrize(
    "columns",
    [
        {"trial": each(1, 10, 11, 2, 3, 4)},
        {"TrialNum": each(6, 5, 4, 3, 2, 1)},
        {"trials.thisN": each(1, 3, 5, 0, 2, 4)},
        {"block": each(1, 1, 10, 10, 2, 2), "trial": each(1, 2, 1, 2, 1, 2)},
        {"run": each("run1", "run1", "run10", "run10", "run2", "run2")},
        {"onset": each(10.5, 12.5, 2.5, 4.5, 6.5, 8.5)},
    ],
)
def test_rows_are_not_replayed_against_a_column_that_counts_them(columns):
    shown = {"cues": each("01", "10", "01", "11", "00", "10"), **columns}
    with refused('order = "rows"') as error:
        study(**shown)
    line = re.search(r"order = (?!.rows).*?(?=\. If|\.$)", str(error.value))[0]
    numbers = [[float(str(v).removeprefix("run")) for v in own[:6]] for own in columns.values()]
    expected = [shown["cues"][row] for row in np.lexsort(numbers[::-1])]
    assert [i.stimulus for i in items(study("", f"{REPLAY}\n{line}", **shown))] == expected
    as_saved = study("", f'{REPLAY}\norder = "rows"', **shown)
    assert [item.stimulus for item in items(as_saved)] == shown["cues"][:6]


@pytest.mark.parametrize(
    "columns",
    [
        {"trial": each(1, 2, 3, 1, 2, 3)},
        {"trial": each(2, 3, 1, 2, 3, 4)},
        {"trial_id": each(7, 3, 7, 3, 7, 3)},
        {"trial": each(1, "", 3, 4, "", 9)},
        {"run": each(1, 1, 1, 2, 2, 2), "onset": each(2.1, 4.3, 6.2, 1.9, 4.1, 6.6)},
    ],
)
def test_a_count_may_start_afresh_or_have_gaps(columns):
    assert values(**columns) == [1 / 6]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        *(
            (f.format(0, 1), f.format(1, 0), (0, 1))
            for f in (
                "{},{}",
                "[{}, {}]",
                "[{} {}]",
                "c({}, {})",
                "{};{}",
                "{}|{}",
                "{}-{}",
                "{}_{}",
                "img/{}{}.PNG",
                "({}.0, {}.0)",
            )
        ),
        *((f"star{s}pink", f"moon{s}lavender", ("star", "pink")) for s in "-_/+ ,."),
        ("['star', 'pink']", "['moon', 'teal']", ("star", "pink")),
        ("big star, pink", "small moon, teal", ("big star", "pink")),
        ("StarPink", "MoonTeal", ("Star", "Pink")),
        ("-1,1", "1,-1", (-1, 1)),
        ("+-+", "-++", ("+", "-", "+")),
        ("1-0", "011", (1, "-", 0)),
        ("a b", "BA", ("a", "b")),
    ],
)
def test_a_feature_string_is_split_as_it_was_joined(one, other, expected):
    assert features(study(cues=[one, other] * 6))[0] == expected


@pytest.mark.parametrize("joiner", [",", ", ", " ", ";"])
def test_a_lone_cue_beside_lists_is_one_cue(joiner):
    found = study("", f'{REPLAY}\nattributes = "none"', cues=[f"itch{joiner}cough", "itch"] * 6)
    assert features(found) == [("itch", "cough"), ("itch",)]


def test_a_string_that_could_be_split_two_ways_is_asked_about():
    lists, cues = f'{REPLAY}\nattributes = "none"', ["co-op", "shop"] * 6
    with refused('split_at = "-"'):
        study("", lists, cues=cues)
    assert features(study('split_at = "-"', lists, cues=cues)) == [("co", "op"), ("shop",)]
    assert features(study('split_at = ""', lists, cues=cues)) == [tuple("co-op"), tuple("shop")]
    assert features(study('split_at = " "', lists, cues=cues)) == [("co-op",), ("shop",)]
    with refused("characters = [first, last]"):
        study(cues=["stim_011", "stim_100"] * 6)


TIMES = {"task": 'measure = "response-time"\nby = "all"', "roles": {"time": "rt"}}


@pytest.mark.parametrize("code", [999999, 9999, 99999.9, 65535, 1000000, -1, -999])
def test_a_code_for_no_time_never_enters_the_mean(code):
    times = each(800, 900, code, 700, 0, 800)
    with refused(f"no_time = [{code}]"):
        study(rt=times, **TIMES)
    assert values(f"no_time = [{code}]", rt=times, **TIMES) == [800]


def test_real_times_are_kept_and_a_pile_at_a_deadline_is_asked_about():
    rng, many = np.random.default_rng(1), 3000
    shown = {"who": ["p"] * many, "cues": ["01"] * many, "right": "A", "said": "A"}
    times = np.append(rng.lognormal(7, 0.8, many - 3).round(), [999, 9999, 245_871])
    assert values(rt=times, **shown, **TIMES) == [pytest.approx(times.mean())]
    with refused("no_time = [4000]"):
        study(rt=times.clip(max=4000), **shown, **TIMES)
    kept = values("no_time = []", rt=times.clip(max=4000), **shown, **TIMES)
    assert kept == [pytest.approx(times.clip(max=4000).mean())]


def test_people_who_differ_in_letter_case_are_asked_about_and_kept_apart():
    who = ["aB3x"] * 6 + ["Ab3X"] * 6
    for table in ("", 'where = { who = { none_of = "aB3x" } }'):
        with refused('letter_case = { who = "matters" }'):
            study(table, who=who)
    assert len(study('letter_case = { who = "ignored" }', who=who).experiments[0].conditions) == 1
    apart = 'letter_case = { who = "matters" }'
    assert study(f'{apart}\nwhere.who = "Ab3X"', who=who).tasks[0].account.startswith("6 of 12")
    study(f"{apart}", who=who)
    assert list(optimise_each("study.toml", generations=1, refine=False).results) == [
        "aB3x",
        "Ab3X",
    ]
    assert len({path.name.casefold() for path in Path("study-participants").glob("*.sqlite")}) == 2


@pytest.mark.parametrize("cues", [["a", "A"] * 6, each("red", "RED", "red", "RED", "blue", "tan")])
def test_so_are_features(cues):
    columns = {"roles": {"feature_string": None, "features": "cues"}, "cues": cues}
    with refused('letter_case = { cues = "matters" }'):
        study(**columns)
    assert features(study('letter_case.cues = "matters"', **columns))[:2] == [
        (cues[0],),
        (cues[1],),
    ]


def test_na_is_a_name_unless_it_fills_the_gaps_between_names():
    assert study(who=["NA"] * 5 + ["q"] * 7).experiments[0].conditions[0].participant == "NA"
    with refused("line 3: column 'who' is empty"):
        study(who=["p", *["NA"] * 5, "q", *["NA"] * 5])


@pytest.mark.parametrize(
    ("role", "right", "wrong", "keys"),
    [
        ("correct", "Correct", "INCORRECT", ""),
        ("correct", "+1", -1, ""),
        ("correct", True, False, ""),
        ("correct", 1, 2, 'scores = { 2 = "wrong" }'),
        ("correct", "richtig", "falsch", 'scores = { richtig = "right", falsch = "wrong" }'),
        ("error", 0, 1, ""),
        ("error", "FALSE", "TRUE", ""),
        ("error", "correct", "error", ""),
    ],
)
@pytest.mark.parametrize("response", ["said", None])
def test_scores(role, right, wrong, keys, response):
    roles = {role: "ok", "response": response}
    assert values(keys, roles=roles, ok=each(wrong, *[right] * 5)) == [1 / 6]


def test_scores_that_could_mean_two_things():
    alone = {"correct": "ok", "response": None}
    with refused("has both 0 and -1"):
        study(roles=alone, ok=each(0, -1, 1, 1, 1, 1))
    assert values("no_response = -1", roles=alone, ok=each(0, -1, 1, 1, 1, 1)) == [1 / 5]
    with refused('Name it by error = "is_error"'):
        study(roles=alone | {"correct": "is_error"}, is_error=each(1, 0, 0, 0, 0, 0))


def test_all_stray_keys_are_named_at_once_with_the_person():
    with refused("participant q in data.csv, line 10: column 'said': '7', 'space' are none"):
        study(said=[*"ABABABAB", "space", "7", "A", "7"])
    with pytest.raises(InputError, match="Is it the right column") as error:
        study(said=[f"<p>{n}{'text ' * 500}</p>" for n in range(12)])
    assert len(str(error.value)) < 480


def test_a_code_may_mean_one_thing_as_a_key_and_another_as_a_category():
    table = 'no_category = 0\nkeys = { 0 = "A", 1 = "B" }'
    found = study(table, right=each(*"ABAB", 0, 0), said=each(1, 1, 0, 1, 0, 0))
    assert (list(found.tasks[0].observed), items(found)[-1].answer) == ([1 / 4], None)


PLANNED = 'categories = ["A", "B"]\nphases = [{{ kind = "training", blocks = 3{} }}]'
CURVE = 'measure = "errors"\nby = "block"\n'
BLOCKS = {"roles": {"block": "b"}, "b": each(1, 1, 2, 2, 3, 3)}


@pytest.mark.parametrize("form", ["{}", "{:02}", "run-{:02}", "Block {}", "{}.0"])
@pytest.mark.parametrize("first", [0, 1])
def test_blocks_count_from_0_or_1_under_any_name(form, first):
    blocks = BLOCKS | {"b": [form.format(first + n // 2) for n in range(6)] * 2}
    human = study("", PLANNED.format(""), CURVE, **blocks).tasks[0].human
    assert human == {("all", "1"): 0.5, ("all", "2"): 0, ("all", "3"): 0}


def test_a_replays_block_column_may_be_named_in_another_letter_case():
    assert values(**BLOCKS | {"roles": {"block": "B"}}) == [1 / 6]


def test_a_block_0_that_may_be_practice_is_asked_about():
    blocks, later = BLOCKS | {"b": each(0, 0, 1, 1, 2, 2)}, CURVE + "where = { b = [1, 2] }"
    with refused("first_block = 0"):
        study("", PLANNED.format(""), later, **blocks)
    for first, cells in ((0, "23"), (1, "12")):
        found = study(f"first_block = {first}", PLANNED.format(""), later, **blocks)
        assert [cell for _, cell in found.tasks[0].labels] == list(cells)
    with refused("leave it out by where"):
        study("", PLANNED.format(""), CURVE, **BLOCKS | {"b": each(0, 1, 1, 2, 2, 3)})


STOPS = PLANNED.format(", criterion = 1")
SLOW = list("BABAAA")


@pytest.mark.parametrize(
    ("said", "filled", "unfilled"),
    [
        ([*"AB", *[""] * 4], [0.5, 0.5, 0.25], [0.5, 1, 0.5]),
        ([*"BBA", *[""] * 3], [0.75, 0.5, 0.25], [0.75, 2 / 3, 0.5]),
    ],
    ids=["after a block", "within a block"],
)
@pytest.mark.parametrize("more", ["", '\nunanswered = "wrong"'])
def test_trials_after_a_criterion_count_as_right_though_blank(said, filled, unfilled, more):
    trials = BLOCKS | {"said": said + SLOW}
    assert values("", STOPS, f"{CURVE}filled = true{more}", **trials) == filled
    assert values("", STOPS, f"{CURVE}filled = false{more}", **trials) == pytest.approx(unfilled)
    assert values("", PLANNED.format(""), f"{CURVE}filled = true{more}", **trials) == filled


def test_blank_last_trials_that_may_or_may_not_follow_a_criterion_are_asked_about():
    gave_up, task = BLOCKS | {"said": [*"BB", *[""] * 4, *SLOW]}, f"{CURVE}filled = true\n"
    with refused("participant p in data.csv, line 4: there is no response from here on"):
        study("", STOPS, task, **gave_up)
    for meaning, last in (("filled", 0.25), ("left out", 0.5), ("wrong", 0.75)):
        assert values("", STOPS, f'{task}unanswered = "{meaning}"', **gave_up)[-1] == last
    logged = gave_up | {"roles": {"block": "b", "error": "e"}, "e": [1, *[0] * 5, 1, 1, 1, 1, 0, 1]}
    assert values("", STOPS, task, **logged)[-1] == 0.25
    with refused("give filled = true, and if not, filled = false"):
        study("", PLANNED.format(""), CURVE, **logged)


def test_the_experiment_knows_the_right_answers():
    members = PLANNED.format("") + '\nmembers = { A = "01", B = "10" }'
    assert values("", members, roles={"category": None}) == [1 / 6]


def test_paired_associates_that_differ_by_person_with_typed_responses():
    pairs = {"cues": ["ZO", "NA"] * 6, "right": ["NULL", "KEV"] * 3 + ["KEV", "RIL"] * 3}
    said = ["", "", "null", "k e v", "NULL", "KEV", "KEF", "", "KEV", "KEV", "KEV", "ril"]
    task = 'measure = "accuracy"\nby = "all"\nunanswered = "wrong"'
    roles = {"category": None, "associate": "right"}
    found = study("", 'replay = "t"', task, roles=roles, said=said, **pairs)
    assert list(found.tasks[0].observed) == [7 / 12]
    assert [c.phases[0].items[0].answer for c in found.experiments[0].conditions] == [
        tuple("NULL"),
        tuple("KEV"),
    ]
    (slow,), (fast,) = (
        evaluate(
            Chrest(discrimination_ms=ms, familiarisation_ms=ms),
            Study("pairs", [Chrest], found.tasks),
        ).values()
        for ms in (20_000, 100)
    )
    assert slow.predictions[0] < fast.predictions[0] < 1


WIDE = """[tables.items]
text = "item,cues,right\\nx,01,A\\ny,10,B"
stimulus = "item"
feature_string = "cues"
category = "right"
[tables.wide]
file = "data.csv"
participant = "id"
{}
[experiment]
stimuli = "items"
categories = ["A", "B"]
phases = [{{ kind = "training", blocks = 2 }}]
[theories.context]
[[tasks]]
table = "wide"
measure = "accuracy"
{}
"""
BY_BLOCK, BY_ITEM = {"1": 0.25, "2": 0.75}, {"x": 0.25, "y": 0.75}
SHARES = "\np,0.5,1\nq,0,0.5"


@pytest.mark.parametrize(
    ("data", "table", "task", "expected"),
    [
        ("id,b1,b2" + SHARES, "", 'by = "block"\nvalues = ["b2", "b1"]', BY_BLOCK),
        ("id,1,2" + SHARES, "", 'by = "block"\nvalues = [1, 2]', BY_BLOCK),
        ("id,early,late" + SHARES, "", 'by = "block"\nvalues = ["early", "late"]', BY_BLOCK),
        ("id,acc.0,acc.1" + SHARES, "", 'values = "acc.{block}"', BY_BLOCK),
        ("id,x,Y" + SHARES, "", 'values = ["y", "x"]', BY_ITEM),
        ("id,p_x,p_y" + SHARES, "", 'values = "p_{item}"', BY_ITEM),
        ("id,v8,v3" + SHARES, "", 'values = ["v8", "v3"]\nmatch = "position"', BY_ITEM),
        ("id,t1,t2,t3,t4\np,0,1,1,1\nq,0,0,1,0", 'correct = "t{trial}"', "", BY_BLOCK),
        ("id,x,y\np,B,B\nq,A,B", 'response = "{item}"', "", {"x": 0.5, "y": 1}),
    ],
)
def test_a_column_for_each_block_item_or_trial(data, table, task, expected):
    Path("data.csv").write_text(data)
    Path("study.toml").write_text(WIDE.format(table, task))
    assert {cell: v for (_, cell), v in load_study("study.toml").tasks[0].human.items()} == expected


def test_a_row_of_totals_is_no_participant():
    who = ["p"] * 6 + ["q"] * 5 + ["Total"]
    with refused("line 13: this looks like a summary"):
        study(who=who)
    assert values('where = { who = { none_of = ["Total"] } }', who=who) == pytest.approx([2 / 11])
