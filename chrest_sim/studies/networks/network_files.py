"""A learnt network on disk: a zip of numpy arrays, and a header in JSON."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.experiment.boards import Board
from chrest_sim.core.limits import MAX_TABLE_BYTES
from chrest_sim.core.types import Json
from chrest_sim.data.output import Kind, Output
from chrest_sim.studies.networks.learnt import LearntNetwork
from chrest_sim.theories.chrest import Chrest
from chrest_sim.theories.chrest.perception.settings import settings_of
from chrest_sim.theories.chrest.twin import growth, storing
from chrest_sim.theories.chrest.twin.grown import GrownNetwork

FORMAT, FORMAT_VERSION = "chrest-sim network", 1
HEADER = f"{FORMAT}.json"
OTHER_ENDINGS = (".html", ".svg", ".pdf", ".png", ".graphml", ".dot", ".csv", ".sqlite", ".toml")


class _SavedNetwork(Kind):
    def recognises(self, path: Path) -> bool:
        if not zipfile.is_zipfile(path):
            return False
        with zipfile.ZipFile(path) as file:
            return HEADER in file.namelist()


def network_output(output: str | Path, force: bool) -> Output:
    if (ending := Path(output).suffix.lower()) in OTHER_ENDINGS:
        raise InputError(
            f"A network is not saved as {ending}. End it in .npz; 'chrest-sim network' draws it."
        )
    return Output(output, _SavedNetwork("saved network", (ending,)), force)


def write_network(network: LearntNetwork, target: Output) -> None:
    board = network.board
    header = {
        "version": FORMAT_VERSION,
        "parameters": network.model.values(),
        "board": board and attrs.asdict(board),
        "items": network.items,
        "vocabulary": None if board else list(network.tree.vocabulary),
        "passes": network.passes,
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as file:
        # A ZipInfo has no date, so equal networks are equal files.
        file.writestr(zipfile.ZipInfo(HEADER), json.dumps(header), zipfile.ZIP_DEFLATED)
        for name, array in storing.as_arrays(network.tree.tables).items():
            np.save(member := io.BytesIO(), array, allow_pickle=False)
            file.writestr(
                zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED, 3
            )
    target.write(content.getvalue())


def load_network(file: str | Path) -> LearntNetwork:
    """Read a network that ``learn`` saved. It holds only numbers and text, and runs no code."""
    path = Path(file).expanduser()
    try:
        with zipfile.ZipFile(path) as saved, within(path):
            if HEADER not in saved.namelist():
                raise zipfile.BadZipFile
            if sum(member.file_size for member in saved.infolist()) > MAX_TABLE_BYTES:
                raise InputError(f"It holds over {MAX_TABLE_BYTES:,} bytes, which is the limit.")
            header = json.loads(saved.read(HEADER))
            if header["version"] > FORMAT_VERSION:
                raise InputError(
                    f"It has the newer format {header['version']}. Upgrade chrest-sim."
                )
            arrays = {
                name: np.load(io.BytesIO(saved.read(f"{name}.npy")), allow_pickle=False)
                for name in storing.NAMES
            }
            return _network(header, arrays)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError):
        raise InputError(
            f"{path} is not a whole network as 'chrest-sim learn' saved it. Name another file."
        ) from None


def _network(header: Json, arrays: dict[str, Any]) -> LearntNetwork:
    model = Chrest().with_values(header["parameters"])
    board = Board(**header["board"]) if header["board"] else None
    vocabulary = list(board.items if board else map(str, header["vocabulary"]))
    tables = storing.from_arrays(arrays, growth.tables_for(board), len(vocabulary))
    tree = GrownNetwork(growth.finished(tables, settings_of(model), board), vocabulary, board)
    return LearntNetwork(tree, model, header["items"], header["passes"])
