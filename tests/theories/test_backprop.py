from itertools import islice

import attrs
import numpy as np
import pytest
from helpers import experiment_of

from chrest_sim import (
    Attribute,
    Backprop,
    Context,
    Design,
    InputError,
    Item,
    Phase,
    Rival,
    Run,
    Stimulus,
    Study,
    evaluate,
    five_four,
    learning_tasks,
    pattern_set,
    simulate,
)
from chrest_sim.data.study_file.load import find_experiment

XOR, GRAMMAR = find_experiment("xor"), find_experiment("grammar")


def half_squared_error(weights, sizes, inputs, targets):
    activity = np.array(inputs, dtype=float)
    for units in sizes:
        count = units * (activity.shape[1] + 1)
        layer, weights = weights[:count].reshape(units, -1), weights[count:]
        activity = 1 / (1 + np.exp(-(activity @ layer[:, :-1].T + layer[:, -1])))
    return ((activity - targets) ** 2).sum() / 2


@pytest.mark.parametrize(("hidden", "sizes"), [(0, [2]), (3, [3, 2]), ((4, 3), [4, 3, 2])])
def test_the_gradient_agrees_with_finite_differences(hidden, sizes):
    rng = np.random.default_rng(1)
    inputs, targets = rng.normal(size=(5, 3)), rng.random((5, 2))
    model = Backprop(learning_rate=1, momentum=0, weight_range=4, grain="epoch", hidden=hidden)
    run = Run(model, pattern_set("any", inputs, targets))
    before = run.participant.person.weights.copy()
    step = run.advance(5).participant.person.weights - before
    downhill = [
        half_squared_error(before - nudge, sizes, inputs, targets)
        - half_squared_error(before + nudge, sizes, inputs, targets)
        for nudge in 1e-6 * np.eye(len(before))
    ]
    np.testing.assert_allclose(step, np.array(downhill) / 2e-6, atol=1e-8)
    assert abs(step).max() > 0.01


@pytest.mark.parametrize(
    ("model", "mean"),
    [
        (Backprop(), 400),
        (Backprop(learning_rate=8, grain="epoch"), 205),
        (Backprop(learning_rate=1, order="permuted"), 213),
        (Backprop(learning_rate=4.6, grain="epoch"), 125),
    ],
)
def test_xor_takes_as_long_as_in_an_independent_program(model, mean):
    assert evaluate(model, "xor")["epochs"].fitness == pytest.approx(mean, abs=8)


@pytest.mark.parametrize("order", ["sequential", "permuted"])
def test_both_engines_stop_in_the_same_epoch_even_when_learning_is_chaotic(order):
    model = Backprop(learning_rate=6, momentum=0.6, order=order)
    runs = [list(Run(model, XOR, participant=number)) for number in range(6)]
    found = simulate(model, XOR, participants=6)
    assert found.trials_simulated == sum(map(len, runs))
    assert found.learning[0].blocks == pytest.approx(np.mean([run[-1].block for run in runs]))
    assert 0 < found.learning[0].failures < 1
    assert found.learning[0].failures == np.mean([not run[-1].met_criterion for run in runs])
    for run in runs:
        errors = np.reshape([trial.squared_error for trial in run], (-1, 4)).sum(axis=1)
        assert (errors[:-1] >= 0.1).all()
        assert (errors[-1] < 0.1) == run[-1].met_criterion


def test_the_model_orders_the_patterns_only_where_the_experiment_does_not():
    def shown(order, experiment):
        return [t.stimulus.name for t in islice(Run(Backprop(order=order), experiment), 40)]

    assert shown("sequential", XOR) == ["00", "01", "10", "11"] * 10 != shown("permuted", XOR)
    assert shown("sequential", five_four()) == shown("permuted", five_four())


def test_the_default_layers_are_ritters():
    assert Backprop().layer_sizes(XOR.conditions[0].design) == (2, 2, 1)
    assert Backprop().layer_sizes(GRAMMAR.conditions[0].design) == (9, 6, 3)
    assert Backprop(hidden="8, 4").layer_sizes(XOR.conditions[0].design) == (2, 8, 4, 1)


def test_a_search_can_vary_the_size_of_the_hidden_layer():
    space = Rival(Backprop, ranges={"hidden": (2, 5)}).space([XOR])
    points = space.sample(40, np.random.default_rng(1))
    assert {Backprop(**space.values(point)).hidden for point in points} == set("2345")


def test_with_two_categories_the_output_is_the_probability_of_the_second():
    design = Design(
        attributes=[Attribute("size")], stimuli=[Stimulus("s", [0.3])], categories=("no", "yes")
    )
    *_, trial = Run(Backprop(), experiment_of(design, Phase("p", [Item("s", "yes")], blocks=50)))
    assert trial.response.probabilities[1] == pytest.approx(trial.response.outputs[0])
    assert trial.response.outputs[0] > 0.7


def test_a_theory_without_outputs_is_held_to_the_same_criterion():
    """After one epoch a sharp context model is right; a guessing one errs by 0.25 a pattern."""
    assert evaluate(Context(sensitivity=20), "xor")["epochs"].fitness == 2
    assert evaluate(Context(guessing=1), "xor")["failures"].fitness == 1


def test_an_encoder_of_ones_own_is_learnt():
    encoder = pattern_set("encoder", np.eye(4), np.eye(4), epochs=300)
    study = Study("encoder", [Backprop], learning_tasks(encoder), fresh_participants=100)
    fast = Backprop(learning_rate=1, hidden=2)
    assert evaluate(fast, study)["failures"].fitness < 0.2
    assert evaluate(attrs.evolve(fast, hidden=1), study)["failures"].fitness == 1


@pytest.mark.parametrize(
    ("inputs", "targets", "message"),
    [
        ([[0], [1]], [[0]], "2 inputs but 1 targets"),
        ([[0], [1, 1]], [[0], [1]], "equally many numbers"),
        ([[0], [1]], [0, 1], "equally many numbers"),
        ([[0], [1]], [[-1], [1]], "from 0 to 1"),
    ],
)
def test_a_bad_pattern_set_is_refused(inputs, targets, message):
    with pytest.raises(InputError, match=message):
        pattern_set("mine", inputs, targets)
