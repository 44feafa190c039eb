"""Kinds of response, times for each choice, named quantities, and forks."""

from pathlib import Path

import attrs
import pytest
from helpers import binary_design, large_run, taught

from chrest_sim import (
    SSE,
    ChoiceProportion,
    Chrest,
    Context,
    Design,
    Errors,
    InputError,
    Quantity,
    Response,
    Run,
    SimpleModel,
    Stimulus,
    Study,
    Task,
    evaluate,
    five_four,
    optimise,
    simulate,
    theory,
    trial_table,
)

RATER = """
import numpy as np
from chrest_sim import ArrayModel, real, theory

@theory
class Rater(ArrayModel):
    deterministic = True
    quantities = ("strength",)
    rate: float = real(0.5, valid=(0, 1), search=(0, 1))

    def state(self, design):
        return {"strength": np.zeros(len(design.stimuli))}

    def respond(self, person, seen, response, now):
        response.strength = person.strength[seen.number]

    def learn(self, person, seen, answer, now):
        person.strength[seen.number] += self.rate * (answer - person.strength[seen.number])
"""
RATINGS = """
theories.rater.theory = "rater.py"
[tables.items]
feature_string = "cues"
category = "outcome"
text = "cues,outcome,rating\\n01,ill,0.51\\n10,well,0"
[experiment]
categories = ["well", "ill"]
response = "rating"
phases = [{ kind = "training", blocks = 2, order = "listed" }, { kind = "test" }]
[[tasks]]
phase = "test"
measure = "quantity"
quantity = "strength"
values = "rating"
"""


def test_ratings_are_fitted_from_a_study_file_and_shown(run):
    Path("rater.py").write_text(RATER)
    Path("s.toml").write_text(RATINGS)
    # 1 - (1 - rate)² = 0.51
    assert optimise("s.toml").best("rater").parameters["rate"] == pytest.approx(0.3, abs=1e-3)
    words = ["simulate", "rater.py", "--experiment", "s.toml"]
    assert "0.75" in run(*words, "--trials", "t.csv")[1]
    assert "quantity(strength)" in Path("t.csv").read_text()
    assert "a rating; strength 0.5" in run(*words, "--step")[1]


@theory
class Racer(SimpleModel):
    quantities = ("count",)

    def start(self, person):
        person.count = 0

    def respond(self, person, stimulus, now):
        named = {"count": person.count}
        return Response(probabilities=[0.75, 0.25], choice_ms=[400, 2_000], quantities=named)

    def learn(self, person, stimulus, answer, now):
        person.count += 1


def test_only_the_choices_that_are_too_slow_become_guesses():
    assert next(Run(Racer(), five_four())).response.time_ms == 0.75 * 400 + 0.25 * 2_000
    hurried = five_four(blocks=2, deadline_ms=1_000)
    item = simulate(Racer(), hurried, participants=1).items[0]
    assert item.probabilities == {"A": 0.875, "B": 0.125}
    assert (item.response_ms, item.quantities) == (0.75 * 400 + 0.25 * 1_000, {"count": 18})
    late = trial_table(Racer(), hurried, participants=30)["late"].mean()
    assert late == pytest.approx(0.25, abs=0.05)


def test_a_theory_without_the_quantity_cannot_do_its_task():
    task = Task("t", five_four(blocks=1), Quantity("test", "count"), {"E1": 10}, SSE())
    study = Study("s", [Racer], [task], fresh_participants=100)
    assert evaluate(Racer(), study)["t"].fitness == 1
    with pytest.raises(InputError, match="context cannot do the task 't': it gives no 'count'"):
        evaluate(Context(), study)


def test_a_design_states_its_kind_of_response():
    words = [Stimulus("word", "dag")]
    assert Design(stimuli=words, response="rating").outcomes == ()
    with pytest.raises(InputError, match="A choice needs categories"):
        Design(stimuli=words, response="choice")
    rated = taught(attrs.evolve(binary_design("0", "1"), response="rating"), [("0", "A")])
    with pytest.raises(InputError, match="chrest has no quantities"):
        Run(Chrest(), rated)
    for measure in (Errors("training"), ChoiceProportion("test", "A")):
        with pytest.raises(InputError, match="Measure its quantity"):
            Task("t", rated, measure, {"0": 0.5}, SSE())


def test_a_fork_copies_no_network_until_one_of_them_learns():
    run = large_run(8, 40, 6).advance(120)
    graph, size, fork = run.participant.graph, len(run.participant.graph), run.fork()
    assert fork.participant.graph is graph
    again = fork.fork()
    assert len(run.advance().participant.graph) > size == len(fork.participant.graph)
    assert run.participant.graph is graph
    assert fork.advance().participant.save() == run.participant.save()
    assert len(again.participant.graph) == size


def test_a_fork_may_take_another_participants_draws():
    run = Run(Chrest(learning_probability=0.5), five_four())
    assert list(run.fork(7)) == list(Run(run.model, five_four(), participant=7)) != list(run)
