"""Ritter (1991): Tables 1A and 1B, and what he concludes from them."""

import math

import attrs

from chrest_sim.core.draws import REPORTING_COHORT, Cohort
from chrest_sim.core.model.model_set import AnyModel, model_of
from chrest_sim.data.study_file.load import find_study
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.evolution.driver import unarchived
from chrest_sim.studies.papers import Claim, Paper, Reproduction, Rerun, Row
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.validation.comparison import Comparison, compare_models
from chrest_sim.theories.backprop import Backprop

RUNS = 5_000
PUBLISHED_RUNS = 150
SEEDS = 10
RUNS_PER_SEED = 1_000
DEFAULTS, HIS_SEARCH, OUR_SEARCH = "defaults", "Mendel-DP", "our Mendel-DP"

# Each source's setting, and the mean and SD of its epochs.
Table = dict[str, tuple[Backprop, int, int]]
TABLE_1A: Table = {
    DEFAULTS: (Backprop(), 400, 0),
    "subject A": (Backprop(learning_rate=8, grain="epoch"), 222, 175),
    "subject B": (Backprop(learning_rate=1, order="permuted"), 179, 125),
    HIS_SEARCH: (Backprop(learning_rate=4.6, grain="epoch"), 130, 131),
}
TABLE_1B: Table = {
    DEFAULTS: (Backprop(), 147, 19),
    "researcher": (Backprop(learning_rate=0.15, weight_range=2, momentum=0.65), 170, 165),
    HIS_SEARCH: (Backprop(learning_rate=6.33, momentum=0.67), 12, 4),
}


@attrs.frozen
class Replication:
    """One table run again, and the fresh mean epochs of the search's choice with each seed."""

    name: str
    table: Table
    comparison: Comparison
    means_by_seed: list[float]

    @property
    def untuned(self) -> list[str]:
        return [source for source in self.table if source != HIS_SEARCH]

    def mean(self, source: str) -> float:
        return self.comparison.contender(source).summary.mean.value

    def sd(self, source: str) -> float:
        return self.comparison.contender(source).summary.sd

    def beats(self, one: str, other: str) -> bool:
        difference = self.comparison.difference(one, other)
        return difference.better == one and difference.p < 0.005


def _choice(study: Study, executor: Executor) -> AnyModel:
    """Mendel-DP's own best member at the end, with no second look, as in the paper."""
    problem = Scorer(study, executor).problem
    *_, search = unarchived(study.algorithm, problem, executor.seed, study.most_generations)
    ((theory, members),) = search.population.items()
    return model_of(study.theories[0].theory, study.spaces[theory].values(members.points[0]))


def _network(name: str, study: Study, table: Table, rerun: Rerun) -> Replication:
    study, choices = study.with_tasks("epochs"), []
    rerun.tell(f"Searching {study.name} with Mendel-DP, from {SEEDS} seeds.")
    for seed in rerun.seeds(SEEDS):
        with Executor(seed, rerun.workers) as executor:
            choices.append(_choice(study, executor))
    rerun.tell(f"Running each setting {RUNS:,} times.")
    models = {source: model for source, (model, _, _) in table.items()}
    with Executor(rerun.seed, rerun.workers) as executor:
        comparison = compare_models(study, {**models, OUR_SEARCH: choices[0]}, executor, RUNS)
        fresh = Scorer(study, executor).evaluate(choices, Cohort(REPORTING_COHORT, RUNS_PER_SEED))
    return Replication(name, table, comparison, fresh.fitness[:, 0].tolist())


def _rows(title: str, network: Replication) -> list[Row]:
    rows = []
    for source in [*network.table, OUR_SEARCH]:
        _, mean, sd = network.table.get(source, network.table[HIS_SEARCH])
        se = network.sd(source) / math.sqrt(RUNS)
        rows.append(Row(title, f"{source}, mean epochs", mean, network.mean(source), se))
        rows.append(Row(title, f"{source}, SD", sd, network.sd(source)))
    return rows


def _same_mean(source: str, xor: Replication) -> Claim:
    _, mean, sd = xor.table[source]
    gap = abs(xor.mean(source) - mean)
    chance = 1.96 * math.sqrt(sd**2 / PUBLISHED_RUNS + xor.sd(source) ** 2 / RUNS)
    return Claim(
        f"On XOR, {source}'s setting takes {mean} epochs.",
        gap <= chance,
        f"{xor.mean(source):.0f}; sampling explains a gap of up to {chance:.0f}.",
    )


