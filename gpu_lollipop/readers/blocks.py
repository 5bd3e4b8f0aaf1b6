"""Bytes, from a file or as they arrive, cut into blocks of whole lines."""

from __future__ import annotations

import codecs
import io
import os
import select
import sys
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.readers.files import File

# Large enough to hide the cost of each call into Arrow, small enough to be parsed in cache.
BLOCK_BYTES = 2 << 20
# A file's blocks start small and grow, so that a short file too is shared among the cores.
FIRST_BLOCK_BYTES = 192 << 10
# An adjacency row with five million neighbours fits.
LONGEST_LINE = 64 << 20
# How long live input may collect before it is handed on, and how often silence is reported.
FLUSH_SECONDS = 0.1
# Counting a block's lines is quicker than splitting off more than this many.
SPLIT_LINES = 1000
# Stands for bytes that are not text, as it is none itself.
MARK = b"\0"
_MARKING = "gpu-lollipop-mark"
codecs.register_error(_MARKING, lambda error: (MARK.decode(), getattr(error, "end", 0)))


class Block(NamedTuple):
    """Lines in UTF-8, each ending in a line feed. With no data: a live input has gone quiet."""

    data: bytes
    first_line: int
    unfinished: bool = False  # it is the input's last line, which had no line feed

    def after(self, lines: int) -> Block:
        if not lines:
            return self
        if lines > SPLIT_LINES and lines >= count_byte(self.data, "\n"):
            return Block(b"", self.first_line + lines)
        rest = self.data.split(b"\n", lines)
        return Block(rest[lines] if lines < len(rest) else b"", self.first_line + lines)

    def before(self, line: int) -> Block:
        rest = self.after(max(line - self.first_line, 0)).data
        return Block(self.data[: len(self.data) - len(rest)], self.first_line)

    def without_marked(self) -> tuple[Block, list[int]]:
        """With the lines that hold a `MARK` left empty, and their numbers."""
        if MARK not in self.data:
            return self, []
        lines = self.data.split(b"\n")
        marked = [number for number, line in enumerate(lines, self.first_line) if MARK in line]
        data = b"\n".join(b"" if MARK in line else line for line in lines)
        return Block(data, self.first_line), marked

    def head(self, lines: int, characters: int | None = None) -> list[str]:
        return [line.decode()[:characters] for line in self.data.split(b"\n", lines)[:-1]]


def count_byte(data: bytes, byte: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))  # 10x bytes.count


def block_of(lines: Iterable[str], first_line: int = 1) -> Block:
    return Block("\n".join([*lines, ""]).encode(), first_line)


def not_text(encoding: str | None, cause: str = "is not valid") -> str:
    return (
        f"the file {cause} {encoding or 'UTF-8'} text; "
        f"name its {Option('encoding')} (cp1252, utf-16), or give an archive its suffix"
    )


def to_blocks(
    chunks: Iterable[bytes], name: str, encoding: str | None, marking: bool = False
) -> Iterator[Block]:
    """Whole lines from chunks of bytes. A last line with no end counts once the chunks stop.

    Bytes that are not text are an error, or with `marking` become a `MARK`.
    """
    characters = codecs.getincrementaldecoder(encoding or "utf-8")(
        _MARKING if marking else "strict"
    )
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    line, unfinished = 1, b""

    def decode(chunk: bytes, final: bool = False) -> bytes:
        # Plain ASCII would come out as it went in, at a fifth of the cost of reading the file.
        plain = not encoding and chunk.isascii() and b"\r" not in chunk
        try:
            unchanged = plain and decoder.getstate() == (b"", 0)
            data = chunk if unchanged else decoder.decode(chunk, final).encode()
        except UnicodeError as error:
            before, cause = chunk[: getattr(error, "start", 0)], "is not valid"
        else:
            if marking or MARK not in data:
                return data
            before, cause = data[: data.index(MARK)], "holds a zero byte, so it is not"
        place = line + before.count(b"\n")
        raise InputError(f"{name}, line {place}: {not_text(encoding, cause)}")

    for chunk in chunks:
        data = decode(chunk)
        if line == 1:
            data, unfinished = (unfinished + data).removeprefix(codecs.BOM_UTF8), b""
        room = LONGEST_LINE - len(unfinished)
        if len(data) > room and data.find(b"\n", 0, room + 1) < 0:
            raise InputError(
                f"{name}, line {line}: longer than the limit, {LONGEST_LINE >> 20} MiB"
            )
        if end := data.rfind(b"\n") + 1:
            data, unfinished = unfinished + memoryview(data)[:end], data[end:]
        else:
            data, unfinished = b"", unfinished + data
        if data or not chunk:
            yield Block(data, line)
            line += count_byte(data, "\n")
    if last := unfinished + decode(b"", final=True):
        yield Block(last.removesuffix(b"\n") + b"\n", line, not last.endswith(b"\n"))


def file_chunks(file: File) -> Iterator[bytes]:
    size = FIRST_BLOCK_BYTES
    with file.open() as stream:
        while chunk := stream.read(min(size, BLOCK_BYTES)):
            yield chunk
            size += len(chunk) // 4


def line_of(file: File, encoding: str | None, text: str) -> int | None:
    """The first line that holds the text, found by reading the file again."""
    for block in to_blocks(file_chunks(file), file.name, encoding):
        if (at := block.data.find(text.encode())) >= 0:
            return block.first_line + block.data.count(b"\n", 0, at)
    return None


def standard_input_chunks() -> Iterator[bytes]:
    """What arrives within each short wait, which may be nothing.

    Reading only on demand is what bounds memory: a fast producer blocks on the full pipe.
    """
    try:
        descriptor = sys.stdin.fileno()
    except OSError:  # replaced by a stream in memory, which never has to be waited for
        yield from iter(lambda: sys.stdin.buffer.read(BLOCK_BYTES), b"")
        return
    while True:
        chunk, deadline = bytearray(), time.monotonic() + FLUSH_SECONDS
        while len(chunk) < BLOCK_BYTES and (wait := deadline - time.monotonic()) > 0:
            if select.select([descriptor], [], [], wait)[0]:
                piece = os.read(descriptor, BLOCK_BYTES)
                if not piece:
                    yield bytes(chunk)
                    return
                chunk += piece
        yield bytes(chunk)
