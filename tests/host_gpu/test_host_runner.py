"""The host runner gives CUDA's answers, and shows the faults that a GPU would."""

import numpy as np
import pytest

from gpu_lollipop.kernels.header import ANSWERS, BLOCK, PARTIALS, RESIDENT
from gpu_lollipop.kernels.launch import OPTIONS, source
from tests.host_gpu.runner import CompileException, KernelFault

PRELUDE = f"""
#define BLOCK {BLOCK}
typedef long long i64; typedef unsigned long long u64; typedef int i32;
#define ALL 0xffffffffu
"""


def run(body, *, size=BLOCK, blocks=1):
    """Run `body` with `t` as the thread's number, and return what it leaves in `out`."""
    import cupy

    code = PRELUDE + 'extern "C" __global__ void test(i64* out) { int t = threadIdx.x;\n'
    out = cupy.zeros(size, np.int64)
    module = cupy.RawModule(code=code + body + "}", options=OPTIONS)
    module.get_function("test")((blocks,), (BLOCK,), (out,))
    return out.get()


def test_warp_collectives(gpu):
    body = """
    out[t] = __shfl_sync(ALL, t, 3);
    out[t + BLOCK] = __shfl_down_sync(ALL, (i64)t << 32, 5) >> 32;
    out[t + 2 * BLOCK] = __shfl_up_sync(ALL, (double)t, 2, 8);
    out[t + 3 * BLOCK] = __shfl_xor_sync(ALL, t, 4);
    out[t + 4 * BLOCK] = __ballot_sync(ALL, t % 32 < 3);
    unsigned same = __match_any_sync(ALL, t % 2);
    out[t + 5 * BLOCK] = same;
    out[t + 6 * BLOCK] = __shfl_sync(same, t, __ffs(same) - 1);
    out[t + 7 * BLOCK] = __any_sync(ALL, t == 40);
    if (t % 32 >= 10) return;
    out[t + 8 * BLOCK] = __popc(__ballot_sync(ALL, 1));
    """
    t = np.arange(BLOCK)
    lane = t % 32
    expected = [
        t - lane + 3,
        np.where(lane < 27, t + 5, t),
        np.where(t % 8 >= 2, t - 2, t),
        t ^ 4,
        np.full(BLOCK, 7),
        0x55555555 << t % 2,
        t - lane + t % 2,
        t // 32 == 1,
        np.where(lane < 10, 10, 0),
    ]
    np.testing.assert_array_equal(run(body, size=9 * BLOCK).reshape(9, -1), expected)


REVERSE = "__shared__ i64 s[BLOCK]; s[t] = t; {} out[t] = s[BLOCK - 1 - t];"


def test_a_barrier_orders_shared_memory(gpu):
    assert run(REVERSE.format("__syncthreads();")).tolist() == list(range(BLOCK))[::-1]


def test_a_missing_barrier_shows(stand_in):
    assert run(REVERSE.format("")).tolist() != list(range(BLOCK))[::-1]


def test_atomics_lose_no_update(gpu):
    body = """
    atomicAdd((u64*)out, 1ull);
    atomicMax(out + 1, (i64)t);
    for (u64 seen = 0, old; (old = atomicCAS((u64*)out + 2, seen, seen + 2)) != seen;) seen = old;
    """
    assert run(body, size=3, blocks=3).tolist() == [3 * BLOCK, BLOCK - 1, 6 * BLOCK]


def test_a_plain_increment_loses_updates(stand_in):
    assert 0 < run("out[0] += 1;")[0] < BLOCK


def test_shared_memory_starts_as_garbage(stand_in):
    assert run("__shared__ i64 s[BLOCK]; out[t] = s[t]; s[t] = 0;", blocks=2).all()


def test_the_order_of_lanes_is_random_and_repeatable(stand_in):
    body = "out[1 + atomicAdd((u64*)out, 1ull)] = blockIdx.x * BLOCK + t;"
    first, second = (run(body, size=8 * BLOCK + 1, blocks=8)[1:] for _ in range(2))
    stand_in.reset()
    assert run(body, size=8 * BLOCK + 1, blocks=8)[1:].tolist() == first.tolist() != second.tolist()
    assert sorted(first) == list(range(8 * BLOCK))
    assert (first[::BLOCK] // BLOCK).tolist() != list(range(8))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("if (t) __syncthreads();", "deadlock"),
        ("if (t) __syncthreads();\nelse __syncthreads();", "different barriers"),
        ("if (t % 2) __ballot_sync(ALL, 1); __syncthreads();", "deadlock"),
        ("__syncwarp(1);", "mask leaves it out"),
    ],
)
def test_divergent_waits_are_faults(stand_in, body, message):
    with pytest.raises(KernelFault, match=message):
        run(body)


def test_an_overload_that_cuda_lacks_does_not_compile(stand_in):
    with pytest.raises(CompileException, match="atomicAdd"):
        run("atomicAdd(out, 1ll);")


MEETING = """
extern "C" __global__ void test(i64* out, i64 meeting) {
  if (threadIdx.x == 0) out[blockIdx.x] = 1 + blockIdx.x;
  if (blockIdx.x < meeting) meet(out + gridDim.x, [] {});
  if (threadIdx.x == 1) fetch_add(out + gridDim.x + ANSWERS, out[gridDim.x - 1 - blockIdx.x]);
}
"""


def met(blocks=RESIDENT, meeting=RESIDENT, cooperative=True):
    import cupy

    out, code = cupy.zeros(blocks + PARTIALS, np.int64), source("leaders") + MEETING
    module = cupy.RawModule(code=code, options=OPTIONS, enable_cooperative_groups=cooperative)
    module.get_function("test")((blocks,), (BLOCK,), (out, meeting))
    return out[blocks + ANSWERS].item()


def test_blocks_that_meet_see_what_all_wrote(gpu):
    assert [met() for _ in range(5)] == [sum(range(1, RESIDENT + 1))] * 5


@pytest.mark.parametrize(
    ("launch", "fault"),
    [
        ({"cooperative": False}, "not cooperative"),
        ({"meeting": RESIDENT - 1}, "never comes"),
        ({"blocks": RESIDENT + 1}, "too large"),
    ],
)
def test_a_meeting_that_could_hang_a_gpu_is_a_fault(stand_in, launch, fault):
    with pytest.raises(KernelFault, match=fault):
        met(**launch)