def _search_claims(network: Replication) -> list[Claim]:
    ours, best = network.mean(OUR_SEARCH), min(map(network.mean, network.untuned))
    others = ", ".join(f"{source} {network.mean(source):.0f}" for source in network.untuned)
    wins = sum(mean < best for mean in network.means_by_seed)
    return [
        Claim(
            f"On {network.name}, Mendel-DP reliably beats the defaults and hand tuning.",
            all(network.beats(OUR_SEARCH, source) for source in network.untuned),
            f"{ours:.0f} epochs against {others}, each tested at p < 0.005.",
        ),
        Claim(
            f"On {network.name}, it learns at least 30% faster than they do.",
            best / ours >= 1.3,
            f"The best of them takes {best / ours:.1f} times as long.",
        ),
        Claim(
            f"On {network.name}, that result is robust.",
            wins >= 0.8 * SEEDS,
            f"{wins} of {SEEDS} searches beat them all, with {min(network.means_by_seed):.0f} to "
            f"{max(network.means_by_seed):.0f} epochs; 8 are asked for.",
        ),
    ]


def _claims(xor: Replication, grammar: Replication) -> list[Claim]:
    failures = xor.comparison.contender(DEFAULTS).summary.failures
    assert failures is not None
    order = sorted(grammar.table, key=grammar.mean)
    sds = ", ".join(f"{source} {grammar.sd(source):.0f}" for source in grammar.untuned)
    summaries = (each.summary for each in xor.comparison.contenders)
    skews = [each.skewness for each in summaries if each.skewness is not None]
    # Twice the standard error of a normal sample's skewness.
    noticeable = 2 * math.sqrt(6 / RUNS)
    return [
        Claim(
            "With the defaults, XOR is not learnt.",
            failures.value > 0.99,
            f"{failures.value:.1%} of runs fail.",
        ),
        *(_same_mean(source, xor) for source in xor.table if source != DEFAULTS),
        *_search_claims(xor),
        Claim(
            "On the grammar, Mendel-DP's setting leads, then the defaults, then the researcher's.",
            order == sorted(grammar.table, key=lambda source: grammar.table[source][1]),
            ", ".join(f"{source} {grammar.mean(source):.0f}" for source in order) + ".",
        ),
        *_search_claims(grammar),
        Claim(
            "On the grammar, Mendel-DP also gives the lowest SD.",
            grammar.sd(OUR_SEARCH) < min(map(grammar.sd, grammar.untuned)),
            f"{grammar.sd(OUR_SEARCH):.0f} against {sds}.",
        ),
        Claim(
            "Learning times are skewed.",
            min(skews) > noticeable,
            f"On XOR, skewness is {min(skews):.2f} to {max(skews):.2f}; "
            f"a normal sample's stays below {noticeable:.2f}.",
        ),
    ]


def _choice_in_words(network: Replication) -> str:
    model = network.comparison.contender(OUR_SEARCH).model
    rounded = {k: round(value, 3) for k, value in model.values().items() if type(value) is float}
    return f"On {network.name} our search chose {model.with_values(rounded)!r}."


def _run(rerun: Rerun) -> Reproduction:
    xor = _network("XOR", find_study("xor"), TABLE_1A, rerun)
    grammar = _network("the grammar", find_study("grammar"), TABLE_1B, rerun)
    return Reproduction(
        paper="Ritter (1991)",
        seed=rerun.seed,
        methods=(
            f"He ran each setting {PUBLISHED_RUNS} times, and we run it {RUNS:,} times. "
            f"'{HIS_SEARCH}' is the setting that his search found, and '{OUR_SEARCH}' that of a "
            "fresh one. He does not give his grammar, so only the order of Table 1B compares.",
            *map(_choice_in_words, (xor, grammar)),
        ),
        rows=(*_rows("Table 1A, XOR", xor), *_rows("Table 1B, grammar", grammar)),
        claims=tuple(_claims(xor, grammar)),
        exhibits={"table-1a": xor.comparison, "table-1b": grammar.comparison},
    )


RITTER_1991 = Paper(
    "ritter-1991",
    "Tables 1A and 1B, with a fresh Mendel-DP search.",
    ("table-1a", "table-1b"),
    _run,
)
