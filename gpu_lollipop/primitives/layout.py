"""The arrays and constants that the engine and both backends share.

The kernels' header is generated from the numbers here, and Numba compiles them into its loops.
"""

from typing import NamedTuple

from gpu_lollipop.base.arrays import Array

# Which end of an edge owns its place in an adjacency.
OUT, IN, BOTH = 0, 1, 2
# Rows are padded with holes to this many entries, so that they are read 16 bytes at a time.
ROW_ALIGN = 4
LONGEST_ROW = 2**31 - ROW_ALIGN
# A row gets a quarter of its size as slack, and the pool a quarter of its size for moved rows.
# More would move rows less often, at the price of memory and of gaps in a wide round's reads.
SLACK_DIVISOR = 4
# To be erased quickly, an edge keeps a hint: the low 16 bits of its position in its row. In a row
# longer than this, it is looked for at the hint and then at every HINT_SPAN entries further on.
HINT_SPAN = 1 << 16

# Ranks say where items lie once the gaps between them are closed. An int64 for each group of items,
# and one more: a bit for each that is kept, and above those the number kept in earlier groups.
RANK_GROUP = 32

# A bucket of the pair index is a cache line of 32-bit words. Its first bytes are its slots' tags,
# each the low byte of a pair's hash. The word PASSED has one of 32 bits set, by the hash, for each
# pair that found the bucket full and went on to the next. The other words are the slots.
BUCKET_WORDS, BUCKET_SLOTS, PASSED, FIRST_SLOT = 16, 12, 3, 4
# A slot holds its pair's newest edge + 1, or 0 if it is free, and this bit if it may have twins.
TWINNED = 1 << 31

# A vertex's out-weights are summed as integers, in LIMBS digits of LIMB_BITS bits below its
# largest weight's magnitude. A magnitude spans one limb, so 64 bits remain below any that has it.
LIMB_BITS, LIMBS = 32, 3
# Weights from 2**-14 to 2**18, which is most that people use, have one magnitude.
USUAL_EXPONENT = 18
NO_EXPONENT = -2000  # below any double's
OUTGROWN = -(2**31)  # in `WeightSums.top`, so low that adding to it never makes it positive

# The slots of `Flow.tally`, which stays on the device between rounds.
(
    STATE,  # RUNNING, CONVERGED or OUT_OF_RANGE
    BASE,  # teleport per unit of share
    TOTAL,  # sum of x
    UNSETTLED,  # sum of abs(pending)
    NET,  # sum of pending
    OUTFLOW,  # sum of what the edges carry, in coarse units
    ROUNDS,
    VISITED,  # edges walked
    PUSHED,  # vertices pushed in the last round
    NEXT_STEP,  # for narrow rounds: STOP, PUSH the frontier, or SELECT a new one
    THRESHOLD,  # pending per edge that puts a vertex on the frontier; 0 until one is selected
    FRONTIER,  # vertices on it
    FRONTIER_MASS,  # their abs(pending)
    LEAST_MASS,  # the FRONTIER_MASS under which it is spent
    PUSHES_LEFT,  # before it is selected again in any case
    TOUCHED,  # vertices that a push has reached
    PEAK,  # the highest UNSETTLED in this burst of wide rounds
    PRODUCTS,  # from here on, the inner products of the burst's residuals
) = range(18)
RUNNING, CONVERGED, OUT_OF_RANGE = range(3)
STOP, PUSH, SELECT = range(3)
# The stages of a wide round, as bits. A cluster combines what its workers pulled before the second.
PULL, TAKE, MEASURE = 1, 2, 4
# The residuals that extrapolation looks back on: one for each wide round of a burst.
HISTORY = 4
TALLY_LENGTH = PRODUCTS + HISTORY * (HISTORY + 1) // 2
# Inner products are summed in order over this many vertices, then rounded to integers.
PRODUCT_GROUP = 64
# A frontier is spent at a quarter of its first mass: by then its threshold is out of date.
SPENT_DIVISOR = 4

# Total rank stays between these: enough bits for a tight bound, and room for one round's growth.
LOWEST_TOTAL, HIGHEST_TOTAL = 1 << 58, 1 << 60
# Sums that could overflow are taken in units of 2**COARSE_BITS.
COARSE_BITS = 30
# Floats are capped before they become integers. A capped amount is out of range, so it is never
# part of an answer.
CAP = 2.0**62
# A push falls short by a hair, so that rounding cannot take `sent` below zero.
UNDER_ONE = 1 - 2.0**-40

# What an edge offers its target: its source's value plus one, or plus its weight; its own time, if
# that is no earlier than the value; or what a user's function says, which no loop can know.
ADD_ONE, ADD_WEIGHT, TAKE_TIME, OWN_RULE = range(4)
NO_OFFER = 2**63 - 1
CUT = -2  # the parent of a vertex whose subtree is being cut

# The bits of a link's state: whether its vertices were adjacent before a change, and are after it.
WAS, IS = 1, 2

# The positions, values and integer ids of some vertices, on the host.
type Shortlist = tuple[Array, Array, Array | None]


class Batch(NamedTuple):
    """A batch's columns beside its ids, where the backend keeps arrays."""

    size: int
    delete: Array | None  # bool
    weight: Array | None  # float64
    ticks: Array | None  # int64


class Window(NamedTuple):
    """In ticks. An event's horizon is `span` before the latest time so far, `clock` included."""

    clock: int
    span: int


