"""One model's predictions as tables."""

from collections.abc import Sequence

from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.model_set import AnyModel, values_used
from chrest_sim.studies.simulation.predictions import ItemPrediction, Learning, Predictions
from chrest_sim.views.text.formatting import Column, Section, estimate, parameter


def settings(model: AnyModel, *designs: Design) -> str:
    return " ".join(f"{name}={parameter(v)}" for name, v in values_used(model, designs).items())


def introduction(predictions: Predictions) -> list[str]:
    return [
        f"{predictions.model.name} on {predictions.experiment}, seed {predictions.seed}",
        settings(predictions.model, *predictions.designs),
        f"Participants: {predictions.participants:,}. Trials: {predictions.trials_simulated:,}.",
    ]


def sections(predictions: Predictions) -> list[Section]:
    conditions: dict[str, list[ItemPrediction]] = {}
    for item in predictions.items:
        conditions.setdefault(item.condition, []).append(item)
    found = []
    for name, items in conditions.items():
        where = f" of {name}" if len(conditions) > 1 else ""
        columns: list[Column] = [
            (f"P({category})", [_probability(item, category) for item in items])
            for category in items[0].probabilities
        ]
        columns += [
            (name, [estimate(i.quantities[name], (i.quantities_se or {}).get(name)) for i in items])
            for name in items[0].quantities
        ]
        timed = (item for item in items if item.response_ms is not None)
        if times := [estimate(item.response_ms or 0, item.response_ms_se) for item in timed]:
            columns.append(("response (ms)", times))
        found.append(
            Section(
                f"Means in the last phase{where}, ± standard error where they vary",
                "",
                [
                    (
                        "seconds" if predictions.designs[0].viewing else "item",
                        [item.name for item in items],
                    )
                ],
                columns,
            )
        )
    return [*found, _learning(predictions.learning)] if predictions.learning else found


def _learning(rows: Sequence[Learning]) -> Section:
    return Section(
        "Learning to criterion",
        "Whoever fails counts with all the phase's blocks.",
        [("condition", [row.condition for row in rows]), ("phase", [row.phase for row in rows])],
        [
            ("mean blocks", [estimate(row.blocks, row.blocks_se) for row in rows]),
            ("failures", [f"{row.failures:.1%}" for row in rows]),
        ],
    )


def _probability(item: ItemPrediction, category: str) -> str:
    errors = item.probabilities_se or {}
    error = f" ± {errors[category]:.4f}" if errors.get(category, 0) > 1e-9 else ""
    return f"{item.probabilities[category]:.4f}{error}"
