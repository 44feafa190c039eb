"""What ``--json`` prints. Its keys may grow, and never change their meaning."""

import json
import sys
from functools import singledispatch
from typing import Any

import attrs

from chrest_sim.core.model.model_set import values_used
from chrest_sim.core.types import Json
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.papers import Reproduction
from chrest_sim.studies.results.analyses import ExperimentPlan, Prospect, Recovery
from chrest_sim.studies.results.discoveries import Discovery
from chrest_sim.studies.results.estimates import Interval, Population
from chrest_sim.studies.results.individual_fits import IndividualFits
from chrest_sim.studies.results.league import league
from chrest_sim.studies.results.results import FittedModel, Results
from chrest_sim.studies.results.verdicts import TheoryFit
from chrest_sim.studies.simulation.predictions import Predictions
from chrest_sim.studies.validation.check import Inspection
from chrest_sim.studies.validation.comparison import Comparison
from chrest_sim.theories.chrest.graph.moves import MoveChoice
from chrest_sim.views.documents.plan import answer
from chrest_sim.views.documents.verdict import advice

EXPLANATION = ("theory", "task", "convergence", "near_best", "importance", "held_back")


def print_json(value: Json | list[Json]) -> None:
    sys.stdout.write(json.dumps(value, indent=2, allow_nan=False) + "\n")


@singledispatch
def as_json(result: object) -> Json:
    raise TypeError(f"{type(result).__name__} has no form as JSON.")


def _only(result: object, *names: str) -> Json:
    """Return these attributes, which may be properties."""
    return {name: getattr(result, name) for name in names}


def _without(result: Any, *names: str) -> Json:
    return attrs.asdict(result, filter=attrs.filters.exclude(*names))


@as_json.register
def _move_choice(choice: MoveChoice) -> Json:
    moves = [_only(each, "move", "votes", "weight") | attrs.asdict(each) for each in choice.moves]
    return {"moves": moves, "fen": choice.fen, "legal_moves": len(choice.legal)}


@as_json.register
def _search(results: Results) -> Json:
    entries = results.entries()
    ranked = [results.best(each.theory, each.task) for each in entries]
    return {
        **_only(results, "study", "seed", "algorithm", "generations", "evaluations"),
        **_only(results, "settled", "complete", "failures"),
        "failed": {theory: attrs.asdict(each) for theory, each in results.failed.items()},
        "skipped": _skipped(results.skipped),
        "league": [attrs.asdict(row) for row in league(results)],
        "tasks": [
            {
                **_without(task, "theory_fits", "trials"),
                **_only(task, "winner", "level_with", "free", "judged_by", "verdict"),
                **_only(task, "beats_constant", "adequate"),
                "pseudo_r2": task.pseudo_r2(task.judged.best),
                "check": _check(task.judged.best),
                "ceiling": results.ceilings.get(task.name),
                "advice": advice(results, task),
                "constant_rivals": results.has_constant_rivals(task.name),
            }
            for task in results.tasks
        ],
        "best": [
            {
                "task": model.goal,
                **_only(model.fits[model.goal], "fitness", "se"),
                "search_fitness": model.search_fitness,
                **_model(model),
                "estimates": model.estimates,
                **_intervals(model.intervals),
                "no_intervals": model.no_intervals or None,
                **(_population(model.population) if model.population else {"spread": None}),
            }
            for model in ranked
        ],
        "comparison": [
            {
                **fit.row(),
                **_only(fit, "held_out", "held_out_se", "beats_constant"),
                "adequate": fit.check.is_passed if fit.check else None,
                "pseudo_r2": results.task(fit.task).pseudo_r2(fit),
                "share_of_ceiling": results.share_of_ceiling(fit),
            }
            for fit in entries
        ],
        "group": [attrs.asdict(share) for share in results.group],
        "contrasts": [attrs.asdict(each) for each in results.contrasts],
        "compromise": [_model(model) for model in results.models if model.goal == COMPROMISE],
        "predictive": [attrs.asdict(variable) for variable in results.predictive],
        "explanations": [
            {key: own[key] for key in EXPLANATION}
            for own in map(attrs.asdict, results.explanations)
        ],
        "cross_validations": [attrs.asdict(each) for each in results.cross_validations],
        "shuffles": [{**attrs.asdict(each), "share": each.share} for each in results.shuffles],
        "recovery": as_json(results.recovery) if results.recovery else None,
    }


