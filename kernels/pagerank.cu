// PageRank's rounds on integer flow. cpu_fallback/flow.py does the same steps in the same order.
// Every decision within a burst of rounds is read from `tally`, so the host need not wait.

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
  i64* tally;
  const double* share;
  i64* inflow;
  const i32* degree;
  i64* sent;
  const double* root_weight;
  double alpha;
  double base = tally ? (double)tally[BASE] : 0.0;

  __device__ i64 teleport(i64 vertex) const { return (i64)(base * (share ? share[vertex] : 1.0)); }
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
};

struct Rows {
  const i64* start;
  const i32* size;
  const u32* entries;
  const double* weights;
};

extern "C" __global__ void carry_edges(i64* inflow, i32* degree, const i64* sent, const i32* ends,
                                       const bool* alive, const double* weight, i64 count,
                                       bool directed, i64 sign) {
  FOR_EACH(arc, directed ? count : 2 * count) {
    const i64 end = directed ? 2 * arc : arc, edge = end >> 1;
    if (!carries_rank(ends, alive, weight, end)) continue;
    const i32 u = ends[end], v = ends[end ^ 1];
    atomicAdd(degree + u, (i32)sign);
    const i64 amount = weight ? carried(weight[edge], real(sent[u])) : sent[u];
    if (amount) fetch_add(inflow + v, sign * amount);
  }
}

__device__ __forceinline__ void judge(i64* tally, double slack, double limit) {
  const i64 total = tally[TOTAL];
  tally[PEAK] = max(tally[PEAK], tally[UNSETTLED]);
  const double unsettled = (double)tally[UNSETTLED] + fabs((double)tally[NET]);
  if (total < LOWEST_TOTAL || total > HIGHEST_TOTAL) tally[STATE] = OUT_OF_RANGE;
  else tally[STATE] = unsettled + slack <= limit * (double)total ? CONVERGED : RUNNING;
}

// No atomics, but for one per piece of a hub's row.
__device__ __forceinline__ void pull(i64* inflow, const u8* step, Rows rows, i64 count, Walk walk) {
  const auto row_of = [=](i32 vertex) { return Span{rows.start[vertex], rows.size[vertex]}; };
  const double* weights = rows.weights;
  const auto gather = [=](i32, i64 at) -> u64 {
    if (at < 0) return 0;
    const uint4 from = four_entries(rows.entries, at);
    if (!weights) {
      const i16* steps = (const i16*)step;
      return unpack_step(steps[from.x]) + unpack_step(steps[from.y]) + unpack_step(steps[from.z]) +
             unpack_step(steps[from.w]);
    }
    const double* rates = (const double*)step;
    return (u64)carried(weights[at], rates[from.x]) + carried(weights[at + 1], rates[from.y]) +
           carried(weights[at + 2], rates[from.z]) + carried(weights[at + 3], rates[from.w]);
  };
  walk_rows<true>(walk, count, [](i32) {}, row_of, gather, [=](i32 vertex, u64 sum) {
    if (walk.second) fetch_add(inflow + vertex, (i64)sum);
    else inflow[vertex] = wrapped(weights ? sum : sum + inflow[vertex]);
  });
  meet(walk.work, [=] { walk.hand_over(); });
}

// Takes the steps that were pulled, and then shifts the teleport so that NET is 0.
__device__ __forceinline__ void take_steps(Flow flow, const u8* step, i64 count, i64 arcs, i64* work) {
  u64 sums[2] = {};
  u64 &net = sums[0], &landing = sums[1];
  FOR_EACH(vertex, count) {
    if (flow.root_weight) flow.sent[vertex] = ((const i64*)step)[vertex + 1];
    else flow.sent[vertex] += (i64)unpack_step(((const i16*)step)[vertex + 1]);
    net += (i64)flow.pending(vertex);
    if (flow.degree[vertex]) landing += flow.teleport(vertex);
  }
  meet<2>(work, sums, [&] {
    i64* tally = flow.tally;
    const double base = flow.base, reach = flow.alpha * (double)wrapped(landing);
    if (reach > 0) tally[BASE] -= (i64)fmin(fmax(base * ((double)wrapped(net) / reach), -base), base / 2);
    tally[ROUNDS] += 1, tally[VISITED] += arcs, tally[PUSHED] = count;
  });
}

