"""Fitted populations, against quadrature and enumeration."""

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import assert_is_evidence, evidence_of, likely_values
from people import (
    FIXED,
    PATTERNS,
    counts_of,
    exemplar_chances,
    sensitivities,
    trials_of,
    write_study,
)
from scipy.special import softmax

from chrest_sim import SimpleModel, load_study, optimise, real, theory


def by_quadrature(archive, trials, chances_at=exemplar_chances, **moved):
    """Return equally likely sensitivities, and ln L at each as [person, value]."""
    values = likely_values(archive, "context", "sensitivity", **moved)
    return values, np.einsum("pic,vic->pv", counts_of(trials), np.log(chances_at(values)))


def test_the_marginal_likelihood_is_that_of_quadrature_and_no_near_population_has_more(group):
    logs = by_quadrature(group.archive, group.trials)[1]
    assert_is_evidence(group.results, logs, error=0.09)
    for shift, stretch in [(-0.5, 1), (0.5, 1), (0, 0.6), (0, 1.5)]:
        near = by_quadrature(group.archive, group.trials, shift=shift, stretch=stretch)[1]
        assert evidence_of(near).sum() < evidence_of(logs).sum()


def test_the_centre_the_spread_and_each_person_are_those_of_quadrature(group):
    values, logs = by_quadrature(group.archive, group.trials)
    model = group.results.best("context", "t")
    spread = model.population.spread["sensitivity"]
    assert model.estimates["sensitivity"] == pytest.approx(np.median(values), rel=0.001)
    assert (spread.mean, spread.sd, *spread.quartiles) == pytest.approx(
        (values.mean(), values.std(), *np.quantile(values, [0.25, 0.75])), rel=0.02
    )
    assert model.intervals["sensitivity"].holds(5) and not model.population.is_uniform
    for person, own in zip(model.population.people.values(), softmax(logs, axis=1), strict=True):
        low, median, high = values[own.cumsum().searchsorted([0.025, 0.5, 0.975])]
        assert person.estimates["sensitivity"] == pytest.approx(median, rel=0.06)
        assert person.intervals["sensitivity"].ends == pytest.approx((low, high), rel=0.2)


def test_a_theory_with_nothing_free_has_its_plain_likelihood_and_no_penalty(group):
    study = write_study(group.trials, f"context = {{ {FIXED}, sensitivity = 4 }}")
    (fit,) = optimise(study).entries()
    exact = -(counts_of(group.trials) * np.log(exemplar_chances(4))).sum()
    assert (fit.fitness, fit.cost, fit.free_parameters) == pytest.approx((exact, 0, 0), abs=1e-6)


def test_a_table_of_counts_gives_what_its_trials_do(group):
    study = write_study(group.trials)
    counts = pd.crosstab([group.trials["who"], group.trials["pattern"]], group.trials["said"])
    counts.to_csv("trials.csv")
    text = study.read_text().replace('response = "said"', "")
    study.write_text(text.replace("measure =", 'counts = { A = "A", B = "B" }\nmeasure ='))
    assert optimise(study).population("context", "t") == group.results.population("context", "t")


def test_three_categories_have_the_evidence_of_quadrature():
    taught = {"000": "A", "001": "A", "110": "C", "111": "B", "101": "B"}
    trials = trials_of(exemplar_chances(sensitivities(5), taught))
    results = optimise(write_study(trials, taught=taught))
    logs = by_quadrature("s.sqlite", trials, lambda c: exemplar_chances(c, taught))[1]
    assert_is_evidence(results, logs, error=0.05)
    assert results.tasks[0].adequate and results.tasks[0].judged.best.check.cells == 8 * 3


def test_pooled_stimuli_have_the_evidence_of_quadrature():
    def pooled(sensitivity):
        pairs = exemplar_chances(sensitivity).reshape(-1, 4, 2, 2)
        return pairs.mean(axis=2).repeat(2, axis=1)

    trials = trials_of(exemplar_chances(sensitivities(5)))
    study = write_study(trials.assign(pair="pair " + trials["pattern"].str[:2]), more='by = "pair"')
    items = pd.read_csv("items.csv", dtype=str)
    items.assign(pair="pair " + items["pattern"].str[:2]).to_csv("items.csv", index=False)
    results = optimise(study)
    assert_is_evidence(results, by_quadrature("s.sqlite", trials, pooled)[1], error=0.04)
    assert results.tasks[0].adequate and results.tasks[0].judged.best.check.cells == 4


@theory
class OneAttribute(SimpleModel):
    """Each participant draws one of the first two attributes, and always answers by it."""

    slip: float = real(0.1, valid=(0, 0.5), search=(0.05, 0.5))

    def start(self, person):
        person.attribute = int(2 * person.draws.uniform())

    def respond(self, person, stimulus, now):
        return [self.slip, 1 - self.slip][:: 1 if stimulus.features[person.attribute] else -1]

    def learn(self, person, stimulus, answer, now):
        pass


def test_a_stochastic_theory_in_plain_python_has_the_evidence_of_enumeration():
    """A person keeps their attribute, so the mean over attributes is of whole products."""
    is_shown = np.eye(2)[[[int(pattern[n]) for pattern in PATTERNS] for n in (0, 1)]]
    trials = trials_of(0.1 + 0.8 * is_shown[[0, 1, 1]], blocks=1)
    study = load_study(write_study(trials, taught={"000": "A", "111": "B"}))
    rival = attrs.evolve(study.theories[0], theory=OneAttribute, name="own", fixed={"lapse": 0})
    results = optimise(attrs.evolve(study, theories=[rival]))
    slips = likely_values("s.sqlite", "own", "slip", limits=(0, 0.5))
    matches = np.einsum("pic,aic->pa", counts_of(trials), is_shown)[..., None]
    products = (1 - slips) ** matches * slips ** (len(PATTERNS) - matches)
    logs = np.log(products.mean(axis=1) + np.finfo(float).tiny)
    assert_is_evidence(results, logs, "own", error=0.24)
