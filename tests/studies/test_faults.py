"""Runs that are killed, starved or disturbed, and models that fail."""

import itertools
import math
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
import traceback
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import (
    TINY_EXPERIMENT,
    Rote,
    RoteParticipant,
    by_each_engine,
    exported,
    printed,
    small_study,
    tiny_task,
)

from chrest_sim import (
    InputError,
    Ndsga,
    Observer,
    Rival,
    export,
    five_four,
    five_four_tasks,
    optimise,
    read_evaluations,
    read_record,
    read_results,
    report,
    theory,
)
from chrest_sim.core.engine.choice_of_engine import run_cohort
from chrest_sim.core.model.parameters import Choice, Real
from chrest_sim.core.own_code import fingerprint
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.theories import built_in_theories

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits of POSIX")
STUDY = """
include.five-four = ["sse-avg", "aad-time"]
theories = { chrest = {}, context = {} }
[search]
generations = 40
population = 8
participants = 20
refine_participants = 100
fresh_participants = 500
"""


def launch(**options):
    command = [sys.executable, "-m", "chrest_sim", "optimise", "s.toml"]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def finished_generations():
    try:
        with Archive("s.sqlite") as archive:
            return archive.generations
    except InputError:
        return 0


def wait_for_progress(process):
    before = finished_generations()
    while finished_generations() == before:
        assert process.poll() is None
        time.sleep(0.01)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    study = tmp_path_factory.mktemp("whole") / "s.toml"
    study.write_text(STUDY)
    optimise(study, archive=study.with_suffix(".sqlite"))
    return study.with_suffix(".sqlite")


@pytest.fixture
def unbroken(whole):
    Path("s.toml").write_text(STUDY)
    return read_results(whole), exported(whole)


@posix
@pytest.mark.slow
def test_a_run_resumes_to_the_same_result_after_any_signal(unbroken):
    rng = random.Random(1)
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM):
        # A process that was started in the background would otherwise ignore Ctrl-C.
        with launch(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            wait_for_progress(process)
            time.sleep(rng.random() / 20)
            seen = finished_generations()
            process.send_signal(number)
            told = process.communicate()[1]
        assert (process.returncode != 0, "Traceback" in told) == (True, False)
        assert ("the same command resumes" in told) == (number != signal.SIGKILL)
        assert finished_generations() >= seen
    assert (optimise("s.toml"), exported("s.sqlite")) == unbroken


@posix
@pytest.mark.slow
def test_a_full_disk_is_named_and_loses_nothing(unbroken):
    import resource

    with launch(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000,) * 2)
    ) as process:
        told = process.communicate()[1]
    assert (process.returncode, "disk is full" in told, "Traceback" in told) == (2, True, False)
    assert 0 < finished_generations() < 40
    assert (optimise("s.toml"), exported("s.sqlite")) == unbroken


@pytest.mark.slow
def test_a_second_run_is_refused_while_readers_are_served(unbroken):
    class Visitor(Observer):
        def advanced(self, standing):
            if standing.generation == 3:
                with launch() as second:
                    assert "being written by another run" in second.communicate()[1]
                assert export("s.sqlite", "so-far.csv") == standing.evaluations
                assert "unfinished" in report("s.sqlite").read_text("utf-8")

    assert (optimise("s.toml", observer=Visitor()), exported("s.sqlite")) == unbroken
    assert not list(Path().glob("*lock"))


@theory
class Fragile(Rote):
    """Raises if it is idle, and gives NaN if it is slow."""

    def participant(self, design, draws):
        if self.pace == "idle":
            raise ZeroDivisionError("=nobody home")
        return FragileParticipant(self, design)


class FragileParticipant(RoteParticipant):
    def respond(self, stimulus, now):
        response = super().respond(stimulus, now)
        spoilt = type(response)(probabilities=(math.nan, math.nan), time_ms=1)
        return spoilt if self.model.pace == "slow" else response


def small(rival):
    search = Ndsga(population=10, participants=2, refine=False)
    return small_study(
        theories=[rival],
        tasks=[tiny_task()],
        algorithm=search,
        generations=4,
        fresh_participants=100,
    )


def test_failed_models_are_archived_with_their_reason_and_counted_but_never_win():
    results = optimise(small(Fragile), archive="a.sqlite", workers=1)
    table = read_evaluations("a.sqlite")
    assert dict(table.groupby("fragile.pace")["failure"].agg(lambda each: set(each.dropna()))) == {
        "idle": {"ZeroDivisionError: =nobody home"},
        "slow": {"a fitness was not a finite number"},
        "quick": set(),
    }
    assert results.failures == table["failure"].notna().sum()
    assert f"{results.failures} models of fragile that failed" in printed(results)
    assert results.best("fragile").parameters["pace"] == "quick"
    with Archive("a.sqlite") as archive:
        first = archive.members(1)[0]["fragile"]
        assert (
            archive.standing(1).front["fragile"]
            <= table.set_index("id").loc[first, "failure"].isna().sum()
        )


@theory
class Crowded(Rote):
    """Fails for a few people, which any large cohort has."""

    def participant(self, design, draws):
        if draws.uniform() < 0.02:
            raise KeyError("rare")
        return super().participant(design, draws)


