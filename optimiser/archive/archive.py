"""The archive: one SQLite file that holds a study and every model evaluated for it.

It stores only text and numbers, so opening one runs no code.
``docs/reference/formats.md`` has the format.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
from filelock import FileLock, Timeout

from chrest_sim.core.draws import Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats, Json
from chrest_sim.optimiser.archive.migrations import FORMAT_VERSION, migrate
from chrest_sim.optimiser.search import Algorithm, History, Scored, Search, Standing

APPLICATION_ID = int.from_bytes(b"CHRS")
LABELS = ("id", "generation", "theory", "origin", "cohort", "participants", "failure")
DAMAGED = "is damaged or cut short. Use a whole copy, or another file."
DISK_TROUBLE = "cannot be written, perhaps as the disk is full. Make room; a search then resumes."
IN_USE = "is being written by another run. Let that one finish, or name another archive."

_TABLES = (
    "study (seed INTEGER NOT NULL, spaces TEXT NOT NULL, tasks TEXT NOT NULL,"
    " description TEXT NOT NULL, wording TEXT NOT NULL)",
    "launches (first_generation INTEGER NOT NULL, last_generation INTEGER NOT NULL,"
    " started TEXT NOT NULL, versions TEXT NOT NULL)",
    "generations (generation INTEGER PRIMARY KEY, population TEXT NOT NULL,"
    " favourites TEXT NOT NULL, standing TEXT NOT NULL)",
    "evaluations (id INTEGER PRIMARY KEY, generation INTEGER NOT NULL, theory TEXT NOT NULL,"
    " origin TEXT NOT NULL, cohort INTEGER NOT NULL, participants INTEGER NOT NULL,"
    " failure TEXT, {numbers})",
    "checkpoint (id INTEGER PRIMARY KEY CHECK (id = 1), state TEXT NOT NULL)",
    "results (generations INTEGER PRIMARY KEY, results TEXT NOT NULL)",
    "analyses (name TEXT PRIMARY KEY, result TEXT NOT NULL)",
)


@attrs.frozen
class Header:
    """What was searched. Runs whose headers differ only in ``wording`` are the same run."""

    seed: int
    spaces: dict[str, Space]
    tasks: tuple[str, ...]
    description: Json
    wording: Json = attrs.field(factory=dict)

    def row(self) -> tuple[int | str, ...]:
        spaces = {theory: attrs.asdict(space) for theory, space in self.spaces.items()}
        return int(self.seed), *map(_text, (spaces, self.tasks, self.description, self.wording))

    @property
    def width(self) -> int:
        """The number of gene columns."""
        return max(len(space.genes) for space in self.spaces.values())


class Archive:
    """An open archive. Use it in a ``with`` block, which also words any storage error.

    One of an earlier format is read from a migrated copy in memory, until something is written.
    """

    def __init__(self, path: str | Path, *, create: Header | None = None) -> None:
        """Open an archive. With ``create``, start one if the file is absent or empty."""
        self.path = path = Path(path).expanduser()
        if path.is_dir():
            raise InputError(f"{path} is a folder, not an archive. Name a file.")
        if create is None and not path.exists():
            raise InputError(f"There is no file {path}. Name an archive that optimise has made.")
        try:
            # Not read-only even for reading: SQLite must be able to undo a killed run's last write.
            # Not a URI either, since SQLite refuses one that names a Windows server.
            self._db = self._file = sqlite3.connect(
                path.resolve(), isolation_level=None, timeout=60
            )
        except sqlite3.Error as error:
            raise self._explained(error) from None
        try:
            self._db.execute("PRAGMA trusted_schema = OFF")
            if create and not self._one("PRAGMA page_count") and not path.stat().st_size:
                self._create(create)
            self.header = self._read_header()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._db.close()
        self._file.close()
        if isinstance(error, sqlite3.Error):
            raise self._explained(error) from None

    def _explained(self, error: sqlite3.Error) -> InputError:
        cures = {
            sqlite3.SQLITE_NOTADB: "is not a chrest-sim archive. Name another file.",
            sqlite3.SQLITE_CORRUPT: DAMAGED,
            sqlite3.SQLITE_FULL: DISK_TROUBLE,
            sqlite3.SQLITE_IOERR: DISK_TROUBLE,
            sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that its folder exists and is yours.",
            sqlite3.SQLITE_CONSTRAINT: IN_USE,
        }
        cure = cures.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, f"cannot be used: {error}.")
        return InputError(f"{self.path} {cure}")

    def _one(self, query: str, *arguments: object) -> Any:
        row = self._db.execute(query, arguments).fetchone()
        return row and row[0]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        if self._db is not self._file:
            migrate(self._file)
            self._db.close()
            self._db = self._file
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def _write(self, statement: str, *row: object) -> None:
        with self._transaction():
            self._db.execute(statement, row)

    def _create(self, header: Header) -> None:
        numbers = [f"gene_{n + 1} REAL" for n in range(header.width)]
        numbers += [f"fitness_{n + 1} REAL" for n in range(len(header.tasks))]
        with self._transaction():
            self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for table in _TABLES:
                self._db.execute("CREATE TABLE " + table.format(numbers=", ".join(numbers)))
            self._db.execute("INSERT INTO study VALUES (?, ?, ?, ?, ?)", header.row())

    def _read_header(self) -> Header:
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.path} is not a chrest-sim archive. Name another file.")
        if (version := self._one("PRAGMA user_version")) > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has archive format {version}, and this chrest-sim reads up to "
                f"{FORMAT_VERSION}. Upgrade chrest-sim."
            )
        with self._db:
            # SQLite would read the missing end of a last page as zeros. No run writes meanwhile.
            self._db.execute("BEGIN")
            self._one("SELECT seed FROM study")
            whole = self._one("PRAGMA page_count") * self._one("PRAGMA page_size")
            if self.path.stat().st_size < whole:
                raise InputError(f"{self.path} {DAMAGED}")
        try:
            if version < FORMAT_VERSION:
                self._db = sqlite3.connect(":memory:", isolation_level=None)
                self._db.execute("PRAGMA trusted_schema = OFF")
                self._file.backup(self._db)
                migrate(self._db)
            row = self._db.execute("SELECT * FROM study").fetchone()
            spaces, tasks, description, wording = map(json.loads, row[1:])
            spaces = converter.structure(spaces, dict[str, Space])
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{self.path} {DAMAGED}") from None
        return Header(row[0], spaces, tuple(tasks), description, wording)

    @property
    def generations(self) -> int:
        """How many generations are finished."""
        return int(self._one("SELECT max(generation) FROM generations") or 0)

    def add_launch(self, last_generation: int, versions: Mapping[str, str]) -> None:
        started = datetime.now(UTC).isoformat(timespec="seconds")
        row = (self.generations + 1, last_generation, started, _text(versions))
        self._write("INSERT INTO launches VALUES (?, ?, ?, ?)", *row)

    def reword(self, changes: Json) -> None:
        """Wording changes no result, so an archive that cannot be written keeps its own."""
        wording = self.header.wording | json.loads(_text(changes))
        is_writable = all(os.access(p, os.W_OK) for p in (self.path.resolve().parent, self.path))
        if is_writable and wording != self.header.wording:
            self._write("UPDATE study SET wording = ?", _text(wording))
            self.header = attrs.evolve(self.header, wording=wording)

    @property
    def planned_generations(self) -> int:
        """How many generations the latest launch set out to reach."""
        return int(self._one("SELECT last_generation FROM launches ORDER BY rowid DESC") or 0)

    def versions(self) -> dict[str, str]:
        """Return the package versions of the latest launch, if there was one."""
        text = self._one("SELECT versions FROM launches ORDER BY rowid DESC")
        return dict(json.loads(text or "{}"))

    def add_generation(self, search: Search[Algorithm], standing: Standing) -> None:
        """Store a generation whole, or not at all."""
        population = {theory: models.ids.tolist() for theory, models in search.population.items()}
        favourites = {theory: search.favourites(theory) for theory in population}
        summary = map(_text, (population, favourites, attrs.asdict(standing)))
        marks = ", ".join("?" * (len(LABELS) + self.header.width + len(self.header.tasks)))
        with self._transaction():
            generation = standing.generation
            self._db.execute("INSERT INTO generations VALUES (?, ?, ?, ?)", (generation, *summary))
            rows = self._rows(generation, search)
            self._db.executemany(f"INSERT INTO evaluations VALUES ({marks})", rows)
            self._db.execute("REPLACE INTO checkpoint VALUES (1, ?)", (_text(search.save()),))

    def _rows(self, generation: int, search: Search[Algorithm]) -> Iterator[tuple[Any, ...]]:
        width = self.header.width
        for batch, scored in search.unsaved.items():
            # SQLite stores NaN as NULL.
            numbers = np.full((len(scored), width + len(self.header.tasks)), np.nan)
            numbers[:, : scored.points.shape[1]] = scored.points
            numbers[scored.succeeded, width:] = scored.fitness[scored.succeeded]
            shared = generation, batch.theory, batch.origin, batch.cohort.id, batch.cohort.size
            for number, own in zip(scored.ids.tolist(), numbers.tolist(), strict=True):
                yield (number, *shared, search.failures.get(number), *own)

    def standings(self) -> list[Standing]:
        rows = self._db.execute("SELECT standing FROM generations ORDER BY generation").fetchall()
        return [converter.structure(json.loads(text), Standing) for (text,) in rows]

    def standing(self, generation: int) -> Standing:
        text = self._one("SELECT standing FROM generations WHERE generation = ?", generation)
        return converter.structure(json.loads(text), Standing)

    def members(self, generation: int) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        """Return the ids of a generation's population and of its favourites, each by theory."""
        query = "SELECT population, favourites FROM generations WHERE generation = ?"
        population, favourites = self._db.execute(query, (generation,)).fetchone()
        return json.loads(population), json.loads(favourites)

    def _parts(self, last: int | None) -> list[tuple[int, int]]:
        """Return ranges of ids to read one by one, so that no run is kept waiting for long."""
        last = last or self._one("SELECT max(id) FROM evaluations") or 0
        return [(first, min(first + 19_999, last)) for first in range(1, last + 1, 20_000)]

    def evaluations(self) -> Iterator[list[tuple[Any, ...]]]:
        """Yield all rows, in parts: ``LABELS``, genes, fitnesses."""
        query = "SELECT * FROM evaluations WHERE id BETWEEN ? AND ? ORDER BY id"
        return (self._db.execute(query, ids).fetchall() for ids in self._parts(None))

    def first_successes(self, theory: str, count: int) -> list[tuple[Cohort, Floats]]:
        """Return some evaluations' cohorts, with their genes and fitnesses."""
        query = "SELECT * FROM evaluations WHERE theory = ? AND failure IS NULL ORDER BY id LIMIT ?"
        rows = self._db.execute(query, (theory, count)).fetchall()
        return [(Cohort(*row[4:6]), np.array(row[len(LABELS) :], dtype=float)) for row in rows]

    def origins(self) -> dict[str, set[str]]:
        """Return each way in which models came about, with the theories that had such models."""
        found: dict[str, set[str]] = {}
        for origin, theory in self._db.execute("SELECT DISTINCT origin, theory FROM evaluations"):
            found.setdefault(origin, set()).add(theory)
        return found

    def point(self, theory: str, evaluation: int) -> Floats:
        row = self._db.execute("SELECT * FROM evaluations WHERE id = ?", (evaluation,)).fetchone()
        return np.array(row[len(LABELS) :][: len(self.header.spaces[theory].genes)], dtype=float)

    def failure(self, evaluation: int) -> str:
        return str(self._one("SELECT failure FROM evaluations WHERE id = ?", evaluation))

    def history(self, last: int | None = None) -> History:
        history, parts = History(self.header.spaces, len(self.header.tasks)), self._parts(last)
        # SQLite reads 9e999 as infinity.
        either = "CASE WHEN failure IS NULL THEN fitness_{} ELSE 9e999 END"
        scores = [either.format(n + 1) for n in range(len(self.header.tasks))]
        for theory, space in self.header.spaces.items():
            genes = [f"gene_{n + 1}" for n in range(len(space.genes))]
            columns = ", ".join(["id", "participants", *genes, *scores])
            query = f"SELECT {columns} FROM evaluations WHERE theory = ? AND id BETWEEN ? AND ?"
            for part in parts:
                if rows := self._db.execute(f"{query} ORDER BY id", (theory, *part)).fetchall():
                    whole, points, fitness = np.hsplit(np.array(rows, float), [2, 2 + len(genes)])
                    ids, participants = whole.T.astype(int)
                    history.add(theory, Scored(ids, points, fitness, participants))
        return history

    def state(self) -> Json | None:
        """Return the algorithm's state after the last finished generation."""
        return _data(self._one("SELECT state FROM checkpoint"))

    def add_results(self, generations: int, results: Json, *, replace: bool) -> None:
        command = "REPLACE" if replace else "INSERT OR IGNORE"
        self._write(f"{command} INTO results VALUES (?, ?)", generations, _text(results))

    def results(self) -> Json | None:
        """Return the latest results, which an unfinished extension may have left behind."""
        return _data(self._one("SELECT results FROM results ORDER BY generations DESC"))

    @property
    def has_current_results(self) -> bool:
        """Whether it holds results, and they are those of its last generation."""
        return bool(self._one("SELECT 1 FROM results WHERE generations = ?", self.generations))

    def add_analysis(self, name: str, result: Json) -> None:
        """Keep an analysis of the study, in place of any earlier one of this name."""
        self._write("REPLACE INTO analyses VALUES (?, ?)", name, _text(result))

    def remove_analyses(self, prefix: str) -> None:
        """Remove those whose names begin so, and shrink the file if they were much of it."""
        self._write("DELETE FROM analyses WHERE instr(name, ?) = 1", prefix)
        if 4 * self._one("PRAGMA freelist_count") > self._one("PRAGMA page_count"):
            self._db.execute("VACUUM")

    def analysis(self, name: str) -> Json:
        """It is empty if there is none."""
        return _data(self._one("SELECT result FROM analyses WHERE name = ?", name)) or {}


def _text(data: object) -> str:
    return json.dumps(data, separators=(",", ":"), allow_nan=False, default=np.generic.item)


def _data(text: str | None) -> Json | None:
    return None if text is None else dict(json.loads(text))


@contextmanager
def sole_writer(archive: str | Path) -> Iterator[None]:
    """Hold a lock on a file beside the archive. The system frees it if the process is killed."""
    path = Path(archive).expanduser().resolve()
    if not os.access(path.parent, os.W_OK):
        # Nobody can write an archive there, so a finished one may as well be shown.
        yield
        return
    lock = FileLock(f"{path}-lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{archive} {IN_USE}") from None
    except OSError as error:
        raise InputError(f"{archive} cannot be locked: {error.strerror}.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
