"""The names of columns: patterns such as ``rt_{item}`` that match them, and what they suggest."""

import re
from collections.abc import Collection, Iterable

from chrest_sim.core.names import plain

WILD = re.compile(r"(\{\w+\}|\*)")
_NUMBER = r"(n|no|nr|num|number|index|idx|id|count|counter|order|this|total|overall|in|within|of)"
_PERSON = r"(participant|sub(j|ject)?|sbj|ppt|pp|pid|person|worker|prolific|observer|who|vp|ss?)"
_RIGHT_ANSWER = r"(\w+ )*(corr(ect)?|right|true|c) ?(resp|key|ans|cat|choice|button)\w*|right"
_SORT = r"(trial|block|event|row)?type|task|part|mode|kind|section|period|procedure"
_TESTED = r"(pre|post|im|fin|re)?test(s|ing)?|transfer|generali[sz]\w*|probe|no ?(feedback|fb)"
_SHOWN = r"stimulus|stim|item|exemplar|pattern|image|img|picture|cues?|word"
_GIVEN = r"\w*resp|response|choice|answer|key|button|said|chosen|typed|prediction"
_SEEN = r"colou?r|shape|size|form|orientation|angle|length|width|height|brightness|hue|texture"
# What the name of a column suggests. Gorilla, jsPsych, PsychoPy and E-Prime's own are among them.
_NAMES = {
    "participant": rf"({_PERSON}( private| public)?( ?{_NUMBER}| code| name| pid)?|(run )?id)",
    "condition": r"(condition|cond|group|grp)( \w+)?",
    "problem": rf"(problem|game|list)( ?{_NUMBER})?",
    "structure": r"((problem|shj) ?)?type|structure|rule",
    "block": rf"({_NUMBER} ?)?(blocks?|blk|epoch|cycle|pass)( ?{_NUMBER})*|(\w+ )*this rep n",
    "trial": rf"({_NUMBER} ?|sub ?)*trials?( ?({_NUMBER}|trial|block|phase|problem|run))*"
    r"|(\w+ )*this (trial )?n",
    "id": r"id|name|file( ?name)?",
    "total": r"n|total|n ?trials|trials|out of",
    "placing": r"(.* )?(pos(ition)?|side|loc(ation)?|number|num|type|set)( .*)?",
    "index": r".* (id|idx|index)",
    "practice flag": r"(is )?prac\w*( trial)?",
    "onset": r"(\w+ )?onset( time)?|time ?(elapsed|stamp)",
    "run": rf"(run|session|sess|ses|day)( ?{_NUMBER})?",
    "phase": r"(\w+ ?)?(phase|stage)( ?\w+)?|(is ?)?(test|train|training|transfer|probe)( trial)?",
    "feedback": r"(\w+ )?(feedback|fb|reinforced|supervised)( (given|shown|on|present|type))?",
    "sort": rf"(.* )?({_SORT})( .*)?",
    "screen": r"running( \w+)?|display|(screen|zone)( name| number| counter)?|sender",
    "stimulus": rf"(\w+ )?({_SHOWN})( ?\w+)?",
    "features": r"\w*(features?|feat|dimension|dim|attribute|pattern|stim|cue)\w*( \w+)?"
    rf"|(\w+ )?({_SEEN})|[xy]|(f|d|xi?) ?\d+",
    "category": rf"(\w+ |log|true)?(category|cat|class|label|outcome)( \w+)?|{_RIGHT_ANSWER}",
    "right answer": rf"{_RIGHT_ANSWER}|(best|better|good|optimal)( \w+)?",
    "shown": r"(.* )?(feedback|fb|shown|displayed|told)( .*)?",
    "outcome": r"(\w+ )?(outcome|result)",
    "reward": r"(is |trial )?(reward(ed)?|rew|pay ?off|payout)"
    r"( (received|given|won|amount|value))?",
    "points": r"(points?|gain|won|win|reinforcement)( (received|given|won))?",
    "loss": r"(loss(es)?|lost|punish(ment)?|penalty|cost)( amount)?",
    "forced": r"(is )?(forced?|instructed)( (choice|trial))?",
    "free": r"(is )?free( (choice|trial))?",
    "confidence": r".*(confiden|certain|sure).*",
    "absence": r"(no|not|non|none|nothing|absent|without)( .*)?",
    "option": rf"((left|right) )?(opt(ion)?s?|offer|arm|deck|symbol|pair|{_SHOWN})( ?\w+)?"
    r"|left|right",
    "associate": r"associate|target",
    "answer": r"(\w+ )?answer",
    "response": rf"(\w+ ){{0,3}}({_GIVEN})(s| keys?| press(ed)?)?|given",
    "chosen": r"deck|arm|action",
    "correct": r"(\w+ ){0,3}(is ?)?(correct|corr|accuracy|acc|ok|hit|score)",
    "error": r"(is ?)?(errors?|err|wrong|incorrect|mistake)",
    "errors": r"(.* )?((pr?|prop|pct|n|mean)?err\w*|wrong|incorrect|mistakes?|not correct)( .*)?",
    "rating": r"(\w+ )?(rating|judge?ment|estimate|slider)( \w+)?",
    "share": r"(\w+ )*(p|pr|prob|probabilit\w+|prop\w*|pct|percent\w*|share|observed)( \w+)*",
    "time": r"(\w+ )*(rt|latency|(response|reaction|resp) ?time)( \w+)?",
    "log": r"(.* )?(time(stamp|zone)?|date|started|stopped|delay|duration|error|ran|index|sample"
    r"|\w+ row|node|attempt|timed out|incorrect|points|bonus|randomise|confidence)( .*)?",
    # What a value suggests.
    "test": rf"(.* )?({_TESTED})( .*)?",
    "teaching": r"(.* )?(train(ing)?|learn(ing)?|study|acquisition|acq)( .*)?",
    "practice": r"(.* )?(prac(t|tice|tise)?|warm ?up|demo|catch|attention)( .*)?",
    "pause": r"(.* )?(fix(ation)?|feedback|instructions?|iti|isi|blank|break|continue)( .*)?",
    "no answer": r"timed? ?out|timelimit.*|too (slow|late)|miss(ed|ing)?|no ?(resp|answer|key)\w*",
}


