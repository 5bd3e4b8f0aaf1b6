// Lock-free union-find with path halving: the higher root is hooked under the lower
// (as in ECL-CC, Jaiganesh and Burtscher, 2018). A long path takes one launch, like any graph.

__device__ __forceinline__ i32 root_of(volatile i32* parent, i32 vertex) {
  i32 above = parent[vertex];
  for (i32 higher = parent[above]; higher != above; higher = parent[above]) {
    parent[vertex] = higher;
    vertex = above;
    above = higher;
  }
  return above;
}

__device__ __forceinline__ void unite(i32* parent, i32* tree, i32 u, i32 v) {
  for (i32 a = root_of(parent, u), b = root_of(parent, v); a != b;
       a = root_of(parent, a), b = root_of(parent, b)) {
    const i32 higher = max(a, b);
    if (atomicCAS(parent + higher, higher, min(a, b)) == higher) {
      tree[2 * (i64)higher] = min(u, v);
      tree[2 * (i64)higher + 1] = max(u, v);
      return;
    }
  }
}

// With no `alive`, ends of -1 mark the edges to skip.
__device__ __forceinline__ void link(i32* parent, i32* tree, const i32* ends, const bool* alive, i64 count) {
  FOR_EACH(edge, count) {
    const i32 u = ends[2 * edge], v = ends[2 * edge + 1];
    // A stale parent is still an ancestor, so cached reads will do here.
    if ((alive ? alive[edge] : u >= 0) && parent[u] != parent[v]) unite(parent, tree, u, v);
  }
}

extern "C" __global__ void link_edges(i32* parent, i32* tree, const i32* __restrict__ ends,
                                      const bool* __restrict__ alive, i64 count) {
  link(parent, tree, ends, alive, count);
}

// `gone` becomes a hash set of key + 1. A pair stays out if the index shows a live edge for it.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) cut_forest(
    u32* table, i64 buckets, bool directed, const i32* log_ends, const bool* alive, const i32* died,
    i64 deaths, u64* gone, i64 gone_slots, i32* tree, i64 count, i32* loose_ends, i64* work) {
  const PairTable pairs{table, buckets, directed, log_ends};
  const auto is_live = [=](i32 u, i32 v) {
    const i32 newest = table ? pairs.find(key_of(u, v, directed)).newest : -1;
    return newest >= 0 && alive[newest];
  };
  FOR_EACH(slot, gone_slots) gone[slot] = 0;
  meet(work, [] {});
  FOR_EACH(position, deaths) {
    const i32 u = log_ends[2 * (i64)died[position]], v = log_ends[2 * (i64)died[position] + 1];
    if (is_live(u, v) || (directed && is_live(v, u))) continue;
    const u64 entry = key_of(u, v, false) + 1;
    for (i64 slot = mix(entry) & (gone_slots - 1);; slot = (slot + 1) & (gone_slots - 1)) {
      const u64 holder = atomicCAS(gone + slot, 0ull, entry);
      if (holder == 0 || holder == entry) break;
    }
  }
  meet(work, [] {});
  FOR_EACH(vertex, count) {
    const u64 entry = key_at(tree, vertex, false) + 1;
    i64 slot = mix(entry) & (gone_slots - 1);
    while (gone[slot] && gone[slot] != entry) slot = (slot + 1) & (gone_slots - 1);
    if (!gone[slot]) continue;
    const i64 place = fetch_add(work + APPENDED, 1);
    for (int end = 0; end < 2; ++end) {
      loose_ends[2 * place + end] = tree[2 * vertex + end];
      tree[2 * vertex + end] = -1;
    }
  }
  if (last_to_finish(work)) work[ANSWERS] = collect(work + APPENDED);
}

