// The id index, whose slots hold vertex + 1. While a batch is numbered, a slot may instead hold
// -1 - end, the earliest end in the batch at which its key has been seen.

struct IdIndex {
  i32* direct;
  i64 span;
  i32* table;
  i64 slots;
  i64* keys;

  __device__ bool is_direct(i64 key) const { return (u64)key < (u64)span; }
  __device__ i32* home(i64 key) const { return is_direct(key) ? direct + key : table + (mix(key) & (slots - 1)); }
  __device__ i32* next(const i32* slot) const { return table + ((slot - table + 1) & (slots - 1)); }
  __device__ i32 find(i64 key) const { return is_direct(key) ? direct[key] - 1 : number_of(table, slots, keys, key); }
};

// Ids are 32 bits wide, or 64.
struct Batch {
  const i32 *src, *dst;
  bool wide;

  __device__ i64 key(i64 end) const {
    const i32* column = end & 1 ? dst : src;
    return wide ? ((const i64*)column)[end >> 1] : column[end >> 1];
  }
};

extern "C" __global__ void find_ids(i32* direct, i64 span, i32* table, i64 slots, i64* keys, const i32* src,
                                    const i32* dst, bool wide, i32* ends, i64 count) {
  const IdIndex ids{direct, span, table, slots, keys};
  const Batch batch{src, dst, wide};
  FOR_EACH(end, count) ends[end] = ids.find(batch.key(end));
}

// The end's vertex if it has one. If not, and it `creates` one, it claims a slot for its key.
__device__ __forceinline__ i32 find_or_claim(IdIndex ids, Batch batch, i64 end, bool creates) {
  const i64 key = batch.key(end);
  const i32 claim = (i32)(-1 - end);
  for (i32* slot = ids.home(key);; slot = ids.next(slot)) {
    // Looking first spares a popular id's slot an atomic for each of its edges.
    i32 holder = *(volatile i32*)slot;
    if (holder == 0 && (!creates || (holder = atomicCAS(slot, 0, claim)) == 0)) return -1;
    if (!ids.is_direct(key) && (holder > 0 ? ids.keys[holder - 1] : batch.key(-1 - holder)) != key) continue;
    if (holder > 0) return holder - 1;
    if (creates && claim > holder) atomicMax(slot, claim);
    return -1;
  }
}

// Answers the new number of vertices, and whether any id is negative.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) number_ids(
    i32* direct, i64 span, i32* table, i64 slots, i64* keys, const i32* src, const i32* dst, bool wide, i32* ends,
    i64 count, const bool* skip, i64 known, bool found, i64* work) {
  const IdIndex ids{direct, span, table, slots, keys};
  const Batch batch{src, dst, wide};
  const auto creates = [=](i64 end) { return !(skip && skip[end >> 1]); };
  const auto claimed_slot = [=](i64 end) {
    const i64 key = batch.key(end);
    i32* slot = ids.home(key);
    while (!ids.is_direct(key) && *slot && *slot != -1 - end) slot = ids.next(slot);
    return slot;
  };
  u64 any[2] = {};  // id is negative, or new
  FOR_EACH(end, count) {
    if (!found || ends[end] < 0) ends[end] = find_or_claim(ids, batch, end, creates(end));
    any[0] |= batch.key(end) < 0, any[1] |= ends[end] < 0 && creates(end);
  }
  meet<0>(work, any, [&] { work[ANSWERS] = known, work[ANSWERS + 1] = any[0], work[ANSWERS + 2] = any[1]; });
  if (!work[ANSWERS + 2]) return;
  // The ends that kept their claims become vertices, in order.
  const auto is_first = [=](i64 end) { return ends[end] < 0 && *claimed_slot(end) == -1 - end; };
  scan_together(count, work, 0, Sum(), is_first, [=](i64 end, i64 before, i64 first) {
    if (end == count - 1) work[ANSWERS] = known + before + first;
    if (!first) return;
    keys[known + before] = batch.key(end);
    *claimed_slot(end) = (i32)(known + before + 1);
  });
  meet(work);
  // Not `ids.find`, whose restricted pointers might not show what this kernel wrote.
  FOR_EACH(end, count) if (ends[end] < 0) ends[end] = find_or_claim(ids, batch, end, false);
}

extern "C" __global__ void index_ids(i32* direct, i64 span, i32* table, i64 slots, i64* keys, i64 count) {
  const IdIndex ids{direct, span, table, slots, keys};
  FOR_EACH(vertex, count)
    for (i32* slot = ids.home(keys[vertex]); atomicCAS(slot, 0, (i32)vertex + 1);) slot = ids.next(slot);
}
