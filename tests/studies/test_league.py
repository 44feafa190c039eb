"""Every theory at once: what each skips, the grid of several experiments, and the classics."""

import json
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from conftest import SHARED
from helpers import StopAt, printed

from chrest_sim import (
    Context,
    InputError,
    Perceptron,
    Rival,
    Study,
    figure_data,
    league,
    load_study,
    optimise,
    plot_predictions,
    read_evaluations,
    read_record,
    read_results,
    recover,
    report,
)
from chrest_sim.theories import built_in_theories
from chrest_sim.views.figures.plotting import offscreen, theory_styles

EXAMPLE = Path(__file__).parents[2] / "examples" / "one_rule.py"
TWO_EXPERIMENTS = """
response_stage = false
[tables.binary]
feature_string = "features"
category = "category"
text = "features,category,share\\n00,A,0.9\\n01,A,0.7\\n10,B,0.4\\n11,B,0.1"
[tables.sizes]
features = ["size"]
category = "category"
text = "size,category,share\\n0.1,A,0.9\\n0.3,A,0.8\\n0.5,,0.4\\n0.7,B,0.3\\n0.9,B,0.1"
[[experiment]]
name = "binary"
stimuli = "binary"
categories = ["A", "B"]
phases = [{ kind = "training", blocks = 2 }, { kind = "test" }]
[[experiment]]
name = "sizes"
stimuli = "sizes"
attributes = "continuous"
categories = ["A", "B"]
phases = [{ kind = "training", blocks = 2 }, { kind = "test" }]
[[tasks]]
name = "binary"
experiment = "binary"
table = "binary"
phase = "test"
measure = "choice-proportion"
category = "A"
values = "share"
[[tasks]]
name = "sizes"
experiment = "sizes"
table = "sizes"
phase = "test"
measure = "choice-proportion"
category = "A"
values = "share"
[search]
generations = 12
population = 6
participants = 8
refine_participants = 16
fresh_participants = 800
"""
RIVALS = """
[theories]
context = {}
twin = { theory = "context" }
guesser = { theory = "context", guessing = 0.9 }
perceptron = {}
rescorla-wagner = {}
"""


def study_file(top="", bottom=""):
    Path("s.toml").write_text(top + TWO_EXPERIMENTS + bottom)
    return "s.toml"


@pytest.mark.parametrize(
    ("top", "bottom"),
    [('theories = "all"', ""), ('theories = ["All"]', ""), ("", "[theories.all]")],
)
def test_all_is_every_built_in_theory_and_each_skips_what_it_cannot_do(top, bottom):
    study = load_study(study_file(top, bottom))
    assert [rival.name for rival in study.theories] == list(built_in_theories())
    assert {theory: list(own) for theory, own in study.skipped.items()} == {
        theory: ["sizes"] for theory in ("chrest", "perceptron", "rational")
    }
    assert "Give it bins" in study.skipped["chrest"]["sizes"]
    alone = study.with_tasks(["sizes"])
    assert "chrest" not in alone.spaces and list(alone.skipped["chrest"]) == ["sizes"]


def test_a_named_theory_keeps_its_settings_beside_all():
    study = load_study(study_file(bottom="[theories]\nall = {}\ncontext = { guessing = 0.25 }"))
    assert len(study.theories) == len(built_in_theories())
    for chosen in (study, study.with_theories(["Context"]), study.with_theories("all")):
        assert chosen.spaces["context"].fixed["guessing"] == 0.25


def test_a_mistake_or_a_named_theory_that_can_do_nothing_is_refused_and_not_skipped():
    with pytest.raises(InputError, match="has 3 numbers"):
        load_study(study_file(bottom="[theories]\nall = {}\ncontext = { weights = [1, 1, 1] }"))
    _, sizes = load_study(study_file('theories = "context"')).tasks
    for theories in ([Context, Perceptron], [Rival(Perceptron, optional=True)]):
        with pytest.raises(InputError, match="needs nominal attributes"):
            Study("s", theories, [sizes]).spaces  # noqa: B018
    with pytest.raises(InputError, match="all takes no settings"):
        load_study(study_file(bottom="[theories.all]\nlapse = 0"))


def test_weights_belong_to_a_design_and_are_equal_where_it_is_counterbalanced():
    assert {"weights@binary", "weights@sizes"} < {
        *load_study(study_file('theories = "context"')).spaces["context"].columns
    }
    text = (
        Path("s.toml")
        .read_text()
        .replace('stimuli = "binary"', 'stimuli = "binary"\ncounterbalanced = true')
    )
    Path("s.toml").write_text(text)
    space = load_study("s.toml").spaces["context"]
    assert space.fixed["weights@binary"] is None and "weights@binary" not in space.columns


