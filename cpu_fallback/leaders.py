"""The highest values, without partitioning them all."""

import numpy as np

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.primitives.layout import Shortlist

# Values are dealt to this many lanes in turn, since high ones often lie together. The k-th highest
# of the lanes' peaks is a floor that few others reach, if there are many more lanes than k.
LANES = 2048


def shortlist(values: Array, ids: Array | None, k: int) -> Shortlist:
    rows = len(values) // LANES
    dealt = rows > 1 and 2 * k <= LANES
    peaks = values[: rows * LANES].reshape(rows, LANES).max(axis=0) if dealt else values
    positions = (values >= np.partition(peaks, -k)[-k]).nonzero()[0]
    if dealt and len(positions) > 2 * k:
        listed = values[positions]
        positions = positions[listed >= np.partition(listed, -k)[-k]]
    return positions, values[positions], None if ids is None else ids[positions]
