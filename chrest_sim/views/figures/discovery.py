"""Figures of a discovery: its Pareto front, and its learning curves beside people's."""

import attrs
import pandas as pd
from matplotlib.axes import Axes

from chrest_sim.studies.results.discoveries import FOUND, Discovery
from chrest_sim.views.figures import plotting
from chrest_sim.views.figures.layout import WIDE, axes
from chrest_sim.views.figures.plotting import COLOURS, GREY, PEOPLE, finish, style_at


def plot_front(found: Discovery, ax: Axes | None = None) -> Axes:
    """Plot the held-out −ln L of the Pareto front's theories against their number of parameters.

    ``found`` is what ``discover`` returned. Lines mark the found theory and its best rival, both
    fitted as populations, and the ceiling.
    """
    ax, test = axes(ax, WIDE), found.held_out
    data = pd.DataFrame(map(attrs.asdict, found.front))
    data["mechanisms"] = data["mechanisms"].map(" ".join)
    label = "the front, shared parameters"
    ax.plot(data["parameters"], data["held_out_fitness"], "o-", color=GREY, ms=4, label=label)
    for name, colour, dashes in zip((FOUND, test.rival), COLOURS, ("--", "-."), strict=False):
        data[f"population of {name}"] = fitness = test.fit(name).fitness
        ax.axhline(fitness, color=colour, ls=dashes, lw=1.2, label=f"{name}, population")
    data["ceiling"] = test.ceiling
    ax.axhline(test.ceiling, color="black", ls=":", lw=1.2, label="ceiling")
    ax.locator_params(axis="x", integer=True)
    ax.yaxis.set_major_formatter("{x:,.0f}")
    return finish(ax, data, title="Fit and size", xlabel="free parameters", ylabel="held-out −ln L")


def plot_learning(found: Discovery, ax: Axes | None = None) -> Axes:
    """Plot the learning curves of a discovery's held-out people, with a panel for each condition.

    Each theory's curve is of simulated participants who meet the same trials, but learn from their
    own responses.
    """
    if not found.curves:
        raise plotting.NothingToDrawError("There are too few trials for a learning curve.")

    def draw(panel: Axes, rows: pd.DataFrame) -> None:
        panel.errorbar(rows["trial"], rows["people"], rows["se"], label="people ± SE", **PEOPLE)
        for number, name in enumerate(found.curves[0].theories):
            style = style_at(number, ms=3, lw=1.2)
            panel.plot(rows["trial"], rows[f"theories.{name}"], label=name, **style)

    data = pd.json_normalize([attrs.asdict(each) for each in found.curves])
    return plotting.by_condition(
        ax, data, draw, title="Learning curves", xlabel="trial", ylabel=found.curves_measure
    )
