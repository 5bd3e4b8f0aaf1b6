"""Choosing the reader for an input, and running its jobs."""

from __future__ import annotations

import io
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import chain
from typing import cast

from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.cells import SAMPLE_ROWS
from gpu_lollipop.readers import blocks
from gpu_lollipop.readers.blocks import Block
from gpu_lollipop.readers.directions import settle_direction
from gpu_lollipop.readers.files import KAFKA, File
from gpu_lollipop.readers.json_records import read_json_array
from gpu_lollipop.readers.layout import MOST_LEADING_COMMENTS, is_comment, sample_of
from gpu_lollipop.readers.line_formats import LINE_FORMATS, read_lines
from gpu_lollipop.readers.reading import Job, Part, Reading, run_jobs
from gpu_lollipop.readers.recognising import format_by_content, format_by_name, format_by_start

STANDARD_INPUT = File("standard input", lambda: nullcontext(sys.stdin.buffer))


def _reader(module: str, function: str, **options: bool) -> Callable[..., Iterator[Job]]:
    """Imported on first use: a short run needs one format, and would wait for them all."""

    def read(source: object, reading: Reading) -> Iterator[Job]:
        reader = getattr(import_module(f"gpu_lollipop.readers.{module}"), function)
        return cast(Iterator[Job], reader(source, reading, **options))

    return read


TEXT_READERS: dict[str, Callable[[Iterator[Block], Reading], Iterator[Job]]] = {
    **{format: partial(read_lines, opener) for format, opener in LINE_FORMATS.items()},
    "adj": _reader("adjacency", "read_adjacency"),
    "wadj": _reader("adjacency", "read_adjacency", weighted=True),
    "pajek": _reader("pajek", "read_pajek"),
    "mtx": _reader("matrix_market", "read_matrix_market"),
}
FILE_READERS: dict[str, Callable[[File, Reading], Iterator[Job]]] = {
    "parquet": _reader("tables", "read_parquet"),
    "arrow": _reader("tables", "read_arrow"),
    "excel": _reader("workbooks", "read_workbook"),
    "graphml": _reader("graphml", "read_graphml"),
}
_TELLING_BYTES = 1 << 10
_PIPE = "pipe"  # in a bookmark


def read_file(file: File, reading: Reading, is_last: bool = False) -> Iterator[Part]:
    """The file's parts in order. By the first of them, `reading.live` is settled."""
    if file.name.startswith(KAFKA):
        from gpu_lollipop.readers.kafka import read_topic

        parts = read_topic(file.name, reading)
    else:
        format = reading.options.format or format_by_name(file, reading)
        if is_last and reading.options.follow and file is not STANDARD_INPUT:
            from gpu_lollipop.readers.following import follow_file
            from gpu_lollipop.readers.live_lines import check_followable

            check_followable(format, reading)
            parts = follow_file(file, reading, format)
        else:
            parts = _parts(file, reading, format, is_last and reading.continuation.resumable)
    yield from settle_direction(parts, reading)
    for check in reading.final_checks:
        check()


def _parts(file: File, reading: Reading, format: str | None, may_grow: bool) -> Iterator[Part]:
    options, piped = reading.options, file is STANDARD_INPUT

    def text_of(chunks: Iterator[bytes]) -> Iterator[Block]:
        for block in blocks.to_blocks(chunks, file.name, options.encoding, marking=piped):
            if block.unfinished and may_grow:
                reading.unfinished_line = block.first_line
            yield block

    chunks = blocks.standard_input_chunks() if piped else blocks.file_chunks(file)
    if piped and _PIPE in reading.continuation.bookmark:
        return _pipe_parts(text_of(chunks), reading, None)
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start) >= _TELLING_BYTES or (start and piped):
            break
    format = format or format_by_start(start)
    chunks = chain([start], chunks)
    if format is not None and format not in TEXT_READERS:
        return run_jobs(_binary_jobs(file, chunks, format, reading), reading)
    text = text_of(chunks)
    first = _first_rows(text, reading, waiting=piped)
    format, text = format or format_by_content(first, reading), chain([first], text)
    # The other formats declare vertices or direction as they go, so are read to their end first.
    if piped and format in LINE_FORMATS:
        return _pipe_parts(text, reading, format)
    if piped:
        text = _unmarked(text, reading, options.encoding)
    if file.path and os.path.isfile(file.path):
        reading.line_of = partial(blocks.line_of, file, options.encoding)
    reading.options = replace(options, encoding=None)  # the blocks are in UTF-8
    if format not in TEXT_READERS:
        return run_jobs(read_json_array((block.data for block in text), reading), reading)
    _check_sides(format, reading)
    return run_jobs(TEXT_READERS[format](text, reading), reading)


def _pipe_parts(text: Iterator[Block], reading: Reading, format: str | None) -> Iterator[Part]:
    from gpu_lollipop.readers.live_lines import LiveLines

    lines = LiveLines(reading, format)
    for part in chain(lines.resume(reading.continuation.bookmark.get(_PIPE)), lines.read(text)):
        yield part._replace(bookmark={_PIPE: lines.layout} if lines.layout else None)


def _unmarked(text: Iterator[Block], reading: Reading, encoding: str | None) -> Iterator[Block]:
    for block in text:
        if marked := block.without_marked()[1]:
            raise reading.error(marked[0], blocks.not_text(encoding))
        yield block


def _check_sides(format: str, reading: Reading) -> None:
    if reading.options.bipartite and format in ("pajek", "graphml"):
        cause = f"{Option('bipartite', True)} does not apply: here every vertex has its own id"
        raise reading.error(None, cause)


def _binary_jobs(
    file: File, chunks: Iterator[bytes], format: str, reading: Reading
) -> Iterator[Job]:
    _check_sides(format, reading)
    if format == "json":
        return read_json_array(chunks, reading)
    if file is STANDARD_INPUT or (file.path and not os.path.isfile(file.path)):  # a pipe
        file = File(file.plain_name, partial(io.BytesIO, b"".join(chunks)))
    return FILE_READERS[format](file, reading)


def _first_rows(rest: Iterator[Block], reading: Reading, waiting: bool) -> Block:
    """Enough of the start to tell the layout by: many rows, or what a live input has so far."""
    first, began = Block(b"", 1), None
    for block in rest:
        first = Block(first.data + block.data, 1)
        lines = sample_of(first)
        if all(map(is_comment, lines)):
            if len(lines) > MOST_LEADING_COMMENTS or len(first.data) > blocks.LONGEST_LINE:
                raise reading.error(len(lines), "still no row, only comments and empty lines")
            continue
        if len(lines) >= SAMPLE_ROWS or len(first.data) > blocks.LONGEST_LINE:
            break
        began = began or time.monotonic()
        if waiting and time.monotonic() - began >= blocks.FLUSH_SECONDS:
            break
    return first
