"""Cues, uncertain outcomes, pooled cells, tied parameters and drawn patterns in study files."""

from collections import Counter
from pathlib import Path

import attrs
import numpy as np
import pytest
from helpers import by_each_engine

from chrest_sim import (
    Alcove,
    Chrest,
    Context,
    InputError,
    Run,
    evaluate,
    load_study,
    optimise,
    read_record,
)

HOMA = Path(__file__).parents[2] / "examples" / "homa-1976.toml"


def study(table, roles, experiment="", task="", theory="context = {}"):
    Path("t.csv").write_text(table)
    Path("s.toml").write_text(
        f"[tables.t]\nfile = 't.csv'\n{roles}\n"
        f"[experiment]\ncategories = ['A', 'B', 'C']\n{experiment}\n"
        + ("" if "phases" in experiment else "phases = [{ kind = 'training', blocks = 50 }]\n")
        + "[[tasks]]\n"
        + (task or "measure = 'errors'\nfitness = 'mean'")
        + f"\n[theories]\n{theory}\n[search]\ngenerations = 2\npopulation = 4\nparticipants = 4\n"
        "fresh_participants = 100"
    )
    return load_study("s.toml")


def condition_of(found):
    return found.experiments[0].conditions[0]


@pytest.mark.parametrize(
    ("table", "roles"),
    [
        ("fever,rash,itch,c\n1,1,0,A\n0,1,0,B\n1,0,1,C", "features = ['fever', 'rash', 'itch']"),
        ("fever;rash;itch;c\nx;X;;A\n;yes;no;B\nx;;x;C", "features = ['fever', 'rash', 'itch']"),
        ('s,c\n"fever,rash",A\nrash,B\n"Itch, fever",C', "feature_string = 's'"),
        ("s,c\nfever+rash,A\nrash,B\nitch+fever,C", "feature_string = 's'"),
        ("x,y,c\nfever,rash,A\nrash,,B\nitch,fever,C", "features = ['x', 'y']"),
    ],
)
def test_the_forms_of_cues_agree(table, roles):
    design = condition_of(study(table, f"category = 'c'\n{roles}", "attributes = 'cues'")).design
    assert [(a.name.lower(), a.cue) for a in design.attributes] == [
        (n, True) for n in ("fever", "rash", "itch")
    ]
    assert [s.features for s in design.stimuli] == [(1, 1, 0), (0, 1, 0), (1, 0, 1)]
    assert design.stimuli[0].name == "fever+rash"


def test_a_gap_among_features_is_not_taken_for_a_cue():
    with pytest.raises(InputError, match="a feature is empty"):
        study("x,y,c\nbig,big,A\nsmall,,B\nbig,small,C", "category = 'c'\nfeatures = ['x', 'y']")


UNCERTAIN = (
    "s,a,b\n00,50%,25%\n11,0,1",
    "feature_string = 's'\nprobabilities = { A = 'a', B = 'b' }",
)


@pytest.mark.slow
def test_outcomes_are_drawn_alike_in_every_engine():
    experiment = study(*UNCERTAIN).experiments[0]
    trials = [trial for n in range(40) for trial in Run(Context(), experiment, participant=n)]
    counts = Counter((trial.stimulus.name, trial.answer) for trial in trials)
    shares = [counts["00", each] / 2_000 for each in "ABC"]
    assert shares == pytest.approx([0.5, 0.25, 0.25], abs=0.035) and counts["11", "B"] == 2_000
    for model in (Context(), Alcove(), Chrest()):
        fast, *others = by_each_engine([model], experiment, 3)
        for other in others:
            np.testing.assert_allclose(fast.probabilities, other.probabilities, atol=1e-9)
    assert next(iter(evaluate(Context(), "s.toml").values())).se > 0


def test_exact_outcomes_fill_each_block():
    phases = "outcomes = 'exact'\nphases = [{ kind = 'training', frequency = %d }]"
    items = condition_of(study(*UNCERTAIN, phases % 4)).phases[0].items
    assert [item.answer for item in items] == list("AABCBBBB")
    with pytest.raises(InputError, match="exact shares"):
        study(*UNCERTAIN, phases % 3)


def test_uncertain_outcomes_keep_the_listed_order():
    shown = ["00", "11", "00", "11"]
    phases = f"phases = [{{ kind = 'training', order = 'listed', items = {shown} }}]"
    assert [i.stimulus for i in condition_of(study(*UNCERTAIN, phases)).phases[0].items] == shown


def test_proportions_may_be_wide_or_long():
    roles, task = "feature_string = 's'\ncategory = 'c'", "measure = 'choices'\nvalues = "
    wide = study("s,c,a,b\n00,A,.7,.2\n11,B,.1,", roles, task=task + "{ A = 'a', B = 'b' }")
    long = study("s,c,r,p\n00,A,a,.7\n00,A,b,.2\n11,B,a,.1", roles, task=task + "'p'\nof = 'r'")
    assert wide.tasks[0].human == long.tasks[0].human
    assert dict(wide.tasks[0].human) == {
        ("all", "00: A"): 0.7,
        ("all", "00: B"): 0.2,
        ("all", "11: A"): 0.1,
    }


