"""The saved-graph format: a zip of NumPy arrays and a JSON manifest. See docs/saved-graphs.md."""

from __future__ import annotations

import hashlib
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from gpu_lollipop.algorithms import kinds
from gpu_lollipop.algorithms.protocol import State
from gpu_lollipop.base import arrow
from gpu_lollipop.base.arrays import Array, module_of, to_host
from gpu_lollipop.base.errors import InputError
from gpu_lollipop.base.wording import Option
from gpu_lollipop.data.times import parse_duration
from gpu_lollipop.engine.log import MOST_EDGES, EdgeLog
from gpu_lollipop.engine.store import Counts, Store
from gpu_lollipop.graph.tracking import ALWAYS_TRACKED, PAGERANK, Tracking
from gpu_lollipop.primitives.layout import Edges

FORMAT, VERSION = "gpu-lollipop graph", 2
MANIFEST = "manifest.json"
# The arrays that go by edge, and how many items an edge has in each.
EDGE_COLUMNS = {"ends": 2, "weight": 1, "time": 1}
# A cluster's edges pass through its client this many at a time.
PIECE_EDGES = 1 << 20
# What a damaged zip, array or manifest raises while it is read.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, KeyError, OSError, OverflowError, RuntimeError, TypeError, ValueError),
)


class Saved(NamedTuple):
    manifest: dict[str, Any]
    arrays: dict[str, Array]


class Column(NamedTuple):
    """An array that need not be in memory all at once."""

    dtype: Any
    length: int
    pieces: Iterable[Array]


def _digest(array: Array) -> str:
    return f"{array.dtype.str} {len(array)} {hashlib.sha256(array).hexdigest()}"


def whole(array: Array) -> Column:
    return Column(array.dtype, len(array), [array])


def _vertex_arrays(store: Store) -> dict[str, Array]:
    count, arrays = store.ids.count, dict[str, Array]()
    if store.ids.text:
        data, offsets = arrow.to_bytes(store.ids.values)
        arrays |= {"id_bytes": data[: offsets[-1]], "id_offsets": offsets}
    else:
        arrays["ids"] = store.ids.values
    if store.clock.window is not None:
        arrays["last_seen"] = store.last_seen[:count]
    return arrays


def describe(options: dict[str, Any], store: Store, tracking: Tracking) -> Saved:
    """All but the edges."""
    state = tracking[PAGERANK].tracker.state()
    arrays, others = _vertex_arrays(store) | state.arrays, []
    for name, (algorithm, tracker) in tracking.items():
        if name not in ALWAYS_TRACKED and (kind := kinds.saved_kind(algorithm)):
            columns, values = tracker.state()
            arrays |= {f"{name}/{column}": array for column, array in columns.items()}
            others.append(
                {"name": name, "kind": kind, "settings": algorithm.settings(), "values": values}
            )
    clock = store.clock
    manifest = {
        "format": FORMAT,
        # The oldest format that holds it all, so that an older release opens it whole or refuses.
        "version": VERSION if others or clock.half_life else 1,
        "options": options
        if clock.half_life
        else {k: options[k] for k in options if k != "half_life"},
        "window_has_unit": clock.window is not None and clock.window.has_unit,
        **({"half_life_has_unit": clock.half_life.has_unit} if clock.half_life else {}),
        "clock": {"now": clock.now, "digits": clock.digits, "dates": clock.dates},
        "counts": asdict(store.counts),
        "kind_fixed": store.kind_fixed,
        "unsigned": store.ids.mark()[1],
        **state.values,
        **({"tracked": others, "columns": list(tracking)} if others else {}),
    }
    return Saved(manifest, arrays)


def write(file: BinaryIO, saved: Saved, edges: dict[str, Column], attachment: Any) -> None:
    json.dumps(attachment)  # if it cannot be saved, that shows before the long part
    columns = edges | {name: whole(array) for name, array in saved.arrays.items()}
    with zipfile.ZipFile(file, "w") as archive:
        digests = {name: _write_column(archive, name, each) for name, each in columns.items()}
        manifest = saved.manifest | {"arrays": digests, "attachment": attachment}
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest))


def _write_column(archive: zipfile.ZipFile, name: str, column: Column) -> str:
    dtype, checksum = np.dtype(column.dtype).str, hashlib.sha256()
    header = {"descr": dtype, "fortran_order": False, "shape": (column.length,)}
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for piece in map(np.ascontiguousarray, map(to_host, column.pieces)):
            member.write(piece.data)
            checksum.update(piece)
    return f"{dtype} {column.length} {checksum.hexdigest()}"


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged, cut short or not a saved graph ({error})") from None


def read(file: BinaryIO, name: str, with_edges: bool = True) -> Saved:
    """Without them, their arrays are empty, and `read_edges` gives them in pieces."""
    with _reporting_damage(name), zipfile.ZipFile(file) as archive:
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] != FORMAT:
            raise ValueError("its manifest names another format")
        if (version := manifest["version"]) <= VERSION:
            too_many = with_edges and _edge_count(manifest) > MOST_EDGES
            arrays = _read_arrays(archive, manifest["arrays"], with_edges and not too_many)
    if version > VERSION:
        raise InputError(
            f"{name} was saved in format {version} by a newer gpu-lollipop; "
            f"this one reads up to format {VERSION}. Upgrade to open it."
        )
    if too_many:
        raise InputError(
            f"{name} has more edges than the {MOST_EDGES:,} that one machine holds; "
            f"open it with {Option('cluster')}"
        )
    if unknown := {entry["kind"] for entry in manifest.get("tracked", ())} - kinds.KINDS.keys():
        raise InputError(
            f"{name} tracks {min(unknown)}, which needs a newer gpu-lollipop. Upgrade to open it."
        )
    return Saved(manifest, arrays)


