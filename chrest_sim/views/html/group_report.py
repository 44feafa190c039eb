"""The chapters of a report on fits to each participant."""

from contextlib import suppress

from chrest_sim.core.errors import InputError
from chrest_sim.studies.results.individual_fits import IndividualFits
from chrest_sim.views.figures.people import plot_evidence, plot_people, plot_spread, spread_size
from chrest_sim.views.figures.plotting import WIDE
from chrest_sim.views.html.chapters import Chapter, plate
from chrest_sim.views.tables import individuals
from chrest_sim.views.text.write_up import of_group


def group_chapters(group: IndividualFits) -> list[Chapter]:
    tasks, people = [task.name for task in group.first.tasks], []
    for task in tasks:
        with suppress(InputError):
            people.append(
                plate(f"People and models on {task}", (4.6, 3.4), plot_people, group, task)
            )
    spreads = [
        plate(f"Estimates of {theory} on {task}", size, plot_spread, group, theory, task)
        for task in tasks
        for theory in group.first.searched
        if group.estimates(theory, task).select_dtypes("number").size
        for size in [spread_size(group, theory, task)]
    ]
    intervals = "Lines span 95% intervals, and an arrow marks an end that the data do not close."
    chapters = [
        Chapter(
            "Which theory wins",
            [of_group(group, task) for task in tasks],
            [individuals.group_table(group, task) for task in tasks],
            [plate(f"Evidence on {t}", WIDE, plot_evidence, group, t) for t in group.selections],
        ),
        Chapter("The spread of parameters", [intervals], plates=spreads),
        Chapter("People and models", ["Each person has their own best models."], plates=people),
        Chapter("Each participant", [], individuals.sections(group)),
    ]
    return [each for each in chapters if each.tables or each.plates]
