"""Anderson's (1991) rational model."""

from typing import Any

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import real, response_time
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.response_stage import raise_to
from chrest_sim.core.model.theory import theory

TIED = 1 + 1e-12
_PRIORS = (1e-6, 1e6)


def _kinds(design: Design) -> list[int]:
    return [len(each.values) or len(each.bins) + 1 for each in design.attributes]


@theory
class Rational(ArrayModel):
    """Sorts stimuli into clusters, within which all features and the label are independent.

    A value that n_v of a cluster's n members have, of m possible, has the probability
    (n_v + s) / (n + m s). A cluster's score is c n times the product of these.
    """

    deterministic = True
    published_name = "the rational model of categorisation"
    references = (
        "Anderson, J. R. (1991). The adaptive nature of human categorization. Psychological "
        "Review, 98, 409-429.",
    )
    counted_by = dict.fromkeys(("tallies", "labels"), "clusters")

    coupling: float = real(
        0.3, valid=(1e-9, 1 - 1e-9), search=(0.01, 0.99), doc="Chance that two share a cluster."
    )
    feature_prior: float = real(
        1.0, valid=_PRIORS, search=(0.01, 10), doc="Prior count of each feature."
    )
    label_prior: float = real(
        1.0, valid=_PRIORS, search=(0.01, 10), doc="Prior count of each label."
    )
    response_scaling: float = real(
        1.0, valid=(0, 1e6), search=(0, 10), doc="Power to which each label's score is raised."
    )
    response_ms: float = response_time()

    def check(self, design: Design) -> None:
        super().check(design)
        unbinned = [each.name for each in design.attributes if each.continuous and not each.bins]
        if unbinned:
            raise InputError(
                f"{self.name} cannot read the continuous {unbinned[0]!r}. Give it bins."
            )

    def state(self, design: Design) -> dict[str, Any]:
        return {
            "clusters": 0,
            "tallies": np.zeros((design.trials, sum(_kinds(design))), np.int32),
            "labels": np.zeros((design.trials, len(design.categories)), np.int32),
        }

    def workspace(self, design: Design) -> dict[str, Any]:
        """``fits`` is each cluster's score, but for the label's n_v + s."""
        return {"kinds": np.array(_kinds(design), float), "fits": np.zeros(design.trials)}

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        pairs = zip(design.attributes, design.encode(stimulus), strict=True)
        values = [a.bin_of(code) if a.continuous else int(code) for a, code in pairs]
        return {"values": (np.cumsum([0, *_kinds(design)[:-1]]) + values).astype(np.uint32)}

    def look(self, person: Any, seen: Any) -> None:
        """Each probability is taken times m, which all clusters share, so the empty one's is 1."""
        labels, prior = person.labels.shape[1], self.feature_prior
        for cluster in range(person.clusters):
            size = 0
            for label in range(labels):
                size += person.labels[cluster, label]
            fit = self.coupling * size * labels / (size + labels * self.label_prior)
            for index in range(len(seen.values)):
                kinds, alike = person.kinds[index], person.tallies[cluster, seen.values[index]]
                fit *= kinds * (alike + prior) / (size + kinds * prior)
            person.fits[cluster] = fit

    def score(self, person: Any, cluster: int, label: int) -> float:
        return float(person.fits[cluster] * (person.labels[cluster, label] + self.label_prior))

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        strengths = response.strengths
        for label in range(len(strengths)):
            total = 1 - self.coupling
            for cluster in range(person.clusters):
                total += self.score(person, cluster, label)
            strengths[label] = total
        raise_to(strengths, self.response_scaling)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        best, most = person.clusters, 0.0
        for cluster in range(person.clusters):
            score = self.score(person, cluster, answer)
            if score > most * TIED:
                best, most = cluster, score
        if 1 - self.coupling > most * TIED:
            best, person.clusters = person.clusters, person.clusters + 1
            person.tallies[best, :], person.labels[best, :] = 0, 0
        person.labels[best, answer] += 1
        for index in range(len(seen.values)):
            person.tallies[best, seen.values[index]] += 1

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        if person.clusters > before.clusters:
            return f"began cluster {person.clusters} with {stimulus.name}"
        joined = (person.labels[: person.clusters] != before.labels).any(axis=1).argmax()
        return f"put {stimulus.name} in cluster {joined + 1}"

    def describe(self, design: Design, person: Any) -> State:
        names = [
            f"{each.name}={value}"
            for each, kinds in zip(design.attributes, _kinds(design), strict=True)
            for value in each.values or [f"bin{n + 1}" for n in range(kinds)]
        ]
        rows = enumerate(np.hstack([person.labels, person.tallies]).tolist(), start=1)
        columns = "cluster", *design.categories, *names
        return (StateTable("Each cluster's members", columns, [(n, *row) for n, row in rows]),)