__device__ __forceinline__ void measure(Flow flow, u8* step, i64 count, double slack, double limit,
                                        float* residual, i64* work) {
  u64 sums[4] = {};
  u64 &total = sums[0], &unsettled = sums[1], &net = sums[2], &carrying = sums[3];
  FOR_EACH(vertex, count) {
    const double pending = flow.pending(vertex);
    total += flow.x(vertex);
    unsettled += magnitude((i64)pending);
    net += (i64)pending;
    carrying += (i64)flow.outflow(vertex) >> COARSE_BITS;
    if (flow.root_weight) ((double*)step)[vertex + 1] = flow.root_rate(vertex, flow.due(vertex));
    else ((i16*)step)[vertex + 1] = pack_step(per_edge(pending, flow.degree[vertex]));
    residual[vertex] = (float)pending;
  }
  meet<4>(work, sums, [&] {
    i64* tally = flow.tally;
    tally[TOTAL] = total, tally[UNSETTLED] = unsettled, tally[NET] = net, tally[OUTFLOW] = carrying;
    judge(tally, slack, limit);
  });
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) wide_rounds(
    i64* tally, const double* share, i64* inflow, const i32* degree, i64* sent, const double* root_weight,
    double alpha, double slack, double limit, i64 count, const i64* start, const i32* size,
    const u32* entries, const double* weights, i64* queue, i64* work, u8* step, float* residuals,
    i64 rounds, i64 arcs, i64 stages) {
  const auto flow = [=] { return Flow{tally, share, inflow, degree, sent, root_weight, alpha}; };
  const Rows rows{start, size, entries, weights};
  for (i64 round = 0; round < rounds && (stages == MEASURE || tally[STATE] == RUNNING); ++round) {
    if (stages & PULL) pull(inflow, step, rows, count, Walk{queue, work, false});
    if (stages & PULL && work[QUEUED]) pull(inflow, step, rows, count, Walk{queue, work, true});
    if (stages & TAKE) take_steps(flow(), step, count, arcs, work);
    if (stages & MEASURE) measure(flow(), step, count, slack, limit, residuals + round * count, work);
  }
}

// Float sums depend on their order, so one thread sums one product over one group, as the CPU does.
// The block first reads its groups into shared memory, with neighbouring lanes side by side.
extern "C" __global__ void correlate(i64* tally, const i32* __restrict__ degree,
                                     const float* __restrict__ history, i64 count) {
  if (tally[STATE] != RUNNING) return;
  constexpr int PAIRS = TALLY_LENGTH - PRODUCTS, TILE_GROUPS = CORRELATED_TILE / PRODUCT_GROUP;
  static_assert(PAIRS * TILE_GROUPS <= BLOCK, "a thread for each product of each group");
  // The padding puts the threads' reads in different banks.
  __shared__ float residual[TILE_GROUPS][HISTORY][PRODUCT_GROUP + 1];
  __shared__ double each[TILE_GROUPS][PRODUCT_GROUP + 1];
  __shared__ u64 sums[TILE_GROUPS][PAIRS];
  const int group = threadIdx.x / PAIRS, pair = threadIdx.x % PAIRS;
  int i = 0, j = pair;
  for (; j >= HISTORY; ++i) j -= HISTORY - 1 - i;
  const double peak = (double)max(tally[PEAK], 1ll), scale = CAP / 2 / (peak * peak);
  u64 sum = 0;
  for (i64 first = blockIdx.x * CORRELATED_TILE; first < count; first += gridDim.x * CORRELATED_TILE) {
    const int size = (int)min(count - first, CORRELATED_TILE);
    for (int at = threadIdx.x; at < size; at += BLOCK) {
      each[at / PRODUCT_GROUP][at % PRODUCT_GROUP] = 1.0 / max(degree[first + at], 1);
      for (int round = 0; round < HISTORY; ++round)
        residual[at / PRODUCT_GROUP][round][at % PRODUCT_GROUP] = history[round * count + first + at];
    }
    __syncthreads();
    double product = 0;
    for (int at = 0; at < PRODUCT_GROUP && group * PRODUCT_GROUP + at < size; ++at)
      product += residual[group][i][at] * each[group][at] * residual[group][j][at];
    sum += (i64)rint(product * scale);
    __syncthreads();
  }
  if (group < TILE_GROUPS) sums[group][pair] = sum;
  __syncthreads();
  if (group != 0) return;
  for (int other = 1; other < TILE_GROUPS; ++other) sum += sums[other][pair];
  if (sum) fetch_add(tally + PRODUCTS + pair, wrapped(sum));
}

