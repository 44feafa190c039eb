"""Reads the states of format 1, in which each built-in theory had a layout of its own."""

from typing import Any

import numpy as np

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.experiment.stimuli import Stimulus
from chrest_sim.core.model.array_participant import ArrayParticipant
from chrest_sim.core.model.state_data import to_data
from chrest_sim.core.types import Json
from chrest_sim.theories.associative.configural_cue import ConfiguralCue, numbered_cues
from chrest_sim.theories.backprop import Backprop
from chrest_sim.theories.similarity.comparison import SimilarityModel
from chrest_sim.theories.sustain import Sustain


def restore_format_1(participant: ArrayParticipant, old: Json, trials: int) -> None:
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
        cues, blank = (
            numbered_cues(participant.design, model.largest_cue),
            [0.0] * len(design.categories),
        )
        new["weights"] = np.transpose([learnt.get(cue, blank) for cue in cues])
    person = {k: v if isinstance(v, int) else to_data(np.array(v), k) for k, v in new.items()}
    room = {"lessons": trials, "trials": max(trials, design.trials)}
    participant.restore(participant.save() | room | {"person": person})
