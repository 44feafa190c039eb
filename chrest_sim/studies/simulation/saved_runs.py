"""A participant and their place in the experiment as JSON, from which they carry on identically."""

import json
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.draws import Draws, Moment
from chrest_sim.core.engine.runner import Progress, Run
from chrest_sim.core.errors import InputError, require_count
from chrest_sim.core.experiment.serialise import converter, experiment_as_data, experiment_from_data
from chrest_sim.core.experiment.stimuli import Stimulus
from chrest_sim.core.model.array_model import ArrayParticipant
from chrest_sim.core.model.participant import to_data
from chrest_sim.core.model.theory import Model
from chrest_sim.core.output import Beginning, Output
from chrest_sim.core.types import Json
from chrest_sim.theories import find_theory
from chrest_sim.theories.associative.configural_cue import ConfiguralCue, numbered_cues
from chrest_sim.theories.backprop import Backprop
from chrest_sim.theories.similarity.comparison import SimilarityModel
from chrest_sim.theories.sustain import Sustain

FORMAT = "chrest-sim run"
FORMAT_VERSION = 2
SAVED_RUN = Beginning("saved run", (".json",), json.dumps({"format": FORMAT})[:-1].encode())


def save_run(run: Run, output: str | Path, *, force: bool = False) -> None:
    """Write a simulated participant, and their place in the experiment, to a JSON file.

    :func:`load_run` reads it. Without ``force``, only an earlier saved run is replaced.
    """
    target = Output(output, SAVED_RUN, force)
    saved = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "theory": run.model.name,
        "built_in": is_built_in(type(run.model)),
        "parameters": run.model.values(),
        "seed": int(run.seed),
        "cohort": int(run.cohort),
        "participant": int(run.number),
        "condition": run.condition.name,
        "progress": attrs.asdict(run.progress),
        "state": run.participant.save(),
        "experiment": run.experiment.name,
        "conditions": experiment_as_data(
            run.experiment, with_responses=run.model.reads_responses_in(run.design)
        ),
    }
    target.write((json.dumps(saved, ensure_ascii=False, allow_nan=False) + "\n").encode())


def load_run(file: str | Path, theory: type[Model] | None = None) -> Run:
    """Read what :func:`save_run` wrote, and return a run that carries on exactly as that one would.

    Pass the class of a ``theory`` of your own, since the file holds no code.
    """
    path = Path(file).expanduser()
    try:
        saved = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError:
        saved = None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise InputError(f"{path} is not a whole run saved by chrest-sim. Name another file.")
    try:
        return _restored(saved, theory)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Use an unedited copy.") from None


def _restored(saved: Json, theory: type[Model] | None) -> Run:
    if saved["version"] > FORMAT_VERSION:
        raise InputError(f"It has the newer format {saved['version']}. Upgrade chrest-sim.")
    if theory is None and saved["built_in"]:
        theory = find_theory(saved["theory"])
    if theory is None or theory.name != saved["theory"]:
        raise InputError(f"It needs the theory {saved['theory']!r}. Pass that class as theory.")
    run = Run(
        theory().with_values(saved["parameters"]),
        experiment_from_data(saved["experiment"], saved["conditions"]),
        condition=saved["condition"],
        seed=saved["seed"],
        cohort=saved["cohort"],
        participant=saved["participant"],
    )
    run.progress = converter.structure(saved["progress"], Progress)
    require_count("Its position", run.progress.position, 0, run.condition.trials)
    if saved["version"] == 1 and isinstance(run.participant, ArrayParticipant):
        _restore_format_1(run.participant, saved["state"], run.progress.trials)
    else:
        run.participant.restore(saved["state"])
    return run


def _restore_format_1(participant: ArrayParticipant, old: Json, trials: int) -> None:
    model, design = participant.model, participant.design
    new: dict[str, Any] = dict(old)
    if isinstance(model, SimilarityModel):
        for category, row in ((name, row) for name, rows in old.items() for row in rows):
            stimulus = Stimulus("extra", design.decode(row["stimulus"]))
            for _ in range(row["trials"]):
                participant.learn(stimulus, category, Moment(0, 0, Draws()))
        return
    if isinstance(model, Backprop):
        for name in ("weights", "steps", "slopes"):
            new[name] = [weight for layer in old[name] for unit in layer for weight in unit]
    elif isinstance(model, Sustain) and (clusters := new.pop("clusters")):
        new["clusters"], new["weights"] = len(clusters), [each["weights"] for each in clusters]
        new["positions"] = [each["position"] for each in clusters]
        new["made_for"] = [design.categories.index(each["category"]) for each in clusters]
    elif isinstance(model, ConfiguralCue):
        learnt = {tuple(map(tuple, cue)): weights for cue, weights in old["weights"]}
        for cue in learnt:
            if cue not in numbered_cues(participant.design, model.largest_cue):
                codes = dict(enumerate(design.codes[0])) | dict(cue)
                participant.meet(Stimulus("extra", design.decode(codes.values())), is_lesson=False)
        cues = numbered_cues(participant.design, model.largest_cue)
        blank = [0.0] * len(design.categories)
        new["weights"] = np.transpose([learnt.get(cue, blank) for cue in cues])
    person = {k: v if isinstance(v, int) else to_data(np.array(v), k) for k, v in new.items()}
    room = {"lessons": trials, "trials": max(trials, design.trials)}
    participant.restore(participant.save() | room | {"person": person})
