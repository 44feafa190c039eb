"""Small theories, experiments and studies that several test files use."""

import math

import attrs

from chrest_sim import (
    Attribute,
    Condition,
    Design,
    Experiment,
    Item,
    Model,
    Ndsga,
    Participant,
    Phase,
    Response,
    StateTable,
    Stimulus,
    choice,
    integer,
    real,
    theory,
)
from chrest_sim.studies.builtin import find_study


@theory
class Rote(Model):
    """Remembers whole stimuli. It has no kernel, and a parameter of each kind."""

    chance: float = real(1.0, valid=(0, 1), search=(0, 1))
    capacity: int = integer(20, valid=(0, math.inf), search=(1, 12))
    pace: str = choice("quick", "slow", "idle")

    def participant(self, design, draws):
        return RoteParticipant(self, design)


class RoteParticipant(Participant):
    def __init__(self, model, design):
        self.model, self.design, self.known = model, design, {}

    def respond(self, stimulus, now):
        time_ms = {"quick": 500, "slow": 1200, "idle": 3000}[self.model.pace]
        answer = self.known.get(stimulus.name)
        if self.design.categories:
            return Response.naming(answer, self.design, time_ms)
        return Response(items=answer or (), time_ms=time_ms)

    def learn(self, stimulus, answer, now):
        if len(self.known) < self.model.capacity and now.draws.uniform() < self.model.chance:
            self.known[stimulus.name] = answer
            return "memorised it"
        return "nothing"

    def describe(self):
        return (StateTable("Known", ("stimulus", "answer"), self.known.items()),)

    def save(self):
        return dict(self.known)

    def restore(self, state):
        self.known = dict(state)


def binary_design(*patterns, categories=("A", "B"), **more):
    return Design(
        attributes=[Attribute(f"d{n + 1}", (0, 1)) for n in range(len(patterns[0]))],
        stimuli=[Stimulus(pattern, map(int, pattern)) for pattern in patterns],
        categories=categories,
        **more,
    )


def experiment_of(design, *phases):
    return Experiment("trial", [Condition("all", design, phases)])


def taught(design, lessons):
    """Shows each (stimulus, category) once, and then tests every stimulus."""
    probes = [Item(stimulus.name) for stimulus in design.stimuli]
    return experiment_of(
        design,
        Phase("training", [Item(*lesson) for lesson in lessons], shuffled=False),
        Phase("test", probes, kind="test", shuffled=False),
    )


def small_study(**changes):
    """The default study, small enough to run in a second or two."""
    small = {
        "algorithm": Ndsga(population=8, participants=20, refine_participants=40),
        "generations": 24,
        "fresh_participants": 200,
    }
    return attrs.evolve(find_study("five-four"), **{**small, **changes})
