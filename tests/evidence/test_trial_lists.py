"""A plan's list of trials goes through PsychoPy, and comes back as data for its study."""

import keyword
import os
import re
from pathlib import Path

import pandas as pd
import pytest
from pandas._libs.parsers import STR_NA_VALUES

from chrest_sim import (
    Attribute,
    Condition,
    Context,
    Design,
    Experiment,
    Item,
    Phase,
    Prototype,
    Rival,
    Stimulus,
    Study,
    load_study,
    simulate,
)
from chrest_sim.core.output import as_csv
from chrest_sim.data.study_file.rivals import find_any_theory
from chrest_sim.studies.planning.next_files import names_in, study_text, trial_list
from chrest_sim.tasks.fitness import built_in_fitnesses
from chrest_sim.tasks.measures.choices import Choices
from chrest_sim.tasks.task import Task

MISREAD = [
    *sorted(STR_NA_VALUES - {""}),
    *["011", "11", "1e3", "1,5", "1.50", "1_000", "inf", "+1", "−1", "٣", "True", "FALSE", "none"],
    *["[a]", "=x", "@x", "-x", "+-", "=", "#DIV/0!", "a\\nb", "a\nb", "\ufeffa", " a", "a\x7f"],
]
KEPT = ["+", "-", "E1", "01.png", "red square", "rosé", "色", "a,b", 'say "a"', "'''", "(a)"]
CLASHING = ["s_011", "c_011", "v_011", "b", "B", "x y", "x_y", "x-y"]
HEADERS = ["2nd", "class", "Block", "response", "feature_response", "x²", "mean", "Unnamed: 0"]
PLAN = ["plan", "s.toml", "--between", "context", "--between", "prototype", "--fix", "trained"]
PLAN += ["--fix", "categories", "--fix", "frequencies", "--fix", "111", "--fix", "110"]
PLAN += ["--data-sets", 10, "--most-participants", 2, "--generations", 1, "--workers", 1]
SIGNS = """
[tables.items]
feature_string = "features"
category = "category"
text = "features,category\\n111,+\\n110,+\\n000,-\\n001,-\\n100,\\n011,"
[experiment]
categories = ["+", "-"]
phases = [{ kind = "training", blocks = 6 }, { kind = "test", blocks = 2 }]
[theories]
context = { weights = "equal" }
prototype = { weights = "equal" }
"""


def study_of(attributes, stimuli, categories, phases=("training", "test"), rival=Context, **more):
    """Every stimulus but the last is taught, and all are tested."""
    design = Design(attributes=attributes, stimuli=stimuli, categories=categories, **more)
    lessons = [Item(s.name, categories[n % len(categories)]) for n, s in enumerate(stimuli[:-1])]
    both = [
        Phase(phases[0], [*lessons, lessons[0]], blocks=2),
        Phase(phases[1], [Item(each.name) for each in stimuli], kind="test"),
    ]
    experiment = Experiment("e", [Condition("all", design, both)])
    fitness = built_in_fitnesses()["log-likelihood"]()
    return Study("s", [rival], [Task.blank("t", experiment, Choices(phases[1]), fitness)])


def simple_study(categories=("A", "B"), **more):
    stimuli = [Stimulus(name, [size]) for size, name in enumerate("xyz")]
    return study_of([Attribute("size")], stimuli, categories, **more)


def write(study):
    Path("next.toml").write_text(study_text(study, "", "next-data.csv", Path()), "utf-8")
    Path("next-trials.csv").write_text(as_csv(trial_list(study, 1)), "utf-8")


def as_psychopy_reads(file):
    def converted(cell):
        if not isinstance(cell, str):
            return cell
        assert not re.fullmatch(r"\[.*\]", cell), "it would be run as Python"
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            return cell.replace("\\n", "\n")

    headers = list(pd.read_csv(file, header=None, nrows=1).iloc[0])
    assert len(set(headers)) == len(headers)
    for header in headers:
        assert re.fullmatch(r"[A-Za-z]\w*", header)
        assert header.isidentifier() and not keyword.iskeyword(header)
    return pd.read_csv(file, encoding="utf-8-sig").map(converted)


def collect(trials, responses):
    data = trials.assign(participant=1, response=responses)
    data.to_csv("next-data.csv", index=False, na_rep="None", encoding="utf-8-sig")
    return load_study("next.toml").tasks[0]


