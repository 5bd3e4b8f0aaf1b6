// Shortlists the k highest values. At least k values reach the k-th highest of the groups' maxima,
// and few more do unless they tie. The maxima start at zero, and so does the length of the list,
// which is followed by a position, a value and an id for each vertex on it.

// An unsigned number that sorts as the integer or the double does.
__device__ __forceinline__ u64 sortable(i64 bits, bool real) {
  return real && bits < 0 ? 0 - (u64)bits : bits ^ TOP_BIT;
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) shortlist(
    const i64* __restrict__ values, i64 count, bool real, const i64* __restrict__ ids, i64 k, i64 room,
    i64* work) {
  u64* maxima = (u64*)work + PARTIALS;
  i64* length = work + PARTIALS + GROUPS;
  FOR_EACH(vertex, count) {
    const u64 value = sortable(values[vertex], real);
    if (value > ((volatile u64*)maxima)[vertex % GROUPS]) atomicMax(maxima + vertex % GROUPS, value);
  }
  meet(work, [] {});
  u64 floor[1] = {};
  FOR_EACH_BY_WARPS(thread, GROUPS * WARP) {  // a warp for each group
    const u64 own = maxima[thread / WARP];
    u64 reaching = 0;
#pragma unroll 4  // all 32 would not fit the registers
    for (i64 other = lane(); other < GROUPS; other += WARP) reaching += maxima[other] >= own;
    if ((i64)warp_total(reaching, Sum()) >= k) floor[0] = max(floor[0], own);
  }
  meet<0>(work, floor, [&] { work[ANSWERS] = floor[0]; });
  FOR_EACH_BY_WARPS(vertex, count) {
    const i64 place = append(length, vertex < count && sortable(values[vertex], real) >= (u64)work[ANSWERS]);
    if (place < 0 || place >= room) continue;
    i64* row = length + 1 + 3 * place;
    row[0] = vertex, row[1] = values[vertex], row[2] = ids ? ids[vertex] : 0;
  }
}
