"""Measures against the runner's own trials, and the statistics of likelihoods."""

import attrs
import numpy as np
import pandas as pd
import pytest

from chrest_sim import (
    RMSD,
    SSE,
    Accuracy,
    BlocksToCriterion,
    Choices,
    Chrest,
    Context,
    ErrorCount,
    Errors,
    LogLikelihood,
    Mean,
    Ordinal,
    Perceptron,
    Run,
    Study,
    Task,
    evaluate,
    five_four,
)
from chrest_sim.core.draws import REPORTING_COHORT, Cohort
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer

(USUAL,) = five_four(blocks=10).conditions
TO_CRITERION = attrs.evolve(
    five_four(),
    conditions=[
        attrs.evolve(USUAL, phases=[attrs.evolve(USUAL.phases[0], criterion=1), USUAL.phases[1]])
    ],
)


def fit(model, measure, human=None, fitness=None, experiment=TO_CRITERION, people=100, seed=1):
    task = Task("task", experiment, measure, human, fitness or Mean())
    study = Study("study", [type(model)], [task], fresh_participants=people)
    return evaluate(model, study, seed=seed)["task"]


@pytest.mark.parametrize(
    "model", [Context(sensitivity=6), Chrest(lapse=0.1, link_ms=2000)], ids=str
)
def test_measures_agree_with_the_trials_of_participants_who_stop_at_a_criterion(model):
    categories = USUAL.design.categories
    trials = pd.DataFrame(
        (
            n,
            t.phase,
            t.block,
            t.stimulus.name,
            1 - t.response.probabilities[categories.index(t.answer)],
        )
        for n in range(100)
        for t in Run(model, TO_CRITERION, cohort=REPORTING_COHORT, participant=n)
        if t.answer
    ).set_axis(["who", "phase", "block", "item", "error"], axis=1)
    training, test = (trials[trials["phase"] == name] for name in ("training", "test"))
    blocks = training.groupby("who")["block"].max()
    assert blocks.nunique() > 2
    expected = {
        Errors("training", by="block"): training.groupby("block")["error"].sum() / 900,
        Errors("training", by="all", filled=False): [training["error"].mean()],
        ErrorCount("training"): training.groupby("item")["error"].sum() / 100,
        Accuracy("test", by="all"): [1 - test["error"].mean()],
        BlocksToCriterion("training"): [blocks.mean()],
    }
    for measure, values in expected.items():
        np.testing.assert_allclose(fit(model, measure).predictions, values, err_msg=measure.name)


def test_rmsd_and_ordinal_fitness():
    predicted, human = np.array([[1.0, 2, 4, 3]]), np.array([1.0, 2, 2, 5])
    assert RMSD()(predicted, human) == np.sqrt(SSE()(predicted, human) / 4) == np.sqrt(2)
    assert Ordinal()(predicted, human) == 1
    assert Ordinal(margin=1)(predicted, human) == 3


def test_a_small_cohorts_likelihood_is_not_biased():
    model, experiment = Perceptron(learning_probability=0.2, lapse=0.1), five_four()
    counts = {f"E{n}: {c}": 50 for n in range(1, 17) for c in "AB"}
    settings = model, Choices("test"), counts, LogLikelihood(), experiment
    truth = fit(*settings, people=100_000).fitness
    fits = [fit(*settings, seed=seed) for seed in range(300)]
    raw = np.mean([-50 * np.log(each.predictions).sum() for each in fits])
    assert raw - truth > 6
    assert abs(np.mean([each.fitness for each in fits]) - truth) < 3


def test_scoring_in_parts_changes_nothing(monkeypatch):
    study = Study("s", [Chrest], [Task("t", five_four(), Errors("training"), None, Mean())])
    with Executor(1) as executor:
        scorer = Scorer(study, executor)
        models = [Chrest(learning_probability=p) for p in (0.1, 0.4, 0.9)]
        whole = scorer.evaluate(models, Cohort(1, 50))
        monkeypatch.setattr("chrest_sim.studies.scoring.scorer.SUMS_AT_ONCE", 1_000)
        parts = scorer.evaluate(models, Cohort(1, 50))
    assert (whole.fitness.tolist(), whole.se.tolist()) == (
        parts.fitness.tolist(),
        parts.se.tolist(),
    )
