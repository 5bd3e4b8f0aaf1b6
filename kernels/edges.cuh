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

__device__ __forceinline__ bool is_kept(const i64* ranks, i64 item) {
  return ranks[item / RANK_GROUP] >> item % RANK_GROUP & 1;
}

__device__ __forceinline__ i64 rank_of(const i64* ranks, i64 item) {
  const u64 group = ranks[item / RANK_GROUP];
  return (group >> RANK_GROUP) + __popc((u32)group & ((1u << item % RANK_GROUP) - 1));
}

__device__ __forceinline__ i32 edge_of(u32 entry) { return (i32)(entry & (TWINNED - 1)) - 1; }

// A pair's slot and its newest edge, or null and -1.
struct Probe {
  u64 hashed;
  u32* slot;
  i32 newest;
  bool twinned;
};

// One thread has each pair, so what it reads of others' slots may be out of date and do no harm.
struct PairTable {
  u32* table;
  i64 buckets;
  bool directed;
  const i32* log_ends;

  __device__ i64 home(u64 hashed) const { return (i64)((hashed >> 32) * (u64)buckets >> 32); }
  __device__ i64 next(i64 bucket) const { return bucket + 1 < buckets ? bucket + 1 : 0; }
  __device__ static u32 passing_bit(u64 hashed) { return 1u << (hashed >> 8 & 31); }
  __device__ static Probe absent(i64 key) { return {mix(key), nullptr, -1, false}; }

  __device__ Probe find(i64 key) const {
    const u64 hashed = mix(key);
    for (i64 bucket = home(hashed), tried = 0; tried < buckets; bucket = next(bucket), ++tried) {
      u32* words = table + bucket * BUCKET_WORDS;
      const uint4 head = *(const uint4*)words;
      u32 tagged = 0;
#pragma unroll
      for (int slot = 0; slot < BUCKET_SLOTS; ++slot)
        tagged |= ((u8)((slot < 4 ? head.x : slot < 8 ? head.y : head.z) >> 8 * (slot % 4)) == (u8)hashed) << slot;
      for (; tagged; tagged &= tagged - 1) {
        u32* slot = words + FIRST_SLOT + __ffs(tagged) - 1;
        const u32 entry = *slot;
        if (entry && key_at(log_ends, edge_of(entry), directed) == key)
          return {hashed, slot, edge_of(entry), (entry & TWINNED) != 0};
      }
      if (!(head.w & passing_bit(hashed))) break;
    }
    return absent(key);
  }

  // The pair's queue now runs between these edges. It is empty if `oldest` is -1.
  __device__ void set(Probe found, i32 oldest, i32 newest) const {
    const u32 entry = oldest < 0 ? 0 : (u32)((newest + 1) | (oldest != newest ? TWINNED : 0));
    if (found.slot) atomicExch(found.slot, entry);
    if (found.slot || !entry) return;
    for (i64 bucket = home(found.hashed);; bucket = next(bucket)) {
      u32* words = table + bucket * BUCKET_WORDS;
      u32 free = 0;
#pragma unroll
      for (int slot = 0; slot < BUCKET_SLOTS; slot += 4) {
        const uint4 four = *(const uint4*)(words + FIRST_SLOT + slot);
        free |= (!four.x | !four.y << 1 | !four.z << 2 | !four.w << 3) << slot;
      }
      for (; free; free &= free - 1) {
        if (atomicCAS(words + FIRST_SLOT + __ffs(free) - 1, 0u, entry)) continue;
        ((u8*)words)[__ffs(free) - 1] = (u8)found.hashed;
        return;
      }
      atomicOr(words + PASSED, passing_bit(found.hashed));
    }
  }
};

// Whether rank leaves by this end of an edge. An undirected self-loop carries it one way only.
__device__ __forceinline__ bool carries_rank(const i32* ends, const bool* alive, const double* weight,
                                             i64 end) {
  return alive[end >> 1] && !((end & 1) && ends[end] == ends[end ^ 1]) && !(weight && !(weight[end >> 1] > 0));
}

static __device__ __forceinline__ void meet(i64* work) {
  meet(work, [] {});
}

// Both passes of a `scan`, in a kernel whose blocks meet. They must do so before its next scan.
template <class Combine, class ValueOf, class Emit>
__device__ __forceinline__ void scan_together(i64 count, i64* work, i64 nothing, Combine combine,
                                              ValueOf value_of, Emit emit) {
  if (gridDim.x > 1) {
    scan(count, work, false, nothing, combine, value_of, emit);
    meet(work);
  }
  scan(count, work, true, nothing, combine, value_of, emit);
}
