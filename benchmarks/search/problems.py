"""The problems on which searches are compared. Each is one theory against several tasks."""

import attrs
import numpy as np

from chrest_sim import (
    AAD,
    SSE,
    Attribute,
    Choices,
    Condition,
    Context,
    Design,
    Experiment,
    Item,
    Perceptron,
    Phase,
    Prototype,
    Rival,
    Stimulus,
    Study,
    Task,
    five_four_tasks,
    simulate,
)
from chrest_sim.core.draws import REPORTING_COHORT, Cohort
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.optimiser.problem import Problem, Scores
from chrest_sim.studies.scoring.scorer import Scorer

EVALUATIONS = 25_000
PARTICIPANTS = 5_000_000
TRUE_COHORT = Cohort(REPORTING_COHORT, 40_000)


@attrs.frozen
class Benchmark:
    """``truth`` scores points without noise. The budget is in participants if there is any."""

    problem: Problem
    budget: int
    truth: object = None


def context(executor, judge):
    """The context model on all eight tasks of the 5-4 study."""
    study = Study("context", [Context], five_four_tasks(), response_stage=False)
    return Benchmark(Scorer(study, executor).problem, EVALUATIONS)


def noisy(executor, judge):
    """The perceptron on the same tasks."""
    study = Study("perceptron", [Perceptron], five_four_tasks(), response_stage=False)
    scorer = Scorer(study, judge)

    def truth(points):
        return scorer.evaluate(scorer.models("perceptron", points), TRUE_COHORT).fitness

    return Benchmark(Scorer(study, executor).problem, PARTICIPANTS, truth)


def choices(executor, judge):
    """The six tasks of choices, for a model with three choices and an integer of its own."""
    study = Study("choices", [Context], five_four_tasks()[:6], response_stage=False)
    scorer = Scorer(study, executor)
    shared = tuple(gene for gene in study.spaces["context"].genes if gene.name != "response_ms")
    options = {"memory": ("exemplars", "prototypes"), "distance": "12", "similarity": "123"}
    space = Space(
        (
            *shared,
            *(Gene(k, k, "choice", 0, len(v) - 1, options=tuple(v)) for k, v in options.items()),
            Gene("response_scaling", "response_scaling", "integer", 1, 5),
        )
    )

    def model(point):
        values = space.values(point)
        theory = Context if values.pop("memory") == "exemplars" else Prototype
        exponents = {f"{name}_exponent": values.pop(name) for name in ("distance", "similarity")}
        return theory(**values, **exponents)

    def scores(points):
        models = list(map(model, points))
        fitness, predictions = np.zeros((len(points), 6)), np.zeros((6, len(points), 16))
        for theory in set(map(type, models)):
            rows = [row for row, each in enumerate(models) if type(each) is theory]
            found = scorer.evaluate([models[row] for row in rows], Cohort(0, 1), detail="both")
            fitness[rows], predictions[:, rows] = found.fitness, found.predictions
        return Scores(fitness, 0 * fitness, predictions=dict(enumerate(predictions)))

    problem = attrs.evolve(
        scorer.problem,
        spaces={"context": space},
        score=lambda batches: [scores(batch.points) for batch in batches],
    )
    return Benchmark(problem, EVALUATIONS)


def untuned(executor, judge):
    """Thirteen numbers of the context model, against three simulated groups of people."""
    rng = np.random.default_rng(2005)
    stimuli = [Stimulus(n, rng.random(6)) for n in range(30)]
    design = Design(
        attributes=[Attribute(f"x{n}") for n in range(6)], stimuli=stimuli, categories="ABC"
    )
    taught = [Item(each.name, "ABC"[np.argmax(each.features[:3])]) for each in stimuli[:15]]
    shown = [Item(each.name) for each in stimuli]
    phases = [Phase("training", taught), Phase("test", shown, kind="test", shuffled=False)]
    experiment = Experiment("made-up", [Condition("all", design, phases)])
    tasks = []
    for group in range(3):
        people = Context(
            weights=rng.dirichlet(np.full(6, 3)),
            category_bias=rng.dirichlet(np.full(3, 8)),
            sensitivity=rng.uniform(8, 16),
            guessing=rng.uniform(0, 0.2),
        )
        human = {
            f"{item.name}: {category}": count / 100
            for item in simulate(people, experiment, participants=1).items
            for category, count in zip(
                "ABC", rng.multinomial(100, [*item.probabilities.values()]), strict=True
            )
        }
        tasks += [
            Task(f"{f.name}-{group}", experiment, Choices("test"), human, f) for f in (SSE(), AAD())
        ]
    free = ["category_bias", "response_scaling", "distance_exponent"]
    rival = Rival(Context, free=free, fixed={"response_ms": 1_000})
    study = Study("untuned", [rival], tasks, response_stage=False)
    return Benchmark(Scorer(study, executor).problem, EVALUATIONS)


PROBLEMS = {each.__name__: each for each in (context, noisy, choices, untuned)}
