import os
from pathlib import Path

import pytest

from chrest_sim import optimise

pytest.register_assert_rewrite("chrest_sim.testing")

SHARED = Path(os.environ.get("CHREST_SIM_SHARED", Path(__file__).parents[2] / "shared")).resolve()


@pytest.fixture
def reference():
    folder = SHARED / "reference"
    if not folder.is_dir():
        pytest.skip("no reference outputs: set CHREST_SIM_SHARED to the folder that holds them")
    return folder


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def default_run(tmp_path_factory):
    """The archive of the default study, at its full size."""
    archive = tmp_path_factory.mktemp("default") / "five-four.sqlite"
    optimise(archive=archive)
    return archive