class Screening(NamedTuple):
    """What a batch holds. An add at or before its horizon is late, and the others are admitted."""

    skip: Array | None  # bool: the deletes and the late adds
    horizons: Array | None  # int64, with a window
    adds: int  # admitted
    late: int
    weighted: bool  # whether an admitted weight is not 1
    latest: int  # of all ticks, if there are any
    # With a window: the first and last admitted time, and True only if they came in order.
    times: tuple[int, int, bool] | None


class IdIndex(NamedTuple):
    """From an id to its vertex. A slot holds vertex + 1, and 0 when it is free."""

    direct: Array  # int32: a slot for each id from 0 up to its length
    table: Array  # int32: open addressing, for all other ids
    keys: Array  # int64: each vertex's id


class Edges(NamedTuple):
    """The edge log, oldest first. An edge is its position."""

    ends: Array  # int32: source, target, source, target, ...
    alive: Array  # bool
    weight: Array | None  # float64
    time: Array | None  # int64


class Pairs(NamedTuple):
    """A hash table from a pair of vertices to the queue of its parallel edges."""

    table: Array  # uint32, in buckets
    twin: Array  # int32: the distance to the next newer edge, and from the newest to the oldest
    directed: bool
    expiring: bool  # if not, every edge in a queue is alive


class Rows(NamedTuple):
    """An adjacency: each vertex's neighbours lie together, with room to grow behind them."""

    start: Array  # int64
    size: Array  # int32, holes included
    capacity: Array  # int32
    entries: Array  # uint32: neighbour + 1, and 0 for a hole
    weights: Array | None  # float64, beside `entries`
    longest: int = 0  # no capacity is greater


class Placement(NamedTuple):
    """Rows that have been given new places in the pool, and have yet to move there."""

    vertices: Array  # int32
    source: Array  # int64: where each lies
    filled: Array  # int32: its entries there
    used: int  # of the pool, afterwards
    longest: int
    claims: Array = None  # the backend's own record of the places that are yet to be filled


class WeightSums(NamedTuple):
    """Each vertex's total out-weight."""

    exponent: (
        Array  # int32: the magnitude of its largest weight. Even, so that roots scale exactly.
    )
    top: Array  # int32: how many of its weights have that magnitude
    limbs: Array  # int64, LIMBS for each vertex
    root: Array  # float64: the total's square root


class Flow(NamedTuple):
    """PageRank's state. x = base*share + inflow, and pending = alpha*x - outflow."""

    tally: Array  # int64
    share: Array | None  # float64: of the teleport; None when it is 1 everywhere
    inflow: Array  # int64: what the in-edges carry, exact at all times
    degree: Array  # int32: out-edges of positive weight
    # Unweighted: int64, what each out-edge carries. Weighted: float64, and an edge carries
    # rint(weight * sent * sent); the square root keeps any weight's rate within a double's range.
    sent: Array
    root_weight: Array | None  # float64: square root of the total out-weight
    # The push that each vertex proposes, at [vertex + 1] so that a hole reads 0. Unweighted: int16,
    # a 10-bit signed change of `sent` above a 6-bit shift, small enough to stay in cache.
    # Weighted: float64, the next `sent`.
    step: Array


class Frontier(NamedTuple):
    """Work space for narrow rounds."""

    pending: Array  # int64 per vertex
    members: Array  # int32
    touched: Array  # int32
    marked: Array  # int32 per vertex: 1 while in `touched`


class FrontierRule(NamedTuple):
    """How frontiers are chosen."""

    fraction: float  # of UNSETTLED: the pending per edge that puts a vertex on one
    least_share: float  # of UNSETTLED: what one must hold to be pushed
    most_pushes: int  # before it is selected again from all vertices


class Goal(NamedTuple):
    """Converged means UNSETTLED + abs(NET) + slack <= limit * TOTAL."""

    alpha: float
    slack: float
    limit: float


class Forest(NamedTuple):
    """Union-find, with the edge behind each union."""

    parent: Array  # int32, never above the vertex itself
    tree: Array  # int32 pairs, lower end first: the edge that hooked this vertex, or -1, -1


class Reach(NamedTuple):
    """Values that spread along edges. The lower is the better, and doubles are held as their bits.

    Under TAKE_TIME, rows hold each entry's edge in place of its weight.
    """

    rule: int
    value: Array  # int64
    start: Array  # int64: what a vertex has without any offer
    parent: Array  # int32: the vertex whose offer it took, or -1
    time: Array | None  # int64: the log's


class Palette(NamedTuple):
    """A greedy colouring. Of two equal priorities, the lower vertex's counts as the higher."""

    colour: Array  # int32
    priority: Array  # int64
    higher: Rows  # each vertex's neighbours of higher priority, and its loops
    # uint8, beside those entries, since a row has a place for each colour below its owner's: at
    # least so many of them have that colour. It spares a hub from reading its row whenever one of
    # them goes. A backend may leave it at 0.
    witnesses: Array


class Doubts(NamedTuple):
    """The vertices whose colour a change to their higher neighbours may alter. They may repeat."""

    clashing: Array  # have gained one of their own colour
    freed: Array  # have lost one of a lesser colour
    lost: Array  # that colour


class Links(NamedTuple):
    """The distinct pairs of vertices that have been adjacent. A link is its position."""

    table: Array  # int32: as that of the ids, over `keys`
    keys: Array  # int64: the lower vertex above the higher
    state: Array  # uint8: WAS and IS
    rows: Rows  # of every link, whatever its state
