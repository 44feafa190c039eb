"""A network that has learnt a corpus: what can be asked of it, and its file.

The file is a zip of numpy arrays, and a header in JSON.
"""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from chrest_sim.core.draws import DEFAULT_SEED, Draws, Purpose
from chrest_sim.core.errors import MAX_SEED, MAX_TABLE_BYTES, InputError, require_count, within
from chrest_sim.core.experiment.boards import CHESS, LONGEST_EXPOSURE_MS, Board, Position
from chrest_sim.core.names import shortened
from chrest_sim.core.output import Kind, Output
from chrest_sim.core.types import Ints
from chrest_sim.tasks.experiments.chess_rules import in_full, legal_moves
from chrest_sim.tasks.experiments.corpora import Items, diagram_of, items_in
from chrest_sim.theories.chrest import Chrest
from chrest_sim.theories.chrest.compiled import growth
from chrest_sim.theories.chrest.compiled.grown import NAMES, GrownNetwork, as_arrays, from_arrays
from chrest_sim.theories.chrest.compiled.tables import Tables
from chrest_sim.theories.chrest.graph.chunks import ChunkMemory
from chrest_sim.theories.chrest.graph.eye import Eye
from chrest_sim.theories.chrest.graph.moves import MoveChoice
from chrest_sim.theories.chrest.graph.network import Pattern, as_chunk
from chrest_sim.theories.chrest.graph.viewing import Recalled

USUAL_EXPOSURE_MS = 5_000
FORMAT, FORMAT_VERSION = "chrest-sim network", 2
HEADER = f"{FORMAT}.json"
OTHER_ENDINGS = (".html", ".svg", ".pdf", ".png", ".graphml", ".dot", ".csv", ".sqlite", ".toml")
_MOVE = re.compile("[PKBNQRpkbnqr]([a-h][1-8]){2}[bnqr]?")


class Chunk(NamedTuple):
    """What a pattern was recognised as. ``node`` is None if nothing was."""

    network: GrownNetwork
    node: int | None

    @property
    def contents(self) -> Pattern:
        """The items that were tested on the way to it."""
        return self.network.contents(self.node or self.network.root)

    @property
    def image(self) -> Pattern:
        """The items that it remembers."""
        return self.network.remembered(self.node or self.network.root)

    @property
    def slots(self) -> tuple[str, ...]:
        return self.network.slots(self.node or self.network.root)

    def __repr__(self) -> str:
        return f"Chunk(node={self.node}, image={as_chunk(self.image)})"


