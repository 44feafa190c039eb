"""Habit, confidence and perseveration: their formula, every engine, and studies that use them."""

import math

import attrs
import numpy as np
import pytest
from helpers import Rote, binary_design, by_each_engine, experiment_of

from chrest_sim import (
    Alcove,
    ArrayModel,
    Chrest,
    Condition,
    Context,
    Experiment,
    InputError,
    Item,
    Phase,
    RescorlaWagner,
    Reward,
    Rival,
    Run,
    Study,
    evaluate,
    five_four,
    five_four_tasks,
    load_run,
    real,
    save_run,
    theory,
)
from chrest_sim.core.engine.particle_filter import follow_compiled, follow_plain
from chrest_sim.core.experiment.schedule import Plan
from chrest_sim.core.model.model_set import ModelSet, values_used

ALL_ON = {"habit": 1.5, "confidence": 2.0, "perseveration": -0.4, "lapse": 0.1}
DESIGN = binary_design("00", "01", "11", categories=("A", "B", "C"))
LESSONS = [Item("00", "A"), Item("01", "B"), Item("11", "C")]


@theory
class Steady(ArrayModel):
    """Always has the strengths 3, 1 and 1."""

    def respond(self, person, seen, response, now):
        response.strengths[:] = 1.0
        response.strengths[0] = 3.0

    def learn(self, person, seen, answer, now):
        pass


def replay():
    kinds = [None, None, "study", "test", None, None, "test", None, None]
    items = [attrs.evolve(LESSONS[n % 3], kind=kind) for n, kind in enumerate(kinds)]
    responses = ["B", "B", None, "A", None, "C", "B", "A", "C"]
    phases = [Phase("trials", items, shuffled=False)]
    return Experiment("replay", [Condition("one", DESIGN, phases, responses=responses)])


def test_a_replay_follows_the_formula_with_the_persons_own_responses():
    trials = list(Run(Steady(habit=2, confidence=1, perseveration=0.5), replay()))
    # Before the fourth, stimulus 00 got a wrong B, 01 got a right B, and 11 was only shown.
    success = -0.1 + 0.1 * (1 + 0.1)
    strengths = np.array([3 ** math.exp(success), math.exp(2 * 0.3 + 0.5), 1])
    assert trials[3].response.probabilities == pytest.approx(strengths / strengths.sum())
    # A test trial adds to a habit, but has no feedback to change success. So has a missing answer.
    success += 0.1 * (1 - success)
    strengths = np.exp([math.log(3) * math.exp(success) + 2 * 0.3, 2 * 0.3 * 0.7, 0.5])
    assert trials[6].response.probabilities == pytest.approx(strengths / strengths.sum())


def free_run():
    training = Phase("training", LESSONS, blocks=6, criterion=3)
    return experiment_of(DESIGN, training, Phase("test", LESSONS, kind="test", blocks=2))


@pytest.mark.parametrize("kind", [Alcove, Chrest])
def test_every_engine_agrees(kind):
    for experiment in (free_run(), replay()):
        usual, fast, plain = by_each_engine([kind(**ALL_ON), kind()], experiment, people=3)
        for found in (usual, fast):
            np.testing.assert_array_equal(found.taken, plain.taken)
            own, expected = (each.probabilities[plain.taken] for each in (found, plain))
            np.testing.assert_allclose(own, expected, atol=1e-12)


def test_a_reward_above_0_is_a_success_and_particles_follow_the_person():
    design = attrs.evolve(DESIGN, feedback="reward")
    arms = [Item("01", rewards=[Reward(1, 0.7), Reward(2, 0.3, -1), Reward(0)])]
    bandit = experiment_of(design, Phase("trials", arms, blocks=30))
    _, fast, plain = by_each_engine([RescorlaWagner(**ALL_ON)], bandit, people=3)
    np.testing.assert_allclose(fast.probabilities, plain.probabilities, atol=1e-12)

    said = np.array([1, 1, -1, 0, -1, 2, 1, 0, 2])
    arguments = ModelSet.of([Chrest(**ALL_ON)]), Plan(replay(), ["trials"]), said, 1, 0, range(8)
    np.testing.assert_allclose(follow_compiled(*arguments), follow_plain(*arguments), atol=1e-12)


def test_a_habit_makes_a_guesser_repeat_its_own_answers():
    experiment = experiment_of(DESIGN, Phase("test", [Item("00")], kind="test", blocks=200))
    answers = [trial.given for trial in Run(Rote(habit=20), experiment)]
    assert len(set(answers[5:])) == 1


def test_a_saved_or_forked_run_keeps_its_history():
    run = Run(Context(habit=2, confidence=1), five_four()).advance(30)
    save_run(run, "run.json")
    forked = run.fork()
    assert list(run) == list(forked) == list(load_run("run.json"))


def test_the_options_are_unmentioned_until_they_are_asked_for():
    def space(**settings):
        return Study("s", [Rival(Context, **settings)], five_four_tasks()[:1]).spaces["context"]

    assert not {"habit", "habit_rate", "confidence"} & {*space().columns, *space().fixed}
    assert {"habit", "habit_rate"} <= space(free=["habit"]).columns.keys()
    assert space(free=["habit"], fixed={"habit_rate": 0.2}).fixed["habit_rate"] == 0.2
    designs = [five_four().conditions[0].design]
    assert "habit" not in values_used(Context(), designs)
    assert {"habit", "habit_rate"} <= values_used(Context(habit=1), designs).keys()


def test_with_a_habit_one_participant_no_longer_stands_for_all():
    study = Study("s", [Context], five_four_tasks()[:1], fresh_participants=200)
    (plain,), (swayed,) = (evaluate(m, study).values() for m in (Context(), Context(habit=1)))
    assert plain.se == 0 < swayed.se


def test_an_option_is_refused_where_nothing_is_chosen():
    with pytest.raises(InputError, match=r"chrest\.habit does nothing"):
        Chrest.used_in([binary_design("00", categories=())], given=["habit"])


def test_a_theorys_own_parameter_of_that_name_is_left_to_it():
    @theory
    class Sure(Steady):
        confidence: float = real(5.0)

    assert list(Run(Sure(), replay())) == list(Run(Steady(), replay()))
