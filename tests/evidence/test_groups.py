"""Model selection for a group, shuffles, and what is drawn of them."""

import html
import json
import shutil
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from groupBMC.groupBMC import GroupBMC
from matplotlib.figure import Figure
from scipy.special import softmax

from chrest_sim import (
    Context,
    Ndsga,
    Observer,
    Prototype,
    Rival,
    Study,
    figure_data,
    five_four,
    five_four_tasks,
    optimise,
    optimise_each,
    plot_evidence,
    plot_predictions,
    read_individuals,
    report,
    trial_table,
    write_up,
)
from chrest_sim.studies.inference.shuffles import shuffled
from chrest_sim.studies.results.groups import select
from chrest_sim.studies.scoring import workers


def evidence(seed, strength):
    rng = np.random.default_rng(seed)
    return strength * np.eye(3)[rng.choice(3, 30, p=[0.5, 0.35, 0.15])] + rng.normal(0, 1, (30, 3))


@pytest.mark.parametrize("strength", [0, 2, 8])
def test_selection_is_that_of_the_package_groupbmc(strength):
    logs = evidence(strength, strength) - 300
    theirs = GroupBMC(logs.T, max_iter=5_000, tolerance=1e-12).get_result()
    # Its omnibus risk is right only for its own prior.
    ours = select(logs, 1 / 3)
    assert ours.frequency == pytest.approx(theirs.frequency_mean, abs=1e-4)
    assert ours.exceedance == pytest.approx(theirs.exceedance_probability, abs=1e-3)
    assert ours.protected == pytest.approx(theirs.protected_exceedance_probability, abs=1e-3)


def test_selection_is_near_a_gibbs_samplers():
    logs, rng, shares = evidence(1, 6), np.random.default_rng(0), [np.ones(3) / 3]
    for _ in range(4_000):
        own = rng.multinomial(1, softmax(logs + np.log(shares[-1]), axis=1))
        shares.append(rng.dirichlet(1 + own.sum(axis=0)))
    ours, flat = select(logs), rng.dirichlet(np.ones(3), 50_000)
    odds = (flat @ softmax(logs, axis=1).T * 3).prod(axis=1).mean()
    assert ours.risk == pytest.approx(1 / (1 + odds), abs=0.03)
    assert ours.frequency == pytest.approx(np.mean(shares, axis=0), abs=0.01)
    assert ours.exceedance == pytest.approx(np.eye(3)[np.argmax(shares, 1)].mean(axis=0), abs=0.03)


def test_theories_that_cannot_be_told_apart_are_protected():
    logs = np.random.default_rng(0).normal(0, 0.1, (24, 2)) + np.array([0.02, 0])
    assert select(logs).protected == pytest.approx([0.5, 0.5], abs=0.1)
    assert select(0 * logs).protected == pytest.approx([0.5, 0.5])


STUDY = """
response_stage = false
[tables.trials]
file = "trials.csv"
participant = "person"
feature_string = "pattern"
category = "answer"
response = "given"
[experiment]
replay = "trials"
categories = ["A", "B"]
test_trials = { phase = "test" }
[[tasks]]
name = "t"
measure = "choices"
fitness = "log-likelihood"
[theories]
context = { weights = "equal", guessing = 0.02 }
"""


def write_group(models, blocks, more=""):
    tables = []
    for person, model in enumerate(models):
        table = trial_table(model, five_four(blocks=blocks), participants=1, seed=person)
        pattern = table.filter(like="feature").astype(str).agg("".join, axis=1)
        tables.append(
            table[["phase", "answer", "given"]].assign(person=f"+{person}p", pattern=pattern)
        )
    pd.concat(tables).to_csv("trials.csv", index=False)
    Path("s.toml").write_text(STUDY + more)
    return pd.concat(tables)


