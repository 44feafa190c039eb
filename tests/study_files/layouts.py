"""Known experiments, written in random layouts, and a user who knows what they were."""

import itertools
import random
from pathlib import Path

import attrs
import pandas as pd

from chrest_sim.data.issues import Reply

NAMES = {
    "who": ["subject", "participant", "ppt", "SubjectID", "id", "teilnehmer"],
    "group": ["condition", "group", "arm"],
    "problem": ["problem", "session", "type", "round"],
    "phase": ["phase", "stage", "part", "abschnitt"],
    "block": ["block", "cycle"],
    "trial": ["trial", "TrialNum", "trial_number", "durchgang"],
    "pattern": ["pattern", "stimulus", "stim", "image", "reiz"],
    "category": ["category", "cat", "correct_response", "answer", "label", "soll"],
    "response": ["response", "resp", "choice", "key", "ist"],
    "score": ["correct", "acc", "Accuracy", "feedback"],
}
FEATURES = [["f1", "f2", "f3"], ["colour", "shape", "size"], ["legs", "spots", "tail"]]
LABELS = ["AB", "01", "12", ["left", "right"], "ABC"]


@attrs.define
class Known:
    """``sessions`` has a list of (features, answer, is_test, response) for each fresh start."""

    sessions: list
    lines: dict

    def is_like(self, sessions):
        """Neither the order of the sessions nor that of the features matters."""
        for order in itertools.permutations(range(3)):
            own = [[("".join(t[0][n] for n in order), *t[1:]) for t in s] for s in self.sessions]
            if sorted(own, key=repr) == sorted(sessions, key=repr):
                return True
        return False

    def reply(self, issue, table):
        """Take the reply that is true, or else type the true value."""
        if "far below chance" in issue.cause:
            return issue.replies[-1]
        for reply in issue.replies:
            if all(self.lines.get(key) in (value, [value]) for _, key, value in reply.settings()):
                return reply
        for reply in issue.replies:
            key = next(iter(reply.lines))
            if key in self.lines and key not in ("participant", "fresh_start", "test_trials"):
                more = {"other_keys": self.lines["other_keys"]} if key == "keys" else {}
                return Reply("", {key: self.lines[key]} | more, reply.section)
            if key == "other_keys" or (key == "participant" and issue.columns):
                return Reply("", {key: self.lines[key]}, reply.section)
        if (
            any("test_trials" in each.lines for each in issue.replies)
            and "test_trials" in self.lines
        ):
            column = next(iter(self.lines["test_trials"]))
            if repr(column) in issue.cause:
                return Reply("", {"test_trials": self.lines["test_trials"]})
        if "Did people hear more" in issue.cause:
            return issue.replies[1]
        return next(r for r in issue.replies if {"ignored", "intended", "feedback"} & set(r.lines))


def write_experiment(seed, path="data.csv"):
    rng = random.Random(seed)
    name = {role: rng.choice(names) for role, names in NAMES.items()}
    labels, patterns = list(rng.choice(LABELS)), list(itertools.product("01", repeat=3))
    problems, groups, has_test = rng.choice([1, 1, 2, 3]), rng.choice([1, 1, 2]), rng.random() < 0.5
    rules = [rng.sample((labels * 4)[:8], 8) for _ in range(problems)]
    keys = dict(zip(labels, "fjk" if rng.random() < 0.4 else labels, strict=False))
    has_score, restarts = rng.random() < 0.6, rng.random() < 0.5
    swaps = has_score and "f" in keys.values() and rng.random() < 0.5
    train, test = rng.choice([("train", "test"), ("learning", "transfer"), ("1", "2")])
    missed = rng.choice([None, "", "timeout", "-1"])
    rows, sessions = [], []
    for group, who in itertools.product(range(1, groups + 1), range(1, rng.randint(3, 5))):
        skill, trial = rng.choice([0.25, 0.6, 0.8, 0.8, 0.95]), 0
        own = dict(zip(keys, reversed(keys.values()), strict=True)) if swaps and who == 2 else keys
        for problem, rule in enumerate(rules, start=1):
            sessions.append([])
            trial = 0 if restarts else trial
            for block in range(1, 4 + has_test):
                for n in rng.sample(range(8), 8):
                    trial, right, is_test = trial + 1, rule[n], block == 4
                    wrong = rng.choice([each for each in labels if each != right])
                    said = right if rng.random() < skill else wrong
                    said = None if missed is not None and rng.random() < 0.02 else said
                    sessions[-1].append(("".join(patterns[n]), right, is_test, said))
                    values = who, group, problem, test if is_test else train, block, trial
                    values += "".join(patterns[n]), right, own.get(said, missed), int(said == right)
                    rows.append(dict(zip(NAMES, values, strict=True)))
    table = pd.DataFrame(rows)
    absent = {"group": groups == 1, "problem": problems == 1, "phase": not has_test}
    absent |= {"score": not has_score, "block": rng.random() < 0.4, "trial": rng.random() < 0.2}
    table = table.drop(columns=[role for role, is_absent in absent.items() if is_absent])
    lines = {
        "participant": [name["group"], name["who"]] if groups > 1 else name["who"],
        "response": name["response"],
        "category": name["category"],
        "keys": {key: label for label, key in keys.items()},
        "other_keys": [],
        "no_response": [missed],
    }
    if swaps:
        swapped = dict(zip(reversed(keys.values()), keys, strict=True))
        lines["other_keys"] = [{"where": {name["who"]: ["2"]}, "keys": swapped}]
    lines |= {"fresh_start": [name["problem"]]} if problems > 1 else {}
    lines |= {"test_trials": {name["phase"]: test}} if has_test else {}
    if rng.random() < 0.4:
        lines["features"] = rng.choice(FEATURES)
        table[lines["features"]] = list(map(list, table.pop("pattern")))
    else:
        lines["feature_string"] = name["pattern"]
    spare = {
        "rt": [round(rng.lognormvariate(7, 0.3)) for _ in rows],
        "age": 20 + table["who"],
        "side": [rng.choice("LR") for _ in rows],
        "jitter": [rng.random() for _ in rows],
        "procedure": "Proc" + table["category"],
        "version": "1.2",
    }
    table = table.assign(**dict(rng.sample(list(spare.items()), rng.randint(0, 4))))
    if "trial" in table and (problems == 1 or not restarts) and groups == 1 and rng.random() < 0.2:
        table = table.sort_values(["who", "trial"], key=lambda column: column.astype(str))
        lines["order"] = name["trial"]
    table[rng.sample(list(table), table.shape[1])].rename(columns=name).to_csv(
        Path(path), index=False
    )
    return Known(sessions, lines)


def sessions_of(study):
    """Return what a study replays and fits, in the form of ``Known.sessions``."""
    said = {(who, cell.split(": ")[0]): cell.split(": ")[1] for who, cell in study.tasks[0].labels}
    found = []
    for each in study.experiments[0].conditions:
        features = {s.name: "".join(map(str, s.features)) for s in each.design.stimuli}
        found.append(
            [
                (
                    features[item.stimulus],
                    item.answer,
                    item.kind == "test",
                    said.get((each.name, str(n))),
                )
                for n, item in enumerate(each.phases[0].items, start=1)
            ]
        )
    return found
