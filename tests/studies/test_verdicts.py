"""Who is named the winner: nobody by the luck of a search, and nobody whom a range favoured."""

import json
import math

import numpy as np
import pytest
from helpers import StopAt, exported, small_study

from chrest_sim import (
    Context,
    Ndsga,
    Observer,
    Perceptron,
    Prototype,
    Rival,
    five_four_tasks,
    optimise,
)
from chrest_sim.optimiser.local.restarts import convergence
from chrest_sim.studies.results.results import lowest
from chrest_sim.studies.results.verdicts import Contender, TheoryFit, not_ruled_out
from chrest_sim.views.documents import search as summary
from chrest_sim.views.documents.verdict import advice


def study_of(*theories, **changes):
    search = {"algorithm": Ndsga(population=10, participants=50, refine_participants=200)}
    settings = {**search, "generations": None, "fresh_participants": 5_000, **changes}
    return small_study(theories=theories, tasks=five_four_tasks()[:1], **settings)


@pytest.mark.parametrize("theory", [Context, Perceptron])
@pytest.mark.slow
def test_twins_tie_at_any_length(theory):
    twins = study_of(Rival(theory, name="one"), Rival(theory, name="two"))
    for generations in (5, 15, 45, 60):
        results = optimise(twins, generations=generations)
        (task,) = results.tasks
        assert (task.verdict, set(task.leaders)) == ("undecided", {"one", "two"})
    assert None not in [entry.lack for entry in results.entries()]


def test_a_default_search_stops_at_a_tie_and_says_that_more_will_not_help():
    results = optimise(study_of(Rival(Prototype, name="one"), Rival(Prototype, name="two")))
    assert (results.settled, results.generations) == (True, 50)
    assert "more search will not part them" in advice(results, results.tasks[0])


def test_inits_study_is_undecided_at_first_and_goes_on_until_it_can_decide(run):
    run("init")
    short = json.loads(run("optimise", "study.toml", "--generations", 5, "--json")[1])
    (task,) = short["tasks"]
    assert (task["verdict"], len(task["level_with"])) == ("undecided", 1)
    assert "more --generations" in task["advice"]
    assert {each["near_best"] for each in short["explanations"]} == {None}
    printed = run("optimise", "study.toml", "--generations", 5)[1]
    assert printed.splitlines()[3].endswith("unfinished") and "--generations 50" in printed

    whole = json.loads(run("optimise", "study.toml", "--json")[1])
    assert (whole["tasks"][0]["winner"], whole["tasks"][0]["level_with"]) == ("context", [])
    assert [(each["search"], each["verdict"]) for each in whole["comparison"]] == [
        ("converged", "wins"),
        ("converged", "beaten"),
    ]
    assert "already holds" in run("optimise", "study.toml")[2]


def test_a_search_stopped_while_it_looks_ends_where_an_unbroken_one_does():
    class StopJudging(Observer):
        def judging(self):
            raise KeyboardInterrupt

    study = study_of(Rival(Prototype, fixed={"weights": "equal"}))
    whole = optimise(study, archive="whole.sqlite")
    for observer in (StopAt(12), StopAt(whole.generations), StopJudging()):
        with pytest.raises(KeyboardInterrupt):
            optimise(study, archive="a.sqlite", observer=observer)
    assert optimise(study, archive="a.sqlite") == whole
    assert exported("a.sqlite") == exported("whole.sqlite")


def test_a_search_that_cannot_settle_stops_at_its_cap(monkeypatch):
    monkeypatch.setattr("chrest_sim.optimiser.evolution.ndsga.MOST_GENERATIONS", 7)
    results = optimise(study_of(Context, Prototype))
    assert (results.generations, results.settled) == (7, False)


def test_an_algorithm_without_independent_attempts_names_no_winner():
    results = optimise(study_of(Context, Prototype, generations=40), algorithm="ndsga-2005")
    assert results.tasks[0].verdict == "undecided"
    assert "Only ndsga with refinement" in summary.verdict(results).footnote


@pytest.mark.parametrize(
    ("ends", "halfway", "verdict", "lack"),
    [
        ([10, 10.05, 10.1, 30], 20, "converged", 0.3),
        ([10, 10, 10], 10, "stalled", None),
        ([10, 10, 12, 12], 10, "stalled", 6),
        ([11, 11, 11, 11], 11, "improving", 3),
    ],
)
def test_convergence_needs_attempts_that_agree_with_the_best(ends, halfway, verdict, lack):
    found = convergence(10, halfway, np.array(ends), 0.1, complete=False)
    assert (found.verdict, found.lack) == (verdict, pytest.approx(lack))


def test_a_lead_must_exceed_the_error_the_allowance_and_the_lack():
    rivals = {
        "leader": Contender(10, 0.3, None),
        "beaten": Contender(12.2, 0.4, 1),
        "noisy": Contender(12.2, 0.5, 1),
        "lacking": Contender(12.2, 0.4, 1.2),
        "unbounded": Contender(1_000, 0, None),
    }
    assert not_ruled_out("leader", rivals, 0.1) == ("noisy", "lacking", "unbounded")


def test_the_lowest_bic_rules_out_no_more_than_a_fit_does():
    def entry(theory, fitness, free):
        return TheoryFit(
            "t", theory, fitness, 0, free, 0, 2 * fitness + free * math.log(68), {}, "", 0
        )

    entries = [entry("simple", 20, 1), entry("alike", 20.05, 1), entry("rich", 19.9, 2)]
    assert lowest(entries, "bic") == ("simple", "alike")
