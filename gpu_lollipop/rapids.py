"""Every call to cuDF and cuGraph. Neither is imported until it is needed.

cuDF does not wait for CuPy's current stream, so hand-overs rely on both using the default one.
"""

from __future__ import annotations

import io
import math
import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from gpu_lollipop import arrow, interop
from gpu_lollipop.arrays import Array, on_device
from gpu_lollipop.checking import ORACLE_ERROR, teleport
from gpu_lollipop.errors import BackendError, InputError
from gpu_lollipop.kernels import launch
from gpu_lollipop.power_iteration import scaled_arcs

if TYPE_CHECKING:
    from gpu_lollipop.graph import StreamGraph

_LARGEST_ID = 2**63 - 2  # cuGraph's ids are signed, and it keeps the largest as a marker
_POWERS_OF_TEN = 10 ** np.arange(19, dtype=np.int64)


def _library(name: str) -> Any:
    try:
        library = import_module(name)
    except Exception as error:  # A broken CUDA install fails in many ways, none of them ours.
        raise BackendError(
            f"{name} cannot be imported ({error}). Install it with pip install "
            "'gpu-lollipop[rapids13]' (or [rapids12] if nvidia-smi shows CUDA 12)"
        ) from error
    launch.prepare()  # RAPIDS imports without a GPU, and takes CuPy's memory pool away.
    return library


def _available(name: str) -> bool:
    try:
        launch.prepare()  # first, since importing RAPIDS takes seconds
        _library(name)
    except BackendError:
        return False
    return True


def cudf_available() -> bool:
    return _available("cudf")


def cugraph_available() -> bool:
    return _available("cugraph")


def is_cudf(value: object) -> bool:
    """Whether this is a cuDF frame, series or index."""
    cudf = sys.modules.get("cudf")
    return cudf is not None and isinstance(value, (cudf.DataFrame, cudf.Series, cudf.Index))


def as_series(column: Any) -> Any:
    """A cuDF series or index as a series, since an index cannot count its nulls."""
    cudf = sys.modules["cudf"]
    return cudf.Series(column) if isinstance(column, cudf.Index) else column


def to_cupy(series: Any) -> Array:
    """A view of a column of numbers."""
    if series.null_count:  # cuDF would turn the integers into floats, and round large ids
        raise InputError(f"the column {series.name!r} has missing values")
    return series.to_cupy()


def to_frame(columns: Mapping[str, Array]) -> Any:
    """A cuDF frame with its own copy of these CuPy, NumPy or Arrow columns."""
    cudf = _library("cudf")
    # cuDF shares a device array's memory, so writing to the frame would change a result.
    return cudf.DataFrame(
        {name: column.copy() if on_device(column) else column for name, column in columns.items()}
    )


def read_parquet(
    path: str | os.PathLike[str], columns: Sequence[str], row_groups: Sequence[int] | None = None
) -> dict[str, Array] | None:
    """Columns of a local Parquet file, decoded on the device, as CuPy arrays.

    None leaves the file to Arrow: a column holds nulls or is not plain numbers, or cuDF failed.
    """
    import pyarrow.parquet as pq

    cudf = _library("cudf")
    try:
        with pq.ParquetFile(path) as file:
            kinds = [file.schema_arrow.field(name).type for name in columns]
            groups = list(range(file.num_row_groups) if row_groups is None else row_groups)
            rows = sum(file.metadata.row_group(group).num_rows for group in groups)
        floats = (pa.float32(), pa.float64())
        if not rows or not all(pa.types.is_integer(kind) or kind in floats for kind in kinds):
            return None
        frame = cudf.read_parquet(
            os.fspath(path), columns=list(columns), row_groups=groups, use_pandas_metadata=False
        )
        if len(frame) != rows:  # cuDF takes a name with * in it as a pattern
            return None
        return {name: to_cupy(frame[name]) for name in columns}
    except (KeyError, MemoryError, OSError, OverflowError, RuntimeError, ValueError):
        return None


