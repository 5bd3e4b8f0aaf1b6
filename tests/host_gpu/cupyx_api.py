"""As much of `cupyx.scipy.sparse` as the benchmarks' cuSPARSE peer uses, over SciPy."""

import scipy.sparse

from tests.host_gpu.device_array import adopt, operand


class csr_matrix:
    def __init__(self, arg1, shape):
        values, places = arg1
        self._matrix = scipy.sparse.csr_array((operand(values), tuple(map(operand, places))), shape)

    def __matmul__(self, vector):
        return adopt(self._matrix @ operand(vector))