class LearntNetwork(GrownNetwork):
    """It has been so many ``passes`` through a corpus, and ``studied`` so many patterns.

    ``items`` says what the lines were made of, and is None for a board.
    """

    def __init__(
        self,
        tables: Tables,
        vocabulary: Sequence[str],
        board: Board | None,
        model: Chrest,
        items: Items | None,
        passes: int,
        action_links: growth.Actions,
    ) -> None:
        super().__init__(growth.finished(tables, model, board), vocabulary, board, action_links)
        self.model, self.items, self.passes = model, items, passes

    def __repr__(self) -> str:
        return f"LearntNetwork({len(self):,} nodes, of {self.items or 'positions'})"

    def save(self, output: str | Path, *, force: bool = False) -> None:
        """Without ``force``, only an earlier saved network is replaced."""
        target = network_output(output, force)
        header = {
            "version": FORMAT_VERSION,
            "parameters": self.model.values(),
            "board": self.board and attrs.asdict(self.board),
            "items": self.items,
            "vocabulary": None if self.board else list(self.vocabulary),
            "passes": self.passes,
        }
        arrays = as_arrays(self.tables)
        if self.moves:
            numbers = {move: number for number, move in enumerate(self.moves)}
            rows = [(chunk, numbers[move], n) for (chunk, move), n in self.action_links.items()]
            header["moves"], arrays["actions"] = self.moves, np.array(rows, np.int64)
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as file:
            # A ZipInfo has no date, so equal networks are equal files.
            file.writestr(zipfile.ZipInfo(HEADER), json.dumps(header), zipfile.ZIP_DEFLATED)
            for name, array in arrays.items():
                np.save(member := io.BytesIO(), array, allow_pickle=False)
                entry = zipfile.ZipInfo(f"{name}.npy")
                file.writestr(entry, member.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=3)
        target.write(content.getvalue())

    def position(self, text: str) -> Position:
        """Read FEN, or items such as ``Pf2 Kg1``."""
        if self.board is None:
            raise InputError(f"This network has learnt {self.items}, and knows no board.")
        words = text.replace(",", " ").split()
        is_one_rank = self.board.ranks == 1 and words and words[0] not in self.board.items
        with within(repr(shortened(text))):
            if "/" in text or is_one_rank:
                return self.board.position(diagram_of(text.strip(), self.board))
            return self.board.position_of(words)

    def pattern(self, text: str) -> Pattern:
        if self.items:
            return items_in(text, self.items)
        assert self.board is not None
        return self.board.items_of(self.position(text))

    def recognise(self, text: str) -> Chunk:
        """Sort a string or a position, and follow any semantic link to a richer chunk."""
        return self.recognise_all([text])[0]

    def recognise_all(self, texts: Iterable[str]) -> list[Chunk]:
        """Recognise many texts, which is much faster than one by one."""
        nodes = self.tables.richest[self.sort_all(list(map(self.pattern, texts)))]
        return [Chunk(self, node or None) for node in nodes.tolist()]

    def split(self, text: str) -> list[str]:
        """Return a string's chunks. An item that the network has never learnt stands alone."""
        if not self.items:
            raise InputError("Only a string can be split. This network has learnt positions.")
        string, gap = self.pattern(text), " " if self.items == "words" else ""
        edges = [*self.chunk_starts(string), len(string)]
        return [gap.join(string[start:end]) for start, end in pairwise(edges)]

    def recall(
        self,
        position: str,
        time_ms: float = USUAL_EXPOSURE_MS,
        *,
        model: Chrest | None = None,
        seed: int = DEFAULT_SEED,
    ) -> Recalled:
        """Show a position, and have it rebuilt by the network's own model or by another."""
        require_count("seed", seed, 0, MAX_SEED)
        shown, model = self.position(position), self.same_but_for_recall(model)
        if not shown:
            raise InputError("The position is empty. Put a piece on it.")
        if not model.fixation_ms <= time_ms <= LONGEST_EXPOSURE_MS:
            raise InputError(
                f"A position cannot be shown for {time_ms:g} ms. Show it for one fixation "
                f"({model.fixation_ms:g} ms) to {LONGEST_EXPOSURE_MS // 1000} s."
            )
        memory = ChunkMemory(self.fork(), model, self.board)
        return Recalled(Eye(memory, shown, Draws().at(seed, Purpose.RESPOND)), time_ms)

    def choose_move(self, fen: str, *, seed: int = DEFAULT_SEED) -> MoveChoice:
        """Show a position, and have the chunks in short-term memory vote for legal moves."""
        require_count("seed", seed, 0, MAX_SEED)
        if not self.moves:
            raise InputError("This network knows no moves. Learn games in PGN with --moves.")
        with within(repr(shortened(fen))):
            fen = in_full(fen)
        memory = ChunkMemory(self.fork(), self.model, self.board)
        eye = Eye(memory, self.position(fen), Draws().at(seed, Purpose.RESPOND))
        return MoveChoice(eye, fen, legal_moves(fen))

    def same_but_for_recall(self, model: Chrest | None) -> Chrest:
        """Refuse a model that would have learnt another network."""
        model = model or self.model
        for name, value in self.model.shaping():
            if getattr(model, name) != value:
                raise InputError(
                    f"The network was learnt with {name} = {value}, which shapes what is learnt. "
                    "Keep that, or learn a new network."
                )
        return model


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


def load_network(file: str | Path) -> LearntNetwork:
    """Open a network that was saved by ``chrest-sim learn`` or by its own ``save`` method.

    The result is like that of :func:`learn`. The file holds only numbers and text, so opening it
    runs no code.
    """
    path = Path(file).expanduser()
    try:
        with zipfile.ZipFile(path) as saved, within(path):
            return _read(saved)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError):
        raise InputError(
            f"{path} is not a whole network as 'chrest-sim learn' saved it. Name another file."
        ) from None


def _read(saved: zipfile.ZipFile) -> LearntNetwork:
    if HEADER not in saved.namelist():
        raise zipfile.BadZipFile
    if sum(member.file_size for member in saved.infolist()) > MAX_TABLE_BYTES:
        raise InputError(f"It holds over {MAX_TABLE_BYTES:,} bytes, which is the limit.")
    header = json.loads(saved.read(HEADER))
    if header["version"] > FORMAT_VERSION:
        raise InputError(f"It has the newer format {header['version']}. Upgrade chrest-sim.")
    arrays = {name: _array(saved, name) for name in NAMES}
    model = Chrest().with_values(header["parameters"])
    board = Board(**header["board"]) if header["board"] else None
    vocabulary = list(board.items if board else map(str, header["vocabulary"]))
    tables = from_arrays(arrays, board, len(vocabulary))
    # Format 1 has no moves.
    actions = growth.Actions()
    if "moves" in header:
        actions = _action_links(_array(saved, "actions"), header["moves"], len(arrays["parent"]))
        if board != CHESS:
            raise ValueError("only chess has moves")
    items, passes = header["items"], header["passes"]
    return LearntNetwork(tables, vocabulary, board, model, items, passes, actions)


def _array(saved: zipfile.ZipFile, name: str) -> Any:
    return np.load(io.BytesIO(saved.read(f"{name}.npy")), allow_pickle=False)


def _action_links(rows: Ints, moves: list[str], nodes: int) -> growth.Actions:
    is_sound = rows.dtype == np.int64 and (rows >= (1, 0, 1)).all() and rows[:, 0].max() <= nodes
    if not is_sound or not all(map(_MOVE.fullmatch, moves)):
        raise ValueError("the array holds no action links")
    return growth.Actions({(chunk, moves[move]): n for chunk, move, n in rows.tolist()})
