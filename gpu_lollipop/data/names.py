"""What the name of a column says about its role."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

# Every name below is `plain`. Those of one role are listed best first.
_USUAL = {
    "op": "op operation",
    "weight": "weight weights edgeweight",
    "time": "time timestamp ts datetime unixtime unixts eventtime date t",
}
# Words that mark a source and its target wherever they stand in a name: `acctOrig`, `src_ip`.
_CLEAR_MARKS = (
    (
        "src source origin orig originator",
        "dst dest destination target tgt trg resp responder bene",
    ),
    ("from", "to"),
    ("sender sending actor originator", "receiver receiving recipient beneficiary"),
    ("payer payor", "payee"),
    ("caller calling", "callee called"),
    ("citing", "cited"),
    ("follower", "followee followed following"),
    ("rater", "ratee"),
    ("trustor truster", "trustee"),
    ("debtor", "creditor"),
)
# These mark endpoints only beside a word for a thing: `person1_id`, but not `score1`.
_FAINT_MARKS = (
    ("start", "end"),
    ("left", "right"),
    ("home", "away"),
    ("1", "2"),
    ("a", "b"),
    ("i", "j"),
)
_SERIES_GOES_ON = {"1": "3", "a": "c"}
# Pairs that do not say which way an edge runs, so it runs from left to right.
_PARTNERS = (
    ("buyer", "seller"),
    ("lender", "borrower"),
    ("parent", "child"),
    ("head", "tail"),
    ("subject", "object"),
    ("winner", "loser"),
    ("exporter", "importer"),
    ("supplier", "customer"),
)
_TWO_SIDES = (
    "user customer reviewer viewer listener",
    "item movie film product book song track artist merchant business",
)
_KEY = re.compile("(?:node|vertex)?(?:id)?|idh")  # the last is Zeek's id.orig_h
_IDENTITY = re.compile("(?:node|vertex|address|account|user)?(?:id|name)?")
_THING = re.compile(
    "(?:id|name)?(?:node|vertex|v|user|person|member|account|acct|author|actor|character|player"
    "|team|protein|gene|interactor|drug|entity|item|page|word|company|city|country|station|stop"
    "|airport|location|host|ip)?(?:id|name|code)?"
)
# What a table tells about its endpoints: `src_port` and `dst_port`, `valid_from` and `valid_to`.
_ATTRIBUTE = re.compile(
    "(?<!air)(?<!sea)(?<!re)port|time|date|year|valid|effective|period|balance|amount|currency"
    "|bytes|pkts|packets|type|label|degree|latitude|longitude|^(?:idp|l[ao]t|lon|lng|x|y|age|local)$"
)
_TIME_WORD = re.compile(r"\w*(?:timestamp|datetime)|(?:unix|block|event|start)?time|date|ts|epoch")
_SPAN_WORD = re.compile("zone|duration|elapsed|travel|response|wait|delay|total|birth")


class Pair(NamedTuple):
    """Two columns that their names offer as source and target."""

    src: int
    dst: int
    marks: str = ""  # the words that tell the two apart
    stem: str = ""  # what the names have in common
    clear: bool = False


def plain(name: str) -> str:
    name = name.casefold()
    return name if name.isalnum() else re.sub(r"[\W_]+", "", name)


def _role_name(name: str) -> str:
    """`plain`, without the types and id spaces of Neo4j's headers."""
    if ":" not in name:
        return plain(name)
    if end := re.search("(?i):(start|end)_id", name):
        return plain(end[0])
    return plain(re.sub("(?i):(?:int|long|float|double|datetime)$", "", name))


def usual_columns(names: Sequence[str], role: str) -> list[int]:
    """The columns whose name alone gives them the role. More than one is a tie."""
    plains = list(map(_role_name, names))
    if role in _USUAL:
        best = next((name for name in _USUAL[role].split() if name in plains), None)
        return [index for index, name in enumerate(plains) if name == best]
    side = role == "dst"
    words = " ".join(marks[side] for marks in (*_CLEAR_MARKS, ("u", "v"))).replace(" ", "|")
    pattern = re.compile(f"(?:{words})(?:{_IDENTITY.pattern})")
    return [index for index, name in enumerate(plains) if pattern.fullmatch(name)]


