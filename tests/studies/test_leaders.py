"""A leader heads its own table, every free parameter is paid for, and a guess is called one."""

import json
import shutil
from pathlib import Path

import attrs
import numpy as np
import pytest
from helpers import small_study

from chrest_sim import (
    SSE,
    Chrest,
    Context,
    InputError,
    Ndsga,
    Perceptron,
    Rival,
    five_four,
    five_four_tasks,
    load_study,
    optimise,
    read_results,
    report,
    write_up,
)
from chrest_sim.data.study_file.load import find_study
from chrest_sim.optimiser.local.convergence import Convergence
from chrest_sim.studies.inference.weighing import weigh_sample
from chrest_sim.studies.results.individual_fits import IndividualFits
from chrest_sim.tasks.sampling import Sample
from chrest_sim.views.documents.blocks import Priority
from chrest_sim.views.documents.group import head_counts

FIXTURES = Path(__file__).parents[1] / "fixtures"
BUILT_IN = Path(__file__).parents[2] / "chrest_sim" / "data" / "builtin"
ASSUMED = (FIXTURES / "format-4" / "study.toml").read_text()


def mixed_study():
    """Near twins and few fresh participants, so that two cohorts often disagree on the leader."""
    plain = five_four_tasks(five_four(blocks=4))[0]
    sampled = attrs.evolve(plain, name="sampled", participants=20)
    counted = load_study("counts.toml").tasks[0]
    chrests = (Rival(Chrest, name=name, free=["order_variability"]) for name in ("one", "two"))
    return small_study(
        theories=[
            *chrests,
            Perceptron,
            Rival(Context, fixed={"weights": "equal", "guessing": 0.6}),
        ],
        tasks=[plain, sampled, counted],
        algorithm=Ndsga(population=6, participants=10, refine=False),
        generations=2,
        fresh_participants=100,
    )


COUNTS = """
[tables.items]
feature_string = "features"
category = "category"
text = "features,category,a,b\\n0000,A,14,6\\n0110,A,12,8\\n1011,B,7,13\\n1111,B,5,15"
[experiment]
categories = ["A", "B"]
phases = [{ kind = "training", blocks = 3 }, { kind = "test" }]
[[tasks]]
name = "counted"
phase = "test"
measure = "choices"
counts = { A = "a", B = "b" }
fitness = "log-likelihood"
[theories]
context = {}
"""


@pytest.mark.parametrize("seed", range(3))
def test_in_short_searches_the_leader_heads_its_table_and_every_theory_pays(seed):
    Path("counts.toml").write_text(COUNTS)
    results = optimise(mixed_study(), seed=seed)
    for task in results.tasks:
        entries = results.entries(task.name)
        best = min(entries, key=lambda e: e.fitness + (e.cost or 0) if e.bic is None else e.bic)
        assert task.winner == best.theory
        assert entries[0] is best and min(entry.difference for entry in entries) == 0
    each = [entry.cost / entry.free_parameters for entry in results.entries("sampled")]
    assert min(each) > max(each) / 4 > 0
    assert "was -" not in write_up(results)


def test_a_parameter_without_a_slope_costs_what_mallows_says_but_decides_nothing():
    observed, size = np.full(16, 0.5), 100
    sample = Sample(
        unit="responses", count=16 * size, responses=np.full(16, size), groups=np.arange(16)
    )
    slopes = {"fixed": np.zeros((0, 16)), "sloped": np.eye(16)[:3], "flat": np.zeros((3, 16))}
    free = {name: len(each) for name, each in slopes.items()}
    predictions, rng = dict.fromkeys(slopes, observed), np.random.default_rng(0)
    found = weigh_sample(SSE(), observed, sample, free, predictions, slopes, rng)
    mallows = 2 * 3 * 0.25 / size
    assert found.costs["fixed"] == 0
    assert [found.costs["sloped"], found.costs["flat"]] == pytest.approx([mallows] * 2, rel=0.15)
    assert found.critical * found.errors["fixed"]["flat"] >= 0.98 * found.costs["flat"]


