"""What a heading says about the lists under it.

A phrase counts only if it is the whole of the heading, or of a part that punctuation sets off: "Background" informs,
and "Background jobs" does not. When in doubt a list is work, since an item still shows the heading that it was under.
"""

import re
from functools import lru_cache
from typing import Literal

Meaning = Literal[
    "forbids",  # nothing under it is to be done
    "informs",  # only a box under it is
    "files",  # as "informs", but a subheading may be the change to one file
    "list",  # its bullets are items, even in a file that has boxes
    "task",  # "Task 2: ..."
    "numbered",  # "2. ...", which is a task or a chapter
    "phase",  # "Phase 2: ..."
    "command",  # "Add refunds"
    "topic",  # "Description", which is never a task itself
    "other",
]

_LONGEST = 200  # characters that are looked at
_NOW = r"( (yet|here|now|right now|for now|for later|(in|for|of|from) (this|the) \w+( \w+)?|(in|for) (v\d\S*|mvp)))?"
_FORBIDS = re.compile(
    r"(explicit(ly)? |deliberately |intentionally |strictly )?("
    r"(whats |what is |items |things )?(out|outside) (of )?(the )?scope( items)?"
    r"|non ?(goals?|scope|objectives?|requirements)|anti ?goals?|no gos?|off limits|forbidden|prohibited|exclusions"
    r"|excluded|descoped|deferred( items| tasks| work| to .*)?|postponed|on hold|parked|parking lot|icebox"
    r"|cancell?ed|abandoned|dropped|wontfix|not(?= )"
    r"|(rejected|discarded)( ideas| alternatives| approaches| options)?|alternatives( considered)?"
    r"|(whats |what is )?not (in scope|included|planned|doing|needed|covered|now|part|goals|a goal)"
    r"|((what|things) )?((we|i|you|this|it)( \w+)? )?"
    r"((re|are|m|am|is) not|arent|will not|wont|does not|doesnt|should not|must not) "
    r"(be )?(going to )?(do|doing|done|have|fix|build|building|change|changing|touch|cover|include|implement)"
    r"|((what|things|files) )?(not to|to not) (do|touch|change|modify|edit|build)|((what|things) to )?avoid|donts"
    r"|(please )?(do not|dont|never|must not|wont|we wont|we will not|you must not)"
    r"( (do|implement|build|add|use|delete|remove|work on)( (any of )?(this|these|the following)( .*)?)?"
    r"| (touch|modify|change|edit)( .*)?)?"
    r"|leave (alone|as is|unchanged)|((possible|potential|ideas for) )?future"
    r"( (work|ideas|plans|scope|tasks|features|improvements|enhancements|extensions|considerations|directions))?"
    r"|(maybe |for |ideas for )?later|someday( maybe)?|follow ups? for later"
    r"|(the following|these|those|this|what)( \w+){0,2} (is|are) (\w+ly )?(out of scope|not in scope|non goals)( .*)?"
    rf"){_NOW}"
)
# These forbid whatever follows them, as in "Out of scope for phase 1" and "Non-goals and constraints".
_FORBIDS_AT_THE_START = re.compile(
    r"((things|items|features|work|what)( that| which)?( is| are)? )?(explicitly |currently )?"
    r"(out of scope|not in scope|non ?goals?)( (for|in|of|until|at|on|by|this|per|but) .*)?"
)
_INFORMS = re.compile(
    r"((additional|other|more|further|general|key|important|technical|design|implementation|testing|open|known|related"
    r"|relevant|useful|external|online|current|executive|project) )?"
    r"(background|context|overview|introduction|summary|motivation|rationale|why|problem( statement)?|root causes?"
    r"|notes?|references?|links|resources|reading|see also|related( work| issues| prs)?|sources|prior art|info"
    r"|information|assumptions|constraints|restrictions|guardrails|rules|guidelines|conventions|principles?|considerations"
    r"|decisions|risks?( areas)?|mitigations?|trade ?offs|pros|cons|caveats|limitations|questions?|findings"
    r"|discoveries|architecture|tech stack|environment|glossary|legend|appendix( \w)?|example|code snippets?"
    r"|screenshots|success metrics|depends on|blocked by|describe the (bug|issue|problem))"
    r"|(current|actual|existing) (state|behaviou?r|situation|implementation)( analysis)?"
    r"|(steps |how )?to reproduce|repro(duction)?( steps)?|(for )?(your )?(reference|information)( only)?|fyi"
)
_FILES = re.compile(
    r"((key|critical|relevant|affected|related|new|changed|modified) )?files?"
    r"( (to )?(be )?(changed?|modify|modified|created?|touch|touched|edit|read|affected|involved))?"
)
_LIST = re.compile(
    r"to ?dos?( list)?|(sub ?|implementation )?tasks|task list|(implementation |next )?steps|checklist|action items"
    r"|now|next|doing|in progress|planned|pending|blocked|backlog|done|completed"
)
_TOPIC = re.compile(
    r"description|goals?|objectives?|scope|status|requirements|details|design|approach|plan|implementation"
    r"|(proposed )?(solution|changes)|proposal|expected( behaviou?r| results?)?|acceptance criteria"
)
_TASK = re.compile(r"(task|step|fix|change|todo|item|issue|bug|story|ticket) \d")
_PHASE = re.compile(r"(phase|stage|milestone|part|sprint|chunk) (\d|[a-z]\b)")
_COMMAND = re.compile(
    r"(add|fix|remove|delete|rename|move|replace|update|upgrade|create|write|implement|refactor|migrate|extract|make"
    r"|split|convert|rewrite|handle|enable|disable|set up|clean up|dont|do not) \S"
)
_DONE = re.compile(r"(already |recently |just )?(done|completed?|finished)( tasks| items| work)?")
_WHOLE_NAMES: tuple[tuple[Meaning, re.Pattern[str]], ...] = (
    ("list", _LIST),
    ("files", _FILES),
    ("informs", _INFORMS),
    ("topic", _TOPIC),
)

