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
    if (alive[edge] && parent[u] != parent[v]) unite(parent, tree, u, v);
  }
}

extern "C" __global__ void link_rows(i32* parent, i32* tree, const i64* start, const i32* size,
                                     const u32* entries, const i32* vertices, i64 count, i64* queue,
                                     i64* queued, bool second) {
  const auto row_of = [=](i32 item) { return Span{start[vertices[item]], size[vertices[item]]}; };
  walk_rows(count, second, Pieces{queue, queued}, row_of, [=](i32 item, i64 at) {
    for (i64 place = at; place < at + ROW_ALIGN; ++place)
      if (entries[place]) unite(parent, tree, vertices[item], entries[place] - 1);
    return 0;
  });
}

// A thread reports a run of vertices with one root at once, or a giant component's root would take
// an atomic for each of its members.
extern "C" __global__ void summarize(i32* parent, const i64* keys, i64 count, i32* roots, i32* sizes,
                                     i64* smallest) {
  i32 root = -1, run = 0;
  i64 least = 0;
  const auto report = [&] {
    if (run) atomicAdd(sizes + root, run);
    if (run && keys) atomicMin(smallest + root, least);
  };
  FOR_EACH(vertex, count) {
    const i32 found = roots[vertex] = root_of(parent, (i32)vertex);
    const i64 key = keys ? keys[vertex] : 0;
    if (found != root) {
      report();
      root = found, run = 0, least = key;
    }
    ++run;
    least = min(least, key);
  }
  report();
}
