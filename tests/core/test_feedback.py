"""What a theory is told of its own responses, in both engines and in the particle filter."""

import itertools

import attrs
import numpy as np
import pytest
from helpers import binary_design, by_each_engine, experiment_of

from chrest_sim import (
    Alcove,
    ArrayModel,
    Attribute,
    Chrest,
    Condition,
    Context,
    Design,
    Experiment,
    InputError,
    Item,
    Phase,
    RescorlaWagner,
    Reward,
    Run,
    SimpleModel,
    Stimulus,
    load_run,
    real,
    save_run,
    simulate,
    theory,
    trial_table,
)
from chrest_sim.core.engine.particle_filter import follow_compiled, follow_plain
from chrest_sim.core.experiment.schedule import Plan
from chrest_sim.core.model.model_set import ModelSet

ARMS = Design(
    attributes=[Attribute("trial", (0, 1), cue=True)],
    stimuli=[Stimulus("trial", [1])],
    categories=["left", "right"],
    feedback="reward",
)
PAYS = [Reward(1, 0.8), Reward(2, 0.25, otherwise=-1)]
BANDIT = experiment_of(ARMS, Phase("play", [Item("trial", "left", rewards=PAYS)], blocks=40))


@theory
class Fickle(ArrayModel):
    """Stays after a win. After a loss it may take up the next option."""

    learns_from = ("right-or-wrong", "reward")

    shifting: float = real(0.6, valid=(0, 1), search=(0, 1))

    def state(self, design):
        return {"choice": 0, "options": len(design.categories)}

    def respond(self, person, seen, response, now):
        response.strengths[:] = 1
        response.strengths[person.choice] = 4

    def learn(self, person, seen, answer, now):
        shifts = not now.correct and now.uniform() < self.shifting
        person.choice = (now.given + int(shifts)) % person.options


@theory
class Diary(SimpleModel):
    learns_from = ("answer", "right-or-wrong", "reward", "response")

    def start(self, person):
        person.told = []

    def respond(self, person, stimulus, now):
        return None

    def learn(self, person, stimulus, answer, now):
        person.told.append((answer, now.given, now.correct, now.reward))


def replay(design, items, responses, rewards=()):
    phases = [Phase("trials", items, shuffled=False)]
    return Experiment("e", [Condition("p", design, phases, responses=responses, rewards=rewards)])


def told(experiment):
    return Run(Diary(), experiment).advance().participant.person.told


def test_in_a_replay_the_feedback_is_on_the_persons_own_response():
    design = binary_design("0", "1", categories="ABC")
    items = [Item("0", "A"), Item("1", "B", shown="C"), Item("0", "A"), Item("1", "B", "test")]
    said = ["A", "B", None, "B"]
    assert told(replay(design, items, said)) == [
        ("A", "A", True, 1),
        ("C", "B", False, 0),
        ("A", None, False, 0),
    ]
    terse = attrs.evolve(design, feedback="right-or-wrong")
    assert told(replay(terse, items, said)) == [(None, "A", True, 1), (None, "B", False, 0)]
    paid = replay(ARMS, [Item("trial")] * 2, ["right", "left"], [-2.5, 3])
    assert told(paid) == [(None, "right", False, -2.5), (None, "left", True, 3)]


def test_in_a_simulation_it_is_on_the_response_that_was_drawn():
    run = Run(Diary(), BANDIT)
    given = [trial.given for trial in run]
    assert [each[1] for each in run.participant.person.told] == given
    assert set(given) == {"left", "right"}


def test_rewards_come_with_their_chances():
    table = trial_table(RescorlaWagner(choice_scale=0), BANDIT, participants=60)
    shares = table.groupby("given")["reward"].value_counts(normalize=True).to_dict()
    wanted = {("left", 1): 0.8, ("left", 0): 0.2, ("right", 2): 0.25, ("right", -1): 0.75}
    assert shares == pytest.approx(wanted, abs=0.04)


def test_a_cohort_of_q_learners_agrees_with_every_path_of_three_trials():
    def chance_of_left(values, trials):
        left = 1 / (1 + np.exp(3 * (values[1] - values[0])))
        if not trials:
            return left
        total = 0.0
        for arm, is_paid in itertools.product((0, 1), (True, False)):
            own, after = PAYS[arm], list(values)
            after[arm] += 0.4 * ((own.amount if is_paid else own.otherwise) - after[arm])
            chance = (1 - left if arm else left) * (own.chance if is_paid else 1 - own.chance)
            total += chance * chance_of_left(after, trials - 1)
        return total

    play = attrs.evolve(BANDIT.conditions[0].phases[0], blocks=3)
    short = experiment_of(ARMS, play, Phase("test", [Item("trial")], kind="test"))
    (item,) = simulate(RescorlaWagner(learning_rate=0.4, choice_scale=3), short).items
    error = item.probabilities_se["left"]
    assert 0 < error < 0.003
    assert item.probabilities["left"] == pytest.approx(chance_of_left([0, 0], 3), abs=4 * error)


