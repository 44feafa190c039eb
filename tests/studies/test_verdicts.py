"""Who is named the winner: nobody by the luck of a search, and nobody whom a range favoured."""

import json
import math

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import StopAt, exported, printed, small_study

from chrest_sim import (
    Context,
    DataWarning,
    Ndsga,
    Observer,
    Perceptron,
    Prototype,
    Rival,
    Study,
    export,
    five_four_tasks,
    optimise,
    read_record,
    read_results,
)
from chrest_sim.optimiser.local.convergence import Convergence, convergence
from chrest_sim.studies.results.verdicts import TheoryFit, Weighing, compare, compare_by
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
    assert None not in [entry.gap for entry in results.entries()]


def test_a_default_search_stops_at_a_tie_and_says_that_more_will_not_help():
    results = optimise(study_of(Rival(Prototype, name="one"), Rival(Prototype, name="two")))
    assert (results.settled, results.generations) == (True, 25)
    assert "more search will not separate them" in advice(results, results.tasks[0])


def test_inits_study_is_undecided_at_first_and_goes_on_until_it_can_decide(run):
    run("init")
    short = json.loads(run("optimise", "study.toml", "--generations", 5, "--json")[1])
    (task,) = short["tasks"]
    assert (task["verdict"], len(task["level_with"])) == ("undecided", 1)
    assert "more --generations" in task["advice"]
    assert {each["near_best"] for each in short["explanations"]} == {None}
    shown = run("optimise", "study.toml", "--generations", 5)[1]
    assert "has not converged" in shown.splitlines()[1] and "--generations 50" in shown

    whole = json.loads(run("optimise", "study.toml", "--json")[1])
    assert (whole["tasks"][0]["winner"], whole["tasks"][0]["level_with"]) == ("context", [])
    assert [(each["search"], each["verdict"]) for each in whole["comparison"]] == [
        ("converged", "wins"),
        ("converged", "beaten"),
    ]
    assert "already holds" in run("optimise", "study.toml")[2]


def test_a_search_stopped_during_a_review_ends_where_an_unbroken_one_does():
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
    assert "Only ndsga with refinement" in printed(results)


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
    found = convergence(10, halfway, np.array(ends), 0.1, 0.0, complete=False)
    assert (found.verdict, found.lack) == (verdict, pytest.approx(lack))


def test_restarts_that_agree_may_all_have_stopped_short_by_their_noise():
    """These are twins of the perceptron, of which one stopped on a long and gentle ridge."""
    ends = np.array([0.1865, 0.1878, 0.1891, 0.2])
    agreed = convergence(0.1865, 0.1865, ends, 0.0065, 0.0023 * 20**0.5, complete=False)
    short = TheoryFit("t", "short", 0.1865, 0.0023, convergence=agreed)
    assert agreed.verdict == "converged"
    assert compare([fit_of("far", 0.171, 0.0013), short], None, 0.0017).leaders == ("far", "short")


def fit_of(theory, fitness, se=0.0, gap=0.0, search="converged", **more):
    return TheoryFit("t", theory, fitness, se, convergence=Convergence(search, None, gap), **more)


def test_a_lead_must_exceed_the_error_the_tolerance_and_the_optimisation_gap():
    fits = [
        fit_of("unbounded", 1_000, gap=None),
        fit_of("beaten", 12.2, 0.4, gap=1),
        fit_of("noisy", 12.2, 0.5, gap=1),
        fit_of("leader", 10, 0.3, gap=None),
        fit_of("unsearched", 12.2, 0.4, gap=1.2),
        fit_of("bounded", 500, held_back={"rate": 1.0}),
    ]
    verdict = compare(fits, None, 0.1)
    assert verdict.leaders == ("leader", "noisy", "unsearched", "bounded", "unbounded")
    assert verdict.tied == ()


def test_a_ranking_goes_by_fitness_plus_penalty_and_gives_each_difference_its_error():
    errors = {"simple": {"rich": 1.2, "poor": 0.0}}
    sample = Weighing("people", 20, 2.0, {"rich": 6.0, "simple": 2.0, "poor": 1.0}, errors)
    fits = [fit_of("poor", 30), fit_of("rich", 9, se=0.3), fit_of("simple", 10, se=0.4)]
    verdict = compare(fits, sample, 0.5)
    rows = [(f.theory, f.penalised, f.difference, f.verdict) for f in verdict.ranking]
    assert rows == [
        ("simple", 12, 0, "undecided"),
        ("rich", 15, 3, "undecided"),
        ("poor", 31, 19, "beaten"),
    ]
    assert [fit.difference_se for fit in verdict.ranking] == pytest.approx([0, 1.3, 0.4])
    assert compare(fits, sample, 0.3).leaders == ("simple",)