def read_edges(file: BinaryIO, name: str, saved: Saved) -> Iterator[Edges]:
    """A piece at a time. The checksums are known only after the last."""
    count, digests = _edge_count(saved.manifest), saved.manifest["arrays"]
    checksums = {column: hashlib.sha256() for column in EDGE_COLUMNS if column in digests}
    with _reporting_damage(name), zipfile.ZipFile(file) as archive, ExitStack() as stack:
        members = {each: stack.enter_context(archive.open(f"{each}.npy")) for each in checksums}
        for member in members.values():
            np.lib.format.read_magic(member)
            np.lib.format.read_array_header_1_0(member)
        for first in range(0, count, PIECE_EDGES):
            size, piece = min(PIECE_EDGES, count - first), {}
            for column, member in members.items():
                dtype, items = saved.arrays[column].dtype, size * EDGE_COLUMNS[column]
                piece[column] = np.frombuffer(member.read(items * dtype.itemsize), dtype, items)
                checksums[column].update(piece[column])
            _check_consistent(saved.arrays | piece)
            yield _edges(piece)
        for column, checksum in checksums.items():
            if digests[column].split()[2] != checksum.hexdigest():
                raise ValueError(f"the checksum of {column} does not match")


def _edge_count(manifest: dict[str, Any]) -> int:
    return int(manifest["arrays"]["ends"].split()[1]) // 2


def _edges(arrays: dict[str, Array]) -> Edges:
    ends = arrays["ends"]
    alive = module_of(ends).ones(len(ends) // 2, bool)
    return Edges(ends, alive, arrays.get("weight"), arrays.get("time"))


def _read_arrays(
    archive: zipfile.ZipFile, digests: dict[str, str], with_edges: bool
) -> dict[str, Array]:
    # First, so that a damaged array header never decides how much is allocated.
    if archive.testzip() is not None:
        raise ValueError("a checksum does not match")
    arrays = {}
    for name, digest in digests.items():
        if name in EDGE_COLUMNS and not with_edges:
            arrays[name] = np.zeros(0, digest.split()[0])
            continue
        with archive.open(f"{name}.npy") as member:
            arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
        if _digest(arrays[name]) != digest:
            raise ValueError(f"the checksum of {name} does not match")
    _check_consistent(arrays)
    return arrays


def _check_consistent(arrays: dict[str, Array]) -> None:
    """The kernels trust lengths and vertex numbers, so even a well-formed file's are checked."""
    ends = arrays["ends"]
    vertices = len(arrays["ids"]) if "ids" in arrays else len(arrays["id_offsets"]) - 1
    lengths = dict.fromkeys(("weight", "time"), len(ends) // 2)
    tracked = [name for name in arrays if "/" in name]
    lengths |= dict.fromkeys(("sent", "settled", "last_seen", *tracked), vertices)
    if len(ends) % 2 or any(len(arrays[name]) != lengths[name] for name in lengths.keys() & arrays):
        raise ValueError("its arrays differ in length")
    if len(ends) and not 0 <= ends.min() <= ends.max() < vertices:
        raise ValueError("an edge names a vertex that is not there")


def restore(saved: Saved, store: Store, tracking: Tracking) -> None:
    """Fill those of a new graph that has the saved options."""
    manifest = saved.manifest
    held = _restore_store(saved, store)
    columns = {name: held[name] for name in ("sent", "settled")}
    values = {name: manifest[name] for name in ("base", "seeded")}
    tracking[PAGERANK].tracker.restore(State(columns, values))
    track_again(manifest, tracking)
    for entry in manifest.get("tracked", ()):
        name, prefix = entry["name"], f"{entry['name']}/"
        columns = {key.removeprefix(prefix): held[key] for key in held if key.startswith(prefix)}
        tracking[name].tracker.restore(State(columns, entry["values"]))


def track_again(manifest: dict[str, Any], tracking: Tracking) -> None:
    tracking.saved_order = manifest.get("columns", [])
    for entry in manifest.get("tracked", ()):
        algorithm = kinds.algorithm_of(entry["kind"]).from_settings(entry["settings"])
        tracking.track(entry["name"], algorithm)


def _restore_store(saved: Saved, store: Store) -> dict[str, Array]:
    """Returns the arrays, on the backend."""
    manifest, arrays = saved
    options = manifest["options"]
    text = "id_bytes" in arrays
    ids = (
        arrow.from_bytes(arrays.pop("id_bytes"), arrays.pop("id_offsets"))
        if text
        else arrays.pop("ids")
    )
    if manifest["kind_fixed"]:
        store.fix_kind(text)
    if len(ids):
        store.ids.number(ids, ids, None)
    store.ids.roll_back((len(ids), manifest["unsigned"]))
    held = {name: store.backend.upload(array) for name, array in arrays.items()}
    store.log = EdgeLog(store.backend, _edges(held))
    store.last_seen = held.get("last_seen", store.last_seen)
    store.counts = Counts(**manifest["counts"])
    lengths: dict[str, Any] = {
        name: replace(parse_duration(options[name]), has_unit=manifest[f"{name}_has_unit"])
        for name in ("window", "half_life")
        if options.get(name)
    }
    store.clock = replace(store.clock, **lengths, **manifest["clock"])
    return held