_ASIDE = re.compile(r"\(([^()]*)\)")
_NUMBER = re.compile(r"[\W_]*(\d+[.)]|\d+(\.\d+)+\.?)\s")
_PARTS = re.compile(r"[:()›—–]| -+ ")
_JOINS = re.compile(r"[/&]| and | or ")
_WORD = re.compile(r"[^\W_]+")


@lru_cache(maxsize=256)
def meaning_of(heading: str) -> Meaning:
    number = _NUMBER.match(heading, 0, _LONGEST)
    parts = _parts(heading[number.end() :] if number else heading)
    names = parts[0] if parts else [""]
    if _TASK.match(names[0]):  # its title may be anything, so only a remark after that can call it off
        remarks = parts[2:] + [part for aside in _ASIDE.findall(heading[:_LONGEST]) for part in _parts(aside)]
        return "forbids" if _forbids(remarks) else "task"
    if _forbids(parts):
        return "forbids"
    if _PHASE.match(names[0]):
        return "phase"
    for meaning, pattern in _WHOLE_NAMES:
        if all(map(pattern.fullmatch, names)):
            return meaning
    return "numbered" if number else "command" if _COMMAND.match(names[0]) else "other"


def is_numbered(heading: str) -> bool:
    return bool(_NUMBER.match(heading, 0, _LONGEST))


@lru_cache(maxsize=256)
def says_done(heading: str) -> bool:
    """As "Done", "Task 1: Refunds (done)" and "Refunds ✅" do, and "Definition of done" does not."""
    parts = _parts(heading)
    return heading.endswith(("✅", "✓", "✔")) or bool(parts and all(map(_DONE.fullmatch, parts[-1])))


def _forbids(parts: list[list[str]]) -> bool:
    """As "Phase 3 (deferred)" does, and "Goals and non-goals" does not."""
    return any(_FORBIDS_AT_THE_START.fullmatch(names[0]) or all(map(_FORBIDS.fullmatch, names)) for names in parts)


def _parts(heading: str) -> list[list[str]]:
    """For each part, the names that it joins, as bare words."""
    text = heading[:_LONGEST].casefold().replace("'", "").replace("’", "").replace("were not", "we are not")
    parts = ([" ".join(_WORD.findall(name)) for name in _JOINS.split(part)] for part in _PARTS.split(text))
    return [names for part in parts if (names := list(filter(None, part)))]