@pytest.mark.parametrize("model", [RescorlaWagner(), Chrest(learning_probability=0.5), Fickle()])
def test_both_engines_draw_the_same_responses_and_rewards(model):
    _, fast, plain = by_each_engine([model], BANDIT, people=8)
    np.testing.assert_allclose(fast.probabilities, plain.probabilities, atol=1e-12)
    assert np.ptp(fast.probabilities[0, :, -3:, 0], axis=0).any()


def test_the_filter_gives_a_stochastic_actor_its_exact_likelihood():
    said, rewards = np.array([0, 1, 1, 0, 0, 1]), [0, 1, 0, 0, 1, 0]
    experiment = replay(ARMS, [Item("trial")] * 6, np.take(ARMS.categories, said).tolist(), rewards)
    # Its choice is the last response, or after a loss the other one with chance 0.6.
    kept = np.where(np.array(rewards[:-1]) == 1, 1, 0.4)
    of_repeat = 0.2 + 0.6 * kept
    exact = [0.8, *np.where(said[1:] == said[:-1], of_repeat, 1 - of_repeat)]
    arguments = ModelSet.of([Fickle()]), Plan(experiment, ["trials"]), said, 1, 0
    found = follow_compiled(*arguments, range(20_000))[0, range(6), said]
    np.testing.assert_allclose(found, exact, atol=0.01)
    few = [way(*arguments, range(8)) for way in (follow_compiled, follow_plain)]
    np.testing.assert_allclose(*few, atol=1e-12)


def test_what_is_not_on_offer_is_never_chosen_even_in_a_lapse():
    design = attrs.evolve(binary_design("0", "1", categories="ABC"), offers={"0": ["B", "C"]})
    experiment = experiment_of(design, Phase("test", [Item("0"), Item("1")], kind="test"))
    model = Alcove(lapse=0.3, category_bias=[0.5, 0.4, 0.1])
    some, every = (list(each.probabilities.values()) for each in simulate(model, experiment).items)
    assert some == pytest.approx([0, 0.15 + 0.7 * 0.8, 0.15 + 0.7 * 0.2])
    assert every == pytest.approx([0.45, 0.38, 0.17])


def test_chrest_reinforces_action_links_and_so_learns_what_no_sum_of_cues_can():
    design = attrs.evolve(binary_design("00", "01", "10", "11"), feedback="reward")
    items = []
    for stimulus in design.stimuli:
        is_odd = sum(stimulus.features) == 1
        items.append(
            Item(stimulus.name, "AB"[is_odd], rewards=[Reward(not is_odd), Reward(is_odd)])
        )
    experiment = experiment_of(design, Phase("training", items, blocks=40))
    run = Run(Chrest(choice_scale=6), experiment)
    assert np.mean([trial.correct for trial in run][-40:]) > 0.9
    edges = run.participant.graph.edges(keys=True, data="weight")
    assert max(weight for *_, kind, weight in edges if kind == "action") > 0.9
    linear = [trial.correct for trial in Run(RescorlaWagner(choice_scale=6), experiment)]
    assert np.mean(linear[-80:]) < 0.8


@pytest.mark.parametrize("model", [Chrest(), RescorlaWagner()])
def test_a_saved_run_carries_on_with_its_rewards(model):
    for experiment in (
        BANDIT,
        replay(ARMS, [Item("trial")] * 12, ["left", "right"] * 6, range(12)),
    ):
        run = Run(model, experiment).advance(7)
        save_run(run, "run.json")
        assert list(load_run("run.json")) == list(run)


def test_a_theory_is_refused_for_feedback_that_it_cannot_learn_from():
    with pytest.raises(InputError, match=r"context learns from the right answer.*from rewards"):
        simulate(Context(), BANDIT)
    terse = attrs.evolve(binary_design("0", categories="ABC"), feedback="right-or-wrong")
    with pytest.raises(InputError, match="only right or wrong"):
        Context().check(terse)
    Context().check(attrs.evolve(terse, categories="AB"))


def test_a_variant_that_learns_in_its_own_way_must_say_from_what():
    @theory
    class Idle(RescorlaWagner):
        def learn(self, person, seen, answer, now):
            person.weights[0, 0] = now.reward

    with pytest.raises(InputError, match="cannot learn from rewards"):
        Run(Idle(), BANDIT)
    with pytest.raises(InputError, match="learns_from"):
        simulate(Idle(), participants=2)
    with pytest.raises(InputError, match="must list some of"):
        theory(type("Misspelt", (RescorlaWagner,), {"learns_from": "reward"}))
