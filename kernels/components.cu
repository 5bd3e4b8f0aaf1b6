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

extern "C" __global__ void link_edges(i32* parent, i32* tree, const i32* __restrict__ ends,
                                      const bool* __restrict__ alive, i64 count) {
  FOR_EACH(edge, count) {
    const i32 u = ends[2 * edge], v = ends[2 * edge + 1];
    // A stale parent is still an ancestor, so cached reads will do here.
    if ((alive ? alive[edge] : u >= 0) && parent[u] != parent[v]) unite(parent, tree, u, v);
  }
}

// `gone` is an empty hash set of key + 1. A pair stays out if the index shows a live edge for it.
extern "C" __global__ void list_gone_pairs(u32* table, i64 buckets, bool directed,
                                           const i32* log_ends, const bool* alive, const i32* died,
                                           i64 count, u64* gone, i64 gone_slots) {
  const PairTable pairs{table, buckets, directed, log_ends};
  const auto is_live = [=](i32 u, i32 v) {
    const i32 newest = table ? pairs.find(key_of(u, v, directed)).newest : -1;
    return newest >= 0 && alive[newest];
  };
  FOR_EACH(position, count) {
    const i32 u = log_ends[2 * (i64)died[position]], v = log_ends[2 * (i64)died[position] + 1];
    if (is_live(u, v) || (directed && is_live(v, u))) continue;
    const u64 entry = key_of(u, v, false) + 1;
    for (i64 slot = mix(entry) & (gone_slots - 1);; slot = (slot + 1) & (gone_slots - 1)) {
      const u64 holder = atomicCAS(gone + slot, 0ull, entry);
      if (holder == 0 || holder == entry) break;
    }
  }
}

extern "C" __global__ void cut_forest(i32* tree, i64 count, const u64* __restrict__ gone, i64 gone_slots,
                                      i32* loose_ends, i64* work) {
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

// First finds each old tree's largest fragment in `best`, which starts at zero. Then, with `second`,
// marks the others by a size of 0.
extern "C" __global__ void mark_strays(const i32* loose_ends, i64 count, const i32* old_roots,
                                       const i32* roots, i32* sizes, i64* best, bool second) {
  FOR_EACH(end, count) {
    const i32 fragment = roots[loose_ends[end]];
    i64* largest = best + old_roots[loose_ends[end]];
    if (!second) atomicMax(largest, (i64)sizes[fragment] << 32 | fragment);
    else if ((i32)*largest != fragment) sizes[fragment] = 0;
  }
}

extern "C" __global__ void link_strays(i32* parent, i32* tree, const i32* roots, const i32* sizes, i64 count,
                                       const i64* start, const i32* size, const u32* entries, i64* queue,
                                       i64* work, bool second) {
  const auto row_of = [=](i32 vertex) {
    return sizes[roots[vertex]] ? Span{0, 0} : Span{start[vertex], size[vertex]};
  };
  visit_rows(Walk{queue, work, second}, count, row_of, [=](i32 vertex, i64 at) {
    for (i64 place = at; place < at + ROW_ALIGN; ++place)
      if (entries[place]) unite(parent, tree, vertex, entries[place] - 1);
  });
}

// One lane counts for all in its warp that share a root, and goes on counting while that root
// recurs, or a giant component's size would take an atomic for each of its members.
extern "C" __global__ void summarize(i32* parent, const i64* keys, i64 count, i32* roots, i32* sizes,
                                     i64* smallest, i64* figures, i64* work) {
  u64 totals[2] = {};  // components, and the largest size
  i32 counted = -1, run = 0;
  const auto report = [&] {
    if (run) totals[1] = max(totals[1], (u64)(atomicAdd(sizes + counted, run) + run));
  };
  FOR_EACH_BY_WARPS(vertex, count) {
    const i32 root = vertex < count ? roots[vertex] = root_of(parent, (i32)vertex) : -1;
    const u32 alike = __match_any_sync(ALL_LANES, root);
    if (root < 0) continue;
    totals[0] += root == vertex;
    if (keys && keys[vertex] < ((volatile i64*)smallest)[root]) atomicMin(smallest + root, keys[vertex]);
    if (alike & lower_lanes()) continue;
    if (root != counted) {
      report();
      counted = root, run = 0;
    }
    run += __popc(alike);
  }
  report();
  if (last_to_finish<1>(work, totals) && figures) figures[0] = totals[0], figures[1] = totals[1];
}
