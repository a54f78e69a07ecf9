"""What the words of a backlog's item or heading say about it, besides any box."""

import re
import unicodedata

from goals.folding import normalised
from goals.goal import Status
from goals.headings import meaning_of, says_done

_LONGEST = 200  # characters that are looked at
_COMMENT = re.compile(r"\s?<!--[^<>]*-->")
_LEADING_SIGN = re.compile(r"^[⬜◻□🔲🚧⏳🔄🔜📋❌🔴🟡🟢]\ufe0f? ")
_LEADING_BOLD = re.compile(r"^\*\*([^*]+)\*\*")
_NUMBER = re.compile(r"^\W*((task|step|item|todo|phase) #?\d[\w.]*(:|\)| [-–—]|(?<=\.))|\d+[.)]) (?=\S)", re.I)
_BEFORE_WORDS = re.compile(r"^[\W\d_]+")
_DONE = r"done|completed?|finished|fixed|implemented|shipped|released|resolved"
_NOT_QUITE = re.compile(
    rf"\b(to|as|is|be|not|yet|when|once|until|partially|partly|mostly|almost|nearly|half)[ -][*_]*({_DONE})\b"
    rf"|\b({_DONE})\W+(except|but)\b",
    re.I,
)
_STRUCK = re.compile(rf"[^\w~<]*(~~.*~~|<(s|del|strike)>.*</\2>)(\W*$|\s*([-–—(:.→✅]|(?i:{_DONE})).*)")
_TICK = r"[✅✓✔☑]\ufe0f?|:(white_check_mark|heavy_check_mark):|\[[xX]\]"
_DASH = r"\s[-–—]|->|→"
_WHEN = r"[-–—:,(\s]+(in |by |via |see |PR\b|merged|(on |#)?\d)"  # "(fixed on scroll)" is work
_MARKED_DONE = re.compile(
    rf"^[*_]*({_TICK}|[\[(](?i:{_DONE})[\])]|(?i:{_DONE})[*_]*:|DONE\b)"
    rf"|(\s({_TICK})( \(.*\))?|[✅✓✔☑]\ufe0f?|[\[(](?i:{_DONE})({_WHEN}[^()\[\]]*)?[\])]"
    rf"|({_DASH})\s[*_]*(?i:{_DONE})|\b({_DONE.upper()}))[*_.!]*$"
    rf"|(^|({_DASH})\s)[*_]*((?i:done)|{_DONE.upper()})[*_]*{_WHEN}"
    rf"|\s({_TICK})\s[*_(]*((?i:{_DONE})|\d{{4}}-)|@done\b"
)
_CALLED_OFF = re.compile(
    r"[\[(](won['’]?t ?(do|fix)|cancell?ed|dropped|obsolete|not needed|deferred|postponed)[\])]", re.I
)
_STATUS_LINE = re.compile(rf"^[^\w\n]*status[^\w\n]+({_DONE})\b", re.I | re.M)
_FIELD = re.compile(
    r"[^\w\n]*+_*(status|priority|effort|estimate|owner|severity|impact|description|problem|location|files?|why"
    r"|notes?|requirements|depends on|dependencies)[*_]*:",
    re.I,
)
_COLLECTION = re.compile(
    r"((open|known|remaining) )?(bugs|issues)|(new|planned) features|feature requests|improvements|enhancements"
    r"|tech debt|(high|medium|low) priority"
)
_PROGRESS = re.compile(rf"[\[(]({_DONE}|wip|in progress|doing|started|blocked)[\])]")
_FILLER = re.compile(
    r"[\W_]*((none|nothing)( yet| here| currently)?|n/a|tbd|empty|etc)?[\W_]*|[*_]*\[.*\]\(#[^()]*\)[*_]*", re.I
)
_CRITERIA = r"(acceptance|success|exit) criteria|definition of done|done when"
_PROOF = rf"{_CRITERIA}|verification( plan| steps)?"
_NO_WORK = re.compile(
    rf"{_PROOF}|(table of )?contents|toc|(status )?(legend|key)|(change|progress|work) ?log|archived?"
    r"|how to (use|run)( this.*)?"
    rf"|(what (s|was|is|has been) |already |recently )?({_DONE}|closed)"
    r"( (features|items|tasks|bugs|issues|work|so far|today|(this|last) \w+|won t \w+))?( (in |on )?v?\d.*)?"
)


def bare(text: str) -> str:
    """As one line, less comments, a sign of its progress and the emphasis on its opening words."""
    return _LEADING_BOLD.sub(r"\1", _LEADING_SIGN.sub("", " ".join(_COMMENT.sub("", text).split())))


def closed_as(text: str, *, boxed: bool = False) -> Status | None:
    """An empty box says that it is not done, whatever its words say. They may still call it off."""
    if _STRUCK.fullmatch(text[: _LONGEST * 10]):
        return "skipped"
    ends = _NOT_QUITE.sub("not", text if len(text) <= 2 * _LONGEST else text[:_LONGEST] + text[-_LONGEST:])
    if not boxed and (_MARKED_DONE.search(ends) or (says_done(ends) and ":" not in ends)):
        return "done"
    return "skipped" if _CALLED_OFF.search(ends) else None


def stated_status(body: str) -> Status | None:
    """As by a line "Status: done" near its top."""
    return "done" if _STATUS_LINE.search(_NOT_QUITE.sub("not", body[: 2 * _LONGEST])) else None


def is_filler(text: str) -> bool:
    """A placeholder, or a line of a table of contents."""
    return len(text) <= _LONGEST and bool(_FILLER.fullmatch(bare(text)))


def is_field(line: str) -> bool:
    """As "Priority: high" is, which describes work and is none."""
    return bool(_FIELD.match(line, 0, _LONGEST))


def names_a_collection(heading: str) -> bool:
    return bool(_COLLECTION.fullmatch(_words(heading)))


def is_aside(line: str) -> bool:
    """A field that any part of a file may have."""
    field = _FIELD.match(line, 0, _LONGEST)
    return field is not None and field[1].casefold() in ("status", "owner", "note", "notes")


def is_command(heading: str) -> bool:
    return meaning_of(_BEFORE_WORDS.sub("", heading[:_LONGEST])) == "command"


def gives_criteria(heading: str) -> bool:
    return bool(re.fullmatch(_CRITERIA, _words(heading)))


def says_how_to_prove(heading: str) -> bool:
    return bool(re.fullmatch(_PROOF, _words(heading)))


def lists_no_work(heading: str) -> bool:
    return bool(_NO_WORK.fullmatch(_words(heading)))


def unnumbered(text: str) -> str:
    return _NUMBER.sub("", bare(text))


def essence(text: str) -> str:
    """What stays the same when an item is re-wrapped, emphasised or marked. "C++" is still not "C#"."""
    text = _PROGRESS.sub("", normalised(bare(text)).casefold())
    signs = {ord(letter): None for letter in set(text) if unicodedata.category(letter) == "So"}
    return re.sub(r"[\s*_~`\ufe0f]", "", text).translate(signs).rstrip(".:;,!")


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _BEFORE_WORDS.sub("", heading[:_LONGEST]).casefold()))
