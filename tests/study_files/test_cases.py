"""The small failing inputs of the shared folder, each with its right value."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import SHARED

from chrest_sim import DataWarning, InputError, load_study, optimise, optimise_each, read_results
from chrest_sim.tasks.experiments.corpora import read_corpus

pytestmark = pytest.mark.shared


def case(name, kind="fits"):
    if not (SHARED / "cases" / kind).is_dir():
        pytest.skip("no cases: set CHREST_SIM_SHARED to the folder that holds them")
    return Path(shutil.copytree(SHARED / "cases" / kind / name, name))


def smaller(path, **settings):
    """Gives the copy of a case other settings for its search."""
    text = path.read_text()
    for key in settings:
        text = re.sub(rf"(?m)^{key} *=.*", "", text)
    lines = "".join(f"\n{key} = {value}" for key, value in settings.items())
    path.write_text(text.replace("[search]", f"[search]{lines}"))
    return path


def without_response_stage(path):
    """A case's right value is of its theories' own parameters."""
    path.write_text(f"response_stage = false\n{path.read_text()}")
    return path


def test_a_lookup_table_predicts_held_out_items_as_random_guesses_do():
    study, held_out = without_response_stage(case("lookup") / "s.toml"), []
    for seed in range(1, 5):
        options = {"cross_validate": "items", "generations": 1, "seed": seed}
        held_out.append(optimise(study, archive=f"{seed}.sqlite", **options).entries()[0].held_out)
    # Guesses give 1.4 with an SD of 0.55, so this allows two standard errors.
    assert np.mean([each["items"] for each in held_out]) == pytest.approx(1.4, abs=0.55)


def test_fine_stimuli():
    results = optimise(without_response_stage(case("fine-stimuli") / "s.toml"))
    assert results.tasks[0].winner == "context"
    assert results.entries()[0].fitness == pytest.approx(1_035.8, abs=0.1)
    assert results.best("context").parameters["sensitivity"] == pytest.approx(80, abs=5)


def test_slow_times():
    results = optimise(without_response_stage(case("slow-times") / "s.toml"))
    assert results.explanation("context", results.tasks[0].name).fitness == pytest.approx(
        25_800, rel=1e-3
    )
    assert results.best("context").parameters["response_ms"] == pytest.approx(4_000, abs=5)
    # CHREST's times vary by item, and on 200,000 participants it truly reaches about 24,000.
    assert results.entries()[0].fitness > 23_000


@pytest.mark.slow
def test_stochastic_twins():
    study = without_response_stage(case("twins") / "noisy-twins.toml")
    results = optimise(study, generations=100, seed=2)
    assert results.tasks[0].verdict == "undecided"
    assert [entry.fitness for entry in results.entries()] == pytest.approx([0.25] * 2, abs=0.01)


@pytest.mark.slow
def test_hidden_rule(run):
    folder = case("hidden-rule")
    for name in ("s.toml", "each.toml"):
        smaller(without_response_stage(folder / name), generations=2, fresh_participants=500)
    printed = " ".join(run("optimise", folder / "s.toml", "--pooled", "--details")[1].split())
    assert "of each person's whole sequence" in printed
    rule, context = read_results("s.sqlite").entries()
    assert rule.fitness == pytest.approx(44.8, abs=0.5)
    assert rule.bic < context.bic
    first = optimise_each(folder / "each.toml").results["1"].entries()
    assert first[0].fitness == pytest.approx(5.97, abs=0.2)


def test_dropped_person():
    study = without_response_stage(case("dropped-person") / "s.toml")
    assert optimise_each(study).left_out == ("2",)


READ = {
    "absent-feature": [0, 1, 1],
    "blocks-from-zero": [0.25, 0.75, 1],
    "comma-list-as-letters": [0, 1],
    "filled-rows-unanswered": [0.5, 0.25, 0.25],
    "hyphen-features": [0.25],
    "no-category-is-a-key": [0.5],
    "paired-associate-phases": [0, 1],
    "paired-associate-trials": [0.5],
    "time-codes/rt0": [1000],
    "timeout-rt-zero": [800],
    "wide-blocks": [0.25, 0.75, 1],
}
FORMS = (
    "correct-as-words error-column json-trials r-data-file ragged-rows space-separated spss-file"
)
READ |= {name: [0.375] for name in FORMS.split()}
# Each with the line that its message asks for, and the values then.
ASKED = {
    "no-header": (
        "seems to have no header",
        'columns = ["id", "pattern", "cat", "resp", "rt"]',
        [0.375],
    ),
    "stray-keys": ("no_response = [55, 88, 99]", "no_response = [55, 88, 99]", [0.375]),
    "time-codes/rt999999": ("no_time = [999999]", "no_time = [999999]", [1000]),
    "trials-sorted-as-text": ('order = "trial"', 'order = "trial"', [1] * 4 + [0] * 8),
}
REFUSED = {
    "eprime-log": "raw E-Prime log.*E-DataAid",
    "forgotten-test-trials/forgot": r'test_trials = \{ phase = "test" \}',
    "letter-case/case": "both 'aB3x' and 'Ab3X'",
    "letter-case/letters": "both 'a' and 'A'",
    "no-header-first-row-lost": "seems to have no header",
    "repeated-id-message": "participant p1 .* block 1 twice",
}


def table_case(name):
    folder, _, file = name.partition("/")
    return case(folder, "tables") / f"{file or 'study'}.toml"


@pytest.mark.parametrize("name", READ)
def test_a_table_is_read_right(name):
    assert list(load_study(table_case(name)).tasks[0].observed) == READ[name]


@pytest.mark.parametrize("name", ASKED)
def test_a_table_is_read_right_with_the_line_that_is_asked_for(name):
    (message, line, values), path = ASKED[name], table_case(name)
    with pytest.raises(InputError, match=re.escape(message)):
        load_study(path)
    heading = "[experiment]" if line.startswith("order") else "[tables.trials]"
    path.write_text(path.read_text().replace(heading, f"{heading}\n{line}"))
    task = load_study(path).tasks[0]
    cells = sorted(task.human, key=lambda cell: cell[1].zfill(3))
    assert [task.human[cell] for cell in cells] == values


@pytest.mark.parametrize("name", REFUSED)
def test_a_table_is_refused_with_its_cause(name):
    with pytest.raises(InputError, match=REFUSED[name]):
        load_study(table_case(name))


def test_a_person_may_be_called_na():
    conditions = load_study(table_case("letter-case/na")).experiments[0].conditions
    assert "NA" in {each.participant for each in conditions}


@pytest.mark.parametrize(
    ("name", "where", "trials"),
    [
        ("mouse-tracking", None, 72),
        ("second-list", None, 72),
        ("shared-label", None, 72),
        ("r-scaled-column", None, 72),
        ("r-workspace", None, 72),
        ("text-named-xls", None, 72),
        ("r-missing-integer", None, 67),
        ("r-missing-integer", "rt = { missing = false }", 67),
        ("stata-float", None, 18),
        ("stata-float", "coh = { max = 0.2 }", 36),
    ],
)
def test_a_format_gives_every_trial_once(name, where, trials):
    path = case(name, "formats") / "study.toml"
    study = path.read_text()
    changed = path.with_name("changed.toml")
    changed.write_text(re.sub("where = .*", f"where = {{ {where} }}", study) if where else study)
    task = load_study(changed).tasks[0]
    assert task.observed.sum() == trials
    assert len({each.participant for each in task.experiment.conditions}) == 3


def test_a_game_is_read_up_to_its_null_move():
    with pytest.warns(DataWarning, match="1 of 2 games read only up to a null move: game 2"):
        found = read_corpus(case("pgn-null-move", "formats") / "games.pgn", move=0)
    assert len(found.diagrams) == 6 + 3


def test_a_branch_that_is_off_by_default_gives_pythons_number(run):
    file = case("compiled-branch", "theories") / "gated.py"
    printed = run("simulate", file, "--set", "centred=0.5", "--participants", 200)[1]
    assert re.search(r"E1 +0\.8642", printed)


def test_a_theory_that_uses_numpys_random_numbers_is_refused(run):
    status, _, told = run("simulate", case("np-random", "theories") / "rand.py")
    assert (status, "rand.py, line 13" in told) == (2, True)


def test_check_says_what_it_read_before_it_refuses_a_theory(run):
    status, _, told = run("check", case("mouse-tracking", "formats") / "study.toml")
    assert (status, "Read 72 rows of 3 participants" in told) == (2, True)