def time_like_columns(names: Sequence[str]) -> list[int]:
    """Those named as `block_timestamp`, `createdAt` or `Time (UTC)` are."""

    def fits(name: str) -> bool:
        words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
        happened = re.fullmatch("[a-z]+ed(?:at|on|utc)|sentat|created|when", plain(name))
        named = happened or any(map(_TIME_WORD.fullmatch, words))
        return bool(named) and not any(map(_SPAN_WORD.fullmatch, words))

    return [index for index, name in enumerate(names) if fits(name)]


def _stems(plains: Sequence[str], words: str) -> dict[str, list[int]]:
    """What is left of each name without one of the words, and the columns that leave it."""
    found, every = defaultdict(list), "".join(plains)
    for word in filter(every.__contains__, words.split()):
        for index, name in enumerate(plains):
            for place in re.finditer(word, name) if word in name else ():
                found[name[: place.start()] + name[place.end() :]].append(index)
    return found


def _marked(plains: Sequence[str], sources: str, targets: str) -> Iterator[Pair]:
    stems = _stems(plains, targets)
    for stem, columns in _stems(plains, sources).items() if stems else ():
        for src, dst in product(columns, stems.get(stem, ())):
            if src != dst:
                yield Pair(src, dst, sources, stem)


def _faint_pairs(plains: Sequence[str]) -> Iterator[Pair]:
    for first, second in _FAINT_MARKS:
        longer = _stems(plains, _SERIES_GOES_ON.get(first, ""))
        for pair in _marked(plains, first, second):
            if _THING.fullmatch(pair.stem) and pair.stem not in longer:
                yield pair
    for one, other in (*_PARTNERS, _TWO_SIDES):
        ones = _named_as(plains, one)
        for ends in product(ones, ones and _named_as(plains, other)):
            yield Pair(min(ends), max(ends), one, "".join(plains[end] for end in ends))
    # One name twice, as in `Person.id|Person.id`. pandas adds `.1` to the second.
    things = [at for at, name in enumerate(plains) if name and _THING.fullmatch(name.rstrip("1"))]
    for src, dst in combinations(things, 2):
        if plains[dst] in (plains[src], plains[src] + "1"):
            yield Pair(src, dst, "twice", plains[src])


def _named_as(plains: Sequence[str], words: str) -> list[int]:
    return [at for at, name in enumerate(plains) if name.removesuffix("id") in words.split()]


def endpoint_pairs(names: Sequence[str]) -> list[Pair]:
    """Every pair of columns that the names offer, but for those that only describe another."""
    plains = list(map(_role_name, names))
    if not any(plains):
        return []
    clear = [pair for marks in _CLEAR_MARKS for pair in _marked(plains, *marks)]
    clear += [pair for pair in _marked(plains, "u", "v") if _IDENTITY.fullmatch(pair.stem)]
    if sum(map(bool, plains)) > 2:
        clear = [pair for pair in clear if not _ATTRIBUTE.search(pair.stem)]
    if not any(_IDENTITY.fullmatch(pair.stem) for pair in clear):  # `source` beside `recipient`
        unlike = product(usual_columns(names, "src"), usual_columns(names, "dst"))
        clear += [Pair(src, dst) for src, dst in unlike]
    pairs = [pair._replace(clear=True) for pair in clear]
    if not any(_IDENTITY.fullmatch(pair.stem) for pair in clear):
        pairs += _faint_pairs(plains)
    keys = [pair for pair in pairs if _KEY.fullmatch(pair.stem)]

    def describes_a_key(pair: Pair) -> bool:
        """As `from_name` and `to_name` do beside `from_id` and `to_id`."""
        rivals = (key for key in keys if key.marks == pair.marks)
        return any(pair not in keys or len(key.stem) < len(pair.stem) for key in rivals)

    return list({pair[:2]: pair for pair in reversed(pairs) if not describes_a_key(pair)}.values())


def are_two_sides(src: str, dst: str) -> bool:
    """Whether two columns name different kinds of thing, as `userId` and `movieId` do."""
    spaces = [re.search(r"(?i):(?:start|end)_id\((.+)\)", name) for name in (src, dst)]
    if spaces[0] and spaces[1]:
        return spaces[0][1] != spaces[1][1]
    return all(_named_as([plain(src), plain(dst)], words) for words in _TWO_SIDES)
