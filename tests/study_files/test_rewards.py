"""Study files of rewards and other feedback, against likelihoods that are worked out apart."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from actors import q_learners, q_learning_fitness
from drafts import drafted, trials

from chrest_sim import (
    ArrayModel,
    Chrest,
    Context,
    InputError,
    RescorlaWagner,
    draft_study,
    evaluate,
    load_study,
    optimise,
    read_record,
    real,
    recover,
    report,
    theory,
    trial_table,
)
from chrest_sim.data.study_file.load import find_experiment
from chrest_sim.data.toml_text import toml_section
from chrest_sim.studies.inference.baselines import likelihood_baselines
from chrest_sim.studies.inference.simulated_data import DataMaker
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer

BANDIT = q_learners(4, 60, np.random.default_rng(0), reverses_every=20)[0]
REWARDED = {"response": "choice", "reward": "reward"}
TAUGHT = {"feature_string": "pattern", "category": "category", "response": "response"}
MODEL = RescorlaWagner(learning_rate=0.35, choice_scale=3, lapse=0.05)


def study_of(table, roles, theories=("rescorla-wagner",), **experiment):
    table.to_csv("data.csv", index=False)
    experiment = {"replay": "t", "categories": ["left", "right"]} | experiment
    parts = [
        toml_section("[tables.t]", {"file": "data.csv", "participant": "subject"} | roles),
        toml_section("[experiment]", experiment),
        toml_section("[[tasks]]", {"measure": "choices", "fitness": "log-likelihood"}),
        *(f"[theories.{name}]" for name in theories),
    ]
    Path("study.toml").write_text("\n".join(parts))
    return load_study("study.toml")


def fitness(model, study):
    (fit,) = evaluate(model, study).values()
    return fit.fitness


def test_rescorla_wagner_is_a_q_learner_even_with_missed_trials_and_losses():
    table = BANDIT.assign(reward=BANDIT["reward"] * 7.5 - 2)
    table.loc[::17, ["choice", "reward"]] = np.nan
    table.loc[5::23, "reward"] = np.nan
    model = MODEL.with_values({"choice_scale": 0.4, "initial_value": 1.5})
    wanted = q_learning_fitness(table, 0.35, 0.4, 0.05, first=1.5)
    assert fitness(model, study_of(table, REWARDED)) == pytest.approx(wanted, abs=1e-9)


def test_chrest_without_cues_is_one_too():
    model = Chrest(reinforcement_rate=0.35, choice_scale=3, learning_probability=0.4)
    wanted = q_learning_fitness(BANDIT, 0.35, 3)
    study = study_of(BANDIT, REWARDED, ["chrest"])
    assert fitness(model, study) == pytest.approx(wanted, abs=1e-9)


def test_each_named_stimulus_has_values_of_its_own():
    table = BANDIT.assign(room=BANDIT["trial"] % 3)
    apart = table.assign(subject=table["subject"] + table["room"].astype(str))
    study = study_of(table, REWARDED | {"stimulus": "room"})
    assert fitness(MODEL, study) == pytest.approx(q_learning_fitness(apart, 0.35, 3, 0.05))


def with_offers():
    rng = np.random.default_rng(1)
    pairs = np.array([rng.permutation(list("abcd"))[:2] for _ in BANDIT.index])
    table = BANDIT.assign(side=BANDIT["choice"], left_image=pairs[:, 0], right_image=pairs[:, 1])
    chosen = np.where(table["side"] == "left", *pairs.T)
    return table.assign(choice=chosen, offer=[",".join(each) for each in pairs])


@pytest.mark.parametrize(
    "roles",
    [
        {"options": "offer"},
        {"options": ["left_image", "right_image"]},
        {
            "options": ["left_image", "right_image"],
            "response": "side",
            "keys": {"left": "left_image", "right": "right_image"},
        },
    ],
)
def test_only_the_options_on_offer_count(roles):
    table = with_offers()
    study = study_of(table, REWARDED | roles, categories=list("abcd"))
    for scale in (3, 5_000):
        wanted = q_learning_fitness(table, 0.35, scale, 0.05, arms="abcd")
        assert fitness(MODEL.with_values({"choice_scale": scale}), study) == pytest.approx(wanted)
    assert likelihood_baselines(study.tasks[0])["chance"] == pytest.approx(len(table) * np.log(2))


@pytest.mark.parametrize(
    ("changes", "roles", "message"),
    [
        ({"offer": "a,b"}, {"options": "offer"}, "not on offer"),
        ({"reward": "lots"}, {}, "line 2: column 'reward': 'lots' is not a number"),
        ({}, {"shown": "side"}, "Leave out feedback_type and shown"),
        ({}, {"response": None}, "needs a response column"),
    ],
)
def test_a_wrong_table_of_rewards_is_refused(changes, roles, message):
    with pytest.raises(InputError, match=message):
        study_of(with_offers().assign(**changes), REWARDED | roles, categories=list("abcd"))


def test_false_feedback_teaches_what_was_shown():
    table = trials().query("phase == 'train'").drop(columns=["phase", "correct", "rt"])
    shown = np.where(
        table["trial"] % 4 == 1, table["category"].map({"A": "B", "B": "A"}), table["category"]
    )
    verdicts = np.where(shown == table["response"], "Correct", "Incorrect")
    how = {
        "theories": ["context"],
        "categories": ["A", "B"],
        "intended": ["changing categories", "varying answers"],
    }
    model = Context(guessing=0.1)
    wanted = fitness(model, study_of(table.assign(category=shown), TAUGHT, **how))
    assert fitness(model, study_of(table, TAUGHT, **how)) != pytest.approx(wanted)
    for told, kind in ((shown, "answer"), (verdicts, "right-or-wrong")):
        study = study_of(table.assign(fb=told), TAUGHT | {"shown": "fb"}, feedback_type=kind, **how)
        assert fitness(model, study) == wanted
        assert [i.answer for i in study.experiments[0].conditions[0].phases[0].items] == list(
            table["category"][:12]
        )


def test_right_or_wrong_among_three_categories_is_a_reward_of_one_or_none():
    rng, arms = np.random.default_rng(2), list("ABC")
    table = BANDIT.assign(choice=rng.choice(arms, len(BANDIT)), category="B", cue=1)
    table["reward"] = (table["choice"] == "B").astype(int)
    roles = {"response": "choice", "category": "category", "features": ["cue"]}
    how = {"categories": arms, "feedback_type": "right-or-wrong"}
    wanted = q_learning_fitness(table, 0.35, 3, 0.05, arms=arms)
    assert fitness(MODEL, study_of(table, roles, **how)) == pytest.approx(wanted, abs=1e-9)
    with pytest.raises(InputError, match="context learns from the right answer"):
        study_of(table, roles, ["context"], **how)


@theory
class Habit(ArrayModel):
    learns_from = ("answer", "response")
    deterministic = True

    pull: float = real(2.0, valid=(0, 100), search=(0, 5))

    def state(self, design):
        return {"last": -1}

    def respond(self, person, seen, response, now):
        response.strengths[:] = 1
        if person.last >= 0:
            response.strengths[person.last] += self.pull

    def learn(self, person, seen, answer, now):
        person.last = now.given


def test_a_habit_has_an_exact_likelihood_where_feedback_was_the_answer():
    table = trials().drop(columns=["phase", "correct", "rt"])
    study = study_of(table, TAUGHT, ["context"], categories=["A", "B"])
    last = table.groupby("subject")["response"].shift()
    chances = np.select([last.isna(), last == table["response"]], [0.5, 0.75], 0.25)
    assert fitness(Habit(), study) == pytest.approx(-np.log(chances).sum(), abs=1e-9)


PLANNED = """
[tables.arms]
text = '''
stage,pair,p_a,p_b,p_c,times
1,x,0.9,0.1,,2
1,y,,0.2,0.7,1
2,x,0.1,0.9,,1
'''
stimulus = "pair"
probabilities = { a = "p_a", b = "p_b", c = "p_c" }
[experiment]
categories = ["a", "b", "c"]
feedback_type = "reward"
unrewarded = -1
phases = [
    { name = "before", kind = "training", where = { stage = 1 }, frequency = "times", blocks = 20 },
    { name = "after", kind = "training", where = { stage = 2 }, blocks = 30 },
]
"""


def test_a_planned_bandit_has_chances_offers_and_a_reversal():
    Path("plan.toml").write_text(PLANNED)
    table = trial_table(RescorlaWagner(), find_experiment("plan.toml"), participants=30)
    means = table.groupby(["phase", "stimulus", "given"])["reward"].mean()
    assert set(table["reward"]) == {-1, 1}
    assert set(means["before"].index) == {("x", "a"), ("x", "b"), ("y", "b"), ("y", "c")}
    assert (means["before", "x", "a"], means["after", "x", "b"]) == pytest.approx(
        [0.8, 0.8], abs=0.08
    )
    assert table.groupby(["phase", "stimulus"])["answer"].first().tolist() == ["b", "a", "c"]
    accuracy = table.query("phase == 'after'").groupby("block")["correct"].mean()
    assert accuracy[1] < 0.2 < 0.8 < accuracy[30]


@pytest.mark.parametrize(
    ("table", "questions", "reward"),
    [
        (BANDIT, 0, "reward"),
        (BANDIT.rename(columns={"reward": "outcome"}), 1, "outcome"),
        (BANDIT.rename(columns={"choice": "arm"}), 0, "reward"),
        (BANDIT.assign(total_points=BANDIT["reward"].cumsum(), rt=700), 0, "reward"),
        (BANDIT.assign(p_left=0.2 + BANDIT["trial"] / 100, p_right=0.1), 0, "reward"),
        (BANDIT.rename(columns={"choice": "given"}).assign(answer="left"), 0, "reward"),
        (BANDIT.assign(block=(BANDIT["trial"] - 1) // 20), 1, "reward"),
        (BANDIT.assign(best_option=np.where(BANDIT["trial"] > 20, "right", "left")), 0, "reward"),
    ],
)
def test_a_bandit_is_drafted(table, questions, reward):
    table.to_csv("data.csv", index=False)
    found = fitness(MODEL, drafted("data.csv", questions=questions))
    assert found == pytest.approx(q_learning_fitness(BANDIT, 0.35, 3, 0.05))
    assert f'reward = "{reward}"' in Path("study.toml").read_text()


MISSED = BANDIT.index % 19 == 7
WITH_GAPS = BANDIT.assign(choice=BANDIT["choice"].mask(MISSED))
FORCED = BANDIT.assign(forced=(BANDIT["trial"] % 10 < 3).astype(int))
LOSSES = 3 * (BANDIT.index % 7 == 2)
NET = BANDIT.assign(reward=BANDIT["reward"] - LOSSES)
GRADED = BANDIT.assign(reward=BANDIT["reward"] + BANDIT.index % 3)


@pytest.mark.parametrize(
    ("table", "questions", "truth"),
    [
        (BANDIT.assign(reward=BANDIT["reward"].map({1: "Win", 0: "Loss"})), 0, BANDIT),
        (BANDIT.assign(reward=BANDIT["reward"] == 1), 0, BANDIT),
        (BANDIT.assign(loss=LOSSES), 1, NET),
        (BANDIT.assign(punishment=-LOSSES), 1, NET),
        (FORCED, 0, FORCED),
        (BANDIT.assign(trial_type=np.where(FORCED["forced"], "forced", "free")), 0, FORCED),
        (
            GRADED.assign(reward=GRADED["reward"].mask(MISSED, -999)),
            1,
            GRADED.assign(reward=GRADED["reward"].mask(MISSED)),
        ),
        (
            BANDIT.assign(
                choice=WITH_GAPS["choice"].map({"left": 1, "right": 2}).fillna(0).astype(int),
                reward=BANDIT["reward"].mask(MISSED, 0),
            ),
            1,
            WITH_GAPS,
        ),
        (BANDIT.assign(choice=np.where(BANDIT["choice"] == "left", "space", "")), 1, BANDIT),
    ],
    ids=["words", "flags", "loss", "minus", "forced", "free", "-999", "missed", "no-go"],
)
def test_bandits_as_people_save_them(table, questions, truth):
    table.to_csv("data.csv", index=False)
    found = fitness(MODEL, drafted("data.csv", questions=questions))
    assert found == pytest.approx(q_learning_fitness(truth, 0.35, 3, 0.05))


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        (BANDIT["reward"].replace(0, np.nan), "Write 0 where a response won nothing"),
        (BANDIT.groupby("subject")["reward"].cumsum(), "may be a running total"),
    ],
)
def test_what_is_not_each_trials_own_reward_is_refused(reward, message):
    with pytest.raises(InputError, match=message):
        study_of(BANDIT.assign(reward=reward), REWARDED)


def simulated_from(study, truth):
    with Executor(1) as executor:
        (task,) = DataMaker(Scorer(study, executor), None).data_set("rescorla-wagner", truth)
    rows = [
        (each.name, *trial)
        for each in task.experiment.conditions
        for trial in zip(each.responses, each.rewards, strict=True)
    ]
    return task, pd.DataFrame(rows, columns=["subject", "choice", "reward"])


def test_simulated_people_are_forced_and_paid_as_the_real_ones_were():
    real_trials = FORCED.assign(reward=FORCED["reward"] * 100, p=0.5)
    roles = REWARDED | {"probabilities": {"left": "p", "right": "p"}}
    study = study_of(real_trials, roles, study_trials={"forced": 1})
    truth = MODEL.with_values({"choice_scale": 0.03})
    task, table = simulated_from(study, truth)
    is_same = table["choice"] == FORCED["choice"]
    assert is_same.groupby(FORCED["forced"]).all().to_dict() == {0: False, 1: True}
    assert set(table["reward"]) == {0, 100}
    wanted = q_learning_fitness(table.assign(forced=FORCED["forced"]), 0.35, 0.03, 0.05)
    assert fitness(truth, study.with_data([task])) == pytest.approx(wanted)
    with pytest.raises(InputError, match="cannot pay"):
        study_of(GRADED.assign(p=0.5), roles)


@pytest.mark.parametrize("response", ["choice", "side"])
def test_varying_options_are_drafted(response):
    table = with_offers()
    saved = table.assign(choice=table[response]).drop(columns=["offer", "side"])
    saved.to_csv("data.csv", index=False)
    wanted = q_learning_fitness(table, 0.35, 3, 0.05, arms="abcd")
    assert fitness(MODEL, drafted("data.csv")) == pytest.approx(wanted)


@pytest.mark.parametrize("name", ["reward", "points"])
def test_pay_for_right_answers_is_not_drafted_as_a_reward(name):
    for amounts in (trials()["correct"] * 10, trials().groupby("subject")["correct"].cumsum()):
        trials().assign(**{name: amounts}).to_csv("data.csv", index=False)
        Path("study.toml").unlink(missing_ok=True)
        assert drafted("data.csv").experiments[0].conditions[0].design.feedback == "answer"


def test_files_named_for_people_who_are_also_in_a_column():
    for who, own in BANDIT.rename(columns={"subject": "Participant"}).groupby("Participant"):
        own.to_csv(f"{who}.csv", index=False)
    found = fitness(MODEL, drafted(*sorted(Path().glob("p?.csv"))))
    assert found == pytest.approx(q_learning_fitness(BANDIT, 0.35, 3, 0.05))


def test_graded_pay_in_category_learning_is_asked_about():
    table = trials().query("phase == 'train'")
    table.assign(reward=table["correct"] * (1 + table.index % 3)).to_csv("data.csv", index=False)
    (question,) = draft_study("data.csv").questions
    assert "holds more than whether a response was right" in question


def test_false_feedback_is_asked_about():
    table = trials().query("phase == 'train'")
    is_lie = table["trial"] % 5 == 3
    verdicts = np.where(table["correct"] != is_lie, "Correct", "Wrong")
    answers = np.where((table["category"] == "A") != is_lie, "A", "B")
    for told in (verdicts, answers):
        table.drop(columns="correct").assign(feedback=told).to_csv("data.csv", index=False)
        Path("study.toml").unlink(missing_ok=True)
        conditions = drafted("data.csv", questions=1).experiments[0].conditions
        assert [bool(i.shown) for c in conditions for i in c.phases[0].items] == list(is_lie)
    assert "not always the right one" in draft_study("data.csv", force=True).questions[0]


def test_simulated_data_follow_from_the_simulated_choices():
    study = study_of(q_learners(6, 200, np.random.default_rng(3), rate=0.05)[0], REWARDED)
    truth = RescorlaWagner(learning_rate=0.7, choice_scale=5)
    task, table = simulated_from(study, truth)
    profile = [q_learning_fitness(table, rate, 5) for rate in (0.5, 0.7, 0.9)]
    assert np.argmin(profile) == 1
    assert fitness(truth, study.with_data([task])) == pytest.approx(profile[1])


def test_a_population_of_q_learners_is_recovered_and_reported(text_only):
    table, truth = q_learners(12, 120, np.random.default_rng(4), spread=0.6)
    study_of(table, REWARDED)
    results = optimise("study.toml")
    best = results.best("rescorla-wagner")
    assert best.intervals["learning_rate"].holds(truth["rate"].median())
    assert best.intervals["choice_scale"].holds(truth["scale"].median())
    assert "response_scaling" not in best.estimates
    assert results.tasks[0].adequate
    stored = read_record("study.sqlite").snapshot.experiment("study").conditions
    assert [reward for each in stored for reward in each.rewards] == list(table["reward"])
    assert "reward for the chosen option" in report("study.sqlite").read_text("utf-8")


def test_the_check_notices_people_who_stay_after_a_loss_and_shift_after_a_win():
    table = BANDIT.assign(reward=1 - BANDIT["reward"])
    (task,) = optimise(study_of(table, REWARDED), pooled=True).tasks
    assert task.adequate is False
    assert any(cell.name.startswith("after ") for cell in task.judged.best.check.misses)


@pytest.mark.slow
@pytest.mark.parametrize("pooled", [False, True])
def test_recover_finds_known_learning_rates(pooled):
    study = study_of(q_learners(8, 120, np.random.default_rng(5))[0], REWARDED)
    found = recover(study, data_sets=3, pooled=pooled, generations=20)
    (rate,) = (each for each in found.parameters if each.parameter == "learning_rate")
    assert rate.error < 0.12
