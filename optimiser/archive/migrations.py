"""Brings an archive of an earlier format up to the present one."""

import json
import math
import sqlite3
from collections.abc import Iterator

import numpy as np

from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Json
from chrest_sim.optimiser.problem import COMPROMISE, tolerance_of

_FIVE_FOUR = "Smith & Minda (2000), as given in Lane & Gobet (2005), Table 1"
_GUESSES = 32 * 16, 64 * 16, 960 * 16


def _editing(db: sqlite3.Connection, table: str, column: str) -> Iterator[Json]:
    """Yield each row's data, and store them again as the caller has changed them."""
    for row, text in db.execute(f"SELECT rowid, {column} FROM {table}").fetchall():
        data = json.loads(text)
        yield data
        db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (json.dumps(data), row))


def _from_format_1(db: sqlite3.Connection) -> None:
    """It made no independent restarts, so its numbers stand but its verdicts do not."""
    for wording in _editing(db, "study", "wording"):
        wording.update(sources=[], keeps_ranges=True)
    for standing in _editing(db, "generations", "standing"):
        standing.update(attempts={theory: {} for theory in standing.pop("refined")}, widened={})
    for state in _editing(db, "checkpoint", "state"):
        state["restarts"] = {}
    for results in _editing(db, "results", "results"):
        results.update(settled=False, makes_attempts="refined by CMA-ES" in results["algorithm"])
        for task in results["tasks"]:
            name, winner = task["name"], task["winner"]
            (best,) = (m for m in results["models"] if (m["theory"], m["goal"]) == (winner, name))
            fitness, counted = best["fits"][name]["fitness"], task["responses"] is not None
            task["allowance"] = tolerance_of(fitness, 0, is_likelihood=counted)
        for each in results["explanations"]:
            verdict = each["convergence"]["verdict"].replace("converged", "stalled")
            each["convergence"].update(verdict=verdict, lack=None)
            each.update(held_back={}, near_best=None)
    for analysis in _editing(db, "analyses", "result"):
        if "over" in analysis:
            analysis.update(se={}, best={}, sound=False)


def _from_format_2(db: sqlite3.Connection) -> None:
    """No design stated its kind of response, and no likelihood was of whole sequences."""
    for study in _editing(db, "study", "description"):
        for design in (c["design"] for each in study["experiments"].values() for c in each):
            design["response"] = "choice" if design["categories"] else "recall"
        for task in study["tasks"].values():
            task["follows_people"] = False
    for results in _editing(db, "results", "results"):
        for task in results["tasks"]:
            task["whole_sequence"] = False


def _from_format_3(db: sqlite3.Connection) -> None:
    """Its 5-4 study had guessed sample sizes."""
    assumed = {}
    for wording in _editing(db, "study", "wording"):
        for name, task in wording.get("tasks", {}).items():
            if sample := task.get("sample"):
                sample["assumed"] = task["source"] == _FIVE_FOUR and sample["count"] in _GUESSES
                assumed[name] = sample["assumed"]
    for results in _editing(db, "results", "results"):
        for task in results["tasks"]:
            if weighing := task.get("weighing"):
                weighing["assumed"] = assumed.get(task["name"], False)


def _from_format_4(db: sqlite3.Connection) -> None:
    """A theory's fit to a task was spread over three lists, and early ones named no estimates."""
    study = db.execute("SELECT spaces, description FROM study").fetchone()
    spaces, description = map(json.loads, study)

    def estimates(model: Json, tasks: list[Json]) -> Json:
        space = converter.structure(spaces[model["theory"]], Space)
        query = "SELECT * FROM evaluations WHERE id = ?"
        genes = db.execute(query, (model["evaluation"],)).fetchone()[7:][: len(space.genes)]
        own = [task for task in tasks if model["goal"] in (task["name"], COMPROMISE)]
        effective = {name for task in own for name in task["effective"][model["theory"]]}
        return space.named(np.array(genes, float), effective)

    def theory_fit(explanation: Json, model: Json, task: Json) -> Json:
        fit, free = model["fits"][task["name"]], task["free"][model["theory"]]
        found = {"fitness": fit["fitness"], "se": fit["se"], "free_parameters": free}
        if task["responses"]:
            found["aic"] = 2 * fit["fitness"] + 2 * free
            found["bic"] = 2 * fit["fitness"] + free * math.log(task["responses"])
        return {**explanation, **found, "at_bounds": model["at_bounds"]}

    for results in _editing(db, "results", "results"):
        models = {(model["theory"], model["goal"]): model for model in results["models"]}
        for model in models.values():
            model["estimates"] = model.get("estimates") or estimates(model, results["tasks"])
        explanations = results.pop("explanations")
        for task in results["tasks"]:
            task["fitness_function"] = description["tasks"][task["name"]]["fitness"]["name"]
            task["theory_fits"] = [
                theory_fit(each, models[each["theory"], each["task"]], task)
                for each in explanations
                if each["task"] == task["name"]
            ]
            del task["winner"], task["level_with"], task["free"]


def _from_format_5(db: sqlite3.Connection) -> None:
    """No study searched a response stage or fitted a population."""
    for study in _editing(db, "study", "description"):
        study.update(response_stage=False, populations=None)
    for wording in _editing(db, "study", "wording"):
        wording["earlier_defaults"] = True


def _from_format_6(db: sqlite3.Connection) -> None:
    """Its restarts were all by CMA-ES. Those that had ended stand, and the others begin again."""
    for state in _editing(db, "checkpoint", "state"):
        for own in state.get("restarts", {}).values():
            ends = {goal: ids for goal, ids in own["ends"].items() if ids}
            own.update(searches=[], descended=[], polished={}, checked={})
            own["begun"] = {goal: len(ids) for goal, ids in ends.items()}


MIGRATIONS = (
    _from_format_1,
    _from_format_2,
    _from_format_3,
    _from_format_4,
    _from_format_5,
    _from_format_6,
)
FORMAT_VERSION = len(MIGRATIONS) + 1


def migrate(db: sqlite3.Connection) -> None:
    """Do it whole, or not at all."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        for migration in MIGRATIONS[version - 1 :]:
            migration(db)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
