"""The manual's SLURM example, against a stand-in for sbatch that keeps everything on loopback."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import TINY_EXPERIMENT, exported

from chrest_sim import optimise

MANUAL = Path(__file__).parents[2] / "docs" / "guides" / "long-runs.md"
# A job is a process group, whose id is the job's.
SBATCH = """#!/bin/bash
setsid bash -c "$(cat "$1")" >/dev/null 2>&1 </dev/null &
echo $! >> jobs
echo "Submitted batch job $!"
"""
SCANCEL = "#!/bin/bash\nkill -KILL -- -$1 2>/dev/null\ntrue\n"
LOOPBACK = """
distributed:
  deploy: {lost-worker-timeout: 100ms}
  adaptive: {interval: 100ms}
jobqueue:
  slurm:
    scheduler-options: {host: 127.0.0.1, dashboard_address: "127.0.0.1:0"}
    worker-extra-args: [--host, 127.0.0.1, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
"""
FIRST_JOB_RUNS_OUT_OF_TIME = """
import os, chrest_sim

def advanced(self, standing):
    if standing.generation == 2:
        os.killpg(int(open("jobs").readline()), 9)

chrest_sim.Observer.advanced = advanced
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in is a Linux shell script")
@pytest.mark.slow
def test_the_example_outlives_a_job_that_runs_out_of_time(monkeypatch):
    pytest.importorskip("dask_jobqueue")
    (example,) = re.findall(r"```py\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    Path("run.py").write_text(FIRST_JOB_RUNS_OUT_OF_TIME + re.sub(r"_jobs=\d+", "_jobs=1", example))
    Path("study.toml").write_text("theories.context = {}\nsearch.generations = 4" + TINY_EXPERIMENT)
    Path("dask.yaml").write_text(LOOPBACK)
    for name, script in (("sbatch", SBATCH), ("scancel", SCANCEL)):
        Path(name).write_text(script)
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    monkeypatch.setenv("DASK_CONFIG", str(Path("dask.yaml").resolve()))
    try:
        subprocess.run([sys.executable, "run.py"], check=True, timeout=120, capture_output=True)
    finally:
        jobs = Path("jobs").read_text().split()
        for job in jobs:
            subprocess.run(["scancel", job], check=True)
    assert len(jobs) == 2
    optimise("study.toml", archive="local.sqlite")
    assert exported("study.sqlite") == exported("local.sqlite")
