import json
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from chrest_sim import (
    Context,
    InputError,
    Run,
    evaluate,
    fitted_model,
    load_study,
    optimise,
    read_record,
    report,
    simulate,
)
from chrest_sim.studies.results.snapshot import Snapshot, header_of

WITHOUT_STAGE = "[tables.items]", "response_stage = false\n[tables.items]"
STUDY = '''[tables.items]
condition = "group"
stimulus = "item"
feature_string = "features"
category = "category"
text = """
group, item, features, category, times, a, b
easy,  s1,   00,       A,        2,     90, 10
easy,  s2,   11,       B,        1,     20, 80
easy,  s3,   01,        ,        0,     55, 45
hard,  s1,   00,       A,        1,     60, 40
hard,  s2,   01,       B,        1,     40, 60
"""

[experiment]
categories = ["A", "B"]
phases = [{ kind = "training", frequency = "times", blocks = 3 }, { kind = "test" }]

[[tasks]]
name = "counts"
phase = "test"
measure = "choices"
counts = { A = "a", B = "b" }
fitness = "log-likelihood"

[theories.context]
guessing = 0
weights = "equal"
sensitivity = "per condition"

[search]
generations = 40
population = 10
participants = 10
refine_participants = 20
fresh_participants = 200
'''


def written(text=STUDY, **changes):
    for old, new in changes.values():
        assert old in text
        text = text.replace(old, new)
    Path("study.toml").write_text(text, "utf-8")
    return "study.toml"


def test_init_writes_a_study_that_checks_and_is_never_replaced(run):
    assert run("init")[0] == 0
    code, out, _ = run("check", "study.toml")
    assert code == 0
    assert "16 of 16" in out
    assert json.loads(run("check", "study.toml", "--json")[1])["data"][0]["value"] == 0.78
    assert run("init")[0] == 2


def test_a_likelihood_is_the_sum_of_count_times_log_probability():
    near, far = math.exp(-1), math.exp(-2)
    p_a = [2 / (2 + far), 2 * far / (2 * far + 1), 2 / 3, 1 / (1 + near), near / (1 + near)]
    counts = [(90, 10), (20, 80), (55, 45), (60, 40), (40, 60)]
    loss = -sum(
        a * math.log(p) + b * math.log(1 - p) for p, (a, b) in zip(p_a, counts, strict=True)
    )
    assert evaluate(Context(sensitivity=2), written())["counts"].fitness == pytest.approx(loss)
    out_of = written(one=('counts = { A = "a", B = "b" }', 'counts = { B = "b" }\nout_of = 100'))
    assert evaluate(Context(sensitivity=2), out_of)["counts"].fitness == pytest.approx(loss)


def test_a_parameter_per_condition_is_fitted_counted_and_usable(run, text_only):
    results = optimise(written(one=WITHOUT_STAGE))
    (entry,) = results.entries()
    # In the hard condition P(A | s1) = 1 / (1 + exp(-c / 2)) can be exactly 0.6.
    assert results.best("context").parameters["sensitivity@hard"] == pytest.approx(
        2 * math.log(1.5), abs=0.01
    )
    assert results.tasks[0].effective == {"context": ("sensitivity@easy", "sensitivity@hard")}
    assert (entry.aic, entry.bic) == (2 * entry.fitness + 4, 2 * entry.fitness + 2 * math.log(500))
    model = fitted_model("study.sqlite", "context")
    assert evaluate(model, "study.toml")["counts"].fitness == entry.fitness
    found = json.loads(run("simulate", "context", "--archive", "study.sqlite", "--json")[1])
    assert found["items"][3]["probabilities"]["A"] == pytest.approx(0.6, abs=0.002)
    with pytest.raises(InputError, match="no sensitivity for condition 'all'"):
        simulate(model, "five-four")
    assert "AIC" in report("study.sqlite").read_text("utf-8")
    assert read_record("study.sqlite").snapshot.tasks[results.tasks[0].name].plotted[:2] == (
        0.9,
        0.1,
    )


def test_an_estimate_at_a_bound_is_flagged(run):
    written(one=('"per condition"', "{ range = [5, 9] }"))
    assert re.search(r"sensitivity 5\.0+ \(5\* to", run("optimise", "study.toml")[1])
    run("export", "study.sqlite", "--comparison", "-o", "table.csv")
    assert pd.read_csv("table.csv")["at_bounds"].tolist() == ["sensitivity"]


def test_an_all_or_none_theory_gets_a_counted_lapse_and_no_floor():
    small = ("generations = 40", "generations = 3")
    chrest = ("[search]", "[theories.chrest]\n[search]")
    results = optimise(written(one=chrest, two=small, three=WITHOUT_STAGE))
    assert results.tasks[0].effective["chrest"] == ("learning_probability", "lapse")
    sure = "[theories.chrest]\nlapse = 0\nlearning_probability = 1\n[search]"
    longer = ("blocks = 3", "blocks = 30")
    with pytest.raises(InputError, match=r"chrest cannot do the task 'counts'.*probability 0"):
        optimise(written(one=("[search]", sure), two=longer), archive="other.sqlite")
    assert not Path("other.sqlite").exists()


