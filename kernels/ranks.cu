// Closing gaps: where each item that is kept comes to lie. layout.py describes the ranks.

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) rank_kept(const bool* kept, i64 count, i64* ranks,
                                                                        i64* work) {
  const i64 groups = count / RANK_GROUP + 1;
  static_assert(RANK_GROUP == WARP);
  FOR_EACH_BY_WARPS(item, count + 1) {
    const u32 bits = __ballot_sync(ALL_LANES, item < count && kept[item]);
    if (lane() == 0) ranks[item / RANK_GROUP] = bits;
  }
  meet(work);
  const auto members = [=](i64 group) { return __popc((u32)ranks[group]); };
  scan_together(groups, work, 0, Sum(), members, [=](i64 group, i64 before, i64) { ranks[group] |= before << RANK_GROUP; });
}

// An item is `bytes` wide: 2, 4 or 8.
extern "C" __global__ void keep_items(const i64* __restrict__ ranks, const u16* column, u16* kept, i64 bytes,
                                      i64 count) {
  FOR_EACH(item, count) {
    if (!is_kept(ranks, item)) continue;
    const i64 rank = rank_of(ranks, item);
    if (bytes == 8) ((u64*)kept)[rank] = ((const u64*)column)[item];
    else if (bytes == 4) ((u32*)kept)[rank] = ((const u32*)column)[item];
    else kept[rank] = column[item];
  }
}
