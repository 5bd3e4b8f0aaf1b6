// Shared by every .cu file. Needs no CUDA header, so NVRTC compiles a file in a moment.
// Constants that are not defined here come from header.py.

typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

constexpr u32 ALL_LANES = 0xffffffffu;
[[maybe_unused]] constexpr u64 TOP_BIT = 1ull << 63;

__device__ __forceinline__ i64 thread_number() { return (i64)blockIdx.x * BLOCK + threadIdx.x; }
__device__ __forceinline__ i64 thread_count() { return (i64)gridDim.x * BLOCK; }
__device__ __forceinline__ int lane() { return threadIdx.x % WARP; }
__device__ __forceinline__ u32 lower_lanes() { return (1u << lane()) - 1; }

#define FOR_EACH(item, count) for (i64 item = thread_number(); item < (count); item += thread_count())
// A warp stays whole to the end, so `item` may be past `count`.
#define FOR_EACH_BY_WARPS(item, count) \
  for (i64 item = thread_number(); item - lane() < (count); item += thread_count())

__device__ __forceinline__ i64 fetch_add(i64* address, i64 amount) {
  return (i64)atomicAdd((u64*)address, (u64)amount);
}

// Reads a counter that other blocks have raised, and leaves it at zero for the next kernel.
__device__ __forceinline__ i64 collect(i64* counter) { return (i64)atomicExch((u64*)counter, 0ull); }

__device__ __forceinline__ u64 mix(u64 value) {
  value = (value ^ (value >> 32)) * 0x9E3779B97F4A7C15ull;
  value = (value ^ (value >> 29)) * 0xBF58476D1CE4E5B9ull;
  return value ^ (value >> 32);
}

// Sums are unsigned so that they wrap as the CPU's do.
struct Sum {
  template <class T>
  __device__ T operator()(T earlier, T later) const { return earlier + later; }
};

struct Maximum {
  template <class T>
  __device__ T operator()(T earlier, T later) const { return max(earlier, later); }
};

// Every lane of a warp must call the next three.

template <class Combine>
__device__ __forceinline__ u64 warp_total(u64 value, Combine combine) {
  if (!__any_sync(ALL_LANES, value != 0)) return 0;
  for (int distance = WARP / 2; distance; distance /= 2)
    value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
  return value;
}

// The values of the lanes up to this one, combined in order.
template <class T, class Combine>
__device__ __forceinline__ T warp_scan(T value, Combine combine) {
  for (int distance = 1; distance < WARP; distance *= 2) {
    const T earlier = __shfl_up_sync(ALL_LANES, value, distance);
    if (lane() >= distance) value = combine(earlier, value);
  }
  return value;
}

// A place at the end of a list if it is `wanted`, else -1, for one atomic a warp.
__device__ __forceinline__ i64 append(i64* length, bool wanted) {
  const u32 wanting = __ballot_sync(ALL_LANES, wanted);
  if (!wanting) return -1;
  const i64 first = __shfl_sync(ALL_LANES, lane() == 0 ? fetch_add(length, __popc(wanting)) : 0, 0);
  return wanted ? first + __popc(wanting & lower_lanes()) : -1;
}

// Ends a kernel, in all of its threads. It is true in one thread of the last block to get here,
// whose `values` become the grid's: sums for the first SUMS, and maxima for the rest. That thread
// does what would otherwise take a launch of its own.
template <int SUMS, int COUNT>
static __device__ __forceinline__ bool last_to_finish(i64* work, u64 (&values)[COUNT]) {
  static_assert(TOTALS + COUNT <= ANSWERS, "`work` has no room for so many totals");
  __shared__ u64 of_warp[COUNT][BLOCK / WARP];
#pragma unroll
  for (int i = 0; i < COUNT; ++i) {
    const u64 total = i < SUMS ? warp_total(values[i], Sum()) : warp_total(values[i], Maximum());
    if (lane() == 0) of_warp[i][threadIdx.x / WARP] = total;
  }
  __syncthreads();
  if (threadIdx.x != 0) return false;
#pragma unroll
  for (int i = 0; i < COUNT; ++i) {
    u64 total = 0;
    for (const u64 part : of_warp[i]) total = i < SUMS ? total + part : max(total, part);
    if (total && i < SUMS) atomicAdd((u64*)work + TOTALS + i, total);
    if (total && i >= SUMS) atomicMax((u64*)work + TOTALS + i, total);
  }
  __threadfence();
  if (fetch_add(work + ARRIVED, 1) + 1 < gridDim.x) return false;
  __threadfence();
  collect(work + ARRIVED);
#pragma unroll
  for (int i = 0; i < COUNT; ++i) values[i] = collect(work + TOTALS + i);
  return true;
}