REPLAY = '''[tables.trials]
participant = "who"
stimulus = "item"
category = "right"
response = "said"
text = """
who, problem, trial, item, right, said
p,   1,       2,     y,    B,     A
p,   1,       1,     x,    A,     B
p,   1,       3,     x,    A,     A
p,   2,       1,     x,    B,     B
q,   1,       1,     y,    A,     A
q,   1,       2,     x,    B,
q,   1,       3,     x,    B,     B
"""
[tables.items]
stimulus = "item"
features = "size"
text = "item, size\\nx, 0\\ny, 1"
[experiment]
replay = "trials"
stimuli = "items"
categories = ["A", "B"]
fresh_start = "problem"
order = "trial"
[[tasks]]
name = "single"
measure = "choices"
fitness = "log-likelihood"
[[tasks]]
name = "pooled"
measure = "errors"
by = "trial_in_problem"
[theories.context]
'''.replace("trial, item, right", "trial_in_problem, item, right").replace(
    'order = "trial"', 'order = "trial_in_problem"'
)


def test_a_replay_gives_each_person_their_own_order_and_fresh_starts():
    study, model = load_study(written(REPLAY)), Context(sensitivity=1, guessing=0.2)
    assert [[i.stimulus for i in c.phases[0].items] for c in study.experiments[0].conditions] == [
        ["x", "y", "x"],
        ["x"],
        ["y", "x", "x"],
    ]
    known = 0.1 + 0.8 / (1 + math.exp(-1))
    fits = evaluate(model, study)
    assert fits["single"].fitness == pytest.approx(
        -np.log([0.5, 0.9, known, 0.5, 0.5, known]).sum()
    )
    assert dict(zip(study.tasks[1].labels, fits["pooled"].predictions, strict=True)) == {
        ("all", "1"): 0.5,
        ("all", "2"): pytest.approx(0.9),
        ("all", "3"): pytest.approx(1 - known),
    }
    assert study.tasks[1].human == {("all", "2"): 1, ("all", "1"): 1 / 3, ("all", "3"): 0}
    own = load_study("study.toml", participant="q")
    assert evaluate(model, own)["single"].fitness == pytest.approx(-math.log(0.5 * known))
    assert len(list(Run(model, own.experiments[0]))) == 3


@pytest.mark.parametrize("source", [STUDY, REPLAY, "underwood", "xor"])
def test_an_archive_holds_enough_to_make_the_study_again(source):
    header = header_of(load_study(written(source) if "[" in source else source), 1)
    again = header_of(Snapshot.of(header).study(header.spaces), 1)
    assert again.row()[:4] == header.row()[:4]


def test_conditions_can_be_ranked():
    ranked = '[[tasks]]\nname = "order"\nphase = "test"\nmeasure = "errors"\nfitness = "ordinal"\n'
    for order, wrong in (('["easy", "hard"]', 0), ('["hard", "easy"]', 1)):
        path = written(one=("[theories", f"{ranked}order = {order}\n[theories"))
        assert evaluate(Context(), path)["order"].fitness == wrong
        assert evaluate(Context(guessing=1), path)["order"].fitness == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "measure =",
            "mesure =",
            "line 22 (tasks[1].mesure): Unknown key 'mesure'. Did you mean 'measure'",
        ),
        ("guessing", "gessing", "line 27 (theories.context.gessing): Unknown context parameter"),
        ("population", "popluation", "Did you mean 'population'"),
        ("blocks = 3", "blocks = 3.5", "3.5 is a fraction"),
        ("blocks = 3", "blocks = 3000000", "from 1 to 1,000,000"),
        ("population = 10", "population = 99999", "from 2 to 5,000"),
        ("[search]", "[serach]", "Did you mean 'search'"),
        ('name = "counts"', "name = counts", "line 20: Invalid value"),
        ("guessing = 0", "guessing = [0, 1]", "guessing = { range = [0, 1] }"),
        ("guessing = 0", "guessing = 1,000", "could be 1000 or 1.000"),
        ("[experiment]", "[experiment]\ninterval_ms = 3", "looks like seconds"),
        ('phase = "test"\n', "", "Say in which phase"),
        ('"choices"', '"errors"', "for the measures of choices"),
        ('condition = "group"\n', "", "has other features than in"),
        ("[tables.items]", "format = 2\n[tables.items]", "newer format"),
        (
            "[tables.items]",
            '[tables.items]\nwhere = { group = "esay" }',
            "no row has group = 'esay'",
        ),
        ("55, 45", "55.5, 45", "line 4: each count must be a whole number"),
        ("[search]", '[theories.mine]\ntheory = "absent.py"\n[search]', "no file absent.py"),
        ("[tables.items]", 'name = "../x"\n[tables.items]', "slashes"),
    ],
)
def test_a_bad_study_is_refused_with_its_place(old, new, message):
    with pytest.raises(InputError, match=f"^study.toml.*{re.escape(message)}"):
        load_study(written(one=(old, new)))


