"""One small experiment, and a user who accepts a draft's likely answers."""

import re
from pathlib import Path

import pandas as pd

from chrest_sim import draft_study
from chrest_sim.data.study_file.load import open_study_file

PATTERNS = ["000", "011", "101", "110"]


def trials(people=3):
    """Each learns for three blocks, with a mistake on every fifth trial, and is then tested."""
    rows = []
    for who in range(1, people + 1):
        for trial in range(16):
            pattern = PATTERNS[(trial * 3 + who + trial // 4) % 4]
            right, ok = "AB"[int(pattern[0])], trial % 5 > 0
            phase = "test" if trial > 11 else "train"
            said = right if ok else "AB"[right == "A"]
            rows.append((who, phase, trial + 1, pattern, right, said, int(ok), 600 + 7 * trial))
    names = ["subject", "phase", "trial", "pattern", "category", "response", "correct", "rt"]
    return pd.DataFrame(rows, columns=names)


def accept_likely_answers():
    """As a user does in an editor: each question's last comment is its likely answer."""
    text = Path("study.toml").read_text("utf-8")
    Path("study.toml").write_text(re.sub(r'(?m)^# (.*)\n.* = "\?\?\?"$', r"\1", text), "utf-8")


def drafted(*files, questions=0):
    draft = draft_study(files)
    assert (len(draft.questions), draft.fault) == (questions, ""), draft.questions
    accept_likely_answers()
    return open_study_file("study.toml", strict=True).study()


def assert_replays_the_trials(study):
    truth = trials()
    items = [item for each in study.experiments[0].conditions for item in each.phases[0].items]
    assert [item.answer for item in items] == list(truth["category"])
    assert [item.kind == "test" for item in items] == list(truth["phase"] == "test")
    said = sorted((int(who[-1]), int(cell[:-3]), cell[-1]) for who, cell in study.tasks[0].labels)
    assert said == list(truth[["subject", "trial", "response"]].itertuples(index=False))
    design = study.experiments[0].conditions[0].design
    assert (len(design.stimuli), len(design.attributes)) == (4, 3)