def test_a_theory_that_always_fails_stops_the_run_at_once_with_its_traceback():
    with pytest.raises(ZeroDivisionError) as caught:
        optimise(small(Rival(Fragile, fixed={"pace": "idle"})), archive="a.sqlite")
    assert ", in participant" in "".join(traceback.format_exception(caught.value))
    assert not list(Path().iterdir())

    study = small_study(
        theories=[Crowded],
        algorithm=Ndsga(participants=100),
        generations=500,
        tasks=five_four_tasks(five_four(blocks=1)),
    )
    with pytest.raises(KeyError, match="rare"):
        optimise(study, archive="b.sqlite", workers=1)
    assert read_evaluations("b.sqlite")["generation"].max() == 1


def corners(kind, ends):
    choices = {
        name: each.options if isinstance(each, Choice) else ends(each)
        for name, each in kind.parameters.items()
        if isinstance(each, Choice) or (isinstance(each, Real) and each.search and name != "hidden")
    }
    every = itertools.product(*choices.values())
    if len(choices) > 9:
        rng = np.random.default_rng(0)
        every = ([own[rng.integers(len(own))] for own in choices.values()] for _ in range(512))
    return [kind(**dict(zip(choices, each, strict=True))) for each in every]


@pytest.mark.parametrize("kind", built_in_theories().values(), ids=lambda kind: kind.name)
@pytest.mark.parametrize("ranges", ["search", "valid"])
@pytest.mark.slow
def test_every_corner_of_every_range_gives_probabilities(kind, ranges):
    models = corners(kind, lambda each: [min(end, 1e9) for end in getattr(each, ranges)])
    (responses,) = by_each_engine(models, five_four(), 2, [run_cohort])
    assert (responses.probabilities >= 0).all()
    np.testing.assert_allclose(responses.probabilities.sum(axis=3), 1)
    assert np.isfinite(responses.response_ms).all()


THEORY = """
from chrest_sim import SimpleModel, real, theory

LEANING = {leaning}

def strength(bias):
    return bias * LEANING{comment}

@theory
class Mine(SimpleModel):
    bias: float = real(1.0, search=(0, 2))

    def respond(self, person, stimulus, now):
        return [strength(self.bias), {other}]

    def learn(self, person, stimulus, answer, now):
        pass

open("imported", "w").close()
"""
OWN_STUDY = (
    """
theories.mine.theory = "mine.py"
search = { generations = 1, population = 2, participants = 2, fresh_participants = 100 }
"""
    + TINY_EXPERIMENT
)


def write_theory(leaning=1, other=1, comment=""):
    Path("mine.py").write_text(THEORY.format(leaning=leaning, other=other, comment=comment))


@pytest.mark.slow
def test_changed_code_is_noticed_but_not_a_comment_and_reading_runs_none_of_it():
    Path("s.toml").write_text(OWN_STUDY)
    write_theory()
    with launch() as first:
        first.communicate()
    for change in ({"leaning": 2}, {"other": 2}):
        write_theory(**change)
        with pytest.raises(InputError, match="the code of mine has changed"):
            optimise("s.toml")
    write_theory(comment="  # a remark\n\n\n")
    assert optimise("s.toml") == read_results("s.sqlite")

    Path("imported").unlink()
    with closing(sqlite3.connect("s.sqlite")) as db, db:
        db.execute("DELETE FROM results")
    assert read_record("s.sqlite").results is None
    with closing(sqlite3.connect("s.sqlite")) as db, db:
        db.execute(
            "UPDATE study SET description = "
            "json_set(description, '$.own_code', json('[]'), '$.rivals.mine', 'mine.py')"
        )
    with pytest.raises(InputError, match=r"Unknown theory 'mine\.py'"):
        report("s.sqlite")
    assert not Path("imported").exists()


def test_a_stopped_run_with_own_code_shows_its_fits_and_ends_as_an_unbroken_one(run, monkeypatch):
    def advanced(display, standing):
        display.standing = standing
        if standing.generation == 2:
            raise KeyboardInterrupt

    Path("s.toml").write_text(OWN_STUDY.replace("generations = 1", "generations = 3"))
    write_theory()
    with monkeypatch.context() as patch:
        patch.setattr("chrest_sim.views.terminal.progress.Display.advanced", advanced)
        assert "the same command with --generations 2." in run("optimise", "s.toml")[2]
    assert "--generations 2, to rank" in run("results", "s.sqlite")[2]
    assert optimise("s.toml", generations=2).evaluations == len(read_evaluations("s.sqlite"))
    assert read_results("s.sqlite").generations == 2
    assert optimise("s.toml") == optimise("s.toml", archive="unbroken.sqlite")


def test_a_change_in_a_file_that_the_theory_reads_is_noticed_too():
    Path("s.toml").write_text(OWN_STUDY)
    Path("beside.py").write_text("import os; number = lambda: os.path.getsize('data')")
    write_theory(other="__import__('beside').number()")
    Path("data").write_text("1")
    optimise("s.toml")
    Path("data").write_text("12")
    with pytest.raises(InputError, match="mine no longer gives the scores"):
        optimise("s.toml", generations=2)


def test_a_fingerprint_covers_the_participant_class(monkeypatch):
    before = fingerprint(Fragile)
    monkeypatch.setattr(RoteParticipant, "learn", lambda *_: "nothing")
    assert fingerprint(Fragile) != before


def test_no_exported_cell_is_a_formula():
    optimise(small(Rival(Fragile, name="@sum(1)")), archive="a.sqlite", workers=1)
    for options in ({}, {"results": True}, {"comparison": True}):
        exported("a.sqlite", **options)
        table = pd.read_csv("out.csv")
        texts = [*table.columns, *table.select_dtypes(exclude="number").stack().dropna()]
        assert "'@sum(1)" in texts
        assert not [text for text in texts if text.startswith(("=", "+", "-", "@"))]
