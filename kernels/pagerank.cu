// PageRank's rounds on integer flow. cpu_fallback/flow.py does the same steps in the same order.
// Every decision within a burst of rounds is read from `tally`, so the host need not wait.

enum Slot {
  STATE, BASE, TOTAL, UNSETTLED, NET, OUTFLOW, ROUNDS, VISITED, THRESHOLD, FRONTIER,
  FRONTIER_MASS, PUSHED, TOUCHED, PULLED_NET, PULLED_TELEPORT, PUSHING, PEAK, PRODUCTS
};
enum State { RUNNING, CONVERGED, OUT_OF_RANGE };
constexpr i64 LOWEST_TOTAL = 1ll << 58, HIGHEST_TOTAL = 1ll << 60;
constexpr int COARSE_BITS = 30, HISTORY = 4, PRODUCT_GROUP = 64;
constexpr double CAP = 4611686018427387904.0;  // 2**62
constexpr double UNDER_ONE = 1 - 1.0 / (1ll << 40);

// On a weighted graph `sent` holds the bits of a double, and `step` doubles instead of i16.
__device__ __forceinline__ double real(i64 bits) { return __longlong_as_double(bits); }
__device__ __forceinline__ i64 magnitude(i64 value) { return value < 0 ? (i64)(0 - (u64)value) : value; }
__device__ __forceinline__ i64 wrapped(u64 value) { return (i64)value; }

__device__ __forceinline__ i64 carried(double weight, double sent) {
  return (i64)rint(fmin(weight * sent * sent, CAP));
}

__device__ __forceinline__ double per_edge(double pending, i32 degree) {
  return pending * UNDER_ONE / max(degree, 1);
}

__device__ __forceinline__ i16 pack_step(double amount) {
  const i64 whole = magnitude((i64)amount);
  const int shift = max(0, 55 - __clzll(whole)), leading = (int)(whole >> shift);
  return (i16)((amount < 0 ? -leading : leading) * 64 + shift);
}

__device__ __forceinline__ u64 unpack_step(i16 step) { return (u64)(i64)(step >> 6) << (step & 63); }

struct Flow {
  const i64* tally;
  const double* share;
  const i64* inflow;
  const i32* degree;
  const i64* sent;
  const double* root_weight;
  double alpha;

  __device__ i64 teleport(i64 vertex) const {
    return (i64)((double)tally[BASE] * (share ? share[vertex] : 1.0));
  }
  __device__ i64 x(i64 vertex) const { return wrapped((u64)teleport(vertex) + inflow[vertex]); }
  __device__ double due(i64 vertex) const { return alpha * (double)x(vertex); }

  __device__ double outflow(i64 vertex) const {
    if (!root_weight) return fmin((double)sent[vertex] * degree[vertex], CAP);
    const double root = real(sent[vertex]) * root_weight[vertex];
    return fmin(root * root, CAP);
  }

  __device__ double pending(i64 vertex) const { return degree[vertex] ? due(vertex) - outflow(vertex) : 0.0; }

  // The weighted `sent` at which the vertex's edges carry `amount` in all.
  __device__ double root_rate(i64 vertex, double amount) const {
    return degree[vertex] ? sqrt(fmax(amount, 0.0)) / root_weight[vertex] : 0.0;
  }

  __device__ bool stands_out(i64 vertex, i64 owed) const {
    return fabs((double)owed) > (double)tally[THRESHOLD] * degree[vertex];
  }
};

extern "C" __global__ void carry_edges(i64* inflow, i32* degree, const i64* sent, const i32* ends,
                                       const bool* alive, const double* weight, i64 count,
                                       bool directed, i64 sign) {
  FOR_EACH(arc, directed ? count : 2 * count) {
    const i64 end = directed ? 2 * arc : arc, edge = end >> 1;
    const i32 u = ends[end], v = ends[end ^ 1];
    if (!alive[edge] || ((end & 1) && u == v) || (weight && !(weight[edge] > 0))) continue;
    atomicAdd(degree + u, (i32)sign);
    const i64 amount = weight ? carried(weight[edge], real(sent[u])) : sent[u];
    if (amount) fetch_add(inflow + v, sign * amount);
  }
}

