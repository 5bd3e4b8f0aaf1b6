"""Short streams that reach every kernel, for tools that slow kernels down a hundredfold.

`python -m tests.small_cases` runs them on the GPU, for compute-sanitizer.
"""

import numpy as np

import gpu_lollipop as gl

VERTICES, BATCH = 300, 900
OPTIONS = (
    {},
    {"directed": False, "window": 2 * BATCH},
    {"multigraph": False, "personalization": {0: 1.0, 5: 2.0}},
)


def results(backend, options, weighted):
    """Everything that must be the same on both backends, after each of a few batches."""
    random = np.random.default_rng(7)
    graph = gl.StreamGraph(backend=backend, tol=1e-4, **options)
    clock = 0
    for size in (BATCH, 3, BATCH, 40, BATCH, 1):
        # Cubes crowd the low ids, which gives hubs, parallel edges and a sparse fringe.
        src, dst = (VERTICES * random.random((2, size)) ** 3).astype(np.int64)
        src[: size // 3] = 0
        weight = random.choice([0, 1e-3, 1, 1e9], size) if weighted else None
        graph.add_edges(src, dst, weight, time=clock + np.arange(size))
        clock += size
        yield _state(graph)
        graph.remove_edges(src[::2].copy(), dst[::2].copy())
        yield _state(graph)


def _state(graph):
    ranks, parts = graph.pagerank(), graph.components()
    return ranks.to_dict(), ranks.error_bound, ranks.rounds, parts.to_dict(), graph.num_edges


def check():
    for options in OPTIONS:
        for weighted in (False, True):
            on_each = (results(backend, options, weighted) for backend in ("gpu", "cpu"))
            for step, (on_gpu, on_cpu) in enumerate(zip(*on_each, strict=True)):
                if on_gpu != on_cpu:
                    raise AssertionError(f"the bits differ: {options}, {weighted=}, {step=}")


if __name__ == "__main__":
    import cupy

    # Inside a pooled block, memcheck cannot tell where one array ends.
    cupy.cuda.set_allocator(None)
    check()
