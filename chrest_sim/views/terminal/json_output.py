"""What ``--json`` prints."""

import json
import sys
from pathlib import Path

import attrs

from chrest_sim.core.model.model_set import values_used
from chrest_sim.core.types import Json
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.papers.reproduction import Reproduction
from chrest_sim.studies.results.analyses import Plan, Prospect, Recovery
from chrest_sim.studies.results.individual_fits import IndividualFits
from chrest_sim.studies.results.results import FittedModel, Interval, Results
from chrest_sim.studies.simulation.predictions import Predictions
from chrest_sim.studies.validation.check import Inspection
from chrest_sim.studies.validation.comparison import Comparison
from chrest_sim.views.summaries.planning import answer
from chrest_sim.views.tables.explanations import near_best
from chrest_sim.views.text.verdict_words import advice


def print_json(value: Json | list[Json]) -> None:
    sys.stdout.write(json.dumps(value, indent=2, allow_nan=False) + "\n")


def print_results(results: Results) -> None:
    print_json(_results(results))


def print_individuals(found: IndividualFits) -> None:
    each = {name: _results(results) for name, results in found.results.items()}
    counts = [
        {
            "task": task.name,
            "by": by,
            **attrs.asdict(found.head_count(task.name, by_bic=by == "bic")),
        }
        for task in next(iter(found.results.values())).tasks
        for by in (("fitness", "bic") if task.responses else ("fitness",))
    ]
    print_json(
        {
            "study": found.study,
            "participants": each,
            "left_out": found.left_out,
            "head_counts": counts,
            "group": [attrs.asdict(share) for share in found.group],
            "hierarchical": {
                name: [{**attrs.asdict(one), **_intervals(one.intervals)} for one in own]
                for name, own in found.hierarchical.items()
            },
        }
    )


def print_inspection(found: Inspection) -> None:
    rest = attrs.asdict(found, filter=attrs.filters.exclude("study"))
    print_json({"study": found.study.name, **rest, "data": found.data().to_dict("records")})


def _results(results: Results) -> Json:
    return {
        "study": results.study,
        "seed": results.seed,
        "algorithm": results.algorithm,
        "generations": results.generations,
        "evaluations": results.evaluations,
        "settled": results.settled,
        "failures": results.failures,
        "failed": {theory: attrs.asdict(each) for theory, each in results.failed.items()},
        "tasks": [
            {
                **attrs.asdict(task, filter=attrs.filters.exclude("trials")),
                "judged_by": task.judged_by,
                "verdict": task.verdict,
                "advice": advice(results, task),
                "constant_rivals": results.has_constant_rivals(task.name),
            }
            for task in results.tasks
        ],
        "best": [
            {
                "task": task.name,
                "fitness": model.fits[task.name].fitness,
                "se": model.fits[task.name].se,
                "search_fitness": model.search_fitness,
                **_model(model),
                "estimates": model.estimates,
                **_intervals(model.intervals),
                "no_intervals": model.no_intervals or None,
            }
            for task in results.tasks
            for model in results.models
            if model.goal == task.name
        ],
        "comparison": [attrs.asdict(entry) for entry in results.entries()],
        "compromise": [_model(model) for model in results.models if model.goal == COMPROMISE],
        "predictive": [attrs.asdict(variable) for variable in results.predictive],
        "explanations": [
            attrs.asdict(attrs.evolve(each, near_best=near_best(each)))
            for each in results.explanations
        ],
        "cross_validations": [attrs.asdict(each) for each in results.cross_validations],
        "shuffles": [{**attrs.asdict(each), "share": each.share} for each in results.shuffles],
        "recovery": _recovery(results.recovery) if results.recovery else None,
    }


def _intervals(intervals: dict[str, Interval]) -> Json:
    return {
        "intervals": {gene: [each.low, each.high] for gene, each in intervals.items()},
        "interval_limits": {
            gene: each.limits for gene, each in intervals.items() if any(each.limits)
        },
    }


def print_plan(found: Plan, files: list[Path]) -> None:
    def prospect(own: Prospect) -> Json:
        return {
            "participants_needed": own.participants_needed,
            "participants_to_decide": own.participants_to_decide,
            "needed_by_truth": {name: own.needed(name) for name in found.theories},
            **attrs.asdict(own),
        }

    print_json(
        {
            **attrs.asdict(found, filter=attrs.filters.exclude("next_study")),
            "can_be_told_apart": found.can_be_told_apart,
            "message": answer(found),
            "current": prospect(found.current),
            "proposed": prospect(found.proposed) if found.proposed else None,
            "archive": str(found.archive),
            "files": list(map(str, files)),
        }
    )


def _recovery(found: Recovery) -> Json:
    return {**attrs.asdict(found), "confusion": found.confusion()}


def print_recovery(found: Recovery) -> None:
    print_json(_recovery(found))


def _model(model: FittedModel) -> Json:
    return {
        "theory": model.theory,
        "parameters": model.parameters,
        "participants": model.participants,
        "exact": model.exact,
        "fits": {task: {"fitness": fit.fitness, "se": fit.se} for task, fit in model.fits.items()},
    }


def print_predictions(predictions: Predictions) -> None:
    print_json(
        {
            "theory": predictions.model.name,
            "parameters": values_used(predictions.model, predictions.designs),
            **attrs.asdict(predictions, filter=attrs.filters.exclude("model")),
        }
    )


def print_comparison(comparison: Comparison) -> None:
    contenders = [
        {
            "name": each.name,
            "theory": each.model.name,
            "parameters": each.model.values(),
            "tuning_runs": each.tuning_runs,
            **attrs.asdict(each.summary),
        }
        for each in comparison.contenders
    ]
    rest = attrs.asdict(comparison, filter=attrs.filters.exclude("contenders"))
    print_json({**rest, "contenders": contenders})


def print_reproduction(found: Reproduction) -> None:
    print_json(
        {
            "paper": found.paper,
            "seed": found.seed,
            "methods": found.methods,
            "rows": [{"label": row.label, **attrs.asdict(row)} for row in found.rows],
            "claims": [{**attrs.asdict(each), "verdict": each.verdict} for each in found.claims],
        }
    )
