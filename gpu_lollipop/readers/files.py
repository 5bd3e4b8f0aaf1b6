"""Paths, folders, URLs and archives, as a list of byte streams."""

from __future__ import annotations

import glob
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from gpu_lollipop.base.compression import Compression, compression_of, plain_name
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.data.operations import DELETE_WORDS, is_action

KAFKA = "kafka://"
_NOT_DATA = re.compile(r"(readme|licen[cs]e)\b", re.IGNORECASE)
_HIVE_FOLDER = re.compile(r"([^/=.][^/=]*)=([^/]*)")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@dataclass(frozen=True)
class File:
    name: str  # as messages show it
    open_raw: Callable[[], AbstractContextManager[Any]]
    path: str | None = None  # if it is a file of its own on this machine

    @cached_property
    def compression(self) -> Compression | None:
        return compression_of(self.name)

    @cached_property
    def plain_name(self) -> str:
        return plain_name(self.name)

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The decompressed bytes. A failure to read them becomes an InputError."""
        packed = bool(self.compression) or ".zip" in self.name.lower()
        with reading_errors(self.name, packed), ExitStack() as stack:
            stream = stack.enter_context(self.open_raw())
            if self.compression and self.compression.unpack:
                stream = io.BufferedReader(stream)
                if not stream.peek(1):  # which the decompressors would take for an empty text
                    raise EOFError("it has no bytes")
                stream = stack.enter_context(self.compression.unpack(stream))
            yield stream


@contextmanager
def reading_errors(name: str, packed: bool = False) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: no such file") from None
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error)
        if packed and not getattr(error, "errno", None) and not isinstance(error, ConnectionError):
            cause = f"the file is truncated or damaged ({cause})"
        raise InputError(f"{name}: {cause}") from None


def list_files(location: str | os.PathLike[str]) -> list[File]:
    """The files that a path, pattern or URL stands for, in the order to read them."""
    name = os.fspath(location)
    if name.startswith(KAFKA):
        return [File(name, io.BytesIO)]  # which has messages, and no bytes
    with reading_errors(name.partition("?")[0] if "://" in name else name):
        found = _remote(name) if "://" in name else _local(name)
    return [member for file in found for member in _members(file)]


def followed_files(location: str | os.PathLike[str]) -> list[File]:
    """As `list_files`, but between a rotation's two steps a log's name may stand for nothing."""
    path = os.path.expanduser(location)
    absent = "://" not in path and not os.path.exists(path) and not glob.has_magic(path)
    return [File(path, partial(open, path, "rb"), path)] if absent else list_files(location)


def folder_columns(name: str) -> dict[str, str]:
    """The columns that a path such as `op=delete/date=2024-01-31/part-0` gives to its rows."""
    folders = filter(None, map(_HIVE_FOLDER.fullmatch, name.split("/")[:-1]))
    return {unquote(f[1]): unquote(f[2]).replace(_HIVE_NULL, "") for f in folders}


def _local(name: str) -> list[File]:
    path = os.path.expanduser(name)
    paths = []
    for match in [path] if os.path.exists(path) else _matches(glob.glob(path), path):
        if os.path.isdir(match):
            inside = (each for each in Path(match).rglob("*") if each.is_file())
            parts = _parts(match, [each.relative_to(match).as_posix() for each in inside])
            paths += [os.path.join(match, part) for part in parts]
        else:
            paths.append(match)
    return [File(each, partial(open, each, "rb"), each) for each in paths]


def _remote(url: str) -> list[File]:
    from gpu_lollipop.readers.remote import Location

    location = Location(url)
    if location.is_file():
        return [File(location.name, partial(location.open, location.path))]
    paths = []
    is_pattern = glob.has_magic(location.path)
    for match in _matches(location.glob(), location.path) if is_pattern else [location.path]:
        root = match.rstrip("/") + "/"
        if (inside := location.files_in(match)) is None:
            paths.append(match)
        else:
            paths += [root + part for part in _parts(url, [p.removeprefix(root) for p in inside])]
    return [File(location.url_of(each), partial(location.open, each)) for each in paths]


def _matches(paths: Iterable[str], pattern: str) -> list[str]:
    """What a pattern matched, in order, but for files such as _SUCCESS that it did not ask for."""
    asked = _is_hidden(PurePosixPath(pattern).name)
    kept = [path for path in paths if asked or not _is_hidden(PurePosixPath(path).name)]
    if not kept:
        raise FileNotFoundError
    return sorted(kept, key=_reading_order)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and not _HIVE_FOLDER.fullmatch(name)


def _members(file: File) -> list[File]:
    if file.plain_name.endswith((".tar", ".tgz")):
        raise InputError(f"{file.name} is a tar archive; unpack it and name the file of edges")
    if ".zip" not in (PurePosixPath(name).suffix for name in (file.name.lower(), file.plain_name)):
        return [file]
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    return [
        File(f"{file.name}/{name}", partial(_open_member, file, name))
        for name in _parts(file.name, names)
    ]


@contextmanager
def _open_member(file: File, name: str) -> Iterator[Any]:
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        try:
            member = archive.open(name)
        except RuntimeError as error:  # encrypted, or packed by a method that Python lacks
            raise InputError(f"{file.name}: {error}") from None
        with member:
            yield member


def _parts(container: str, names: list[str]) -> list[str]:
    """The names in a folder or archive that hold data, part-2 before part-10."""
    parts = [
        name
        for name in names
        if not any(_is_hidden(piece) or _NOT_DATA.match(piece) for piece in name.split("/"))
    ]
    if not parts:
        raise InputError(f"{container} holds no data files")
    kinds = {}
    for part in parts:
        suffix = PurePosixPath(plain_name(part)).suffix
        kinds[suffix if suffix[1:].isalpha() else ""] = part
    if len(kinds) > 1:
        raise InputError(
            f"{container} holds different kinds of file ({', '.join(sorted(kinds.values()))}); "
            "name the ones to read"
        )
    return sorted(parts, key=_reading_order)


def _reading_order(name: str) -> tuple[list[Any], str]:
    """part-2 before part-10, and op=insert before op=delete, whose rows undo the other's."""

    def last_if_deletes(folder: re.Match[str]) -> str:
        deletes = is_action(folder[1]) and folder[2].lower() in DELETE_WORDS
        return f"{folder[1]}={'~' * deletes}{folder[2]}"

    pieces: list[Any] = re.split("([0-9]+)", _HIVE_FOLDER.sub(last_if_deletes, name))
    pieces[1::2] = map(int, pieces[1::2])
    return pieces, name
