"""Whether a table of series is long or wide, and which of its columns is which."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.names import plain, time_like_columns, usual_columns
from gpu_lollipop.data.roles import find_column, listed, only_column

_NAMED = {
    "node": re.compile(
        "(?:node|vertex|series|variable|symbol|ticker|sensor|station|gene|account|user)"
        "(?:id|name)?|id|name"
    ),
    "value": re.compile("values?"),
}
_PERIOD = re.compile("year|month|week|day|hour|minute|period|step|timestep|timepoint")
# A frame's index, as pandas and R save it or read it back.
_INDEX = re.compile(r"|index|unnamed\d+|indexlevel\d+")
LONG_HINT = f"if the table is long, name its columns with {Option('node')} and {Option('value')}"


class Shape(NamedTuple):
    time: int
    node: int | None  # None in a wide table, whose header names the nodes
    values: list[int]


def time_columns(names: Sequence[str]) -> list[int]:
    """Those that are named as a time. Far along a wide table, `T` is a ticker."""
    names = [name if at < 3 or len(name) > 2 else "" for at, name in enumerate(names)]
    periods = (at for at, name in enumerate(names) if _PERIOD.fullmatch(plain(name)))
    return usual_columns(names, "time") or time_like_columns(names) or list(periods)


def names_long_columns(names: Sequence[str]) -> bool:
    """Whether any is named as a long table's nodes or values are."""
    return any(role.fullmatch(plain(name)) for role in _NAMED.values() for name in names)


def find_shape(
    names: Sequence[str], chosen: Mapping[str, str | int | None], index: int | None = None
) -> Shape:
    """`chosen` holds the options `node`, `time` and `value`. `index` was a frame's index."""
    roles = {
        role: find_column(names, given, role) for role, given in chosen.items() if given is not None
    }
    if len(set(roles.values())) < len(roles):
        raise InputError(f"{' and '.join(map(str, map(Option, roles)))} must be different columns")
    indexes = [at for at, name in enumerate(names) if _INDEX.fullmatch(plain(name))]
    if "time" not in roles:
        free = ["" if at in roles.values() else name for at, name in enumerate(names)]
        # An index holds a wide table's times. In a long one it may as well hold the nodes.
        first = 0 if roles or index is None or names_long_columns(names) else index
        roles |= only_column("time", names, time_columns(free) or indexes[:1] or [first])
    rest = [at for at in range(len(names)) if at not in indexes and at != roles["time"]]

    named = {
        role: [roles[role]]
        if role in roles
        else [at for at in rest if pattern.fullmatch(plain(names[at])) and at not in roles.values()]
        for role, pattern in _NAMED.items()
    }
    asked = roles.keys() & _NAMED.keys()
    if not (asked or all(named.values()) or (any(named.values()) and len(rest) == 2)):
        return Shape(roles["time"], None, rest)
    for role, other in (("node", "value"), ("value", "node")):
        left = [at for at in rest if at not in named[other]]
        if not named[role] and len(left) != 1:
            raise InputError(f"name the {role} column with {Option(role)}; {listed(names)}")
        roles |= only_column(role, names, named[role] or left)
    return Shape(roles["time"], roles["node"], [roles["value"]])
