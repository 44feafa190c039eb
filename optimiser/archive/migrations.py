"""Brings an archive of an earlier format up to the present one."""

import json
import sqlite3
from collections.abc import Callable

from chrest_sim.core.types import Json
from chrest_sim.optimiser.problem import allowance

_FIVE_FOUR = "Smith & Minda (2000), as given in Lane & Gobet (2005), Table 1"
_GUESSES = 32 * 16, 64 * 16, 960 * 16


def _rewrite(
    db: sqlite3.Connection, table: str, column: str, change: Callable[[Json], None]
) -> None:
    for row, text in db.execute(f"SELECT rowid, {column} FROM {table}").fetchall():
        change(data := json.loads(text))
        db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (json.dumps(data), row))


def _from_format_1(db: sqlite3.Connection) -> None:
    """It made no independent attempts, so its numbers stand but its verdicts do not."""

    def wording(data: Json) -> None:
        data.update(sources=[], keeps_ranges=True)

    def standing(data: Json) -> None:
        data.update(attempts={theory: {} for theory in data.pop("refined")}, widened={})

    def checkpoint(data: Json) -> None:
        data["restarts"] = {}
        for refinement in data.get("refinements", {}).values():
            for refiner in refinement["refiners"]:
                del refiner["progress"]["finished"]

    def results(data: Json) -> None:
        data.update(settled=False, makes_attempts="refined by CMA-ES" in data["algorithm"])
        for task in data["tasks"]:
            name, winner = task["name"], task["winner"]
            (best,) = (m for m in data["models"] if (m["theory"], m["goal"]) == (winner, name))
            fitness, counted = best["fits"][name]["fitness"], task["responses"] is not None
            task["allowance"] = allowance(fitness, 0, is_likelihood=counted)
            task["level_with"] = [theory for theory in data["searched"] if theory != winner]
        for each in data["explanations"]:
            verdict = each["convergence"]["verdict"].replace("converged", "stalled")
            each["convergence"].update(verdict=verdict, lack=None)
            each["held_back"] = {}

    def analysis(data: Json) -> None:
        if "over" in data:
            data.update(se={}, best={}, sound=False)

    _rewrite(db, "study", "wording", wording)
    _rewrite(db, "generations", "standing", standing)
    _rewrite(db, "checkpoint", "state", checkpoint)
    _rewrite(db, "results", "results", results)
    _rewrite(db, "analyses", "result", analysis)


def _from_format_2(db: sqlite3.Connection) -> None:
    """No design stated its kind of response, and no likelihood was of whole sequences."""

    def description(data: Json) -> None:
        for design in (c["design"] for each in data["experiments"].values() for c in each):
            design["response"] = "choice" if design["categories"] else "recall"
        for task in data["tasks"].values():
            task["follows_people"] = False

    def results(data: Json) -> None:
        for task in data["tasks"]:
            task["whole_sequence"] = False

    _rewrite(db, "study", "description", description)
    _rewrite(db, "results", "results", results)


def _from_format_3(db: sqlite3.Connection) -> None:
    """Its 5-4 study had guessed sample sizes, and its leaders came from scores that it hid."""
    guessed = set()

    def wording(data: Json) -> None:
        for name, task in data.get("tasks", {}).items():
            if sample := task.get("sample"):
                sample["assumed"] = task["source"] == _FIVE_FOUR and sample["count"] in _GUESSES
                if sample["assumed"]:
                    guessed.add(name)

    def results(data: Json) -> None:
        for task in data["tasks"]:
            name, leaders, costs = task["name"], [task["winner"], *task["level_with"]], {}
            if weighing := task.get("weighing"):
                weighing["assumed"], costs = name in guessed, weighing["costs"]
            sums = {
                model["theory"]: model["fits"][name]["fitness"] + costs.get(model["theory"], 0)
                for model in data["models"]
                if model["goal"] == name
            }
            task["winner"] = min(leaders, key=sums.__getitem__)
            task["level_with"] = [
                each for each in sums if each in leaders and each != task["winner"]
            ]

    _rewrite(db, "study", "wording", wording)
    _rewrite(db, "results", "results", results)


MIGRATIONS = _from_format_1, _from_format_2, _from_format_3
FORMAT_VERSION = len(MIGRATIONS) + 1


def migrate(db: sqlite3.Connection) -> None:
    """Do it whole, or not at all."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        for migration in MIGRATIONS[version - 1 :]:
            migration(db)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