// The sums start from zero: `rebase` or the launcher has cleared them.
extern "C" __global__ void measure(i64* tally, const double* share, const i64* inflow, const i32* degree,
                                   const i64* sent, const double* root_weight, double alpha, i64 count,
                                   u8* __restrict__ step, float* __restrict__ residual) {
  if (tally[STATE] != RUNNING) return;
  const Flow flow{tally, share, inflow, degree, sent, root_weight, alpha};
  u64 total = 0, unsettled = 0, net = 0, carrying = 0;
  FOR_EACH(vertex, count) {
    const double pending = flow.pending(vertex);
    residual[vertex] = (float)pending;
    total += flow.x(vertex);
    unsettled += magnitude((i64)pending);
    net += (i64)pending;
    carrying += (i64)flow.outflow(vertex) >> COARSE_BITS;
    if (root_weight) ((double*)step)[vertex + 1] = flow.root_rate(vertex, flow.due(vertex));
    else ((i16*)step)[vertex + 1] = pack_step(per_edge(pending, degree[vertex]));
  }
  add_from_all(tally + TOTAL, total);
  add_from_all(tally + UNSETTLED, unsettled);
  add_from_all(tally + NET, net);
  add_from_all(tally + OUTFLOW, carrying);
}

extern "C" __global__ void judge(i64* tally, double slack, double limit) {
  if (thread_number() != 0) return;
  const i64 total = tally[TOTAL];
  tally[PEAK] = max(tally[PEAK], tally[UNSETTLED]);
  const double unsettled = (double)tally[UNSETTLED] + fabs((double)tally[NET]);
  if (total < LOWEST_TOTAL || total > HIGHEST_TOTAL) tally[STATE] = OUT_OF_RANGE;
  else tally[STATE] = unsettled + slack <= limit * (double)total ? CONVERGED : RUNNING;
}

// No atomics, but for one per piece of a hub's row.
extern "C" __global__ void pull(const i64* tally, i64* inflow, const u8* __restrict__ step,
                                const i64* __restrict__ start, const i32* __restrict__ size,
                                const u32* __restrict__ entries, const double* __restrict__ weights,
                                i64 count, i64* queue, i64* queued, bool second) {
  if (tally[STATE] != RUNNING) return;
  const auto row_of = [=](i32 vertex) { return Span{start[vertex], size[vertex]}; };
  const auto gather = [=](i32, i64 at) -> u64 {
    const uint4 from = four_entries(entries, at);
    if (!weights) {
      const i16* steps = (const i16*)step;
      return unpack_step(__ldg(steps + from.x)) + unpack_step(__ldg(steps + from.y)) +
             unpack_step(__ldg(steps + from.z)) + unpack_step(__ldg(steps + from.w));
    }
    const double* rates = (const double*)step;
    return (u64)carried(weights[at], __ldg(rates + from.x)) + carried(weights[at + 1], __ldg(rates + from.y)) +
           carried(weights[at + 2], __ldg(rates + from.z)) + carried(weights[at + 3], __ldg(rates + from.w));
  };
  const Pieces pieces{queue, queued};
  if (second) {
    walk_pieces(pieces, row_of, gather, [=](i32 vertex, u64 sum) { fetch_add(inflow + vertex, (i64)sum); });
    return;
  }
  FOR_EACH_BY_WARPS(vertex, count) {
    const u64 sum = walk_row((i32)vertex, vertex < count ? row_of((i32)vertex) : Span{0, 0}, pieces, gather);
    if (vertex < count) inflow[vertex] = wrapped(weights ? sum : sum + inflow[vertex]);
  }
}

