"""Drafts the replay of a table that has a row for each trial."""

from chrest_sim.studies.drafting import responses, sessions, stimuli
from chrest_sim.studies.drafting.evidence import Evidence
from chrest_sim.studies.drafting.sections import Section
from chrest_sim.studies.study_files.experiments.feedback import in_stretches
from chrest_sim.tasks.data import columns, senses


def replay_of(found: Evidence, catalogue: Evidence | None) -> list[Section]:
    """A ``catalogue`` may have the features of the stimuli that the trials name."""
    experiment = Section("[experiment]")
    experiment.state("replay", "trials")
    responses.leave_out_other_rows(found)
    _guess_participant(found)
    responses.guess_time(found)
    categories = responses.guess_answers(found)
    found.take_named("block")
    featured = _guess_stimuli(found, catalogue)
    if featured is not found:
        experiment.state("stimuli", "stimuli")
    if categories:
        experiment.guess("categories", categories, "the values of that column")
        stimuli.guess_attributes(featured, experiment)
    elif not found.role("associate"):
        experiment.ask("categories", "What are the categories?", ["A", "B"])
    sessions.guess_sessions(found, experiment)
    tables = dict.fromkeys([found, featured])
    return [*(each.section for each in tables), experiment, _task(found)]


def _task(found: Evidence) -> Section:
    task = Section("[[tasks]]")
    scored_only = found.role("correct", "error") and not found.role("response")
    if not (found.role("associate") or scored_only):
        task.guess("measure", "choices", "each response, by its likelihood")
        task.state("fitness", "log-likelihood")
        return task
    task.guess("measure", "accuracy", "the table says which responses were right")
    task.guess("by", "block" if found.role("block") else "item", "or by any column")
    if found.role("associate"):
        task.guess("unanswered", "wrong", "nothing was recalled")
    return task


def _guess_participant(found: Evidence) -> None:
    found.take_named("participant", lambda name: found.distinct(name) < len(found.table))
    if found.role("participant"):
        return
    files, first = found.files, found.free[0]
    own = [n for n in found.free if found.follows_from(n, files) and found.follows_from(files, n)]
    if own and files.any():
        found.take("participant", own[-1], "each file has its own")
    elif found.is_headerless and in_stretches(found.codes(first), files):
        found.take("participant", first, "it comes first, and seldom changes")
    else:
        found.section.guess("fields", {"everyone": "1"}, "no column names a participant")
        found.section.state("participant", "everyone")
        found.table = found.table.assign(everyone=columns.constant("1", len(files)))


def _guess_stimuli(found: Evidence, catalogue: Evidence | None) -> Evidence:
    """Return the table that has the features."""
    if found.role("associate"):
        found.take("feature_string", found.named("stimulus")[0], "by its name")
        return found
    if stimuli.guess_feature_string(found):
        return found
    stimuli.guess_name(found)
    name = found.role("stimulus")
    if name and catalogue and _lists(catalogue, name, found.values(name)):
        return catalogue
    if not stimuli.guess_features(found, [n for n in found.free if _goes_with_stimulus(found, n)]):
        stimuli.ask_for_features(found)
    return found


def _lists(catalogue: Evidence, name: str, names: list[str]) -> bool:
    keys = [each for each in catalogue.free if set(names) <= set(catalogue.values(each))]
    if not keys:
        return False
    catalogue.take("stimulus", keys[0], f"it has the same values as {name}")
    catalogue.take_named("category")
    has_string = stimuli.guess_feature_string(catalogue)
    return has_string or stimuli.guess_features(catalogue, catalogue.free)


def _goes_with_stimulus(found: Evidence, name: str) -> bool:
    if stimulus := found.role("stimulus"):
        return found.follows_from(name, stimulus)
    people = found.codes(str(found.role("participant")))
    if found.follows_from(name, people) or in_stretches(found.codes(name), people):
        return False
    return senses.suggests(name, "features") or found.distinct(name) <= len(people) / 2