// One lane counts for all in its warp that share a root, and goes on counting while that root
// recurs, or a giant component's size would take an atomic for each of its members.
__device__ __forceinline__ void take_census(i32* parent, const i64* keys, i64 count, i32* roots, i32* sizes,
                                            i64* smallest, i64* figures, i64* work) {
  FOR_EACH(vertex, count) {
    sizes[vertex] = 0;
    if (keys) smallest[vertex] = keys[vertex];
  }
  meet(work, [] {});
  u64 totals[2] = {};  // components, and the largest size
  i32 counted = -1, run = 0;
  const auto report = [&] {
    if (run) totals[1] = max(totals[1], (u64)(atomicAdd(sizes + counted, run) + run));
  };
  FOR_EACH_BY_WARPS(vertex, count) {
    // Most are a step from their root, which a cached read can tell.
    i32 root = vertex < count ? parent[vertex] : -1;
    if (root >= 0 && parent[root] != root) root = root_of(parent, (i32)vertex);
    const u32 alike = __match_any_sync(ALL_LANES, root);
    if (root < 0) continue;
    roots[vertex] = root;
    totals[0] += root == vertex;
    if (keys && keys[vertex] < smallest[root] && keys[vertex] < ((volatile i64*)smallest)[root])
      atomicMin(smallest + root, keys[vertex]);
    if (alike & lower_lanes()) continue;
    if (root != counted) {
      report();
      counted = root, run = 0;
    }
    run += __popc(alike);
  }
  report();
  meet<1>(work, totals, [&] {
    if (figures) figures[0] = totals[0], figures[1] = totals[1];
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) summarize(
    i32* parent, const i64* keys, i64 count, i32* roots, i32* sizes, i64* smallest, i64* figures, i64* work) {
  take_census(parent, keys, count, roots, sizes, smallest, figures, work);
  FOR_EACH(vertex, count) parent[vertex] = roots[vertex];
}

// `room` is the length of the new forest, whose vertices from `count` on are spare.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) rejoin(
    i32* parent, i32* tree, i64 room, const i32* old_roots, const i32* old_tree, i64 count,
    const i32* loose_ends, i64 loose, i32* roots, i32* sizes, i64* best, const i64* out_start,
    const i32* out_size, const u32* out_entries, const i64* in_start, const i32* in_size,
    const u32* in_entries, i64* queue, i64* work) {
  FOR_EACH(vertex, room) parent[vertex] = (i32)vertex, ((i64*)tree)[vertex] = -1;
  FOR_EACH(end, loose) best[old_roots[loose_ends[end]]] = 0;
  meet(work, [] {});
  link(parent, tree, old_tree, nullptr, count);
  take_census(parent, nullptr, count, roots, sizes, nullptr, nullptr, work);
  // Find each old tree's largest fragment, and then mark the others by a size of 0.
  for (int marking = 0; marking < 2; ++marking) {
    FOR_EACH(end, loose) {
      const i32 fragment = roots[loose_ends[end]];
      i64* largest = best + old_roots[loose_ends[end]];
      if (!marking) atomicMax(largest, (i64)sizes[fragment] << 32 | fragment);
      else if ((i32)*largest != fragment) sizes[fragment] = 0;
    }
    meet(work, [] {});
  }
  for (int side = 0; side < (in_start ? 2 : 1); ++side) {
    const i64* start = side ? in_start : out_start;
    const i32* size = side ? in_size : out_size;
    const u32* entries = side ? in_entries : out_entries;
    const auto row_of = [=](i32 vertex) {
      return sizes[roots[vertex]] ? Span{0, 0} : Span{start[vertex], size[vertex]};
    };
    const auto link_four = [=](i32 vertex, i64 at) -> u64 {
      for (i64 place = at; at >= 0 && place < at + ROW_ALIGN; ++place)
        if (entries[place]) unite(parent, tree, vertex, entries[place] - 1);
      return 0;
    };
    for (int second = 0; second < 2 && (!second || work[QUEUED]); ++second) {
      const Walk walk{queue, work, second != 0};
      walk_rows<false>(walk, count, [](i32) {}, row_of, link_four, [](i32, u64) {});
      meet(work, [=] { walk.hand_over(); });
    }
  }
}
