// Shared by every .cu file. Needs no CUDA header, so NVRTC compiles a file in a moment.
// The constants are those of gpu_lollipop/engine/layout.py.

typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;
constexpr int ROW_ALIGN = 4;

__device__ __forceinline__ i64 thread_number() { return (i64)blockIdx.x * BLOCK + threadIdx.x; }
__device__ __forceinline__ i64 thread_count() { return (i64)gridDim.x * BLOCK; }
__device__ __forceinline__ int lane() { return threadIdx.x % WARP; }

#define FOR_EACH(item, count) for (i64 item = thread_number(); item < (count); item += thread_count())
// A warp stays whole to the end, so `item` may be past `count`.
#define FOR_EACH_BY_WARPS(item, count) \
  for (i64 item = thread_number(); item - lane() < (count); item += thread_count())

__device__ __forceinline__ i64 fetch_add(i64* address, i64 amount) {
  return (i64)atomicAdd((u64*)address, (u64)amount);
}

// Sums are unsigned so that they wrap as the CPU's do.
__device__ __forceinline__ u64 warp_sum(u64 value) {
  for (int distance = WARP / 2; distance; distance /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  return value;
}

// Every lane of a warp must call this.
__device__ __forceinline__ void add_from_all(i64* total, u64 value) {
  if (!__any_sync(ALL_LANES, value != 0)) return;
  value = warp_sum(value);
  if (lane() == 0) fetch_add(total, (i64)value);
}

__device__ __forceinline__ u64 mix(u64 value) {
  value = (value ^ (value >> 32)) * 0x9E3779B97F4A7C15ull;
  value = (value ^ (value >> 29)) * 0xBF58476D1CE4E5B9ull;
  return value ^ (value >> 32);
}

// Walking rows, balanced by length. A short row is walked by its own thread and a longer one by
// its warp. A hub's row is cut into pieces, which a second launch deals out over the whole grid.
// `visit(item, at)` handles the four entries from `at` and returns an amount to be summed per row.

constexpr int THREAD_ROW = 32;  // a warp on a shorter row would leave three lanes in four idle
constexpr int PIECE = 1024;     // eight 16-byte loads a lane; primitives.py sizes the queue by it

struct Span {
  i64 start;
  i32 size;
};

struct Pieces {
  i64* queue;  // item << 32 | number of the piece
  i64* count;
};

__device__ __forceinline__ uint4 four_entries(const u32* entries, i64 at) {
  return *(const uint4*)(entries + at);
}

template <class Visit>
__device__ __forceinline__ u64 walk_by_warp(i32 item, i64 start, i32 size, Visit visit) {
  u64 sum = 0;
  for (i32 offset = ROW_ALIGN * lane(); offset < size; offset += ROW_ALIGN * WARP)
    sum += visit(item, start + offset);
  return warp_sum(sum);
}

// Every lane of a warp must call this, those without a row with an empty one. Returns the sum over
// the lane's own row, or 0 if it was queued.
template <class Visit>
__device__ __forceinline__ u64 walk_row(i32 item, Span row, Pieces pieces, Visit visit) {
  u64 sum = 0;
  if (row.size <= THREAD_ROW)
    for (i32 offset = 0; offset < row.size; offset += ROW_ALIGN) sum += visit(item, row.start + offset);
  for (u32 long_rows = __ballot_sync(ALL_LANES, row.size > THREAD_ROW); long_rows;
       long_rows &= long_rows - 1) {
    const int owner = __ffs(long_rows) - 1;
    const i32 its_item = __shfl_sync(ALL_LANES, item, owner);
    const i32 size = __shfl_sync(ALL_LANES, row.size, owner);
    if (size <= PIECE) {
      const u64 its_sum = walk_by_warp(its_item, __shfl_sync(ALL_LANES, row.start, owner), size, visit);
      if (lane() == owner) sum = its_sum;
    } else {
      const i32 count = (size - 1) / PIECE + 1;
      const i64 first = __shfl_sync(ALL_LANES, lane() == 0 ? fetch_add(pieces.count, count) : 0, 0);
      for (i32 piece = lane(); piece < count; piece += WARP)
        pieces.queue[first + piece] = (i64)its_item << 32 | piece;
    }
  }
  return sum;
}

// `row_of(item)` gives a queued row again, and one lane calls `deliver(item, sum)` for each piece.
template <class RowOf, class Visit, class Deliver>
__device__ __forceinline__ void walk_pieces(Pieces pieces, RowOf row_of, Visit visit, Deliver deliver) {
  for (i64 next = thread_number() / WARP; next < *pieces.count; next += thread_count() / WARP) {
    const i32 item = (i32)(pieces.queue[next] >> 32), skipped = (i32)pieces.queue[next] * PIECE;
    const Span row = row_of(item);
    const u64 sum = walk_by_warp(item, row.start + skipped, min(row.size - skipped, PIECE), visit);
    if (lane() == 0) deliver(item, sum);
  }
}

// Both launches of a walk that sums nothing: first over `count` rows, then with `second` set.
template <class RowOf, class Visit>
__device__ __forceinline__ void walk_rows(i64 count, bool second, Pieces pieces, RowOf row_of,
                                          Visit visit) {
  if (second) {
    walk_pieces(pieces, row_of, visit, [](i32, u64) {});
    return;
  }
  FOR_EACH_BY_WARPS(item, count)
    walk_row((i32)item, item < count ? row_of((i32)item) : Span{0, 0}, pieces, visit);
}
