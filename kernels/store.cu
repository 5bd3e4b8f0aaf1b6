// The edge log: matching deletes to edges, and committing a batch.

__device__ __forceinline__ i64 key_of(i32 u, i32 v, bool directed) {
  if (u < 0 || v < 0) return -1;
  return directed || u < v ? (i64)u << 32 | v : (i64)v << 32 | u;
}

// A pair's place in the table, and its newest edge, or -1 and the first free slot.
struct Probe {
  i64 slot;
  u32 tag;
  i32 newest;
};

__device__ __forceinline__ i64 next_slot(i64 slot, i64 slots) { return slot + 1 < slots ? slot + 1 : 0; }

__device__ __forceinline__ Probe probe(const u32* table, i64 slots, i64 edge_bits, bool directed,
                                       const i32* log_ends, i64 key) {
  const u64 hashed = mix(key);
  const u32 mask = (1u << edge_bits) - 1, tag = (u32)hashed & ~mask;
  for (i64 slot = (hashed >> 32) * (u64)slots >> 32;; slot = next_slot(slot, slots)) {
    const u32 entry = ((const volatile u32*)table)[slot];
    const i64 edge = (i64)(entry & mask) - 1;
    if (entry == 0) return {slot, tag, -1};
    if ((entry & ~mask) == tag && key_of(log_ends[2 * edge], log_ends[2 * edge + 1], directed) == key)
      return {slot, tag, (i32)edge};
  }
}

extern "C" __global__ void pair_keys(const i32* __restrict__ ends, i64 count, bool directed,
                                     i64* __restrict__ keys) {
  FOR_EACH(event, count) keys[event] = key_of(ends[2 * event], ends[2 * event + 1], directed);
}

// `keys` is sorted stably, and `order` gives each one's event. One thread acts out all of a pair's
// events in order, so only claiming a free slot needs an atomic.
extern "C" __global__ void match_events(u32* table, i64 slots, i32* twin, i64 edge_bits, bool directed,
                                        const i32* log_ends, const bool* alive, const i64* time,
                                        const i64* keys, const i64* order, i64 count, const i32* added,
                                        const i64* horizon, bool replace, i32* victims) {
  FOR_EACH(first, count) {
    const i64 key = keys[first];
    if (key < 0) victims[order[first]] = -1;
    if (key < 0 || (first > 0 && keys[first - 1] == key)) continue;
    const Probe found = probe(table, slots, edge_bits, directed, log_ends, key);
    i32 newest = found.newest, oldest = newest < 0 ? -1 : twin[newest];
    for (i64 position = first; position < count && keys[position] == key; ++position) {
      const i64 event = order[position];
      const i32 edge = added[event];
      i32 victim = -1;
      while ((edge < 0 || replace) && oldest >= 0 && victim < 0) {
        if (alive[oldest] && !(horizon && time[oldest] <= horizon[event])) victim = oldest;
        oldest = oldest == newest ? -1 : twin[oldest];
      }
      victims[event] = victim;
      if (edge < 0) continue;
      if (oldest < 0) oldest = edge;
      else twin[newest] = edge;
      newest = edge;
    }
    if (newest < 0) continue;
    twin[newest] = oldest;
    const u32 entry = found.tag | (newest + 1);
    if (found.newest >= 0) atomicExch(table + found.slot, entry);
    else for (i64 slot = found.slot; atomicCAS(table + slot, 0u, entry);) slot = next_slot(slot, slots);
  }
}

extern "C" __global__ void find_live_pairs(const u32* table, i64 slots, i64 edge_bits, bool directed,
                                           const i32* log_ends, const bool* alive, const i32* ends,
                                           i64 count, bool* live) {
  FOR_EACH(pair, count) {
    for (i64 end = 2 * pair; end < 2 * pair + 2; ++end) {
      const i64 key = key_of(ends[end], ends[end ^ 1], directed);
      const i32 newest = probe(table, slots, edge_bits, directed, log_ends, key).newest;
      if (newest >= 0 && alive[newest]) live[pair] = true;
    }
  }
}

extern "C" __global__ void kill_edges(bool* alive, const i32* doomed, i64 count, i32* dead,
                                      i64* dead_count) {
  FOR_EACH(position, count) {
    const i32 edge = doomed[position];
    if (edge < 0 || !alive[edge]) continue;
    alive[edge] = false;
    dead[fetch_add(dead_count, 1)] = edge;
  }
}

extern "C" __global__ void stamp_vertices(i64* last_seen, const i32* ends, const i64* time, i64 count) {
  FOR_EACH(end, 2 * count) atomicMax(last_seen + ends[end], time[end >> 1]);
}