def read_delimited(lines: bytes, delimiter: str, width: int) -> list[Array] | None:
    """Whole lines of `width` integers each, decoded on the device, as CuPy int64 columns.

    cuDF refuses nothing: it wraps a number that is too large, reads 007, 1.9 and 1e3 as integers,
    and drops surplus fields. So its answer stands only if it accounts for every byte. None leaves
    the lines to Arrow, which reads what else is allowed and words the errors.
    """
    cudf = _library("cudf")
    lines = bytes(lines)
    if not lines.endswith(b"\n"):
        lines += b"\n"
    names = [str(position) for position in range(width)]
    try:
        raw = launch.upload(np.frombuffer(lines, np.uint8))
        rows = int((raw == ord("\n")).sum())
        digits = int((raw - np.uint8(ord("0")) < 10).sum())
        delimiters = int((raw == ord(delimiter)).sum())
        if delimiters != rows * (width - 1) or digits + delimiters + rows != len(lines):
            return None
        frame = cudf.read_csv(
            io.BytesIO(lines),
            sep=delimiter,
            header=None,
            names=names,
            dtype=dict.fromkeys(names, "int64"),
            compression=None,
        )
        if len(frame) != rows:
            return None
        columns = [to_cupy(frame[name]) for name in names]
        # A leading zero or a wrapped number has more digits in the text than in its value.
        return columns if sum(map(_digits_to_write, columns)) == digits else None
    except (MemoryError, OverflowError, RuntimeError, ValueError):
        return None


def _digits_to_write(integers: Array) -> int:
    """The total length of the numbers as text. A negative one counts for nothing."""
    lengths = launch.upload(_POWERS_OF_TEN).searchsorted(integers, side="right")
    return int((lengths + (integers == 0)).sum())


def to_cugraph(graph: StreamGraph) -> Any:
    """The live graph as a `cugraph.MultiGraph` with float64 weights, isolated vertices included.

    Integer ids are kept. cuGraph cannot name an isolated vertex by text, so text ids become
    positions in `graph.vertices()`.
    """
    _library("cugraph")
    ids = graph.vertices()
    ids = arrow.to_numpy(ids) if pa.types.is_integer(ids.type) else np.arange(len(ids))
    if len(ids) and not 0 <= ids.min() <= ids.max() <= _LARGEST_ID:
        raise InputError(
            "cuGraph takes only ids from 0 to 2**63 - 2. Build it from graph.indexed_edges()."
        )
    ids = launch.upload(ids.astype(np.int64))
    src, dst, weight = map(launch.upload, interop.arcs(graph))
    return multigraph(ids, ids[src], ids[dst], weight, directed=graph.directed)


def solve(graph: StreamGraph) -> tuple[Array, Array]:
    """PageRank scores and a component number per vertex, from scratch by cuGraph, as NumPy."""
    cugraph = _library("cugraph")
    import cupy

    jump = teleport(graph)
    if not graph.num_edges:
        return jump, np.arange(graph.num_vertices, dtype=np.int32)
    cupy.get_default_memory_pool().free_all_blocks()  # RAPIDS cannot use what the pool holds idle
    src, dst, weight = map(launch.upload, scaled_arcs(graph))
    ids = cupy.arange(graph.num_vertices, dtype=src.dtype)
    seeds = np.flatnonzero(jump).astype(src.dtype)
    # cuGraph stops on the change per step, and the error is up to alpha / (1 - alpha) times that.
    change = ORACLE_ERROR * (1 - graph.alpha)
    ranks, _ = cugraph.pagerank(
        multigraph(ids, src, dst, weight, directed=True),
        alpha=graph.alpha,
        personalization=to_frame({"vertex": seeds, "values": jump[seeds]}),
        tol=change,
        # Enough steps to converge even if rounding keeps the change above `tol`.
        max_iter=math.ceil(math.log(change / 2, max(graph.alpha, 0.5))),
        fail_on_nonconvergence=False,
    )
    parts = cugraph.weakly_connected_components(undirected_twin(ids, src, dst))
    return by_vertex(ranks, "pagerank", len(ids)), by_vertex(parts, "labels", len(ids))


def multigraph(ids: Array, src: Array, dst: Array, weight: Array, *, directed: bool) -> Any:
    built = _library("cugraph").MultiGraph(directed=directed)
    # Without weights cuGraph would work in float32.
    built.from_cudf_edgelist(
        to_frame({"source": src, "destination": dst, "weight": weight}),
        edge_attr="weight",
        store_transposed=True,
        symmetrize=False,  # cuGraph would average the weights of u-v and v-u, not keep both
        vertices=_series(ids),
    )
    return built


def undirected_twin(ids: Array, src: Array, dst: Array) -> Any:
    """cuGraph finds components only in a graph that was built undirected."""
    twin = _library("cugraph").Graph(directed=False)
    twin.from_cudf_edgelist(to_frame({"source": src, "destination": dst}), vertices=_series(ids))
    return twin


def _series(ids: Array) -> Any:
    return _library("cudf").Series(ids)


def by_vertex(frame: Any, name: str, count: int) -> Array:
    """cuGraph's rows come in an order of its own."""
    vertices, values = (frame[column].to_numpy() for column in ("vertex", name))
    if len(vertices) != count:
        raise BackendError(f"cuGraph returned {len(vertices)} vertices of {count}")
    return values[np.argsort(vertices)]