def _skipped(skipped: dict[str, dict[str, str]]) -> list[Json]:
    return [
        {"theory": theory, "task": task, "reason": reason}
        for theory, own in skipped.items()
        for task, reason in own.items()
    ]


def _check(fit: TheoryFit) -> Json | None:
    return _without(fit.check, "blocks") if fit.check else None


def _population(own: Population) -> Json:
    spread = own.spread.items()
    return {
        "spread": {gene: each.sd for gene, each in spread},
        "quartiles": {gene: each.quartiles for gene, each in spread},
        "means": {gene: each.mean for gene, each in spread},
        "mean_intervals": {g: [e.mean_interval.low, e.mean_interval.high] for g, e in spread},
        "option_shares": own.shares,
        "people_differ": not own.is_uniform,
        "people": {
            name: _without(each, "intervals") | _intervals(each.intervals)
            for name, each in own.people.items()
        },
    }


def _intervals(intervals: dict[str, Interval]) -> Json:
    return {
        "intervals": {gene: [each.low, each.high] for gene, each in intervals.items()},
        "interval_limits": {
            gene: each.limits for gene, each in intervals.items() if any(each.limits)
        },
    }


def _model(model: FittedModel) -> Json:
    fits = {task: _only(fit, "fitness", "se") for task, fit in model.fits.items()}
    return {**_only(model, "theory", "parameters", "participants", "exact"), "fits": fits}


@as_json.register
def _group(found: IndividualFits) -> Json:
    counts = [
        {"task": t.name, "by": by, **attrs.asdict(found.head_count(t.name, by_bic=by == "bic"))}
        for t in found.first.tasks
        for by in (("fitness", "bic") if t.responses else ("fitness",))
    ]
    return {
        "study": found.study,
        "participants": {name: as_json(results) for name, results in found.results.items()},
        "left_out": found.left_out,
        "head_counts": counts,
        "group": [attrs.asdict(share) for share in found.group],
    }


@as_json.register
def _inspection(found: Inspection) -> Json:
    data = found.data().to_dict("records")
    skipped = _skipped(found.study.skipped)
    return {"study": found.study.name, **_without(found, "study"), "data": data, "skipped": skipped}


@as_json.register
def _plan(found: ExperimentPlan) -> Json:
    def prospect(own: Prospect) -> Json:
        return {
            **_only(own, "participants_needed", "participants_to_decide"),
            "needed_by_truth": {name: own.needed(name) for name in found.theories},
            **attrs.asdict(own),
        }

    return {
        **_without(found, "next_study"),
        "can_be_told_apart": found.can_be_told_apart,
        "message": answer(found),
        "current": prospect(found.current),
        "proposed": prospect(found.proposed) if found.proposed else None,
        "archive": str(found.archive),
    }


@as_json.register
def _discovery(found: Discovery) -> Json:
    return _without(found, "source", "terms", "snapshot")


@as_json.register
def _recovery(found: Recovery) -> Json:
    return {**attrs.asdict(found), "confusion": found.confusion()}


@as_json.register
def _predictions(found: Predictions) -> Json:
    parameters = values_used(found.model, found.designs)
    return {"theory": found.model.name, "parameters": parameters, **_without(found, "model")}


@as_json.register
def _comparison(found: Comparison) -> Json:
    contenders = [
        {
            "name": each.name,
            "theory": each.model.name,
            "parameters": each.model.values(),
            "tuning_runs": each.tuning_runs,
            **attrs.asdict(each.summary),
        }
        for each in found.contenders
    ]
    return {**_without(found, "contenders"), "contenders": contenders}


@as_json.register
def _reproduction(found: Reproduction) -> Json:
    return {
        **_only(found, "paper", "seed", "methods"),
        "rows": [{"label": row.label, **attrs.asdict(row)} for row in found.rows],
        "claims": [{**attrs.asdict(each), "verdict": each.verdict} for each in found.claims],
    }