def log(**changes):
    """Two people learn x and y in three blocks, and are tested on z too. Bo's keys are swapped."""
    rows = ["who,phase,block,item,size,right,key,ok"]
    for who, errors in (("Al", 1), ("Bo", 2)):
        trials = [("learn", b, *item) for b in (1, 2, 3) for item in ("x0A", "y1B")]
        for phase, block, item, size, right in [*trials, ("probe", 4, *"z2B")]:
            ok = block > errors
            key = "fj"[(right == "B") ^ (not ok) ^ (who == "Bo")]
            rows.append(f"{who},{phase},{block},{item},{size},{right},{key},{ok}")
    Path("log.csv").write_text("\n".join(rows))
    return load_study(written(LOG, **changes))


LOG = """[tables.log]
file = "log.csv"
participant = "who"
block = "block"
stimulus = "item"
features = "size"
category = "right"
response = "key"
correct = "ok"
keys = { f = "A", j = "B" }
other_keys = { where = { who = "Bo" }, keys = { f = "B", j = "A" } }
[experiment]
categories = ["A", "B"]
attributes = "continuous"
phases = [
    { kind = "training", where = { phase = "learn" }, blocks = 3, order = "listed" },
    { kind = "test" },
]
[theories.context]
[[tasks]]
name = "task"
phase = "training"
measure = "errors"
by = "all"
where = { phase = "learn" }
"""
CHOSEN = 'by = "all"\nwhere = { phase = "learn" }'


def test_the_model_is_measured_over_the_same_blocks_and_items_as_the_people():
    study, model = log(), Context(sensitivity=1)
    assert study.experiments[0].conditions[0].phases[0].stimuli == ("x", "y")
    errors = [t.response.probabilities[t.answer == "A"] for t in Run(model, study.experiments[0])]
    for where, human, trials in (
        ('phase = "learn"', 0.5, errors[:6]),
        ("block = [2, 3]", 0.25, errors[2:6]),
        ('block = 1, item = "y"', 1, errors[1:2]),
    ):
        study = log(one=(CHOSEN, f'by = "all"\nwhere = {{ {where} }}'))
        assert list(study.tasks[0].observed) == [human]
        assert evaluate(model, study)["task"].predictions == pytest.approx([np.mean(trials)])


def test_blocks_after_the_criterion_are_not_counted_as_taken():
    stops = ("blocks = 3", "blocks = 3, criterion = 1")
    blocks = log(one=stops, two=('"errors"\nby = "all"', '"blocks-to-criterion"')).tasks[0]
    assert (list(blocks.observed), "2 after the criterion" in blocks.account) == ([2.5], True)
    for filled, errors in (("true", 6 / 12), ("false", 6 / 10)):
        study = log(one=stops, two=('by = "all"', f'by = "all"\nfilled = {filled}'))
        assert list(study.tasks[0].observed) == [errors]
    with pytest.raises(InputError, match="filled = true, or false"):
        log(one=stops)


def test_people_are_rescaled_as_the_model_is():
    task = log(one=('by = "all"', 'by = "block"\nrelative_to = 2')).tasks[0]
    assert list(task.observed) == [200, 100, 0]
    with pytest.raises(InputError, match="a fitness such as sse"):
        load_study(written(one=("fitness =", 'relative_to = "s3: A"\nfitness =')))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("other_keys", "# other_keys", "line 9: the response is A and the category A, but ok is 0"),
        (CHOSEN, 'by = "all"', "participant Al has 7 trials, but the phase 'training' only 6"),
        (', where = { phase = "learn" }, blocks', ", blocks", "which stimuli are for training"),
        ("blocks = 3", "criterion = 2", "needs blocks"),
        ('by = "all"', 'by = "all"\nunit = "s"', "Leave out unit"),
        ('by = "all"', 'by = "all"\nfitness = "mean"', "Leave out where"),
        ("correct =", 'no_response = "f"\ncorrect =', "also a category or a key"),
        ("attributes =", 'members = { A = "x" }\nattributes =', "not both"),
    ],
)
def test_a_study_that_would_mislead_is_refused(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        log(one=(old, new))


def test_two_people_with_one_name_are_not_merged():
    with pytest.raises(InputError, match="Add a column to order or to fresh_start"):
        load_study(written(REPLAY.replace("q,", "p,")))
    two = load_study(written(REPLAY.replace("q,", "1.10,").replace("p,", "1.1,")))
    assert {each.participant for each in two.experiments[0].conditions} == {"1.1", "1.10"}