def test_a_skipped_task_has_no_number_anywhere_and_twins_do_not_dominate_each_other(run):
    status, out, _ = run(
        "optimise", study_file(bottom=RIVALS), "--json", "--cross-validate", "items"
    )
    found, results = json.loads(out), read_results("s.sqlite")
    assert status == 0
    ((theory, task, reason),) = (each.values() for each in found["skipped"])
    assert (theory, task) == ("perceptron", "sizes") and "nominal attributes" in reason
    assert [f["task"] for f in found["comparison"] if f["theory"] == theory] == ["binary"]
    assert theory not in found["cross_validations"][0]["fitness"]["sizes"]
    assert list(results.best(theory).fits) == ["binary"]
    with pytest.raises(InputError, match="perceptron was skipped for sizes"):
        results.best(theory, task)
    table = read_evaluations("s.sqlite")
    assert table["search_fitness.sizes"][table["theory"] == theory].isna().all()

    rows = {row.theory: row for row in league(results)}
    assert rows["context"].dominated_by == rows["twin"].dominated_by
    assert {"context", "twin"} <= set(rows["guesser"].dominated_by)
    assert not {"context", "twin"} & set(rows["context"].dominated_by)
    assert all(theory not in row.dominated_by for row in rows.values())
    assert all(rows["context"].alone[k] <= v + 1e-9 for k, v in rows["context"].together.items())
    assert [row["theory"] for row in found["league"]][-1] == theory
    assert "% of variance" in printed(results) and reason in printed(results)
    assert "perceptron was not fitted to task “sizes”" in report("s.sqlite").read_text("utf-8")
    with pytest.raises(InputError, match="Recover one task at a time"):
        recover("s.toml")


def test_a_stopped_league_is_ranked_as_it_stands_and_resumes_to_the_same_results():
    study = load_study(study_file('theories = ["perceptron", "rescorla-wagner"]'))
    whole = optimise(study, archive="whole.sqlite")
    with pytest.raises(KeyboardInterrupt):
        optimise(study, observer=StopAt(7))
    assert read_record("s.sqlite").results.skipped == whole.skipped
    assert optimise(study) == whole


def test_named_theories_replace_a_studys_and_a_file_joins_them(run):
    def theories(*options):
        words = "--task", "binary", "--generations", 1, "--archive", f"{len(options)}.sqlite"
        _, out, _ = run("optimise", study_file('theories = "context"'), *words, "--json", *options)
        return {each["theory"] for each in json.loads(out)["comparison"]}

    assert theories("--theory", EXAMPLE) == {"context", "one-rule"}
    assert theories("--theory", "prototype", "--theory", "Perceptron") == {
        "prototype",
        "perceptron",
    }
    status, _, error = run("optimise", "s.toml", "--theory", "contxt")
    assert status == 2 and "context" in error


def test_each_theory_keeps_a_style_of_its_own_and_a_figure_draws_only_the_best():
    everyone = theory_styles([*built_in_theories(), "mine", "yours"])
    assert len({tuple(style.values()) for style in everyone.values()}) == len(everyone)
    assert theory_styles(["mine", "alcove"]) == {k: everyone[k] for k in ("mine", "alcove")}

    variants = [Rival(Context, name=f"guess {n}", fixed={"guessing": n / 10}) for n in range(8)]
    study = load_study(study_file('theories = "context"')).with_tasks(["binary"])
    results = optimise(attrs.evolve(study, theories=variants), generations=1)
    ax = offscreen(plot_predictions, "s.sqlite", "binary")
    assert [*figure_data(ax)["theory"].unique()] == [fit.theory for fit in results.entries()[:6]]
    assert ax.get_legend().get_texts()[-1].get_text() == "(2 more not drawn)"


@pytest.fixture(scope="module")
def classics():
    return {task.name: task for task in load_study("classics").tasks}


def test_the_classics_repeat_the_other_built_in_data(classics):
    others = {"five-four": ("five-four", "sse-avg"), "base-rate": ("inverse-base-rate", None)}
    for name, (study, task) in others.items():
        (other, *_) = load_study(study).with_tasks(task and [task]).tasks
        assert classics[name].human == other.human


@pytest.mark.shared
@pytest.mark.skipif(not SHARED.exists(), reason="The shared data are absent.")
def test_the_classics_hold_catlearns_figures_and_designs(classics):
    def table(name):
        return pd.read_csv(SHARED / "data" / "catlearn" / f"{name}.csv")

    homa = table("homa76")
    means = {
        "shj": table("nosof94")["p_error"],
        "frequency": table("nosof88")["p_category_2"],
        "size": table("shin92")["p_category_2"],
        "base-rate": table("krus96")["p_response"],
    }
    for name, values in means.items():
        np.testing.assert_allclose(classics[name].observed, values, atol=1e-9)
    assert sorted(classics["breadth"].observed) == sorted(
        homa["value"][homa["measure"] == "p_correct"]
    )
    for name, file in (("frequency", "nosof88_design"), ("size", "shin92_design")):
        design = table(file)
        places = design.filter(regex=r"^x\d")
        groups = design.groupby(design.columns[0], sort=False)
        for condition, (_, rows) in zip(classics[name].experiment.conditions, groups, strict=True):
            scaled = places.loc[rows.index].dropna(axis=1) / (places.max() - places.min()).max()
            np.testing.assert_allclose(condition.design.codes, scaled, atol=1e-4)
            assert (
                condition.phases[0].trials == (rows["train_per_block"] * rows["train_blocks"]).sum()
            )