extern "C" __global__ void propose_blend(const i32* degree, i64* sent, const double* root_weight,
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

struct Frontier {
  i64* pending;
  i32 *members, *touched, *marked;
};

struct FrontierRule {
  double fraction, least_share;
  i64 most_pushes;
};

// Lists a frontier: among the vertices that a push has just reached, or else among all `count`.
__device__ __forceinline__ void list_frontier(Flow flow, Frontier frontier, FrontierRule rule, bool pushed,
                                              i64 count, double slack, double limit, i64* work) {
  i64* tally = flow.tally;
  const i64 threshold =
      pushed ? tally[THRESHOLD] : (i64)fmin((double)tally[UNSETTLED] * rule.fraction, CAP) + 1;
  u64 sums[3] = {};
  u64 &mass = sums[0], &unsettled = sums[1], &net = sums[2];
  if (pushed) count = tally[TOUCHED];
  FOR_EACH_BY_WARPS(position, count) {
    const i32 vertex = position >= count ? -1 : pushed ? frontier.touched[position] : (i32)position;
    const i64 owed = vertex < 0 ? 0 : (i64)flow.pending(vertex);
    const bool stands_out = owed && fabs((double)owed) > (double)threshold * flow.degree[vertex];
    const i64 place = append(work + APPENDED, stands_out);
    if (vertex < 0) continue;
    if (pushed) {
      unsettled += (u64)magnitude(owed) - magnitude(frontier.pending[vertex]);
      net += (u64)owed - frontier.pending[vertex];
    }
    frontier.pending[vertex] = owed;
    frontier.marked[vertex] = 0;
    if (place < 0) continue;
    frontier.members[place] = vertex;
    mass += magnitude(owed);
  }
  meet<3>(work, sums, [&] {
    if (pushed) {
      tally[UNSETTLED] += unsettled, tally[NET] += net;
      tally[ROUNDS] += 1, tally[PUSHED] = tally[FRONTIER], tally[TOUCHED] = 0;
      judge(tally, slack, limit);
      tally[NEXT_STEP] = --tally[PUSHES_LEFT] && wrapped(mass) >= tally[LEAST_MASS] ? PUSH : SELECT;
    } else {
      tally[THRESHOLD] = threshold, tally[PUSHES_LEFT] = rule.most_pushes;
      tally[LEAST_MASS] = wrapped(mass) / SPENT_DIVISOR;
      const bool worthy = (double)wrapped(mass) >= rule.least_share * (double)tally[UNSETTLED];
      tally[NEXT_STEP] = worthy && tally[LEAST_MASS] ? PUSH : STOP;
    }
    tally[FRONTIER] = collect(work + APPENDED), tally[FRONTIER_MASS] = mass;
  });
}

// Each push is chosen from `pending`, which no push changes, so the order of threads is immaterial.
__device__ __forceinline__ void push(Flow flow, Frontier frontier, i64* before, Rows rows, Walk walk) {
  i64 *tally = flow.tally, *sent = flow.sent;
  const i32* members = frontier.members;
  u64 sums[2] = {};
  u64 &moved = sums[0], &visited = sums[1];
  const auto touch = [=](i32 vertex) {
    const bool first = vertex >= 0 && !frontier.marked[vertex] && !atomicExch(frontier.marked + vertex, 1);
    const i64 place = append(tally + TOUCHED, first);
    if (place >= 0) frontier.touched[place] = vertex;
  };
  const auto raise_rate = [&](i32 item) {
    const i32 vertex = item < 0 ? -1 : members[item];
    if (vertex >= 0) {
      const i64 owed = frontier.pending[vertex];
      before[item] = sent[vertex];
      if (rows.weights) sent[vertex] = __double_as_longlong(flow.root_rate(vertex, owed + flow.outflow(vertex)));
      else sent[vertex] += (i64)per_edge((double)owed, flow.degree[vertex]);
      visited += flow.degree[vertex];
    }
    touch(vertex);
    __syncwarp();  // the other lanes read this lane's `before` and `sent`
  };
  const auto scatter = [&](i32 item, i64 at) -> u64 {
    const uint4 four = four_entries(rows.entries, at);
    const u32 targets[] = {four.x, four.y, four.z, four.w};
    const i64 old = at < 0 ? 0 : before[item], now = at < 0 ? 0 : sent[members[item]];
#pragma unroll
    for (int offset = 0; offset < ROW_ALIGN; ++offset) {
      const i32 target = (i32)targets[offset] - 1;
      if (target >= 0) {
        const double weight = rows.weights ? rows.weights[at + offset] : 0.0;
        const i64 change = rows.weights ? carried(weight, real(now)) - carried(weight, real(old)) : now - old;
        fetch_add(flow.inflow + target, change);
        moved += change;
      }
      touch(target);
    }
    return 0;
  };
  const auto row_of = [=](i32 item) { return Span{rows.start[members[item]], rows.size[members[item]]}; };
  walk_rows<false>(walk, tally[FRONTIER], raise_rate, row_of, scatter, [](i32, u64) {});
  meet<2>(walk.work, sums, [&] {
    tally[TOTAL] += moved, tally[VISITED] += visited;
    walk.hand_over();
  });
}

// Without `start` it does not push, and without `listing` it does nothing else. With `opening` it
// selects whatever NEXT_STEP is, if under that share of all rank is pending.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) narrow_steps(
    i64* tally, const double* share, i64* inflow, const i32* degree, i64* sent, const double* root_weight,
    double alpha, double slack, double limit, i64 count, const i64* start, const i32* size,
    const u32* entries, const double* weights, i64* queue, i64* work, i64* pending, i32* members,
    i32* touched, i32* marked, i64* before, double fraction, double least_share, i64 most_pushes,
    i64 steps, double opening, bool listing) {
  const Flow flow{tally, share, inflow, degree, sent, root_weight, alpha};
  const Frontier frontier{pending, members, touched, marked};
  const FrontierRule rule{fraction, least_share, most_pushes};
  const Rows rows{start, size, entries, weights};
  if (opening && !((double)tally[UNSETTLED] < opening * (double)tally[TOTAL])) return;
  for (; steps && tally[STATE] == RUNNING && (opening || tally[NEXT_STEP] != STOP); --steps) {
    const bool pushing = !opening && tally[NEXT_STEP] == PUSH;
    if (pushing && start) {
      push(flow, frontier, before, rows, Walk{queue, work, false});
      if (work[QUEUED]) push(flow, frontier, before, rows, Walk{queue, work, true});
    }
    if (listing) list_frontier(flow, frontier, rule, pushing, count, slack, limit, work);
  }
}
