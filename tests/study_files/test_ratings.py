"""Ratings on single trials, against likelihoods that are worked out apart."""

from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from actors import raters, rating_chances, strengths
from drafts import drafted, trials

from chrest_sim import (
    ArrayModel,
    Context,
    InputError,
    RatingScale,
    RescorlaWagner,
    Run,
    draft_study,
    evaluate,
    figure_data,
    load_study,
    optimise,
    plot_check,
    plot_predictions,
    recover,
    simulate,
    theory,
    trial_table,
)
from chrest_sim.core.engine.particle_filter import follow_compiled, follow_plain
from chrest_sim.core.engine.rating_chances import chances_of_points
from chrest_sim.core.experiment.schedule import Plan
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.data.toml_text import toml_section
from chrest_sim.studies.inference.baselines import likelihood_baselines

RATED = raters(3, np.random.default_rng(0))
ROLES = {"participant": "subject", "feature_string": "cues", "category": "outcome"}
STAGE = {"rating_intercept": 0.05, "rating_slope": 0.9, "rating_noise": 0.15}
LIKELIHOOD = {"measure": "ratings", "fitness": "log-likelihood"}
RIVALS = ("rescorla-wagner", "bush-mosteller")


def study_of(table, roles=(), task=LIKELIHOOD, theories=RIVALS, **experiment):
    table.to_csv("data.csv", index=False)
    experiment = {"replay": "t", "categories": [1, 0], "attributes": "cues"} | experiment
    parts = [
        toml_section(
            "[tables.t]", {"file": "data.csv", "rating": "rating", **ROLES, **dict(roles)}
        ),
        toml_section("[experiment]", experiment),
        toml_section("[[tasks]]", task),
        *(f"[theories.{name}]" for name in theories),
    ]
    Path("study.toml").write_text("\n".join(parts))
    return load_study("study.toml")


def fitness(model, study):
    (fit,) = evaluate(model, study).values()
    return fit.fitness


def of_strengths(table, strength, top=100):
    chances = rating_chances(table["rating"], top * (0.05 + 0.9 * strength), 0.15 * top, top)
    return -np.nansum(np.log(chances))


def of_rescorla_wagner(table, top=100):
    people = (own[["cues", "outcome"]].to_numpy() for _, own in table.groupby("subject"))
    return of_strengths(table, np.hstack([strengths(each, 0.3) for each in people]), top)


@pytest.mark.parametrize("top", [100, 6])
@pytest.mark.parametrize("stated", [{}, {"response": "rating"}])
def test_the_likelihood_is_of_a_normal_rating_taken_to_the_nearest_point(top, stated):
    table = raters(3, np.random.default_rng(0), top=top)
    table.loc[::7, "rating"] = np.nan
    assert {0, top} <= set(table["rating"])
    found = fitness(RescorlaWagner(learning_rate=0.3, **STAGE), study_of(table, **stated))
    assert found == pytest.approx(of_rescorla_wagner(table, top), abs=1e-9)


def test_a_scale_may_have_any_units():
    model, wanted = RescorlaWagner(learning_rate=0.3, **STAGE), of_rescorla_wagner(RATED)
    for ratings, ends in (
        (RATED["rating"] / 100, [0, 1]),
        (RATED["rating"] * 2 - 100, [-100, 100]),
    ):
        assert fitness(model, study_of(RATED.assign(rating=ratings), scale=ends)) == pytest.approx(
            wanted
        )


def test_a_theory_without_a_strength_rates_by_its_probability_of_the_first_category():
    study, model = study_of(RATED, theories=["context"]), Context(**STAGE)
    experiment = study.experiments[0]
    runs = (Run(model, experiment, condition=each.name) for each in experiment.conditions)
    chances = np.array([trial.response.probabilities[0] for run in runs for trial in run])
    assert fitness(model, study) == pytest.approx(of_strengths(RATED, chances))


@theory
class Stubborn(ArrayModel):
    """Believes from the start, by a coin, in one strength for everything."""

    quantities = ("strength",)

    def state(self, design):
        return {"belief": 0.0}

    def start(self, person, now):
        person.belief = 0.3 if now.uniform() < 0.5 else 0.4

    def respond(self, person, seen, response, now):
        response.strength = person.belief

    def learn(self, person, seen, answer, now):
        pass


def test_a_stochastic_theory_is_scored_on_each_persons_whole_sequence():
    table = RATED.query("trial <= 12")
    study = attrs.evolve(study_of(table, scale=[0, 100]), fresh_participants=4_000)
    each = [[-of_strengths(own, b) for b in (0.3, 0.4)] for _, own in table.groupby("subject")]
    exact = -(np.logaddexp.reduce(each, axis=1) - np.log(2)).sum()
    assert fitness(Stubborn(**STAGE), study) == pytest.approx(exact, abs=0.1)
    (task,) = study.tasks
    said, rated = task.sequences[0], task.measure.points_in(task.experiment.conditions[0])
    plan = Plan(task.experiment.only(0), ["trials"], ["strength"])
    arguments = ModelSet.of([Stubborn(**STAGE)]), plan, said, 1, 0, range(6), rated
    np.testing.assert_allclose(follow_compiled(*arguments), follow_plain(*arguments))


def test_the_points_take_all_the_probability_and_give_the_mean():
    scale, means = RatingScale(10, 60), np.array([[-0.3], [0.02], [0.5], [1.1]])
    chances = chances_of_points(np.arange(101.0), means, 0.2, 101)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    expected = scale.expected(means[:, 0], np.array(0.2))
    np.testing.assert_allclose(chances @ np.linspace(10, 60, 101), expected, atol=0.005)