def test_a_pooled_cell_is_the_mean_of_its_trials():
    table = "s,c,kind,n,e\n00,A,x,3,.2\n01,B,x,1,\n11,C,y,1,.4"
    phases = "phases = [{ kind = 'training', blocks = 3, frequency = 'n', order = 'listed' }]"
    task = "measure = 'errors'\nby = 'kind'\nvalues = 'e'"
    found = study(table, "feature_string = 's'\ncategory = 'c'", phases, task)
    errors = {"x": [], "y": []}
    for trial in Run(Context(), found.experiments[0]):
        errors["xxy"["ABC".index(trial.answer)]].append(
            1 - trial.response.probabilities["ABC".index(trial.answer)]
        )
    (fit,) = evaluate(Context(), found).values()
    assert fit.predictions == pytest.approx([np.mean(each) for each in errors.values()])


def test_tied_parameters_share_a_value_and_count_once():
    theories = "context = { weights = { tied = [['d1', 'd3']] } }\ngating = { salience = 'tied' }"
    found = study(
        "s,c\n000,A\n011,B\n110,C", "feature_string = 's'\ncategory = 'c'", theory=theories
    )
    results = optimise(found)
    first, second, third = results.best("context").parameters["weights"]
    assert first == third != second and first + second + third == pytest.approx(1)
    assert len(set(results.best("gating").parameters["salience"])) == 1
    assert results.tasks[0].free["context"] == 3


@pytest.mark.slow
def test_each_participant_has_patterns_of_their_own():
    found = load_study(HOMA)
    experiment = found.experiments[0].only(0)
    designs = [Run(Context(), experiment, participant=n).design for n in range(60)]
    low, high, prototype = (
        np.array([design.codes[design.positions[name]] for design in designs])
        for name in ("old-low 1", "high 1", "proto 1")
    )
    assert [(low - prototype).std(), (high - prototype).std()] == pytest.approx(
        [0.81, 3.49], rel=0.08
    )
    assert prototype.std(axis=0).mean() == pytest.approx(30 / 12**0.5, rel=0.08)
    for model in (Context(sensitivity=0.4), Alcove(specificity=0.3)):
        fast, *others = by_each_engine([model], experiment, 2)
        for other in others:
            np.testing.assert_allclose(fast.probabilities, other.probabilities, atol=1e-9)


def test_nominal_patterns_change_as_often_as_stated_and_are_archived():
    patterns = "patterns = { attributes = 200, values = [0, 1], prototype = 'c', distortion = 'd' }"
    found = study(
        "k,c,d\nproto,A,0\nnear,A,.2\nother,B,0",
        "stimulus = 'k'\ncategory = 'c'",
        patterns,
        theory="context = { weights = 'equal' }",
    )
    codes = Run(Context(), found.experiments[0]).design.codes
    assert abs(codes[1:] - codes[0]).mean(axis=1) == pytest.approx([0.2, 0.5], abs=0.09)
    optimise(found)
    assert (
        read_record("s.sqlite").snapshot.experiment("s").conditions
        == found.experiments[0].conditions
    )


def test_homas_experiment_runs_from_its_file():
    study = attrs.evolve(load_study(HOMA), fresh_participants=100)
    fits = evaluate(Context(sensitivity=0.6, distance_exponent=2), study)
    found = dict(zip(study.tasks[0].labels, fits["transfer"].predictions, strict=True))
    assert found["mixed", "proto 9"] > found["mixed", "high 9"] > found["mixed", "high 3"]
    narrow, broad = fits["learning"].predictions[::-1]
    assert narrow < broad and sum(fits["unrelated"].predictions) == pytest.approx(2)


@pytest.mark.slow
def test_a_compromise_with_targets_lowers_the_worst_ratio():
    joint = attrs.evolve(load_study("five-four-joint"), fresh_participants=2_000)
    assert joint.targets == (0.082, 63_814)
    model = Chrest(
        order_variability=1,
        weights=(0.7075, 0.0856, 0.1589, 0.048),
        learning_probability=0.4,
        lapse=0.315,
        reaction_ms=0,
        sorting_ms=388.6,
    )
    assert [fit.fitness for fit in evaluate(model, joint).values()] == pytest.approx(
        [0.059, 47_500], rel=0.08
    )
    results = optimise(attrs.evolve(joint, theories=joint.theories[:1]), generations=30)
    worst = [
        max(f.fitness / t for f, t in zip(m.fits.values(), joint.targets, strict=True))
        for m in results.models
    ]
    assert worst[-1] == min(worst) < 1.4