extern "C" __global__ void take_steps(i64* tally, const double* share, const i64* inflow,
                                      const i32* degree, i64* sent, const double* root_weight,
                                      double alpha, i64 count, const u8* step) {
  if (tally[STATE] != RUNNING) return;
  const Flow flow{tally, share, inflow, degree, sent, root_weight, alpha};
  u64 net = 0, landing = 0;
  FOR_EACH(vertex, count) {
    if (root_weight) sent[vertex] = ((const i64*)step)[vertex + 1];
    else sent[vertex] += (i64)unpack_step(((const i16*)step)[vertex + 1]);
    net += (i64)flow.pending(vertex);
    if (degree[vertex]) landing += flow.teleport(vertex);
  }
  add_from_all(tally + PULLED_NET, net);
  add_from_all(tally + PULLED_TELEPORT, landing);
}

extern "C" __global__ void rebase(i64* tally, double alpha, i64 vertices, i64 arcs) {
  if (thread_number() != 0 || tally[STATE] != RUNNING) return;
  const double base = (double)tally[BASE], reach = alpha * (double)tally[PULLED_TELEPORT];
  if (reach > 0) {
    const double shift = base * ((double)tally[PULLED_NET] / reach);
    tally[BASE] -= (i64)fmin(fmax(shift, -base), base / 2);
  }
  tally[PULLED_NET] = tally[PULLED_TELEPORT] = 0;
  tally[TOTAL] = tally[UNSETTLED] = tally[NET] = tally[OUTFLOW] = 0;
  tally[ROUNDS] += 1;
  tally[VISITED] += arcs;
  tally[PUSHED] = vertices;
}

// One thread sums each group in order, as the CPU does: float sums depend on their order.
extern "C" __global__ void correlate(i64* tally, const i32* __restrict__ degree,
                                     const float* __restrict__ history, i64 count) {
  if (tally[STATE] != RUNNING) return;
  constexpr int PAIRS = HISTORY * (HISTORY + 1) / 2;
  const double peak = (double)max(tally[PEAK], 1ll), scale = CAP / 2 / (peak * peak);
  u64 sums[PAIRS] = {};
  FOR_EACH(group, (count + PRODUCT_GROUP - 1) / PRODUCT_GROUP) {
    double products[PAIRS] = {};
    for (i64 vertex = group * PRODUCT_GROUP; vertex < min((group + 1) * PRODUCT_GROUP, count); ++vertex) {
      const double each = 1.0 / max(degree[vertex], 1);
      int pair = 0;
#pragma unroll
      for (int i = 0; i < HISTORY; ++i)
#pragma unroll
        for (int j = i; j < HISTORY; ++j)
          products[pair++] += history[i * count + vertex] * each * history[j * count + vertex];
    }
#pragma unroll
    for (int pair = 0; pair < PAIRS; ++pair) sums[pair] += (i64)rint(products[pair] * scale);
  }
#pragma unroll
  for (int pair = 0; pair < PAIRS; ++pair) add_from_all(tally + PRODUCTS + pair, sums[pair]);
}

extern "C" __global__ void propose_blend(const i32* degree, const i64* sent, const double* root_weight,
                                         u8* step, const float* history, i64 count, double second,
                                         double third, double fourth) {
  const Flow flow{nullptr, nullptr, nullptr, degree, sent, root_weight, 0.0};
  FOR_EACH(vertex, count) {
    const float* past = history + vertex;
    const double carrying = flow.outflow(vertex);
    const double blend =
        fmax(second * past[count] + third * past[2 * count] + fourth * past[3 * count], -carrying);
    if (root_weight) ((double*)step)[vertex + 1] = flow.root_rate(vertex, carrying + blend);
    else ((i16*)step)[vertex + 1] = pack_step(per_edge(blend, degree[vertex]));
  }
}

extern "C" __global__ void open_selection(i64* tally, double fraction) {
  if (thread_number() != 0 || tally[STATE] != RUNNING) return;
  tally[THRESHOLD] = (i64)fmin((double)tally[UNSETTLED] * fraction, CAP) + 1;
  tally[FRONTIER] = tally[FRONTIER_MASS] = 0;
}