def test_whatever_the_fits_the_leader_heads_its_table_and_their_order_is_immaterial():
    rng, names = np.random.default_rng(0), list("abcde")
    for _ in range(500):
        fits = [fit_of(name, *rng.exponential([3, 0.2, 0.5])) for name in names]
        costs = dict(zip(names, rng.exponential(2, 5), strict=True))
        errors = {one: dict.fromkeys(names, rng.exponential(0.5)) for one in names}
        sample = Weighing("people", 20, 2.1, costs, errors)
        verdict = compare(fits, sample, 0.1)
        sums = {fit.theory: fit.fitness + costs[fit.theory] for fit in fits}
        assert [fit.theory for fit in verdict.ranking] == sorted(sums, key=sums.get)
        assert verdict.leaders[0] == min(sums, key=sums.get)
        assert compare(fits[::-1], sample, 0.1) == verdict


@pytest.mark.parametrize(
    ("rival", "is_unfinished"),
    [
        (fit_of("rival", 10.01), False),
        (fit_of("rival", 10.01, gap=5, search="stalled"), False),
        (fit_of("rival", 12, gap=5, search="stalled"), True),
        (fit_of("rival", 10.01, gap=None, search="improving"), True),
        (fit_of("rival", 12, gap=1, search="stalled"), False),
    ],
)
def test_a_verdict_is_unfinished_only_if_more_search_could_decide_it(rival, is_unfinished):
    assert compare([fit_of("best", 10), rival], None, 0.1).is_unfinished == is_unfinished


@pytest.mark.parametrize(("search", "gap"), [("improving", 1.0), ("stalled", None)])
def test_a_tie_is_unfinished_while_the_leader_may_still_improve(search, gap):
    fits = [fit_of("best", 10, gap=gap, search=search), fit_of("rival", 10.01)]
    assert compare(fits, None, 0.1).is_unfinished


def test_the_lowest_bic_rules_out_no_more_than_a_fit_does():
    def fit(theory, fitness, free):
        return fit_of(theory, fitness, bic=2 * fitness + free * math.log(68))

    fits = [fit("simple", 20, 1), fit("alike", 20.95, 1), fit("rich", 19.9, 2)]
    assert compare_by("bic", fits, 1.0).leaders == ("simple", "alike")


class Listener(Observer):
    """Hears of each stage, and may stop the run at one."""

    def __init__(self, stop_at="no stage"):
        self.stop_at, self.heard = stop_at, []

    def told(self, news):
        self.heard.append(news)
        if self.stop_at in news:
            raise KeyboardInterrupt


def test_a_run_stopped_before_its_intervals_shows_its_fits_and_then_ends_as_an_unbroken_one(run):
    sampled = attrs.evolve(five_four_tasks()[0], participants=30)
    rivals = [Rival(each, fixed={"weights": "equal"}) for each in (Prototype, Context)]
    study, listener = (
        Study("s", rivals, [sampled], algorithm=Ndsga(population=10), response_stage=False),
        Listener(),
    )
    whole = optimise(study, archive="whole.sqlite", observer=listener)
    for stage in ("Scoring", "Finding which", "Finding the intervals"):
        told = [news for news in listener.heard if news.startswith(stage)]
        assert ["prototype" in news for news in told] == [True, False]
    assert whole.complete and whole.best("context").intervals
    assert repr(attrs.asdict(whole)) == repr(attrs.asdict(read_results("whole.sqlite")))

    for stage, read in (("Scoring", lambda a: read_record(a).results), ("intervals", read_results)):
        with pytest.raises(KeyboardInterrupt):
            optimise(study, observer=Listener(stage))
        so_far = read("s.sqlite")
        assert [(f.theory, f.fitness) for f in so_far.entries()] == [
            (f.theory, f.fitness) for f in whole.entries()
        ]
        assert (so_far.complete, so_far.best("context").intervals) == (False, {})
        assert so_far.best("context").no_intervals == "the run has not finished"
    assert "provisional" in run("export", "s.sqlite", "--comparison", "-o", "out.csv")[2]
    with pytest.warns(DataWarning, match="provisional"):
        export("s.sqlite", "out.csv", results=True, force=True)
    assert optimise(study) == whole

    export("s.sqlite", "out.csv", comparison=True, force=True)
    table = pd.read_csv("out.csv")
    assert table["theory"].tolist() == ["context", "prototype"]
    assert table["penalised"].tolist() == pytest.approx(table["fitness"] + table["cost"])
    assert table["difference"][1] == pytest.approx(table["penalised"].diff()[1])
