"""Threads, processes and a cluster all give the same numbers."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from helpers import TINY_EXPERIMENT, Rote, exported, small_study

from chrest_sim import (
    InputError,
    Ndsga,
    Observer,
    five_four,
    five_four_tasks,
    optimise,
    simulate,
    theory,
)
from chrest_sim.studies.scoring import workers

SCRIPT = """
import multiprocessing, os
import chrest_sim.studies.scoring.workers
from chrest_sim import SimpleModel, real, simulate, theory

multiprocessing.set_start_method("spawn")
chrest_sim.studies.scoring.workers.WORTH_PROCESSES = 0
print("started")

@theory
class Typed(SimpleModel):
    chance: float = real(0.3)

    def respond(self, person, stimulus, now):
        return "A" if now.draws.uniform() < self.chance else "B"

    def learn(self, person, stimulus, answer, now):
        open(f"pid-{os.getpid()}", "w").close()

one, two = (simulate(Typed(), participants=20, workers=count) for count in (1, 2))
assert one == two
"""
THEORY = """
from chrest_sim import SimpleModel, real, theory

@theory
class Mine(SimpleModel):
    chance: float = real(0.3, search=(0, 1))

    def start(self, person):
        person.known = {}

    def respond(self, person, stimulus, now):
        return person.known.get(stimulus.name)

    def learn(self, person, stimulus, answer, now):
        if now.draws.uniform() < self.chance:
            person.known[stimulus.name] = answer
"""
STUDY = (
    """
theories = { mine.theory = "mine.py", rule.theory = "one_rule.py", chrest = {} }
[search]
generations = 6
population = 4
participants = 100
fresh_participants = 100
refine = false
"""
    + TINY_EXPERIMENT
)


@pytest.mark.parametrize("how", ["script", "prompt"])
@pytest.mark.slow
def test_a_theory_in_an_unguarded_script_or_typed_in_runs_in_other_processes(how):
    Path("script.py").write_text(SCRIPT)
    words = ["script.py"] if how == "script" else ["-c", SCRIPT]
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "started\n", "")
    assert len(list(Path().glob("pid-*"))) > 1


@pytest.mark.slow
def test_a_worker_process_that_dies_is_replaced_and_none_listens(monkeypatch):
    class Killer(Observer):
        def advanced(self, standing):
            if standing.generation == 2:
                children = psutil.Process().children()
                victims = [each for each in children if "LokyProcess" in " ".join(each.cmdline())]
                assert not [c for each in victims for c in each.net_connections("inet")]
                victims[0].kill()

    tasks = five_four_tasks(five_four(blocks=1))[:1]
    search = Ndsga(population=4, participants=10, refine=False)
    study = small_study(theories=[Rote], tasks=tasks, algorithm=search, generations=4)
    alone = optimise(study, archive="alone.sqlite", workers=1)
    monkeypatch.setattr(workers, "WORTH_PROCESSES", 0)
    assert optimise(study, archive="two.sqlite", workers=2, observer=Killer()) == alone
    assert exported("two.sqlite") == exported("alone.sqlite")


def test_a_theory_that_cannot_be_sent_runs_here(monkeypatch):
    lock = threading.Lock()

    @theory
    class Locked(Rote):
        def participant(self, design, draws):
            with lock:
                return super().participant(design, draws)

    monkeypatch.setattr(workers, "WORTH_PROCESSES", 0)
    assert (
        simulate(Locked(), participants=4, workers=2).items
        == simulate(Rote(), participants=4, workers=1).items
    )


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler on loopback, and two worker processes that cannot see the user's files."""
    distributed = pytest.importorskip("distributed")
    elsewhere = tmp_path_factory.mktemp("workers")
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--local-directory", elsewhere]
        both = [subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL) for _ in "12"]
        try:
            with distributed.Client(local, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=60)
                yield client, both
        finally:
            for process in both:
                process.kill()
                process.wait()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_export(cluster, run):
    class Killer(Observer):
        def advanced(self, standing):
            if standing.generation == 2:
                threading.Timer(0.02, processes[0].kill).start()

    client, processes = cluster
    Path("mine.py").write_text(THEORY)
    Path("s.toml").write_text(STUDY)
    shutil.copy(Path(__file__).parents[2] / "examples" / "one_rule.py", ".")
    optimise("s.toml", generations=4, scheduler=client, observer=Killer())
    assert processes[0].poll() is not None
    assert run("optimise", "s.toml", "--scheduler", client.scheduler.address)[0] == 0
    optimise("s.toml", archive="local.sqlite", workers=1)
    for options in ({}, {"results": True}):
        assert exported("s.sqlite", **options) == exported("local.sqlite", **options)


@pytest.mark.parametrize("address", ["", "nonsense://x", 5])
def test_a_scheduler_that_is_no_address_is_refused(address):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="scheduler"):
        optimise(scheduler=address)
    assert not list(Path().iterdir())
