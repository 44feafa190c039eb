"""The response stage: its formula, whom it is given to, and where a study searches it."""

import math
import shutil
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest

from chrest_sim import (
    Alcove,
    Chrest,
    Context,
    InputError,
    Rival,
    SimpleModel,
    Study,
    category_weights,
    five_four,
    five_four_tasks,
    lapse_rate,
    load_study,
    optimise,
    real,
    simulate,
    theory,
)
from chrest_sim.core.engine.choice_of_engine import run_cohort
from chrest_sim.core.engine.cohort import run_plain
from chrest_sim.core.experiment.schedule import Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.model.response_stage import to_probabilities
from chrest_sim.theories import built_in_theories, find_theory

S, B, L = "response_scaling", "category_bias", "lapse"
CHOICES = five_four_tasks()[:1]


def searched(rival, tasks=CHOICES, **settings):
    (space,) = Study("s", [rival], tasks, **settings).spaces.values()
    return {S, B, L} & space.columns.keys()


@pytest.mark.parametrize(
    ("strengths", "scaling", "bias", "expected"),
    [
        ([1, 2, 0], 2, [0.5, 0.25, 0.25], [1 / 3, 2 / 3, 0]),
        ([1, 2, 0], 0, [1, 1, 1], [0.5, 0.5, 0]),
        ([1, 0, 0], 1, [5e-324, 1, 1], [1, 0, 0]),
        ([0, 0, 0], 3, [0.5, 0.3, 0.2], [0.5, 0.3, 0.2]),
        ([1e300, 1e299, 1e-300], 1e6, [1, 1, 1], [1, 0, 0]),
        ([0, 4, 0], 1, [1, 0, 0], [0, 1, 0]),
        ([math.nan, 0, 0], 2, [1, 1, 1], [math.nan] * 3),
    ],
)
def test_the_formula(strengths, scaling, bias, expected):
    to_probabilities(strengths, scaling, bias, 0.3)
    np.testing.assert_allclose(strengths, 0.1 + 0.7 * np.array(expected))


@pytest.mark.parametrize(
    ("name", "experiment"),
    [*((name, "five-four") for name in ("chrest", "perceptron", "alcove")), ("chrest", "reber")],
)
def test_every_engine_applies_it_once(name, experiment):
    kind = find_theory(name)
    experiment = (
        five_four(blocks=2) if experiment == "five-four" else load_study("reber").experiments[0]
    )
    plan = Plan(experiment, [experiment.conditions[0].phases[-1].name])
    schedule = Schedule(plan, seed=1, cohort=0, participants=range(2))
    models = ModelSet.of([kind(), kind(response_scaling=2.5, category_bias=(3, 7), lapse=0.2)])
    for run in (run_cohort, run_plain):
        neutral, staged = run(models, schedule).probabilities
        weighted = neutral**2.5 * [3, 7]
        np.testing.assert_allclose(staged, 0.1 + 0.8 * weighted / weighted.sum(-1, keepdims=True))


SCALED = {"backprop": {S, B, L}, "diva": {S, B, L}, "rational": {S, B, L}, "context": {S, B}}


@pytest.mark.parametrize("name", built_in_theories())
def test_what_each_theory_gains_follows_from_its_equations(name):
    """The others answer all-or-none, or multiply their log odds by a parameter of their own."""
    expected = (SCALED | {"prototype": {B}}).get(name, {B, L})
    assert searched(find_theory(name)) == expected
    published = {S} if name == "rational" else set()
    assert searched(find_theory(name), response_stage=False) == published


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("alcove", {"fixed": {"choice_rule": "background_noise"}}, {S, B, L}),
        ("alcove", {"fixed": {"choice_scale": 2}}, {B, L}),
        ("alcove", {"free": [S], "fixed": {L: 0}}, {S, B}),
        ("diva", {"fixed": {"variant": "catlearn"}}, {B, L}),
        ("diva", {"free": ["variant"]}, {B, L}),
        ("prototype", {"fixed": {"similarity": "additive"}}, {S, B}),
        ("prototype", {"fixed": {"sensitivity": 3, "guessing": 0.2}}, {B}),
        ("prototype", {"free": ["memorisation"]}, {B}),
        ("context", {"fixed": {"guessing": 0, B: "equal"}}, {S}),
        ("exemplar-walk", {"free": ["background", "second_threshold"]}, {B, L}),
    ],
)
def test_options_and_fixed_values_count(name, settings, expected):
    assert searched(Rival(find_theory(name), **settings)) == expected


