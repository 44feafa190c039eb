"""A fit of populations is repeatable and resumable, and every output describes it."""

import json
import shutil
import sqlite3
from contextlib import closing

import attrs
import numpy as np
import pandas as pd
import pytest
from people import (
    FIXED,
    RIVALS,
    counts_of,
    exemplar_chances,
    sensitivities,
    trials_of,
    write_study,
)
from scipy.optimize import minimize_scalar

from chrest_sim import InputError, Observer, optimise, read_results, report, write_up

WITH_CHREST = f"context = {{ {FIXED} }}\nchrest = {{}}"


class Listener(Observer):
    """Keeps the passes that are announced, and interrupts the one of this number."""

    def __init__(self, stop=None):
        self.stop, self.passes = stop, []

    def told(self, news):
        if news.startswith("Fitting the population"):
            self.passes.append(news)
            if len(self.passes) == self.stop:
                raise KeyboardInterrupt


@pytest.fixture
def copied(group):
    shutil.copytree(group.archive.parent, ".", dirs_exist_ok=True)


def test_two_workers_that_are_stopped_after_every_pass_give_what_one_does_unbroken(monkeypatch):
    study = write_study(trials_of(exemplar_chances(sensitivities(3)), blocks=2), WITH_CHREST)
    unbroken = Listener()
    expected = optimise(study, archive="one.sqlite", workers=1, observer=unbroken)
    monkeypatch.setattr("chrest_sim.studies.scoring.workers.WORTH_THREADS", 0)
    begun = []
    for stop in (3, 4, 3):
        with pytest.raises(KeyboardInterrupt):
            optimise(study, workers=2, observer=(stopped := Listener(stop)))
        assert not read_results("s.sqlite").complete
        begun += stopped.passes[:-1]
    assert optimise(study, workers=2, observer=(last := Listener())) == expected
    assert begun + last.passes == unbroken.passes


def test_likelihoods_that_were_kept_for_other_draws_are_not_used(group):
    study = write_study(group.trials)
    with pytest.raises(KeyboardInterrupt):
        optimise(study, observer=Listener(stop=4))
    with closing(sqlite3.connect("s.sqlite")) as db, db:
        rows = db.execute("SELECT name, result FROM analyses").fetchall()
        (_, of_first), *later = sorted(rows)
        db.executemany("REPLACE INTO analyses VALUES (?, ?)", [(n, of_first) for n, _ in later])
    assert len(later) == 2
    assert optimise(study).population("context", "t") == group.results.population("context", "t")


def test_a_finished_archive_keeps_no_passes_nor_the_room_that_they_took(group):
    with closing(sqlite3.connect(group.archive)) as db:
        assert db.execute("SELECT name FROM analyses").fetchall() == []
        assert db.execute("PRAGMA freelist_count").fetchone() == (0,)


def test_an_extended_run_is_one_that_was_that_long_from_the_start(copied):
    longer = optimise("s.toml", generations=3)
    assert longer.generations == 3 and longer.tasks[0].as_populations
    assert longer == optimise("s.toml", generations=3, archive="at-once.sqlite")


def test_an_archive_is_not_carried_on_as_another_analysis_or_with_other_people(group, copied):
    with pytest.raises(InputError, match="which fits populations"):
        optimise("s.toml", pooled=True)
    # The totals for each item stay the same.
    write_study(group.trials.assign(who=np.roll(group.trials["who"], 12)), RIVALS)
    with pytest.raises(InputError, match="those of other people"):
        optimise("s.toml")


def test_json_describes_the_populations(group, run):
    found = json.loads(run("results", group.archive, "--json")[1])
    (task,), best = found["tasks"], found["best"][0]
    population = group.results.population("context", "t")
    assert (task["beats_constant"], task["adequate"], found["contrasts"]) == (True, True, [])
    assert task["judged_by"] == "marginal likelihood"
    assert task["pseudo_r2"] == pytest.approx(1 - best["fitness"] / (960 * np.log(2)))
    assert best["spread"] == {"sensitivity": population.spread["sensitivity"].sd}
    assert list(best["people"]) == list(group.trials["who"].unique())
    assert [each["adequate"] for each in found["comparison"]] == [True, False]


def test_people_are_exported_with_evidence_that_sums_to_the_fit(group, run):
    for _ in range(2):
        assert run("export", group.archive, "--people", "--output", "people.csv")[0] == 0
    table = pd.read_csv("people.csv")
    fits = {fit.theory: -fit.fitness for fit in group.results.entries()}
    assert table.groupby("theory")["evidence"].sum().to_dict() == pytest.approx(fits)
    own = table.query("theory == 'context'")
    assert own["low(sensitivity)"].lt(sensitivities(10)).all()
    assert own["high(sensitivity)"].gt(sensitivities(10)).all()


def test_the_report_and_the_paragraph_describe_the_populations(group, copied, text_only):
    paragraph, (best, second) = write_up("s.sqlite"), group.results.entries()
    assert "960 responses of 10 participants" in paragraph
    assert f"−ln L = {best.fitness:.1f}" in paragraph
    assert (
        f"prototype model by {second.difference:.1f} (SE = {second.difference_se:.1f})" in paragraph
    )
    page = report("s.sqlite").read_text("utf-8")
    assert "The population of context" in page and "Monte Carlo expectation" in page


def best_sensitivity(counts):
    return minimize_scalar(
        lambda c: -(counts * np.log(exemplar_chances(c))).sum(), bounds=(0, 50)
    ).x


def test_pooled_gives_everyone_one_model_and_each_fits_them_apart(run):
    trials = trials_of(exemplar_chances(sensitivities(3)))
    command, counts = ["optimise", write_study(trials), "--generations", 20], counts_of(trials)
    (best,) = json.loads(run(*command, "--pooled", "--json")[1])["best"]
    assert best["estimates"]["sensitivity"] == pytest.approx(best_sensitivity(counts), rel=0.01)
    assert best["spread"] is None
    assert "no fitted populations" in run("export", "s.sqlite", "--people", "-o", "p.csv")[2]
    assert "pools its people" in run(*command)[2]
    apart = json.loads(run(*command, "--each", "--json")[1])["participants"].values()
    assert [each["best"][0]["estimates"]["sensitivity"] for each in apart] == pytest.approx(
        list(map(best_sensitivity, counts)), rel=0.01
    )
    assert run(*command, "--each", "--pooled")[0] == 2


def test_a_task_of_means_beside_it_keeps_shared_parameters(group, text_only):
    means = (
        '[[tasks]]\nname = "means"\ntable = "trials"\nphase = "test"\n'
        'measure = "choice-proportion"\ncategory = "A"'
    )
    results = optimise(write_study(group.trials, more=means))
    assert [task.as_populations for task in results.tasks] == [True, False]
    alone, beside = (each.best("context", "t") for each in (group.results, results))
    assert beside.fits["t"].fitness == pytest.approx(alone.fits["t"].fitness, abs=0.3)
    # On the other task, the population's model is its centre.
    at_centre = exemplar_chances(beside.estimates["sensitivity"])[:, 0]
    assert beside.fits["means"].predictions == pytest.approx(at_centre)
    assert attrs.asdict(results.best("context", "means"))["population"] is None
    assert write_up("s.sqlite") and report("s.sqlite").exists()