def test_a_lead_over_a_stalled_rival_is_not_called_a_tie():
    Path("counts.toml").write_text(
        COUNTS.replace(
            "context = {}",
            'good = { theory = "context", weights = "equal", sensitivity = 3, guessing = 0.2 }\n'
            'bad = { theory = "context", weights = "equal", sensitivity = 40, guessing = 0.01 }',
        )
    )
    found = optimise("counts.toml", generations=1, population=2)
    stalled = Convergence("stalled", 0.0, 100.0)
    (task,) = found.tasks
    fits = tuple(attrs.evolve(each, convergence=stalled) for each in task.theory_fits)
    found = attrs.evolve(found, tasks=(attrs.evolve(task, theory_fits=fits),))
    group = IndividualFits("s", {"1": found}, (), Path())
    heads = group.head_count("counted", by_bic=True)
    assert (heads.tied, heads.unfinished, heads.undecided) == (0, {"1": "good"}, ("1",))
    _, table, note = head_counts(group, found.task("counted"), Priority.ANSWER)
    assert (table.header[2], [row[2] for row in table.rows]) == ("ahead\nso far", ["1", "0"])
    assert "tied" not in note.text + write_up(group)
    assert "nobody. Of those undecided, the “good” variant led for 1, but" in write_up(group)


def test_only_built_in_studies_whose_source_gives_a_sample_have_one():
    sampled = {
        file.stem
        for file in BUILT_IN.glob("*.toml")
        if any(task.sample or task.participants for task in find_study(file.stem).tasks)
    }
    assert sampled == {"inverse-base-rate"}


def test_the_default_study_claims_no_sample(default_run):
    results = read_results(default_run)
    assert {task.judged_by for task in results.tasks} == {"fit"}
    assert not any(model.intervals for model in results.models)


def test_an_assumed_sample_is_called_so_wherever_it_counts(run, text_only):
    Path("s.toml").write_text(ASSUMED)
    for more in ([], ["--details"]):
        assert "an assumed 160 responses" in " ".join(run("optimise", "s.toml", *more)[1].split())
    assert json.loads(run("optimise", "s.toml", "--json")[1])["tasks"][0]["weighing"]["assumed"]
    assert "standard errors paired over an assumed 160 responses" in write_up("assumed.sqlite")
    methods = report("assumed.sqlite").read_text("utf-8").rpartition("The fits were to")[2]
    for words in ("an assumed 160 responses in task “shares”", "95% confidence", "bootstrap"):
        assert words in methods
    Path("s.toml").write_text(ASSUMED.replace("participants = 40", ""))
    with pytest.raises(InputError, match="number of participants that is assumed"):
        load_study("s.toml")


def test_another_sample_gets_another_verdict_from_the_same_search():
    shutil.copytree(FIXTURES / "format-4", ".", dirs_exist_ok=True)
    before = read_results("archive.sqlite")
    assert (before.tasks[0].weighing.count, before.tasks[0].weighing.assumed) == (160, True)
    Path("study.toml").write_text(ASSUMED.replace("40\nassumed = true", "10"))
    after = optimise("study.toml", archive="archive.sqlite")
    assert (after.tasks[0].weighing.count, after.tasks[0].weighing.assumed) == (40, False)
    assert after.evaluations == before.evaluations
    stored = Path("archive.sqlite").read_bytes()
    assert optimise("study.toml", archive="archive.sqlite") == after
    assert Path("archive.sqlite").read_bytes() == stored


def test_an_archive_of_format_3_owns_up_to_its_guess_and_its_leader_heads_its_table():
    """It was stored with the context model as its leader."""
    shutil.copytree(FIXTURES / "guessed-sample-3", ".", dirs_exist_ok=True)
    (task,) = read_results("archive.sqlite").tasks
    assert (task.winner, task.level_with) == ("chrest", ("context", "perceptron"))
    assert "an assumed 512 responses" in write_up("archive.sqlite")
    assert optimise("study.toml", archive="archive.sqlite", seed=9).tasks[0].weighing is None
