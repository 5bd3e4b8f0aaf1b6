"""What the stand-in GPU has been asked to do, so that tests can hold the product to a budget."""

import os
import random
from collections import Counter


class OutOfMemoryError(MemoryError):
    """`cupy.cuda.memory.OutOfMemoryError`."""

    def __init__(self, size, total, limit=0):
        self._size, self._total, self._limit = size, total, limit
        super().__init__(
            f"Out of memory allocating {size:,} bytes (allocated so far: {total:,} bytes)."
        )


class Counters:
    def __init__(self):
        self.reset()

    def reset(self):
        """Count from zero, cancel any planned failure, and restart the order of lanes."""
        self.launches = 0  # of our kernels
        self.kernels = Counter()  # the same, by name
        self.host_waits = 0
        self.bytes_to_device = 0
        self.bytes_to_host = 0
        self.allocations = 0
        self.bytes_allocated = 0
        self.random = random.Random(int(os.environ.get("HOST_GPU_SEED", "0")))
        self._failing_allocation = None

    def fail_allocation(self, number):
        """Run out of memory once, at the `number`th allocation from now. 1 is the next."""
        self._failing_allocation = self.allocations + number

    @property
    def failure_pending(self):
        return self.allocations < (self._failing_allocation or 0)

    def allocate(self, size):
        self.allocations += 1
        if self.allocations == self._failing_allocation:
            raise OutOfMemoryError(size, self.bytes_allocated)
        self.bytes_allocated += size

    def wait(self, bytes_read=0):
        self.host_waits += 1
        self.bytes_to_host += bytes_read


counters = Counters()
