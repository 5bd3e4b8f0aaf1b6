"""A graph at one moment with its exact answers, against which every contender is verified."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

import gpu_lollipop as gl
from gpu_lollipop.algorithms.pagerank import power_iteration
from gpu_lollipop.base.arrays import Array, module_of, on_device, to_host
from gpu_lollipop.verify import checking

ALPHA = 0.85
# The exact answer is this much closer to the truth than the error that it has to measure.
EXACT_SHARE = 0.01
# Below this, float64 sums over a hub cannot tell errors apart.
LEAST_ERROR = 1e-11
# Edges are verified this many at a time, so that a card can hold the graph and its checks.
PIECE_EDGES = 1 << 25


class WrongAnswerError(Exception):
    pass


def verify(holds: bool, fault: str) -> None:
    if not holds:
        raise WrongAnswerError(fault)


def verify_results(graph: gl.StreamGraph, *results: gl.Result) -> None:
    """For any kind of graph and result, as `run --check` does."""
    verdict = checking.check(graph, *results)
    verify(verdict.ok, verdict.message)


@dataclass(frozen=True)
class Edges:
    """An unweighted directed multigraph on vertices 0 to `vertices` - 1, on the host or device.

    `edges @ scores` is what each vertex receives when every vertex shares out its score.
    """

    vertices: int
    src: Array
    dst: Array

    def transition(self) -> Any:
        """Entry (v, u) is the share of u's rank that goes to v. Built anew for each call."""
        sparse = import_module("cupyx.scipy.sparse" if on_device(self.src) else "scipy.sparse")
        xp, count = module_of(self.src), self.vertices
        share = 1.0 / xp.maximum(xp.bincount(self.src, minlength=count), 1)
        return sparse.csr_matrix((share[self.src], (self.dst, self.src)), shape=(count, count))

    def __matmul__(self, scores: Array) -> Array:
        if not on_device(scores):
            return self._matrix @ scores
        xp, sent = module_of(scores), scores / self._out_degree
        return sum(
            xp.bincount(dst, weights=sent[src], minlength=self.vertices)
            for src, dst in self._pieces()
        )

    @cached_property
    def roots(self) -> Array:
        """The least vertex of each one's component, by hooking roots and jumping pointers."""
        xp = module_of(self.src)
        roots = xp.arange(self.vertices, dtype=np.int32)
        for src, dst in self._pieces():
            while True:
                src, dst = roots[src], roots[dst]
                apart = (src != dst).nonzero()[0]
                if not len(apart):
                    break
                src, dst = src[apart], dst[apart]
                xp.minimum.at(roots, xp.maximum(src, dst), xp.minimum(src, dst))
                while (roots != (above := roots[roots])).any():
                    roots = above
        return to_host(roots)

    @cached_property
    def _matrix(self) -> Any:
        return self.transition()

    @cached_property
    def _out_degree(self) -> Array:
        xp = module_of(self.src)
        counts = (xp.bincount(src, minlength=self.vertices) for src, _ in self._pieces())
        return xp.maximum(sum(counts), 1)

    def _pieces(self) -> Iterator[tuple[Array, Array]]:
        for at in range(0, len(self.src), PIECE_EDGES):
            yield self.src[at : at + PIECE_EDGES], self.dst[at : at + PIECE_EDGES]


@dataclass(frozen=True)
class Problem:
    edges: Edges
    allowed_error: float  # ours, as measured: what a peer has to match
    guess: Array | None = None
    previous: Array | None = None  # the exact scores before the batch, for a peer to start from

    @classmethod
    def of(cls, graph: gl.StreamGraph, ranks: gl.Ranks) -> Problem:
        """The graph as it stands, once our scores for it are verified."""
        src, dst, _ = graph.indexed_edges()
        scores = module_of(src).asarray(ranks.scores)
        problem = cls(Edges(len(ranks), src, dst), ranks.error_bound, scores)
        error = problem.error_of(scores)
        # The exact answer was only as close as the bound asked for.
        while error < problem.allowed_error / 10 and problem.allowed_error > LEAST_ERROR:
            problem = problem.within(max(error, LEAST_ERROR))
            error = problem.error_of(scores)
        verify(
            error <= ranks.error_bound + LEAST_ERROR, f"our error of {error:g} is over its bound"
        )
        return problem.within(max(error, LEAST_ERROR))

    @classmethod
    def solved(
        cls,
        graph: gl.StreamGraph,
        ranks: gl.Ranks,
        parts: gl.Components,
        previous: Array | None = None,
    ) -> Problem:
        """The same, with our components verified too."""
        problem = replace(cls.of(graph, ranks), previous=previous)
        verify(problem.same_components(parts.roots), "our components are wrong")
        return problem

    def within(self, error: float) -> Problem:
        return replace(self, allowed_error=error, guess=self.exact)

    def simple(self) -> Problem:
        """Without parallel edges."""
        pairs = np.unique(self.edges.src.astype(np.int64) << 32 | self.edges.dst)
        edges = Edges(self.edges.vertices, pairs >> 32, pairs & 0xFFFFFFFF)
        return Problem(edges, self.allowed_error)

    def uniform(self) -> Array:
        return module_of(self.edges.src).full(self.edges.vertices, 1 / self.edges.vertices)

    def warm_start(self) -> Array:
        """The previous scores, with an even share for each new vertex. It sums to 1."""
        start = self.uniform()
        if self.previous is not None:
            start[: len(self.previous)] = self.previous * (len(self.previous) / len(start))
        return start

    @cached_property
    def exact(self) -> Array:
        scores = self.uniform() if self.guess is None else self.guess
        closeness = EXACT_SHARE * self.allowed_error
        steps = power_iteration.iterate(self.edges, self.uniform(), ALPHA, scores, closeness)
        for iterate, _ in steps:
            scores = iterate
        return scores

    def error_of(self, scores: Array) -> float:
        return float(abs(module_of(self.edges.src).asarray(scores) - self.exact).sum())

    def same_components(self, labels: Array) -> bool:
        roots, labels = self.edges.roots, to_host(labels)
        names = labels[roots == np.arange(len(roots))]
        return np.array_equal(labels[roots], labels) and len(np.unique(names)) == len(names)
