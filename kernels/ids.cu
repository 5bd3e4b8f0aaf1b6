// The id table: open addressing over vertex + 1. While a batch is numbered, a slot may instead hold
// -1 - position, the earliest position in the batch at which its key has been seen.

__device__ __forceinline__ i32 find(const i32* table, i64 slots, const i64* keys, i64 key) {
  for (i64 slot = mix(key) & (slots - 1);; slot = (slot + 1) & (slots - 1)) {
    const i32 vertex = table[slot] - 1;
    if (vertex < 0 || keys[vertex] == key) return vertex;
  }
}

extern "C" __global__ void find_ids(const i32* __restrict__ table, i64 slots,
                                    const i64* __restrict__ keys, const i64* __restrict__ src,
                                    const i64* __restrict__ dst, i64 rows, i32* __restrict__ ends) {
  FOR_EACH(end, 2 * rows) {
    const i64* column = end & 1 ? dst : src;
    ends[end] = find(table, slots, keys, column[end >> 1]);
  }
}

extern "C" __global__ void claim_slots(i32* table, i64 slots, const i64* __restrict__ new_keys,
                                       i64 count, i64* __restrict__ slot_of) {
  FOR_EACH(position, count) {
    const i64 key = new_keys[position];
    const i32 claim = (i32)(-1 - position);
    i64 slot = mix(key) & (slots - 1);
    for (;; slot = (slot + 1) & (slots - 1)) {
      const i32 holder = atomicCAS(table + slot, 0, claim);
      if (holder == 0) break;
      if (holder < 0 && new_keys[-1 - holder] == key) {
        if (claim > holder) atomicMax(table + slot, claim);
        break;
      }
    }
    slot_of[position] = slot;
  }
}