@pytest.mark.slow
def test_a_mixed_group_from_its_table_to_its_report(run, monkeypatch):
    monkeypatch.setattr(workers, "WORTH_PROCESSES", 0)
    models = [Context(sensitivity=8)] * 9 + [Prototype(sensitivity=8)] * 3
    write_group(models, 25, "prototype = { weights = 'equal', guessing = 0.02 }")
    found = json.loads(run("optimise", "s.toml", "--each", "--json", "--workers", 2)[1])
    assert [each["frequency"] for each in found["group"]] == pytest.approx(
        [10 / 14, 4 / 14], abs=0.01
    )
    assert 0.5 < found["group"][0]["protected_exceedance"] < found["group"][0]["exceedance"]
    low, high = found["participants"]["+0p"]["best"][0]["intervals"]["sensitivity"]
    assert low < 8 < high
    # Some people are fitted again, in this process.
    for archive in sorted(Path(shutil.copytree("s-participants", "alone")).glob("*.sqlite"))[::5]:
        archive.unlink()
    alone = optimise_each("s.toml", "alone", workers=1, observer=Observer(), force=True)
    assert alone.results == read_individuals("s-participants").results
    lines = run("optimise", "s.toml", "--each")[1].splitlines()
    clearly = str(alone.clear_wins("t")["context"])
    assert len(lines) <= 40 and lines[4].split()[:6] == ["context", "9", "of", "12", clearly, "71%"]
    drawn = figure_data(plot_evidence("alone", "t", Figure().add_subplot()))
    bic = alone.comparison().pivot(index="participant", columns="theory", values="bic")
    bars = drawn.set_index("participant")["log_bayes_factor"].to_dict()
    assert bars == pytest.approx(((bic["prototype"] - bic["context"]) / 2).to_dict())
    page = html.unescape(report("s-participants").read_text("utf-8"))
    assert page.count("<img") == 4 and write_up(alone) in page and "CMA-ES" not in page


def test_single_trials_are_pooled_for_their_pictures():
    trials = write_group([Context(sensitivity=5)] * 6, 10)
    optimise("s.toml", generations=8, population=8)
    item, block, calibration = (
        figure_data(plot_predictions("s.sqlite", "t", Figure().add_subplot(), by=by))
        for by in ("item", "block", "calibration")
    )
    said_a = (trials["given"] == "A").groupby(trials["pattern"]).mean()
    assert item.set_index("item")["human"].to_dict() == pytest.approx(said_a.to_dict())
    right = (trials["given"] == trials["answer"])[trials["answer"].notna()]
    assert np.average(block["human"], weights=block["trials"]) == pytest.approx(right.mean())
    assert calibration["trials"].sum() == len(trials)
    assert calibration["human"].to_numpy() == pytest.approx(calibration["prediction"], abs=0.15)


def test_a_tables_own_blocks_are_drawn_in_the_order_in_which_they_were_run():
    trials = write_group([Context(sensitivity=5)] * 3, 2)
    rows = pd.read_csv("trials.csv", dtype=str)
    place = trials.groupby("person").cumcount().to_numpy()
    rows.assign(part=np.where(place < 5, "z", np.where(place < 12, "a", "z"))).to_csv(
        "trials.csv", index=False
    )
    study = Path("s.toml")
    study.write_text(
        study.read_text().replace("[experiment]", 'block = "part"\n[experiment]\norder = "rows"')
    )
    optimise(study, generations=1, population=4)
    drawn = figure_data(plot_predictions("s.sqlite", "t", Figure().add_subplot(), by="block"))
    right = (trials["given"] == trials["answer"])[known := trials["answer"].notna().to_numpy()]
    expected = right.groupby(np.searchsorted([5, 12], place, "right")[known] + 1).mean()
    assert drawn.set_index("block")["human"].to_dict() == pytest.approx(expected.to_dict())


def test_shuffles_tell_a_real_fit_from_a_constant_and_carry_on():
    tasks = five_four_tasks()[4:7:2]
    mixed = shuffled(tasks[0], 1, 1).observed.tolist()
    assert sorted(mixed) == sorted(tasks[0].observed) and mixed != tasks[0].observed.tolist()
    rival = Rival(Context, fixed={"weights": "equal"})
    study = Study(
        "s", [rival], tasks, algorithm=Ndsga(population=4), generations=10, response_stage=False
    )
    assert [len(each.shuffled) for each in optimise(study, shuffles=2).shuffles] == [2, 2]
    extended = optimise(study, shuffles=4).shuffles
    assert [each.share for each in extended] == [0, 1]
    assert extended == optimise(attrs.evolve(study, name="once"), shuffles=4).shuffles


def test_shuffles_get_the_restarts_that_the_real_values_need(monkeypatch):
    asked = []

    def fits(refitter, rival, tasks, first):
        asked.append((refitter.restarts, len(tasks)))
        # One refit is lucky from the start, and the others need twelve restarts.
        return [0.0] + [0.1 if refitter.restarts >= 12 else 1.0] * (len(tasks) - 1)

    monkeypatch.setattr("chrest_sim.studies.inference.shuffles._fits", fits)
    rival = Rival(Context, fixed={"weights": "equal"})
    study = Study("s", [rival], five_four_tasks()[4:5], generations=5, response_stage=False)
    (found,) = optimise(study, population=4, shuffles=2).shuffles
    assert asked == [(3, 5), (6, 5), (12, 5), (12, 2)] and found.real == 0.1
    assert not found.fall_short