static __device__ __forceinline__ bool last_to_finish(i64* work) {
  u64 nothing[1] = {};
  return last_to_finish<1>(work, nothing);
}

// Ends a phase of a kernel whose blocks all run at once: no thread goes on before all are here, and
// one has called `then` with the grid's `values`. What an earlier phase wrote must not be read
// through `__ldg` or a restricted pointer, whose cache would not know of it.
template <int SUMS, int COUNT, class Then>
static __device__ __forceinline__ void meet(i64* work, u64 (&values)[COUNT], Then then) {
  const volatile i64* meetings = work + MEETINGS;
  const i64 earlier = threadIdx.x == 0 ? *meetings : 0;
  if (last_to_finish<SUMS>(work, values)) {
    then();
    __threadfence();
    fetch_add(work + MEETINGS, 1);
  }
  if (threadIdx.x == 0) {
    while (*meetings == earlier) __nanosleep(20);
    __threadfence();
  }
  __syncthreads();
}

template <class Then>
static __device__ __forceinline__ void meet(i64* work, Then then) {
  u64 nothing[1] = {};
  meet<1>(work, nothing, then);
}

// What comes before this thread's value: `carried`, and then the block's earlier threads.
// `carried` moves on past the whole block.
template <class Combine>
static __device__ __forceinline__ i64 block_scan(i64 value, i64& carried, Combine combine) {
  __shared__ i64 of_warp[BLOCK / WARP];
  const i64 through = warp_scan(value, combine), previous = __shfl_up_sync(ALL_LANES, through, 1);
  if (lane() == WARP - 1) of_warp[threadIdx.x / WARP] = through;
  __syncthreads();
  i64 before = carried;
  for (int warp = 0; warp < BLOCK / WARP; ++warp) {
    if (warp == threadIdx.x / WARP) before = carried;
    carried = combine(carried, of_warp[warp]);
  }
  __syncthreads();
  return lane() ? combine(before, previous) : before;
}

// Calls `emit(item, before, value)` with the values of all earlier items combined, in the second
// of two launches. The first totals each block's stretch of items, and a lone block needs none.
template <class Combine, class ValueOf, class Emit>
__device__ __forceinline__ void scan(i64 count, i64* work, bool second, i64 nothing, Combine combine,
                                     ValueOf value_of, Emit emit) {
  const i64 stretch = (count + thread_count() - 1) / thread_count() * BLOCK;
  const i64 first = blockIdx.x * stretch, stop = min(first + stretch, count);
  i64 carried = nothing;
  for (i64 block = threadIdx.x; second && block - threadIdx.x < blockIdx.x; block += BLOCK)
    block_scan(block < blockIdx.x ? work[PARTIALS + block] : nothing, carried, combine);
  for (i64 item = first + threadIdx.x; item - threadIdx.x < stop; item += BLOCK) {
    const i64 value = item < stop ? (i64)value_of(item) : nothing;
    const i64 before = block_scan(value, carried, combine);
    if (second && item < stop) emit(item, before, value);
  }
  if (!second && threadIdx.x == 0) work[PARTIALS + blockIdx.x] = carried;
}

// The first place from `first` up to `stop` that is `past`, given that all later ones are too.
template <class Past>
__device__ __forceinline__ i64 bisect(i64 first, i64 stop, Past past) {
  while (first < stop) {
    const i64 middle = (first + stop) / 2;
    if (past(middle)) stop = middle;
    else first = middle + 1;
  }
  return first;
}
