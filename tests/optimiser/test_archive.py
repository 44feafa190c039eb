import json
import sqlite3
from contextlib import closing
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import StopAt, experiment_of, exported, small_study

from chrest_sim import (
    SSE,
    Attribute,
    ChoiceProportion,
    Chrest,
    Design,
    InputError,
    Item,
    Observer,
    Phase,
    Prototype,
    Rival,
    Stimulus,
    Study,
    Task,
    export,
    five_four,
    five_four_tasks,
    optimise,
    read_evaluations,
    read_results,
)
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.studies.fitting import optimisation

STUDY = small_study()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "whole.sqlite"
    return path, optimise(STUDY, archive=path, workers=1)


@pytest.fixture
def copy(finished):
    path = Path("copy.sqlite")
    path.write_bytes(finished[0].read_bytes())
    return path


def query(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


@pytest.mark.slow
def test_the_same_seed_gives_the_same_export_on_two_workers_interrupted_and_extended(finished):
    path, results = finished
    optimise(STUDY, archive="a.sqlite", generations=5, workers=2)
    for generation in (11, 17, 24):
        with pytest.raises(KeyboardInterrupt):
            optimise(STUDY, archive="a.sqlite", workers=2, observer=StopAt(generation))
    assert read_results("a.sqlite").generations == 5
    assert optimise(STUDY, archive="a.sqlite", workers=2) == results
    assert exported("a.sqlite") == exported(path)
    assert exported("a.sqlite", results=True) == exported(path, results=True)
    assert query("a.sqlite", "SELECT generations FROM results") == [(5,), (24,)]


def test_another_seed_gives_another_search(finished):
    optimise(STUDY, archive="a.sqlite", seed=2, generations=1)
    first = [read_evaluations(each)["chrest.sorting_ms"][0] for each in ("a.sqlite", finished[0])]
    assert first[0] != first[1]


def test_a_generation_is_stored_whole_or_not_at_all(finished, monkeypatch):
    rows = Archive._rows

    def failing(self, generation, search):
        for row in rows(self, generation, search):
            if row[1:3] == (13, "prototype"):
                raise sqlite3.OperationalError("database or disk is full")
            yield row

    with monkeypatch.context() as patch, pytest.raises(InputError, match="disk is full"):
        patch.setattr(Archive, "_rows", failing)
        optimise(STUDY, archive="a.sqlite")
    assert read_evaluations("a.sqlite")["generation"].max() == 12
    with pytest.raises(InputError, match="no results yet"):
        read_results("a.sqlite")
    assert optimise(STUDY, archive="a.sqlite") == finished[1]


@pytest.mark.parametrize("generations", [None, 3])
def test_a_finished_run_is_shown_and_left_untouched(finished, copy, generations):
    assert optimise(STUDY, archive=copy, generations=generations) == finished[1]
    assert copy.read_bytes() == finished[0].read_bytes()


def other_data():
    first, *rest = STUDY.tasks
    return [attrs.evolve(first, human={**first.human, ("all", "E1"): 0.79}), *rest]


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        (STUDY, {"seed": 2}, "seed is 1, not 2"),
        (STUDY, {"population": 9}, "population is 8, not 9"),
        (STUDY, {"bias": False}, "bias"),
        (STUDY, {"refine": False}, "refine"),
        (STUDY, {"algorithm": "ndsga-2005"}, "'ndsga', not 'ndsga-2005'"),
        (small_study(tasks=other_data()), {}, "0.78, not 0.79"),
        (small_study(tasks=STUDY.tasks[::-1]), {}, "tasks"),
        (small_study(tasks=five_four_tasks(five_four(blocks=15))), {}, "blocks is 16, not 15"),
        (small_study(theories=STUDY.theories[:2]), {}, "not chrest, context"),
        (small_study(theories=[Rival(Chrest), *STUDY.theories[1:]]), {}, "chrest"),
    ],
)
def test_a_different_run_is_refused(finished, copy, study, options, message):
    with pytest.raises(InputError, match=f"different run.*{message}"):
        optimise(study, archive=copy, generations=30, **options)
    assert copy.read_bytes() == finished[0].read_bytes()


def test_changed_packages_are_noticed(copy, monkeypatch):
    versions = optimisation.package_versions()
    monkeypatch.setattr(optimisation, "package_versions", lambda: {**versions, "numpy": "99"})
    launches = []
    observer = Observer()
    observer.launched = launches.append
    optimise(STUDY, archive=copy, generations=25, observer=observer)
    assert launches[0].changed_versions == {"numpy": (versions["numpy"], "99")}