def test_drawn_ratings_have_the_mean_that_is_predicted():
    model, experiment = RescorlaWagner(**STAGE), study_of(RATED).experiments[0].only(0)
    drawn = trial_table(model, experiment, participants=60).groupby("stimulus")["rating"].mean()
    predicted = {each.name: each.quantities["rating"] for each in simulate(model, experiment).items}
    assert drawn.to_dict() == pytest.approx(predicted, abs=4)


def test_mean_ratings_can_be_fitted_by_item():
    (task,) = study_of(RATED, task={"measure": "mean-rating"}).tasks
    assert task.human["all", "burn"] == RATED.query("cues == 'burn'")["rating"].mean()


@pytest.mark.parametrize(
    ("table", "how", "message"),
    [
        (RATED, {"categories": [0, 1]}, r"give \[experiment\] categories = \[1, 0\]"),
        (RATED, {"scale": [1, 7]}, "is not on the scale from 1 to 7"),
        (RATED.replace({"rating": {100: 999}}), {}, "999 lies apart"),
        (RATED.replace({"rating": {100: -1}}), {}, "-1 lies apart"),
        (RATED.assign(rating=50), {}, "no ratings that differ"),
        (RATED, {"task": LIKELIHOOD | {"by": "item"}}, "scores single trials"),
        (RATED, {"task": {"measure": "ratings"}}, "needs the fitness log-likelihood"),
    ],
)
def test_a_wrong_study_of_ratings_is_refused(table, how, message):
    with pytest.raises(InputError, match=message):
        study_of(table, **how)


@pytest.mark.parametrize(("present", "absent"), [("yes", "no"), ("reaction", "no reaction")])
def test_ratings_are_drafted_with_the_outcome_first_and_stages_as_one_problem(present, absent):
    stages = pd.cut(RATED["trial"], [0, 16, 40, 48], labels=["stage1", "stage2", "test"])
    words = RATED["outcome"].map({1: present, 0: absent})
    RATED.assign(outcome=words, phase=stages).to_csv("data.csv", index=False)
    study = drafted("data.csv")
    assert [each.name for each in study.theories] == list(RIVALS)
    found = fitness(RescorlaWagner(learning_rate=0.3, **STAGE), study)
    assert found == pytest.approx(of_rescorla_wagner(RATED))


def test_choices_in_training_and_ratings_in_a_test_are_two_tasks():
    is_test = RATED["outcome"].isna()
    said = (RATED["rating"] > 50).astype("Int64").mask(is_test)
    table = RATED.assign(response=said, rating=RATED["rating"].where(is_test))
    table.assign(phase=np.where(is_test, "test", "training")).to_csv("data.csv", index=False)
    assert [task.observed.sum() for task in drafted("data.csv").tasks] == [120, 24]


def test_a_code_for_a_missed_response_is_still_a_rating():
    said = np.where(RATED["trial"] % 9, RATED["trial"] % 2 + 1, 0)
    table = RATED.assign(said=said, rating=RATED["rating"].mask(RATED["trial"] == 3, 999))
    roles = {"response": "said", "keys": {"1": "1", "2": "0"}, "no_response": [0, 999]}
    (task,) = study_of(table, roles).tasks
    assert (table["rating"] == 0).any()
    assert task.observed.sum() == (table["rating"] != 999).sum()


def test_confidence_is_not_drafted_as_a_rating_of_the_outcome():
    table = trials()
    table.loc[::9, ["response", "correct"]] = None
    table.assign(confidence=1 + table.index % 5).to_csv("data.csv", index=False)
    assert [task.measure.name for task in drafted("data.csv").tasks] == ["choices"]


@pytest.mark.shared
def test_the_case_of_single_ratings(shared_data):
    draft = draft_study(shared_data.parent / "cases/drafts/ratings-on-single-trials/trials.csv")
    assert load_study(draft.path).tasks[0].observed.sum() == 16


def test_rescorla_wagner_wins_where_ratings_show_blocking():
    table = raters(8, np.random.default_rng(1))
    means = table.groupby("cues")["rating"].mean()
    assert means["burn"] < means["daze"] - 20
    (task,) = optimise(study_of(table)).tasks
    assert (task.winner, task.verdict, task.adequate) == ("rescorla-wagner", "decided", True)
    assert not task.judged.ranking[1].check.is_passed
    drawn = figure_data(plot_predictions("study.sqlite", task.name))
    assert sorted(set(drawn["human"].round(6))) == sorted(means.round(6))
    assert plot_check("study.sqlite", task.name).get_ylabel() == "mean rating"


def test_no_theory_beats_people_who_merely_differ_in_a_constant_rating():
    study = study_of(
        raters(8, np.random.default_rng(2), slope=0), theories=RIVALS[:1], scale=[0, 100]
    )
    baselines = likelihood_baselines(study.tasks[0])
    assert baselines["each person's constant rating"] < baselines["constant rating"] - 20
    assert optimise(study).tasks[0].beats_constant is False


@pytest.mark.slow
@pytest.mark.parametrize("pooled", [False, True])
def test_recover_tells_the_two_theories_apart(pooled):
    study = study_of(raters(5, np.random.default_rng(3)))
    found = recover(study, data_sets=3, pooled=pooled, generations=20)
    assert pd.Series([each.winners == (each.theory,) for each in found.data_sets]).mean() > 0.8
