// Reading the edge log, and looking up a pair of vertices in its index.

__device__ __forceinline__ i64 key_of(i32 u, i32 v, bool directed) {
  if (u < 0 || v < 0) return -1;
  return directed || u < v ? (i64)u << 32 | v : (i64)v << 32 | u;
}

__device__ __forceinline__ i64 key_at(const i32* ends, i64 edge, bool directed) {
  return key_of(ends[2 * edge], ends[2 * edge + 1], directed);
}

// What a table of ids, or of links, has numbered this key, or -1.
__device__ __forceinline__ i32 number_of(const i32* __restrict__ table, i64 slots,
                                         const i64* __restrict__ keys, i64 key) {
  i64 slot = mix(key) & (slots - 1);
  while (table[slot] && keys[table[slot] - 1] != key) slot = (slot + 1) & (slots - 1);
  return table[slot] - 1;
}

// A pair's place in the table, and its newest edge, or -1 and the first free slot.
struct Probe {
  i64 slot;
  u32 tag;
  i32 newest;
};

struct PairTable {
  u32* table;
  i64 slots, edge_bits;
  bool directed;
  const i32* log_ends;

  __device__ i64 next(i64 slot) const { return slot + 1 < slots ? slot + 1 : 0; }

  __device__ Probe home(i64 key) const {
    const u64 hashed = mix(key);
    return {(i64)((hashed >> 32) * (u64)slots >> 32), (u32)hashed >> edge_bits << edge_bits, -1};
  }

  __device__ Probe find(i64 key) const {
    const u32 mask = (1u << edge_bits) - 1;
    for (Probe probe = home(key);; probe.slot = next(probe.slot)) {
      const u32 entry = ((const volatile u32*)table)[probe.slot];
      if (entry == 0) return probe;
      const i32 edge = (i32)(entry & mask) - 1;
      if ((entry & ~mask) == probe.tag && key_at(log_ends, edge, directed) == key)
        return {probe.slot, probe.tag, edge};
    }
  }

  // One thread has each pair, so only a free slot can be contested.
  __device__ void set_newest(Probe found, i32 newest) const {
    const u32 entry = found.tag | (newest + 1);
    if (found.newest >= 0) atomicExch(table + found.slot, entry);
    else for (i64 slot = found.slot; atomicCAS(table + slot, 0u, entry);) slot = next(slot);
  }
};

// Whether rank leaves by this end of an edge. An undirected self-loop carries it one way only.
__device__ __forceinline__ bool carries_rank(const i32* ends, const bool* alive, const double* weight,
                                             i64 end) {
  return alive[end >> 1] && !((end & 1) && ends[end] == ends[end ^ 1]) && !(weight && !(weight[end >> 1] > 0));
}

// For a kernel of several steps: a launch takes the one that is `asked`, or if that is negative,
// its lone block takes them all in turn.
__device__ __forceinline__ bool takes_step(i64 asked, i64 step) {
  if (asked < 0) __syncthreads();
  return asked < 0 || asked == step;
}
