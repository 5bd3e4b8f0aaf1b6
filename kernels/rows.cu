// The adjacency. A place belongs to one end of an edge, the row's owner.

__device__ __forceinline__ i64 owning_end(i64 place, i64 side) {
  return side == BOTH ? place : 2 * place + side;
}

// The second end of an undirected self-loop, which has one place only.
__device__ __forceinline__ bool is_echo(const i32* ends, i64 end, i64 side) {
  return side == BOTH && (end & 1) && ends[end] == ends[end ^ 1];
}

// In an entry of a long row: some edge's hint has been found to mean it.
constexpr u32 TAKEN = 1u << 31;

struct Rows {
  i64* start;
  i32 *size, *capacity;
  u32* entries;
  double* weights;
};

// Rows that have new places, and where each still lies.
struct Placement {
  const i32* vertices;
  i64* source;
  i32* filled;
};

// Answers the number of rows << 32 | their greatest capacity, and how much of the pool they leave used.
__device__ __forceinline__ void plan(Rows rows, Placement move, i64 count, const i64* ranks, i64 used, i64* work) {
  const auto length = [=](i64 item) {
    const i64 first = rows.start[move.vertices[item]], size = rows.size[move.vertices[item]];
    return ranks ? rank_of(ranks, first + size) - rank_of(ranks, first) : size;
  };
  const auto room = [=](i64 item) {
    const i64 size = length(item);
    return min((size + size / SLACK_DIVISOR + ROW_ALIGN - 1) & -ROW_ALIGN, LONGEST_ROW);
  };
  u64 totals[2] = {};
  scan_together(count, work, 0, Sum(), room, [&](i64 item, i64 before, i64 own) {
    const i32 vertex = move.vertices[item];
    move.source[item] = rows.start[vertex], move.filled[item] = min(rows.size[vertex], rows.capacity[vertex]);
    rows.size[vertex] = (i32)length(item);
    rows.start[vertex] = used + before, rows.capacity[vertex] = (i32)own;
    totals[0] += own, totals[1] = max(totals[1], (u64)own);
  });
  meet<1>(work, totals, [&] { work[ANSWERS] = count << 32 | totals[1], work[ANSWERS + 1] = used + totals[0]; });
}

// `queue` is for the pieces of hubs' rows, if there may be any.
__device__ __forceinline__ void copy_rows(Rows rows, Placement move, i64 count, u32* entries, double* weights,
                                          const i64* ranks, i64* queue, i64* work) {
  const auto row_of = [=](i32 item) { return Span{move.source[item], move.filled[item]}; };
  const auto copy = [=](i32 item, i64 at) -> u64 {
    if (at < 0) return 0;
    const uint4 four = four_entries(rows.entries, at);
    const u32 each[ROW_ALIGN] = {four.x, four.y, four.z, four.w};
    const i64 source = move.source[item];
    i64 target = rows.start[move.vertices[item]] + (ranks ? rank_of(ranks, at) - rank_of(ranks, source) : at - source);
#pragma unroll
    for (int offset = 0; offset < ROW_ALIGN; ++offset) {
      if (each[offset]) entries[target] = each[offset] & ~TAKEN;
      if (each[offset] && weights) weights[target] = rows.weights[at + offset];
      target += each[offset] || !ranks;
    }
    return 0;
  };
  for (int second = 0; second <= (queue != nullptr); ++second) {
    const Walk walk{queue, work, second == 1};
    walk_rows<false>(walk, count, [](i32) {}, row_of, copy, [](i32, u64) {});
    meet(work, [=] { walk.hand_over(); });
  }
}

__device__ __forceinline__ void fill(Rows rows, const i32* ends, const double* weight, i64 side, const i32* places,
                                     i64 count, u16* hints) {
  FOR_EACH(place, count) {
    if (places[place] < 0) continue;
    const i64 end = owning_end(place, side), at = rows.start[ends[end]] + places[place];
    rows.entries[at] = ends[end ^ 1] + 1;
    hints[place] = (u16)places[place];
    if (rows.weights) rows.weights[at] = weight[end >> 1];
  }
}