def test_any_names_come_back_as_the_same_experiment_and_its_data():
    awkward = [*MISREAD, *KEPT, *CLASHING]
    stimuli = [*awkward, "sum", "untaught"]
    attributes = [Attribute("=look", awkward), Attribute("how big")]
    study = study_of(
        attributes,
        [Stimulus(name, [awkward[n % len(awkward)], -n / 8]) for n, name in enumerate(stimuli)],
        awkward,
        phases=("01", "1"),
        prototypes={name: [name, -1.5] for name in awkward},
    )
    write(study)
    trials, names = as_psychopy_reads("next-trials.csv"), names_in(study)
    written = pd.read_csv("next-trials.csv", dtype=str, keep_default_na=False)
    texts = ["phase", "stimulus", "look", "category"]
    read = trials[texts].fillna("")
    assert read.to_numpy().tolist() == written[texts].to_numpy().tolist()
    assert not written.map(lambda cell: re.match("'?([=@]|[-+][^0-9])", cell)).any(axis=None)
    assert [names.stimuli[each] for each in KEPT] == [names.categories[e] for e in KEPT] == KEPT
    assert (names.stimuli["011"], names.stimuli["s_011"]) == ("s_011_2", "s_011")
    task = collect(trials, trials["category"])
    answered = trials.dropna().query("feedback == 0")
    assert {cell for (_, cell), count in task.human.items() if count} == {
        f"{row.stimulus}: {row.category}" for row in answered.itertuples()
    }
    assert task.observed.sum() == len(stimuli) - 1
    for model in (Context(), Prototype()):
        before, after = (
            simulate(model, each.experiment, participants=1).table().filter(like="p(").to_numpy()
            for each in (study.tasks[0], task)
        )
        assert after == pytest.approx(before)


def test_any_attributes_become_variables_and_keep_their_ties():
    headers = [*MISREAD, *KEPT, *CLASHING, *HEADERS]
    attributes = [Attribute(name, (-1, "0.5")) for name in headers]
    stimuli = [Stimulus(f"x{n}", [each] * len(headers)) for n, each in enumerate((-1, "0.5", -1))]
    rival = Rival(Context, tied={"weights": [["red square", "2nd"]], "category_bias": [["1", "2"]]})
    write(study_of(attributes, stimuli, ["1", "2", "3"], rival=rival))
    trials = as_psychopy_reads("next-trials.csv")
    assert set(trials.iloc[:, 5:-1].stack()) == {-1, 0.5}
    assert collect(trials, "c_1").observed.sum() == 3
    genes = [gene.name for gene in load_study("next.toml").spaces["context"].genes]
    assert {"weights[red_square=feature_2nd]", "category_bias[c_1=c_2]"} <= set(genes)


def test_a_numbered_category_is_read_by_either_name():
    write(simple_study(["1", "2"]))
    trials = as_psychopy_reads("next-trials.csv")
    for response in (2, 2.0, "c_2"):
        assert collect(trials, response).observed.tolist() == [0, 1] * 3


def test_signs_stay_signs_and_the_summary_says_what_was_renamed(run):
    Path("s.toml").write_text(SIGNS)
    status, out, _ = run(*PLAN, "-o", "next.toml")
    assert status == 0 and "'111' is 's_111'" in " ".join(out.split())
    assert "stimulus '011' is 's_011'" in Path("next.toml").read_text()
    trials = as_psychopy_reads("next-trials.csv")
    assert set(trials["category"].dropna()) == {"+", "-"}
    counts = collect(trials, "-").observed.reshape(-1, 2).sum(axis=0)
    assert counts.tolist() == [0, (trials["phase"] == "test").sum()]


def test_only_what_could_be_a_formula_is_guarded():
    plain, formulas = ["+", "-", "-1", "-0.5"], ["=1", "+A1", "-A1", "-1+A1", "@a", "\t=1", "-\n=1"]
    Path("a.csv").write_text(as_csv(pd.DataFrame({"-": plain + formulas})))
    assert list(pd.read_csv("a.csv")["-"]) == plain + [f"'{each}" for each in formulas]


@pytest.mark.parametrize("place", ["another drive", "behind a link"])
def test_the_study_finds_a_users_theory_wherever_it_is_written(monkeypatch, place):
    def across_drives(*_):
        raise ValueError("path is on mount 'C:', start on mount 'D:'")

    source = Path(__file__).parents[1] / "fixtures" / "theories" / "one_rule.py"
    theory = find_any_theory(str(source))
    Path("deep/down").mkdir(parents=True)
    Path("link").symlink_to("deep/down")
    if place == "another drive":
        monkeypatch.setattr(os.path, "relpath", across_drives)
    text = study_text(simple_study(rival=theory), "", "next-data.csv", Path("link"))
    named = re.search(r'theory = "(.*):', text)[1]
    assert Path("link", named).samefile(source)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nowhere/next.toml", "no folder"),
        ("next.txt", ".toml"),
        ("next{a}.toml", "file of data"),
        (f"{'n' * 250}.toml", "trials.csv cannot be written"),
        (f"{'n' * 300}/next.toml", "cannot be written"),
        ("taken.toml", "not a file"),
    ],
    ids=range(6),
)
def test_an_output_that_would_fail_does_so_before_the_search(run, name, message):
    Path("s.toml").write_text(SIGNS)
    Path("taken-power.csv").mkdir()
    status, _, told = run(*PLAN, "-o", name)
    assert (status, told.count("\n"), message in told) == (2, 1, True)
    assert {each.name for each in Path().iterdir()} == {"s.toml", "taken-power.csv"}