// Over all `count` vertices to open a frontier, or with `touched` over those that a push reached.
extern "C" __global__ void select_frontier(i64* tally, const double* share, const i64* inflow,
                                           const i32* degree, const i64* sent, const double* root_weight,
                                           double alpha, i64 count, i64* pending, i32* members,
                                           const i32* touched, i32* marked) {
  if (touched ? !tally[PUSHING] : tally[STATE] != RUNNING) return;
  const Flow flow{tally, share, inflow, degree, sent, root_weight, alpha};
  u64 mass = 0, unsettled = 0, net = 0;
  if (touched) count = tally[TOUCHED];
  FOR_EACH(position, count) {
    const i32 vertex = touched ? touched[position] : (i32)position;
    const i64 owed = (i64)flow.pending(vertex);
    if (touched) {
      unsettled += (u64)magnitude(owed) - magnitude(pending[vertex]);
      net += (u64)owed - pending[vertex];
    }
    pending[vertex] = owed;
    marked[vertex] = 0;
    if (!flow.stands_out(vertex, owed)) continue;
    members[fetch_add(tally + FRONTIER, 1)] = vertex;
    mass += magnitude(owed);
  }
  add_from_all(tally + FRONTIER_MASS, mass);
  add_from_all(tally + UNSETTLED, unsettled);
  add_from_all(tally + NET, net);
}

extern "C" __global__ void open_push(i64* tally, i64 least_mass) {
  if (thread_number() != 0) return;
  tally[PUSHING] = tally[STATE] == RUNNING && tally[FRONTIER_MASS] >= least_mass;
  if (!tally[PUSHING]) return;
  tally[PUSHED] = tally[FRONTIER];
  tally[FRONTIER] = tally[FRONTIER_MASS] = tally[TOUCHED] = 0;
  tally[ROUNDS] += 1;
}

// Each push is chosen from `pending`, which no push changes, so the order of threads is immaterial.
extern "C" __global__ void push(i64* tally, i64* inflow, const i32* degree, i64* sent,
                                const double* root_weight, const i64* pending, const i32* members,
                                i32* touched, i32* marked, i64* before, const i64* start,
                                const i32* size, const u32* entries, const double* weights, i64* queue,
                                i64* queued, bool second) {
  if (!tally[PUSHING]) return;
  const Flow flow{tally, nullptr, inflow, degree, sent, root_weight, 0.0};
  const auto touch = [=](i32 vertex) {
    if (!marked[vertex] && !atomicExch(marked + vertex, 1)) touched[fetch_add(tally + TOUCHED, 1)] = vertex;
  };
  const auto row_of = [=](i32 item) { return Span{start[members[item]], size[members[item]]}; };
  const auto scatter = [=](i32 item, i64 at) {
    const i64 old = before[item], now = sent[members[item]];
    u64 sum = 0;
    for (i64 place = at; place < at + ROW_ALIGN; ++place) {
      if (!entries[place]) continue;
      const i64 change =
          weights ? carried(weights[place], real(now)) - carried(weights[place], real(old)) : now - old;
      fetch_add(inflow + entries[place] - 1, change);
      touch(entries[place] - 1);
      sum += change;
    }
    return sum;
  };
  const Pieces pieces{queue, queued};
  const i64 count = second ? 0 : tally[PUSHED];
  u64 moved = 0, visited = 0;
  if (second) walk_pieces(pieces, row_of, scatter, [&](i32, u64 sum) { moved += sum; });
  FOR_EACH_BY_WARPS(item, count) {
    if (item < count) {
      const i32 vertex = members[item];
      const i64 owed = pending[vertex];
      before[item] = sent[vertex];
      if (root_weight) sent[vertex] = __double_as_longlong(flow.root_rate(vertex, owed + flow.outflow(vertex)));
      else sent[vertex] += (i64)per_edge((double)owed, degree[vertex]);
      visited += degree[vertex];
      touch(vertex);
    }
    __syncwarp();  // the other lanes read this lane's `before` and `sent`
    moved += walk_row((i32)item, item < count ? row_of((i32)item) : Span{0, 0}, pieces, scatter);
  }
  add_from_all(tally + TOTAL, moved);
  add_from_all(tally + VISITED, visited);
}
