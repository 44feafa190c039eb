"""One model's predictions in the terminal."""

from chrest_sim.studies.simulation import ItemPrediction, Predictions
from chrest_sim.views.formatting import estimate, heading, parameter, print_columns, terminal


def print_predictions(predictions: Predictions) -> None:
    console, model = terminal(), predictions.model
    console.print(
        f"{model.name} on {predictions.experiment}, seed {predictions.seed}", style="bold"
    )
    console.print(" ".join(f"{name}={parameter(value)}" for name, value in model.values().items()))
    console.print(
        f"Participants: {predictions.participants:,}. Trials: {predictions.trials_simulated:,}."
    )
    conditions: dict[str, list[ItemPrediction]] = {}
    for item in predictions.items:
        conditions.setdefault(item.condition, []).append(item)
    for name, items in conditions.items():
        where = f" of {name}" if len(conditions) > 1 else ""
        heading(console, f"Means in the last phase{where}, ± standard error where they vary")
        columns = [
            (f"P({category})", [_probability(item, category) for item in items])
            for category in items[0].probabilities
        ]
        times = [estimate(item.response_ms, item.response_ms_se) for item in items]
        labels = [("item", [item.name for item in items])]
        print_columns(console, labels, [*columns, ("response (ms)", times)])


def _probability(item: ItemPrediction, category: str) -> str:
    errors = item.probabilities_se or {}
    error = f" ± {errors[category]:.4f}" if errors.get(category, 0) > 1e-9 else ""
    return f"{item.probabilities[category]:.4f}{error}"
