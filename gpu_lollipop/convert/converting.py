"""Rewriting an input in another format, and saying whatever that format cannot hold."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from gpu_lollipop.base import arrow
from gpu_lollipop.base.atomic import check_outputs, is_stream, staging, writing
from gpu_lollipop.base.compression import COMPRESSIONS, compressing
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.convert.edge_lists import event_table
from gpu_lollipop.convert.edge_table import EdgeTable
from gpu_lollipop.convert.formats import Format, Layout, choose_format, named_format
from gpu_lollipop.data.events import Events, concat
from gpu_lollipop.readers import ReadOptions, open_events
from gpu_lollipop.writers import tables, text

MAX_PARTS = 100_000  # far above real use; a slip of the finger must not fill a disk's inodes
_MST, _SORT_TIME, _SPLIT = map(Option, ("mst", "sort_time", "split"))
_PART_NAME = re.compile(r"part-\d+(-mst)?(-adj)?(\.[a-z0-9]+){1,2}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversion:
    to: str | None = None
    directed: bool | None = None  # None: as the file says, else directed
    sort_time: bool = False
    shuffle: int | None = None  # a seed
    split: int | None = None
    mst: bool = False
    seed: int = 0


def convert(inputs: Sequence[str], output: str, reading: ReadOptions, how: Conversion) -> list[str]:
    """Write `inputs` to `output`. Returns the wording of what was read, changed and written."""
    format = choose_format(output, how.to)
    _check_request(format, how)
    read_too = [path for path in (reading.only, reading.vertices) if isinstance(path, str)]
    id_list = [f"{Path(output)}.ids.csv"] if format.name == "mtx" and not is_stream(output) else []
    paths = [output] if how.split is None else _part_paths(output, format, how.split, inputs)
    missing_folder = how.split is not None and not Path(output).is_dir()
    check_outputs([*([output] if missing_folder else paths), *id_list], [*inputs, *read_too])

    graph, notes = _read(inputs, reading, how.directed)
    graph = _transform(graph, format, how, notes)
    _check_ids(graph, format)
    notes += _losses(graph, format, output)
    unheld = [name for name in ("weight", "time") if graph.has(name) and name not in format.holds]
    graph.drop(unheld)

    files = _divide(format.layout(graph), paths)
    if format.name == "mtx" and not _numbered_from_one(graph):
        notes.append(
            f"Matrix Market numbers its vertices from 1, so the ids were renumbered in ascending "
            f"order{''.join(f'; {path} lists them' for path in id_list)}."
        )
        files |= dict.fromkeys(id_list, _id_list(graph))
    if missing_folder:
        Path(output).mkdir()
    _write(files)
    if how.split is not None:
        for stale in set(_earlier_parts(Path(output))) - set(map(Path, paths)):
            stale.unlink()
    noun = "event" if graph.has("op") else "edge"
    what = f"{len(graph.rows):,} {noun}{'s' * (len(graph.rows) != 1)}"
    where = output if how.split is None else f"{how.split:,} parts in {output}"
    return [*notes, f"Wrote {what} to {where} as {format.name}."]


def _check_request(format: Format, how: Conversion) -> None:
    if how.sort_time and how.shuffle is not None:
        raise InputError(
            f"{_SORT_TIME} and {Option('shuffle')} each set the order of the rows; give one"
        )
    if how.mst and "weight" not in format.holds:
        raise InputError(
            f"{_MST} makes weights, which {format.name} cannot hold; use {Option('to', 'wadj')}"
        )
    if how.split is not None and not 1 <= how.split <= MAX_PARTS:
        raise InputError(f"{_SPLIT} takes from 1 to {MAX_PARTS:,} parts, not {how.split:,}")


def _part_paths(output: str, format: Format, count: int, inputs: Sequence[str]) -> list[str]:
    folder = Path(output)
    if is_stream(output) or folder.is_file():
        raise InputError(f"{_SPLIT} writes a folder of parts, and {output} is not a folder")
    if folder.is_dir():
        check_outputs(_earlier_parts(folder), inputs)
        for entry in sorted(folder.iterdir()):
            if not entry.name.startswith((".", "_")) and not _PART_NAME.fullmatch(entry.name):
                raise InputError(
                    f"{output} holds {entry.name}, which would be read as one of the parts; "
                    f"give {_SPLIT} a folder of its own"
                )
    packing = folder.suffix if folder.suffix.lower() in COMPRESSIONS else ""
    suffix, width = format.suffixes[0] + packing, len(str(count))
    return [str(folder / f"part-{part:0{width}}{suffix}") for part in range(1, count + 1)]


def _earlier_parts(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if _PART_NAME.fullmatch(entry.name)]


def _read(
    inputs: Sequence[str], reading: ReadOptions, directed: bool | None
) -> tuple[EdgeTable, list[str]]:
    with open_events(list(inputs), replace(reading, sort_time=False)) as source:
        batches = [batch for batch in source.batches() if len(batch)]
        declared = source.vertices
        if directed is None:
            directed = source.directed is not False
        notes = list(source.notes)
    no_ids = np.empty(0, np.int64) if declared is None else declared[:0]
    rows = event_table(concat(batches) if batches else Events(no_ids, no_ids))
    if "op" in rows.column_names and not pc.any(pc.equal(rows["op"], text.scalar("d"))).as_py():
        rows = rows.drop_columns("op")
    vertices = arrow.as_arrow(no_ids if declared is None else declared)
    return EdgeTable(rows, vertices.cast(rows["src"].type), directed), notes


def _transform(graph: EdgeTable, format: Format, how: Conversion, notes: list[str]) -> EdgeTable:
    if how.sort_time:
        if not graph.has("time") and len(graph.rows):
            raise InputError(f"{_SORT_TIME} needs a time column; name it with {Option('time')}")
        graph = graph.in_time_order() if graph.has("time") else graph
    if graph.has("op") and (cause := _against_deletes(format, how)):
        graph = graph.final()
        notes.append(f"{cause}, so this is the final graph, with the deletes applied.")
    if how.mst:
        before = graph
        graph = graph.for_spanning_tree(how.seed)
        if merged := len(before.rows) - len(graph.rows):
            notes.append(f"{_MST} left out {merged:,} edges that repeat a pair of vertices.")
        if before.has("weight"):
            notes.append(f"{_MST} replaced the input's weights.")
    if how.shuffle is not None:
        graph = graph.shuffled(how.shuffle)
    return graph


def _against_deletes(format: Format, how: Conversion) -> str | None:
    if "op" not in format.holds:
        return f"The {format.name} format cannot hold deletes (log, csv and parquet can)"
    if how.mst:
        return f"{_MST} needs a fixed set of edges"
    return None if how.shuffle is None else "Shuffling could put a delete before its add"


def _check_ids(graph: EdgeTable, format: Format) -> None:
    if format.bad_id is None or not arrow.is_text(graph.declared):
        return
    written = [graph.rows["src"], graph.rows["dst"]]
    for ids in [graph.vertices] if "isolated" in format.holds else written:
        if (bad := text.first_match(ids, format.bad_id)) is not None:
            raise InputError(
                f"the id {bad!r} would not read back from {format.name}; "
                "Parquet holds any id, and CSV, Pajek and GraphML hold spaces and quotes"
            )


def _losses(graph: EdgeTable, format: Format, output: str) -> Iterator[str]:
    """What the file will not hold, and the options that reading it back will need."""
    for column in ("weight", "time"):
        if graph.has(column) and column not in format.holds:
            yield f"The {format.name} format cannot hold the {column}s, so they are left out."
    if "isolated" not in format.holds and graph.isolated:
        yield (
            f"The {format.name} format cannot hold vertices with no edge, so {graph.isolated:,} "
            "are left out; adj, pajek, mtx and graphml keep them."
        )
    options = []
    if named_format(output) is not format and format.name in ("adj", "wadj"):
        options.append(Option("format", format.name))
    if not graph.directed and format.name in ("adj", "wadj"):
        yield "Each undirected edge is listed at both ends: read it back as directed."
    elif not graph.directed and "direction" not in format.holds:
        options.append(Option("directed", False))
    if format.name not in ("parquet", "mtx") and _only_digits(graph):
        options.append(Option("ids", "text"))
    if options:
        yield f"Read it back with {' '.join(map(str, options))}."


def _only_digits(graph: EdgeTable) -> bool:
    """Whether the ids are text that a reader would take for integers."""
    if not arrow.is_text(graph.declared):
        return False
    return bool(pc.all(pc.match_substring_regex(graph.vertices, r"^(0|-?[1-9]\d*)$")).as_py())


def _numbered_from_one(graph: EdgeTable) -> bool:
    ids = graph.vertices
    return not arrow.is_text(ids) and np.array_equal(arrow.to_numpy(ids), np.arange(len(ids)) + 1)


def _id_list(graph: EdgeTable) -> Layout:
    rows = text.table({"number": np.arange(len(graph.vertices)) + 1, "vertex": graph.vertices})
    return Layout(rows, lambda rows, stream: stream.write(tables.csv_bytes(rows)))


def _divide(layout: Layout, paths: list[str]) -> dict[str, Layout]:
    bounds = [len(layout.rows) * part // len(paths) for part in range(len(paths) + 1)]
    return {
        path: Layout(layout.rows[start:stop], layout.write)
        for path, start, stop in zip(paths, bounds, bounds[1:], strict=False)
    }


def _write(files: dict[str, Layout]) -> None:
    """No file is replaced until all are written."""
    with staging(list(files)) as drafts:
        for draft, (path, layout) in zip(drafts, files.items(), strict=True):
            with writing(draft, path) as file, compressing(file, path) as stream:
                layout.write(layout.rows, stream)
