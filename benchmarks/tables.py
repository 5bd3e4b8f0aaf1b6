"""Rows as text: a line for the terminal, and a table for the page."""

import math
from collections.abc import Sequence

from benchmarks.bench import Row

_PREFIXES = {-6: "µ", -3: "m", 0: "", 3: "k", 6: "M", 9: "G"}


def amount(value: float, unit: str) -> str:
    value = float(f"{value:.3g}")
    if unit == "x":
        return f"{value if value >= 1 else float(f'{value:.2g}'):g}x"
    scale = 3 * math.floor(math.log10(value) / 3) if value else 0
    scale = min(max(scale, -6 if unit == "s" else 0), 0 if unit == "s" else 9)
    return f"{value / 10**scale:g}{' ' * (unit != '/s')}{_PREFIXES[scale]}{unit}"


def power(value: float) -> str:
    return f"{value:.0e}".replace("e-0", "e-")


def line(row: Row) -> str:
    return "; ".join(f"{column}: {cell}" for column, cell in _cells(row).items())


def table(rows: Sequence[Row]) -> str:
    """As Markdown, without the columns that would be empty."""
    cells = list(map(_cells, rows))
    order = ["Work", "Input", "Ours", *(peer for row in rows for peer in row.peers)]
    order += [column for row in cells for column in row]
    columns = [column for column in dict.fromkeys(order) if any(column in row for row in cells)]
    body = ([row.get(column, "") for column in columns] for row in cells)
    lines = (columns, ["---"] * len(columns), *body)
    return "\n".join(f"| {' | '.join(texts)} |" for texts in lines)


def _cells(row: Row) -> dict[str, str]:
    cells = {"Work": row.work, "Input": row.input, "Ours": amount(row.ours, row.unit)}
    for name, spent in row.peers.items():
        cell = f"{amount(spent, 's')}, {amount(spent / row.ours, 'x')}"
        cells[name] = f"**{cell}**" if spent < row.ours else cell
    cells["L1 error"] = "" if row.error is None else power(row.error)
    return {column: cell for column, cell in (cells | row.more).items() if cell}