// Answers as `plan` does, for the rows that overflow. If they do not fit the `pool`, it stops there.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) append_places(
    i64* start, i32* size, i32* capacity, u32* entries, double* weights, const i32* ends, const double* weight,
    i64 side, i32* places, i64 count, u16* hints, const bool* alive, i32* grown, i64* source, i32* filled, i64 used,
    i64 pool, i64* queue, i64* work) {
  const Rows rows{start, size, capacity, entries, weights};
  const Placement move{grown, source, filled};
  FOR_EACH_BY_WARPS(place, count) {
    const i64 end = owning_end(place, side);
    const bool claims = place < count && alive[end >> 1] && !is_echo(ends, end, side);
    const i32 owner = claims ? ends[end] : -1, position = claims ? atomicAdd(size + owner, 1) : -1;
    if (place < count) places[place] = position;
    const i64 listed = append(work + APPENDED, claims && position == capacity[owner]);
    if (listed >= 0) grown[listed] = owner;
  }
  meet(work, [=] { work[ANSWERS] = collect(work + APPENDED) << 32, work[ANSWERS + 1] = used; });
  if (const i64 moving = work[ANSWERS] >> 32) {
    plan(rows, move, moving, nullptr, used, work);
    if (work[ANSWERS + 1] > pool) return;
    copy_rows(rows, move, moving, entries, weights, nullptr, queue, work);
  }
  fill(rows, ends, weight, side, places, count, hints);
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) plan_rows(
    i64* start, i32* size, i32* capacity, const i32* vertices, i64* source, i32* filled, i64 count,
    const i64* ranks, i64* work) {
  plan({start, size, capacity, nullptr, nullptr}, {vertices, source, filled}, count, ranks, 0, work);
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) move_rows(
    i64* start, u32* entries, double* weights, const i32* vertices, i64* source, i32* filled, i64 count,
    u32* new_entries, double* new_weights, const i64* ranks, i64* queue, i64* work) {
  const Rows rows{start, nullptr, nullptr, entries, weights};
  copy_rows(rows, {vertices, source, filled}, count, new_entries, new_weights, ranks, queue, work);
}

extern "C" __global__ void fill_places(i64* start, u32* entries, double* weights, const i32* ends,
                                       const double* weight, i64 side, const i32* places, i64 count,
                                       u16* hints) {
  fill({start, nullptr, nullptr, entries, weights}, ends, weight, side, places, count, hints);
}

// Replaces the entry that a hint means. Twins of equal weight and hint each take a different one.
__device__ __forceinline__ i64 take(u32* entries, const double* weights, i64 at, u32 entry, const double* weight,
                                    i64 edge, u32 after) {
  while ((weights && weights[at] != weight[edge]) || atomicCAS(entries + at, entry, after) != entry) at += HINT_SPAN;
  return at;
}

extern "C" __global__ void erase_places(const i64* start, u32* entries, double* weights, const i32* ends,
                                        const double* weight, i64 side, const i32* died, i64 count,
                                        i64 placed, const u16* hints) {
  const int both = side == BOTH;
  FOR_EACH(item, count << both) {
    const i64 edge = died[item >> both], place = (edge << both) + (item & both);
    const i64 end = owning_end(place, side);
    if (edge >= placed || is_echo(ends, end, side)) continue;
    const i64 at = take(entries, weights, start[ends[end]] + hints[place], ends[end ^ 1] + 1, weight, edge, 0);
    if (weights) weights[at] = 0.0;
  }
}

extern "C" __global__ void follow_places(const i64* start, const i32* size, u32* entries, const double* weights,
                                         const i32* ends, const bool* alive, const double* weight, i64 side,
                                         const i64* ranks, u16* hints, i64 count) {
  FOR_EACH(place, count) {
    const i64 end = owning_end(place, side);
    if (!alive[end >> 1] || is_echo(ends, end, side)) continue;
    const u32 entry = ends[end ^ 1] + 1;
    const i64 first = start[ends[end]];
    i64 at = first + hints[place];
    if (size[ends[end]] > HINT_SPAN) at = take(entries, weights, at, entry, weight, end >> 1, entry | TAKEN);
    hints[place] = (u16)(rank_of(ranks, at) - rank_of(ranks, first));
  }
}