def test_it_is_for_studies_of_choices():
    assert searched(Chrest, five_four_tasks()[6:]) == set()
    assert searched(Chrest, load_study("bugelski").tasks) == set()
    with pytest.raises(InputError, match="category_bias does nothing"):
        searched(Rival(Chrest, free=[B]), load_study("bugelski").tasks)
    assert searched(Chrest, [*CHOICES, *load_study("xor").tasks]) == {L}


@theory
class Tally(SimpleModel):
    def start(self, person):
        person.counts = {}

    def evidence(self, person, stimulus):
        cues, categories = list(enumerate(stimulus.features)), person.design.categories
        return np.array([1 + sum(person.counts.get((c, k), 0) for c in cues) for k in categories])

    def respond(self, person, stimulus, now):
        return self.evidence(person, stimulus)

    def learn(self, person, stimulus, answer, now):
        for cue in enumerate(stimulus.features):
            person.counts[cue, answer] = person.counts.get((cue, answer), 0) + 1


@theory
class Complete(Tally):
    temperature: float = real(10, search=(1, 50))
    leaning: float = real(0, search=(-2, 2))
    attention: float = real(0.9, search=(0.5, 0.99))

    def respond(self, person, stimulus, now):
        strengths = np.exp(self.evidence(person, stimulus) / self.temperature + [self.leaning, 0])
        return self.attention * strengths / strengths.sum() + (1 - self.attention) / 2


@theory
class Sloppy(Tally):
    error: float = real(0.1, search=(0, 0.5))

    def respond(self, person, stimulus, now):
        chance = 1 - self.error if self.evidence(person, stimulus).argmax() else self.error
        return [1 - chance, chance]


@theory
class Leaning(Tally):
    prior: tuple = category_weights()
    floor: float = real(1, search=(0, 10))

    def respond(self, person, stimulus, now):
        return (self.evidence(person, stimulus) + self.floor) * (self.prior or 1)


@theory
class Broken(Tally):
    def respond(self, person, stimulus, now):
        return 1 / 0


@pytest.mark.parametrize(
    ("rival", "expected"),
    [
        (Tally, {S, B, L}),
        (Complete, set()),
        (Rival(Complete, fixed={"temperature": 5, "leaning": 0, "attention": 1}), set()),
        (Sloppy, {B}),
        (Leaning, {S, L}),
        (Broken, {S, B, L}),
    ],
)
def test_a_users_own_parameter_keeps_its_job(rival, expected):
    assert searched(rival) == expected


def test_names_that_a_theory_already_uses_stay_its_own():
    @theory
    class Own(Tally):
        response_scaling: float = real(2)
        slip: float = lapse_rate()
        category_bias = (1, 3)

        def respond(self, person, stimulus, now):
            return self.evidence(person, stimulus) ** self.response_scaling * self.category_bias

    assert [name for name in Own.parameters if name in (S, B, L, "slip")] == [S, "slip"]
    models = Own(slip=0.1), Tally(response_scaling=2, category_bias=(1, 3), lapse=0.1)
    own, supplied = (simulate(m, five_four(blocks=1), participants=1).table() for m in models)
    np.testing.assert_allclose(own["p(A)"], supplied["p(A)"])
    with pytest.raises(InputError, match="lapse is a plain value"):
        theory(type("Careless", (Alcove,), {"lapse": 0.1}))


def test_every_person_gets_the_same_parameters():
    """The second met too few trials to show what ALCOVE's choice_scale does."""
    rows = [(1, n % 3, "AB"[n % 3 > 0], "A") for n in range(30)] + [(2, 0, "A", "B")]
    pd.DataFrame(rows, columns=["who", "x", "right", "said"]).to_csv("t.csv", index=False)
    Path("s.toml").write_text(
        "tables.t = { file = 't.csv', participant = 'who', features = 'x', category = 'right',"
        " response = 'said' }\ntheories.alcove = {}\n"
        "experiment = { replay = 't', categories = ['A', 'B'], attributes = 'nominal' }\n"
        "tasks = [{ measure = 'choices', fitness = 'log-likelihood' }]"
    )
    for person in (1, 2):
        columns = load_study("s.toml", participant=person).spaces["alcove"].columns
        assert {S, B, L} & columns.keys() == {B, L}


def test_an_earlier_archive_goes_on_without_it_and_a_new_one_is_held_to_its_setting():
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-5", "old")
    study = load_study("old/study.toml")
    assert all(B in space.columns for space in study.spaces.values())
    longer = optimise(study, archive="old/archive.sqlite", generations=7)
    assert not any(B in names for names in longer.searched.values())
    small = Study("s", [Rival(Context, fixed={"weights": None})], CHOICES, generations=1)
    optimise(small)
    with pytest.raises(InputError, match="its response_stage is True, not False"):
        optimise(attrs.evolve(small, response_stage=False))
