import math

import pytest
from helpers import binary_design, experiment_of, taught

from chrest_sim import (
    Attribute,
    Context,
    Design,
    Item,
    Perceptron,
    Phase,
    Prototype,
    Run,
    Stimulus,
    evaluate,
    five_four,
    simulate,
)
from chrest_sim.theories import find_theory


def first_category(model, experiment):
    """P(first category) at test, after checking that both engines agree on it."""
    plain = [t.response.probabilities[0] for t in Run(model, experiment) if t.phase == "test"]
    items = simulate(model, experiment, participants=1).items
    assert [next(iter(item.probabilities.values())) for item in items] == pytest.approx(plain)
    return plain


def prototypes(experiment):
    run = Run(Prototype(), experiment)
    list(run)
    return {row[0]: row[1:-1] for row in run.participant.describe()[0].rows}


def test_the_context_model_by_hand():
    experiment = taught(binary_design("00", "11", "01"), [("00", "A"), ("00", "A"), ("11", "B")])
    model = Context(weights=(0.75, 0.25), sensitivity=2, guessing=0.2, response_scaling=3)
    a, b = (2 * math.exp(-2 * 0.25)) ** 3, math.exp(-2 * 0.75) ** 3
    assert first_category(model, experiment)[2] == pytest.approx(0.1 + 0.8 * a / (a + b))


def test_the_context_models_known_optimum():
    model = Context(weights=(0.3153, 0.1963, 0.2704, 0.2181), sensitivity=7.949, guessing=0.1964)
    fit = evaluate(model)["sse-avg"]
    assert (round(fit.fitness, 5), fit.se) == (0.02835, 0)


@pytest.mark.parametrize("theory", [Context, Prototype])
def test_extreme_sensitivity_picks_the_nearest(theory):
    stimuli = [Stimulus(name, [size]) for name, size in (("a", 0), ("b", 10), ("new", 4))]
    design = Design(attributes=[Attribute("size")], stimuli=stimuli, categories="AB")
    experiment = taught(design, [("a", "A"), ("b", "B")])
    assert first_category(theory(sensitivity=1000), experiment) == [1, 0, 1]


@pytest.mark.parametrize("theory", [Context, Prototype])
def test_a_category_not_yet_seen_is_only_guessed(theory):
    experiment = taught(binary_design("0", categories="ABC"), [("0", "B")])
    first, second = Run(theory(guessing=0.3, response_scaling=0), experiment)
    assert first.response.probabilities == pytest.approx([1 / 3] * 3)
    assert second.response.probabilities == pytest.approx([0.1, 0.8, 0.1])


def test_the_five_four_prototypes():
    assert prototypes(five_four()) == {"A": (1, 1, 1, 1), "B": (0, 0, 0, 0)}


def test_a_tie_that_the_other_categories_do_not_break_is_half_a_difference():
    design = binary_design("00", "10", "01", "11")
    experiment = taught(design, [("00", "A"), ("10", "A"), ("01", "B"), ("11", "B")])
    assert prototypes(experiment) == {"A": ("?", 0), "B": ("?", 1)}
    stated = binary_design("00", "10", "01", "11", prototypes={"B": (1, 1)})
    experiment = taught(stated, [("00", "A"), ("10", "A"), ("01", "B"), ("11", "B")])
    a, b = math.exp(-2 * 0.25), math.exp(-2 * 1.0)
    assert first_category(Prototype(sensitivity=2), experiment)[0] == pytest.approx(a / (a + b))


def test_a_continuous_prototype_is_the_mean_of_the_trials():
    stimuli = [Stimulus("a", [1.0]), Stimulus("b", [4.0])]
    design = Design(attributes=[Attribute("size")], stimuli=stimuli, categories="AB")
    assert prototypes(taught(design, [("a", "A"), ("a", "A"), ("b", "A")])) == {"A": (2.0,)}


def test_the_perceptron_corrects_only_its_errors():
    experiment = experiment_of(binary_design("10"), Phase("p", [Item("10", "A")], blocks=3))
    run = Run(Perceptron(theta=0.5, eta=0.25), experiment)
    run.participant.person.weights[:] = [0.25, -0.125]
    assert [trial.given for trial in run] == ["B", "B", "A"]
    assert run.participant.person.weights.tolist() == [0.75, -0.125]


def test_the_perceptron_matches_an_independent_program():
    fit = evaluate(Perceptron(theta=0.29, eta=0.063, learning_probability=0.163))["sse-avg"]
    assert fit.fitness == pytest.approx(0.089, abs=4 * fit.se)


def test_the_perceptron_kernel_across_several_sets_of_lanes():
    model, experiment = Perceptron(learning_probability=0.4), five_four(blocks=2)
    plain = [list(Run(model, experiment, participant=n))[-16:] for n in range(300)]
    expected = [sum(t.given == "A" for t in item) / 300 for item in zip(*plain, strict=True)]
    items = simulate(model, experiment, participants=300, workers=1).items
    assert [item.probabilities["A"] for item in items] == expected


def test_the_additive_prototype_and_the_mixture_by_hand():
    experiment = taught(binary_design("00", "11", "01"), [("00", "A"), ("11", "B")])
    additive = {"weights": (0.75, 0.25), "guessing": 0.2, "similarity": "additive"}
    assert first_category(Prototype(**additive), experiment) == pytest.approx([0.9, 0.1, 0.7])
    # The new item has no memory to draw on.
    mixture = Prototype(sensitivity=0, guessing=0.2, memorisation=0.5)
    assert first_category(mixture, experiment) == pytest.approx([0.7, 0.3, 0.5])


def test_an_additive_prototype_gives_the_share_of_matching_weight_on_the_five_four():
    weights = (0.4, 0.1, 0.3, 0.2)
    stimuli = five_four().conditions[0].design.stimuli
    expected = [sum(w * int(x) for w, x in zip(weights, s.features, strict=True)) for s in stimuli]
    model = Prototype(weights=weights, similarity="additive")
    assert first_category(model, five_four()) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["context", "exit", "covis"])
def test_with_room_for_one_stimulus_the_responses_are_the_same(name, monkeypatch):
    def responses():
        run = Run(find_theory(name)(), five_four(blocks=2))
        return [list(trial.response.probabilities) for trial in run]

    kept = responses()
    monkeypatch.setattr("chrest_sim.theories.input_units.MOST_KEPT", 0)
    assert responses() == kept
