"""What a backend provides: loops with no policy. On a GPU, those that return wait for it."""

from collections.abc import Callable
from typing import Any, Protocol

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.primitives.layout import (
    Batch,
    Doubts,
    Edges,
    Flow,
    Forest,
    Frontier,
    FrontierRule,
    Goal,
    IdIndex,
    Links,
    Pairs,
    Palette,
    Placement,
    Reach,
    Rows,
    Screening,
    Shortlist,
    WeightSums,
    Window,
)


class Backend(Protocol):
    name: str
    xp: Any  # numpy or cupy

    def upload(self, array: Array) -> Array:
        """The NumPy or CuPy array, where this backend keeps arrays."""

    def find_ids(self, ids: IdIndex, src: Array, dst: Array, ends: Array) -> None:
        """Write the vertex of each int32 or int64 id into `ends`, or -1."""

    def number_ids(
        self,
        ids: IdIndex,
        count: int,
        src: Array,
        dst: Array,
        skip: Array | None,
        ends: Array,
        found: bool,
    ) -> tuple[int, bool]:
        """As `find_ids`, unless it has `found` them, and number new ids in order of appearance.

        Rows in `skip` create no vertex. Returns the new count, and whether any id is negative.
        """

    def index_ids(self, ids: IdIndex, count: int) -> None:
        """Enter the first `count` keys, which are distinct, in an empty index."""

    def screen_events(self, batch: Batch, window: Window | None) -> Screening:
        """Find which adds are admitted, and all else that the host must know to stage them."""

    def stage_edges(
        self,
        room: Edges,
        first: int,
        batch: Batch,
        ends: Array,
        skip: Array | None,
        now: int,
        added: Array | None,
    ) -> None:
        """Copy the admitted adds to `room`, the log from edge `first` on. Untimed ones get `now`.

        `added` gets each event's new edge, or -1. A late add's `ends` become -1, to match nothing.
        """

    def match_events(
        self,
        pairs: Pairs,
        edges: Edges,
        ends: Array,
        added: Array,
        horizon: Array | None,
        replace: bool,
        victims: Array,
    ) -> None:
        """Act out events on the pair queues, and write the edge that each removes, or -1.

        `edges` ends with the staged adds. `added` is the new edge of an add and -1 for a delete.
        An edge no later than an event's `horizon` has expired by then. With `replace`, an add
        first removes its pair's edge.
        """

    def rank_kept(self, kept: Array) -> Array:
        """The ranks of the items that are true."""

    def keep_items(self, ranks: Array, column: Array, kept: Array) -> None:
        """Copy the column's items that are kept, each to its rank."""

    def carry_pairs(self, pairs: Pairs, ends: Array, old_twin: Array, ranks: Array) -> None:
        """Give the edges in the table their ranks, and fill the zeroed `pairs.twin` to match."""

    def enter_pairs(self, pairs: Pairs, edges: Edges) -> None:
        """Fill an empty table from the queues in `pairs.twin`, which hold just the live `edges`."""

    def kill_edges(
        self, alive: Array, doomed: Array, delete: Array | None, dead: Array, counts: Array
    ) -> None:
        """Append to `dead` those of the distinct `doomed` that are alive, and clear their flag.

        `counts` holds the length of `dead`, and gets the number of `delete` rows that doom nothing.
        """

    def stamp_vertices(self, last_seen: Array, ends: Array, time: Array) -> None:
        """Raise both ends' `last_seen` to the edge's time."""

    def append_places(
        self, rows: Rows, edges: Edges, side: int, hints: Array, used: int
    ) -> Placement:
        """Give each live edge the next place in its rows, and plan those that overflow from `used`.

        If they fit the pool, also move them and do as `fill_places` does.
        """

    def plan_rows(self, rows: Rows, vertices: Array, ranks: Array | None) -> Placement:
        """Set these rows' start and capacity for a new pool. Good until the next plan.

        With the `ranks` of the entries, their size is set to leave out the holes.
        """

    def move_rows(
        self,
        rows: Rows,
        move: Placement,
        entries: Array,
        weights: Array | None,
        ranks: Array | None,
    ) -> None:
        """Copy the rows to their start in a new pool; with `ranks`, without their holes."""

    def fill_places(self, rows: Rows, edges: Edges, side: int, claims: Array, hints: Array) -> None:
        """Write each live edge to the places that it claimed."""

    def erase_places(
        self, rows: Rows, edges: Edges, side: int, died: Array, placed: int, hints: Array
    ) -> None:
        """Turn into holes the places of those edges in `died` that are below `placed`."""

    def follow_places(
        self, rows: Rows, edges: Edges, side: int, ranks: Array, hints: Array
    ) -> None:
        """Correct the live edges' hints for rows without holes. The rows must be moved next."""

    def weigh_edges(
        self, sums: WeightSums, degree: Array, removed: Edges, added: Edges, directed: bool
    ) -> Array:
        """Take a change into the sums. Returns, cleared, the vertices whose magnitude it altered.

        `degree` counts the edges that carry rank, with the removed ones gone and none added yet.
        """

    def weigh_rows(self, sums: WeightSums, rows: Rows, vertices: Array) -> None:
        """Sum these cleared vertices' rows."""

    def carry_edges(self, flow: Flow, edges: Edges, directed: bool, sign: int) -> None:
        """Add (sign 1) or subtract (-1) the live edges in `degree` and `inflow`."""

    def measure(self, flow: Flow, goal: Goal, residual: Array) -> None:
        """Sum TOTAL, UNSETTLED, NET and OUTFLOW over all vertices, and set STATE from them.

        It also writes each vertex's pending rank to `residual`, and to `flow.step` the push that
        would settle it, which the next wide round takes.
        """

    def wide_rounds(
        self, flow: Flow, goal: Goal, incoming: Rows | None, arcs: int, residuals: Array
    ) -> None:
        """While running, a round for each row of `residuals`.

        It pulls, takes the proposed pushes, shifts BASE so that NET is 0, and measures. With no
        rows there is one round, whose `pull` is done.
        """

    def pull(self, flow: Flow, incoming: Rows) -> None:
        """While running: add to `inflow` what the proposed pushes bring, or with weights set it."""

    def correlate(self, flow: Flow, history: Array) -> None:
        """While running: sum the residuals' products per edge, in units that PEAK sets."""

    def propose_blend(self, flow: Flow, history: Array, weights: list[float]) -> None:
        """Have every vertex propose this blend of its residuals, but never a negative outflow."""

    def select_frontier(
        self, flow: Flow, goal: Goal, frontier: Frontier, pace: FrontierRule, most_pending: float
    ) -> None:
        """While running, with under that share of rank pending: list a frontier, set NEXT_STEP."""

    def narrow_steps(
        self,
        flow: Flow,
        goal: Goal,
        frontier: Frontier,
        pace: FrontierRule,
        outgoing: Rows | None,
        most: int,
    ) -> None:
        """While running, and until NEXT_STEP is STOP: up to `most` steps.

        A step selects a frontier, or pushes one and lists the next among the vertices that it
        touched. With no rows there is one step, whose `push` is done.
        """

    def push(self, flow: Flow, frontier: Frontier, outgoing: Rows) -> None:
        """While running, if NEXT_STEP is PUSH: raise the frontier's `sent`, and carry the change.

        It adds to `inflow` and TOTAL, and marks and lists as TOUCHED the members and their targets.
        """

    def link_edges(self, forest: Forest, ends: Array, alive: Array | None) -> None:
        """Unite the ends of each live edge. With no `alive`, ends of -1 mark the others."""

    def cut_forest(self, forest: Forest, edges: Edges, died: Array, pairs: Pairs | None) -> Array:
        """Clear the dead edges with no twin known to live from the tree, and return their ends."""

    def rejoin(
        self, forest: Forest, cut: Forest, loose_ends: Array, adjacencies: list[Rows]
    ) -> None:
        """Fill `forest`, which may be the longer, from the edges left in a flat one that was cut.

        All but each old tree's largest fragment are then united with their neighbours.
        """

    def summarize(
        self,
        parent: Array,
        keys: Array | None,
        roots: Array,
        sizes: Array,
        smallest: Array | None,
        figures: Array | None,
    ) -> None:
        """Flatten `parent` into `roots`, and write each root's size and smallest key.

        `figures` gets the number of roots and the largest size.
        """

    def shortlist(self, values: Array, ids: Array | None, k: int) -> Shortlist | None:
        """All vertices that reach the k-th highest value and few others, or None if too many."""

    def spread_values(self, reach: Reach, outgoing: Rows, frontier: Array) -> None:
        """Make offers from these distinct vertices, and from all that improve, until none does."""

    def cut_subtrees(self, reach: Reach, outgoing: Rows, incoming: Rows, roots: Array) -> Array:
        """Put these distinct vertices and their descendants back to their start, and return them.

        One that can keep its value under another parent may be spared, with its descendants.
        """

    def colour_all(self, palette: Palette, lower: Callable[[], Rows]) -> None:
        """Colour every vertex, whatever it had. `lower` builds its rows only if they are used."""

    def recolour(self, palette: Palette, lower: Rows, doubts: Doubts) -> None:
        """Correct the colours in doubt, and all that depend on them."""

    def count_triangles(self, start: Array, higher: Array, counts: Array) -> None:
        """Add each vertex's triangles. `higher` holds its higher neighbours, sorted, at `start`."""

    def recount_triangles(self, links: Links, changed: Array, counts: Array) -> None:
        """Add the triangles that these links made, and subtract those that they broke."""
