"""What a report needs to remember of a run, in memory that does not grow with its length."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeAlias

from gpu_lollipop.changes import changes_between

if TYPE_CHECKING:
    from gpu_lollipop.replaying import Snapshot

VertexId: TypeAlias = int | str

MAX_POINTS = 512  # about one for every two pixels of a chart
KEPT_PLACES = 50  # of each snapshot, so that a leader's line starts well before it leads
MAX_LISTED = 50  # rows in a table
MAX_WATCHED = 40  # more lines than this cannot be told apart


@dataclass(frozen=True, slots=True)
class Point:
    """One snapshot, with the worst bound and latency of those thinned out just before it."""

    time: int | float | datetime | None
    events: int
    vertices: int
    edges: int
    components: int
    largest_component: int
    error_bound: float
    rounds: int
    seconds: float
    leaders: list[VertexId]  # best first
    scores: list[float]
    watched: list[float | None]  # None while the vertex is not in the graph

    def after(self, earlier: Point) -> Point:
        return replace(
            self,
            error_bound=max(self.error_bound, earlier.error_bound),
            seconds=max(self.seconds, earlier.seconds),
        )


class History:
    """Up to `MAX_POINTS` evenly spaced snapshots, which always include the first and the last.

    `top` is the length of the report's tables, with 0 for as long as they go.
    """

    def __init__(self, top: int = 10, watch: Iterable[VertexId] = ()) -> None:
        self.top = min(top, MAX_LISTED) or MAX_LISTED
        self.watch = list(dict.fromkeys(watch))
        self.points: list[Point] = []
        self.count = 0  # snapshots added
        self.stride = 1  # snapshots for each point
        self.seconds = 0.0
        self._latest: Snapshot | None = None
        self._before_latest: Snapshot | None = None
        self._changes: dict[str, Any] | None = None

    def add(self, snapshot: Snapshot) -> None:
        ranks = snapshot.pagerank
        leaders = ranks.top(KEPT_PLACES)
        point = Point(
            **snapshot.properties(),
            leaders=[vertex for vertex, _ in leaders],
            scores=[float(score) for _, score in leaders],
            watched=[float(ranks[v]) if v in ranks else None for v in self.watch[:MAX_WATCHED]],
        )
        if self.count and (self.count - 1) % self.stride:  # the last point only stood in as last
            point = point.after(self.points.pop())
        self.points.append(point)
        self.count += 1
        self.seconds += snapshot.seconds
        if len(self.points) > MAX_POINTS:
            pairs = zip(self.points[1::2], self.points[2::2], strict=True)
            self.points = [self.points[0], *(kept.after(dropped) for dropped, kept in pairs)]
            self.stride *= 2
        self._before_latest, self._latest, self._changes = self._latest, snapshot, None

    @property
    def changes(self) -> dict[str, Any] | None:
        """The fields of `Changes` for the last two snapshots, worked out only when asked for."""
        if self._before_latest is not None and self._latest is not None:
            self._changes = asdict(changes_between(self._before_latest, self._latest, self.top))
            self._before_latest = None
        return self._changes

    def state(self) -> dict[str, Any]:
        """Values that `json.dumps` takes, from which `restore` carries on."""
        points = [
            asdict(point) | {"time": point.time.isoformat()}
            if isinstance(point.time, datetime)
            else asdict(point)
            for point in self.points
        ]
        counters = {"count": self.count, "stride": self.stride, "seconds": self.seconds}
        return {"points": points, "changes": self.changes, **counters}

    def restore(self, state: Mapping[str, Any], latest: Snapshot | None = None) -> None:
        """`latest` is the last snapshot added, which the next one's movers are measured from."""
        self.points = [
            Point(**fields | {"time": datetime.fromisoformat(fields["time"])})
            if isinstance(fields["time"], str)
            else Point(**fields)
            for fields in state["points"]
        ]
        self.count, self.stride, self.seconds = state["count"], state["stride"], state["seconds"]
        self._before_latest, self._latest, self._changes = None, latest, state["changes"]