def test_what_the_archive_holds(finished):
    path, results = finished
    assert query(path, "PRAGMA user_version") == [(7,)]
    ((seed, description),) = query(path, "SELECT seed, description FROM study")
    human = json.loads(description)["tasks"]["aad-time"]["human"]
    assert (seed, human[1]) == (1, {"condition": "all", "cell": "E2", "value": 1340})
    assert "numba" in json.loads(query(path, "SELECT versions FROM launches")[0][0])
    table = read_evaluations(path)
    assert table["id"].tolist() == list(range(1, results.evaluations + 1))
    bred = table[table["origin"].isin(["random", "bred"])]
    sizes = bred[bred["theory"] == "perceptron"].groupby("generation").size()
    assert sizes.tolist() == [8] * 4 + [2] * 20
    assert table.filter(like="search_fitness.").notna().all(axis=None)
    assert table["chrest.sorting_ms"].notna().equals(table["theory"] == "chrest")


def test_an_export_keeps_every_digit(finished):
    export(finished[0], "out.csv")
    numbers = read_evaluations(finished[0]).select_dtypes("float")
    written = pd.read_csv("out.csv", dtype=str)[numbers.columns].map(float)
    assert written.equals(numbers)


def spoil(path, how):
    if how == "text":
        path.write_text("participant,response\n" * 50)
    elif how == "one byte":
        path.write_text("x")
    elif how == "cut short":
        path.write_bytes(path.read_bytes()[:20_000])
    elif how == "last bytes lost":
        path.write_bytes(path.read_bytes()[:-100])
    elif how == "edited":
        query(path, "UPDATE study SET spaces = '[1'")
    elif how == "newer":
        query(path, "PRAGMA user_version = 8")
    else:
        path.unlink()
        query(path, "CREATE TABLE notes (text)")


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("text", "not a chrest-sim archive"),
        ("one byte", "not a chrest-sim archive"),
        ("foreign", "not a chrest-sim archive"),
        ("cut short", "damaged"),
        ("last bytes lost", "damaged"),
        ("edited", "damaged"),
        ("newer", "Upgrade chrest-sim"),
    ],
)
def test_a_file_that_is_no_usable_archive_gets_a_message_and_stays_untouched(copy, how, message):
    spoil(copy, how)
    before = copy.read_bytes()
    for use in (lambda: optimise(STUDY, archive=copy), lambda: export(copy, "out.csv")):
        with pytest.raises(InputError, match=message):
            use()
    assert copy.read_bytes() == before
    assert list(Path().iterdir()) == [copy]


def test_export_overwrites_nothing_but_an_earlier_export(copy):
    Path("data.csv").write_text("precious")
    archive_named_csv = copy.rename("run.csv")
    for output in ("data.csv", archive_named_csv):
        with pytest.raises(InputError, match="holds something else"):
            export(archive_named_csv, output)
    assert Path("data.csv").read_text() == "precious"
    assert export(archive_named_csv, "out.csv") == export(archive_named_csv, "out.csv")


def test_names_stay_text_in_sql_and_csv():
    name = '=1+1\'); DROP TABLE study; "é", [bold]'
    study = small_study(tasks=[attrs.evolve(STUDY.tasks[0], name=name)], generations=1)
    assert optimise(study, archive="a ?#%.sqlite").winner(name).goal == name
    export("a ?#%.sqlite", "out.csv", results=True)
    assert set(pd.read_csv("out.csv")["task"]) == {f"'{name}"}


def test_a_study_may_be_built_from_numpy_and_pandas_values():
    design = Design(
        attributes=[Attribute("d", np.arange(2))],
        stimuli=[Stimulus(number, row) for number, row in enumerate(np.array([[0], [1]]))],
        categories=np.array(["A", "B"]),
        prototypes={"A": np.zeros(1, int)},
    )
    items = [Item(0, "A"), Item(1, "B")]
    phases = Phase("s", items, blocks=np.int64(2)), Phase("t", items, kind="test")
    human = pd.Series([0.75, 0.25], dtype="float32")
    task = Task("t", experiment_of(design, *phases), ChoiceProportion("t", "A"), human, SSE())
    study = Study("s", [Rival(Prototype, free="guessing")], [task], algorithm="ndsga-2005")
    results = optimise(study, generations=np.int64(3), seed=np.int64(3))
    assert results.winner("t").fits["t"].predictions == pytest.approx([0.75, 0.25], abs=0.02)


def test_commands_use_the_archives_own_experiment_and_say_when_results_lag(run):
    study = small_study(theories=[Chrest], tasks=five_four_tasks(five_four(blocks=4)))
    optimise(study, archive="a.sqlite", generations=2)
    words = ["simulate", "chrest", "--archive", "a.sqlite", "--participants", 1, "--json"]
    _, out, err = run(*words)
    assert (json.loads(out)["trials_simulated"], err) == (4 * 9 + 16, "")
    assert json.loads(run(*words, "--experiment", "five-four")[1])["trials_simulated"] == 160
    assert "from 0 to 52" in run("network", "--archive", "a.sqlite", "--after", 53)[2]
    with pytest.raises(KeyboardInterrupt):
        optimise(study, archive="a.sqlite", observer=StopAt(5))
    for command in (words, ["export", "a.sqlite", "--results", "-o", "out.csv"]):
        assert "from generation 2, though a.sqlite has gone on to 5" in run(*command)[2]
