"""The built-in studies. Any study defined in a module of this package is found by name."""

from chrest_sim.core.catalogue import instances_in
from chrest_sim.core.errors import look_up
from chrest_sim.studies.study import Study


def built_in_studies() -> dict[str, Study]:
    return instances_in(__name__, Study)


def find_study(study: str | Study) -> Study:
    """Return the built-in study of that name, or the study itself."""
    return study if isinstance(study, Study) else look_up(study, built_in_studies(), "study")
