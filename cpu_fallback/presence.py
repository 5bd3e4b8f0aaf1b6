"""Which vertices a window lets in and out."""

from gpu_lollipop.base.arrays import Array
from gpu_lollipop.cpu_fallback.heap import Heap, pop, push
from gpu_lollipop.cpu_fallback.machine import index, loop, whole


@loop
def follow_presence(
    keys: Array,
    queued: Array,
    size: int,
    here: Array,
    flipped: Array,
    seen: Array,
    last_seen: Array,
    horizon: int,
) -> tuple[int, int]:
    """Returns the heap's new size, and how many vertices it listed in `flipped`."""
    heap, flips = Heap(keys, queued), 0
    while size and keys[1] <= horizon:
        vertex = pop(heap, size)
        size -= 1
        if last_seen[vertex] > horizon:
            size = push(heap, size, whole(vertex), last_seen[vertex])
        else:
            here[vertex], flipped[flips] = False, vertex
            flips += 1
    for position in range(len(seen)):
        vertex = index(seen[position])
        if not here[vertex] and last_seen[vertex] > horizon:
            size = push(heap, size, whole(vertex), last_seen[vertex])
            here[vertex], flipped[flips] = True, vertex
            flips += 1
    return size, flips
