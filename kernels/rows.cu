// The adjacency. A place belongs to one end of an edge, the row's owner.

constexpr int BOTH = 2;
constexpr i64 HINT_SPAN = 1 << 16;

__device__ __forceinline__ i64 owning_end(i64 place, i64 side) {
  return side == BOTH ? place : 2 * place + side;
}

// The second end of an undirected self-loop, which has one place only.
__device__ __forceinline__ bool is_echo(const i32* ends, i64 end, i64 side) {
  return side == BOTH && (end & 1) && ends[end] == ends[end ^ 1];
}

extern "C" __global__ void claim_places(i32* size, const i32* capacity, const i32* ends,
                                        const bool* alive, i64 side, i32* places, i64 count,
                                        i32* grown, i64* grown_count) {
  FOR_EACH(place, count) {
    const i64 end = owning_end(place, side);
    const i32 owner = ends[end];
    const i32 position = alive[end >> 1] && !is_echo(ends, end, side) ? atomicAdd(size + owner, 1) : -1;
    places[place] = position;
    if (position == capacity[owner]) grown[fetch_add(grown_count, 1)] = owner;
  }
}

extern "C" __global__ void move_rows(const i64* start, const i32* size, const i32* capacity,
                                     const u32* entries, const double* weights, const i32* vertices,
                                     i64 count, const i64* new_start, u32* new_entries,
                                     double* new_weights, i64* queue, i64* queued, bool second) {
  const auto row_of = [=](i32 item) {
    const i32 vertex = vertices[item];
    return Span{start[vertex], min(size[vertex], capacity[vertex])};
  };
  walk_rows(count, second, Pieces{queue, queued}, row_of, [=](i32 item, i64 at) {
    const i64 target = new_start[item] + at - start[vertices[item]];
    *(uint4*)(new_entries + target) = four_entries(entries, at);
    if (weights)
      for (int offset = 0; offset < ROW_ALIGN; ++offset) new_weights[target + offset] = weights[at + offset];
    return 0;
  });
}

extern "C" __global__ void fill_places(const i64* start, u32* entries, double* weights, const i32* ends,
                                       const double* weight, i64 side, const i32* places, i64 count,
                                       u16* hints) {
  FOR_EACH(place, count) {
    if (places[place] < 0) continue;
    const i64 end = owning_end(place, side), at = start[ends[end]] + places[place];
    entries[at] = ends[end ^ 1] + 1;
    hints[place] = (u16)places[place];
    if (weights) weights[at] = weight[end >> 1];
  }
}

extern "C" __global__ void erase_places(const i64* start, u32* entries, double* weights, const i32* ends,
                                        const double* weight, i64 side, const i32* removed, i64 count,
                                        const u16* hints) {
  const int both = side == BOTH;
  FOR_EACH(item, count << both) {
    const i64 edge = removed[item >> both], place = (edge << both) + (item & both);
    const i64 end = owning_end(place, side);
    if (is_echo(ends, end, side)) continue;
    // A twin of equal weight and hint may be erased in its stead, to the same effect.
    const u32 neighbour = ends[end ^ 1] + 1;
    i64 at = start[ends[end]] + hints[place];
    while ((weights && weights[at] != weight[edge]) || atomicCAS(entries + at, neighbour, 0u) != neighbour)
      at += HINT_SPAN;
    if (weights) weights[at] = 0.0;
  }
}
