"""The constants that the kernels share with Python, and the CUDA header made from them."""

from gpu_lollipop.primitives import layout

BLOCK, WARP = 256, 32
# Blocks on each multiprocessor in a kernel whose blocks meet, and so must all be there at once.
# Four is all that the smallest holds, and leaves a thread 64 registers.
RESIDENT = 4
# A longer row is a hub's, and is cut into pieces of this size for all warps to share. That bounds
# the slowest warp, whose 32 rows may all be this long, to 64 loads a lane.
PIECE = 256
# The vertices that a block correlates at a time: 25 KB of shared memory.
CORRELATED_TILE = 1024
# Leaders are shortlisted by the maxima of this many interleaved groups of vertices.
GROUPS = 1024
# The passes that bring out-weights up to date, each a launch.
SUBTRACT, RAISE, ADD, ROOT = range(4)
# The passes of a round over a frontier, each a walk.
LOWER, ADOPT, ORPHAN = range(3)

# The places in a workspace's `work`. Every kernel leaves the first three at zero.
ARRIVED = 0  # blocks that have finished
APPENDED = 1  # items on the list being made
TOTALS = 2  # what the finished blocks have summed
ANSWERS = 10  # for the host to fetch
QUEUED = 18  # pieces of hubs' rows, for a walk's second launch
MEETINGS = 19  # of all blocks, ever
PARTIALS = 20  # each block's part of a scan, for its second launch


def generated() -> str:
    constants = {**vars(layout), **globals()}
    kinds = {int: "long long", float: "double"}
    return "".join(
        f"[[maybe_unused]] constexpr {kinds[type(value)]} {name} = {value!r};\n"
        for name, value in constants.items()
        if name.isupper() and type(value) in kinds
    )