def is_pattern(name: str) -> bool:
    return bool(WILD.search(name))


def fields_in(name: str, pattern: str, numbered: Collection[str] = ()) -> dict[str, str] | None:
    """Return what each field stands for, if the name fits. A ``numbered`` one takes digits."""
    expression = ""
    fields: list[str] = []
    for place, part in enumerate(WILD.split(pattern)):
        field = part[1:-1]
        if place % 2 == 0 or part == "*":
            expression += "[^/]*" if place % 2 else re.escape(part)
        elif field in fields:
            expression += f"(?P=g{fields.index(field)})"
        else:
            held = "[0-9]+" if field.casefold() in numbered else "[^/]+"
            expression += f"(?P<g{len(fields)}>{held})"
            fields.append(field)
    match = re.fullmatch(expression, name, re.IGNORECASE)
    return dict(zip(fields, match.groups(), strict=True)) if match else None


def matches(rows: Iterable[Collection[str]], wanted: Collection[str]) -> list[int]:
    """Count, in each row of names, the wanted names and patterns that it has."""
    patterns = [each for each in wanted if is_pattern(each) and WILD.sub("", each)]
    spellings, counts = set(map(plain, wanted)), []
    for names in rows:
        fitting = sum(any(fields_in(name, each) for name in names) for each in patterns)
        counts.append(fitting + len(spellings.intersection(map(plain, filter(None, names)))))
    return counts


def matched(names: Collection[str], wanted: Collection[str]) -> int:
    return matches([names], wanted)[0]


def natural(name: str) -> list[str | int]:
    """A key by which the numbers in names sort as numbers."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name))]


def words_of(name: str) -> str:
    """Spell ``trialNum2`` or ``trial.num_2`` as ``trial num 2``, without any field."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|\{\w+\}", " ", name[:60]).casefold()
    return " ".join(re.findall(r"[^\W_]+", spaced))


def suggests(name: str, *roles: str) -> bool:
    return any(re.fullmatch(_NAMES[role], words_of(name)) for role in roles)


def means_teaching(value: str) -> bool:
    return suggests(value, "teaching") and not suggests(value, "test")
