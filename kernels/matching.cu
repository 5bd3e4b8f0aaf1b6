// Matching deletes to edges. The events of one pair must act in order; matching.py says how.

// A batch, and the queues that it acts on. `alive` and `horizon` are null where edges cannot expire.
struct Events {
  PairTable pairs;
  i32* twin;
  const bool* alive;
  const i64* time;
  const i32* added;
  const i64* horizon;
  bool replace;
  i32* victims;

  // Acts out one pair's events, which `event_at` gives from 0 on, and then -1.
  template <class EventAt>
  __device__ void act(i64 key, EventAt event_at) const {
    const Probe found = pairs.find(key);
    i32 newest = found.newest, oldest = found.twinned ? newest + twin[newest] : newest;
    for (i64 position = 0, event; (event = event_at(position)) >= 0; ++position) {
      const i32 edge = added[event];
      i32 victim = -1;
      while ((edge < 0 || replace) && oldest >= 0 && victim < 0) {
        if (!alive || (alive[oldest] && !(horizon && time[oldest] <= horizon[event]))) victim = oldest;
        oldest = oldest == newest ? -1 : oldest + twin[oldest];
      }
      victims[event] = victim;
      if (edge < 0) continue;
      if (oldest < 0) oldest = edge;
      else twin[newest] = edge - newest;
      newest = edge;
    }
    if (oldest >= 0 && (found.twinned || oldest != newest)) twin[newest] = oldest - newest;
    pairs.set(found, oldest, newest);
  }

  // `order` lists events by pair. A thread takes each pair that has no more than `most`.
  __device__ void act_in_runs(const i64* order, const i64* keys, i64 count, i64 most) const {
    FOR_EACH(first, count) {
      const i64 key = keys[order[first]];
      const auto in_run = [=](i64 at) { return 0 <= at && at < count && keys[order[at]] == key; };
      if (!in_run(first - 1) && !in_run(first + most))
        act(key, [=](i64 position) { return in_run(first + position) ? order[first + position] : -1; });
    }
  }
};

// Acts out each event that is alone in its pair. The others are `repeated`, and their number is the
// answer. If it is at most `most`, they act too. `seen` is a hash table of event + 1.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) match_events(
    u32* table, i64 buckets, bool directed, const i32* log_ends, i32* twin, const bool* alive, const i64* time,
    const i32* added, const i64* horizon, bool replace, i32* victims, const i32* ends, i64 count, i32* seen,
    i64 slots, i64* keys, bool* repeated, i64* listed, i64 most, i64* work) {
  const Events events{{table, buckets, directed, log_ends}, twin, alive, time, added, horizon, replace, victims};
  FOR_EACH(slot, slots) seen[slot] = 0;
  FOR_EACH(event, count) keys[event] = key_at(ends, event, directed), repeated[event] = false, victims[event] = -1;
  meet(work);
  FOR_EACH(event, count) {
    const i64 key = keys[event];
    for (i64 slot = mix(key) & (slots - 1); key >= 0; slot = (slot + 1) & (slots - 1)) {
      i32 holder = ((volatile i32*)seen)[slot];
      if (holder == 0 && (holder = atomicCAS(seen + slot, 0, (i32)event + 1)) == 0) break;
      if (keys[holder - 1] != key) continue;
      repeated[event] = true;
      if (!repeated[holder - 1]) repeated[holder - 1] = true;
      break;
    }
  }
  meet(work);
  FOR_EACH_BY_WARPS(event, count) {
    const i64 place = append(work + APPENDED, event < count && repeated[event]);
    if (0 <= place && place < most) listed[place] = event;
    if (place < 0 && event < count && keys[event] >= 0)
      events.act(keys[event], [=](i64 position) { return position ? -1 : event; });
  }
  meet(work, [=] { work[ANSWERS] = collect(work + APPENDED); });
  const i64 repeats = work[ANSWERS];
  if (repeats == 0 || repeats > most) return;
  // So few are sorted by counting, for each, those that come before it.
  i64* order = listed + most;
  FOR_EACH(place, repeats) {
    const i64 event = listed[place], key = keys[event];
    i64 rank = 0;
    for (i64 other = 0; other < repeats; ++other) rank += keys[listed[other]] < key + (listed[other] < event);
    order[rank] = event;
  }
  meet(work);
  events.act_in_runs(order, keys, repeats, repeats);
}

extern "C" __global__ void match_runs(u32* table, i64 buckets, bool directed, const i32* log_ends, i32* twin,
                                      const bool* alive, const i64* time, const i32* added, const i64* horizon,
                                      bool replace, i32* victims, const i64* order, const i64* keys, i64 count,
                                      i64 most) {
  const Events events{{table, buckets, directed, log_ends}, twin, alive, time, added, horizon, replace, victims};
  events.act_in_runs(order, keys, count, most);
}

// A key's place among the sorted `hot` ones, or -1.
__device__ __forceinline__ i64 hot_place(const i64* hot, i64 hot_count, i64 key) {
  const i64 pair = bisect(0, hot_count - 1, [=](i64 at) { return hot[at] >= key; });
  return hot[pair] == key ? pair : -1;
}

// Lists the hot pairs' live edges as pair << 32 | edge, as far as there is room. Answers their number.
extern "C" __global__ void find_hot_edges(const i32* __restrict__ log_ends, const bool* __restrict__ alive,
                                          i64 count, bool directed, const i64* __restrict__ hot, i64 hot_count,
                                          i64* queue, i64 room, i64* work) {
  FOR_EACH_BY_WARPS(edge, count) {
    const i64 pair = edge < count ? hot_place(hot, hot_count, key_at(log_ends, edge, directed)) : -1;
    const i64 place = append(work + APPENDED, pair >= 0 && alive[edge]);
    if (0 <= place && place < room) queue[place] = pair << 32 | edge;
  }
  if (last_to_finish(work)) work[ANSWERS] = collect(work + APPENDED);
}

// A function that holds its argument between two bounds. Two in a row make another.
struct Clamp {
  __device__ static i64 between(i32 low, i32 high) { return (i64)((u64)(u32)low << 32 | (u32)high); }
  __device__ static i32 low(i64 clamp) { return (i32)(clamp >> 32); }
  __device__ static i32 apply(i64 clamp, i32 value) { return min(max(value, low(clamp)), (i32)clamp); }
  __device__ i64 operator()(i64 earlier, i64 later) const {
    return between(apply(later, low(earlier)), apply(later, (i32)earlier));
  }
};

// The events that remove an edge of a hot pair are its pops, numbered on from one pair to the next.
// An edge can be taken by those from `opens`, after its arrival, up to `closes`, when it has expired.
struct Turn {
  i32 opens, closes, taken_by;
};

struct HotPair {
  i32 first_pop, last_pop;  // the second is one past
  i32 disordered, head;     // whether an edge expires ahead of its turn; where its queue now starts
};

// With `next` the first pop that no older edge has met, an edge leaves the next one at
// min(max(next, opens) + 1, closes), if it expires no sooner than they. Less the edge's place in the
// queue that is a clamp, so a scan gives every edge its pop at once.
__device__ __forceinline__ void take_turns_together(const i64* queue, i64 length, Turn* turns, HotPair* hot,
                                                    i64* work) {
  const auto step = [=](i64 at) {
    const i32 high = (i32)(turns[at].closes - at - 1);
    return Clamp::between(min((i32)(turns[at].opens - at), high), high);
  };
  const i64 anywhere = Clamp::between(-0x7fffffff, 0x7fffffff);
  scan_together(length, work, anywhere, Clamp(), step, [=](i64 at, i64 before, i64) {
    const i32 next = max((i32)(Clamp::apply(before, 0) + at), turns[at].opens);
    turns[at].taken_by = next < turns[at].closes ? next : -1;
    if (next > turns[at].closes) hot[queue[at] >> 32].disordered = 1;
  });
}

// Otherwise a warp goes through the pair's queue, reading 32 turns at a time.
__device__ __forceinline__ void take_turns_in_order(i64 first, i64 stop, Turn* turns) {
  const auto read = [=](i64 at) { return at < stop ? turns[at] : Turn{0, 0, -1}; };
  i32 next = 0;
  Turn coming = read(first + lane());
  for (i64 at = first + lane(); at - lane() < stop; at += WARP) {
    Turn own = coming;
    coming = read(at + WARP);
    own.taken_by = -1;
    const bool any_open = __any_sync(ALL_LANES, own.closes > next);
#pragma unroll
    for (int holder = 0; holder < WARP && any_open; ++holder) {
      next = max(next, __shfl_sync(ALL_LANES, own.opens, holder));
      const bool taken = next < __shfl_sync(ALL_LANES, own.closes, holder);
      if (taken && holder == lane()) own.taken_by = next;
      next += taken;
    }
    if (at < stop) turns[at].taken_by = own.taken_by;
  }
}

// `queue` is what `find_hot_edges` listed, sorted. `space` is zeroed, for the hot pairs and the turns.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) match_hot_pairs(
    u32* table, i64 buckets, bool directed, const i32* log_ends, i32* twin, const i64* time, const i32* added,
    const i64* horizon, bool replace, i32* victims, const i64* order, const i64* keys, i64 count,
    const i64* hot_keys, i64 hot_count, const i64* queue, i64 length, i32* pops, i32* space, i64* work) {
  const PairTable pairs{table, buckets, directed, log_ends};
  HotPair* hot = (HotPair*)space;
  Turn* turns = (Turn*)(hot + hot_count);
  const auto place_of = [=](i64 pair, i64 edge) {
    return bisect(0, length, [=](i64 at) { return queue[at] >= (pair << 32 | edge); });
  };
  const auto pair_at = [=](i64 at) { return 0 <= at && at < count ? hot_place(hot_keys, hot_count, keys[order[at]]) : -1; };
  const auto is_pop = [=](i64 at) { return pair_at(at) >= 0 && (replace || added[order[at]] < 0); };
  scan_together(count, work, 0, Sum(), is_pop, [=](i64 at, i64 before, i64 own) {
    const i64 pair = pair_at(at), event = order[at];
    if (pair < 0) return;
    if (own) pops[before] = (i32)event;
    if (added[event] >= 0) turns[place_of(pair, added[event])].opens = (i32)(before + own);
    if (pair_at(at - 1) != pair) hot[pair].first_pop = (i32)before;
    if (pair_at(at + 1) != pair) hot[pair].last_pop = (i32)(before + own);
  });
  meet(work);
  FOR_EACH(at, length) {
    const HotPair pair = hot[queue[at] >> 32];
    const auto has_expired = [=](i64 pop) { return time[(i32)queue[at]] <= horizon[pops[pop]]; };
    const i32 opens = turns[at].opens = max(turns[at].opens, pair.first_pop);
    turns[at].closes = horizon ? (i32)bisect(opens, pair.last_pop, has_expired) : pair.last_pop;
  }
  meet(work);
  take_turns_together(queue, length, turns, hot, work);
  meet(work);
  for (i64 pair = thread_number() / WARP; pair < hot_count; pair += thread_count() / WARP)
    if (hot[pair].disordered) take_turns_in_order(place_of(pair, 0), place_of(pair + 1, 0), turns);
  meet(work);
  const auto is_last = [=](i64 at) { return at + 1 == length || queue[at + 1] >> 32 != queue[at] >> 32; };
  FOR_EACH(at, length) {
    if (turns[at].taken_by < 0) continue;
    victims[pops[turns[at].taken_by]] = (i32)queue[at];
    if (is_last(at) || turns[at + 1].taken_by < 0) atomicMax(&hot[queue[at] >> 32].head, (i32)at + 1);
  }
  meet(work);
  FOR_EACH(at, length) {
    const i32 edge = (i32)queue[at];
    if (!is_last(at)) {
      twin[edge] = (i32)queue[at + 1] - edge;
      continue;
    }
    const i64 pair = queue[at] >> 32, head = max((i64)hot[pair].head, place_of(pair, 0));
    const i32 oldest = head <= at ? (i32)queue[head] : -1;
    twin[edge] = oldest < 0 ? 0 : oldest - edge;
    pairs.set(pairs.find(hot_keys[pair]), oldest, edge);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT) carry_pairs(
    u32* table, i64 buckets, bool directed, const i32* log_ends, i32* twin, const i32* old_twin, i64 count,
    const i64* ranks, i64* work) {
  const PairTable pairs{table, buckets, directed, log_ends};
  FOR_EACH(word, buckets * BUCKET_WORDS) {
    const u32 entry = table[word];
    if (word % BUCKET_WORDS < FIRST_SLOT || !entry) continue;
    const i32 edge = edge_of(entry);
    table[word] = is_kept(ranks, edge) ? (u32)((entry & TWINNED) | (rank_of(ranks, edge) + 1)) : 0;
  }
  meet(work);
  FOR_EACH(old, count) {
    if (!old_twin[old] || !is_kept(ranks, old)) continue;
    i64 later = old + old_twin[old];
    while (!is_kept(ranks, later)) later += old_twin[later];
    const i32 edge = (i32)rank_of(ranks, old), next = (i32)rank_of(ranks, later);
    twin[edge] = next - edge;
    if (later <= old && old_twin[old] > 0)  // all newer twins have expired
      pairs.set(pairs.absent(key_at(log_ends, edge, directed)), next, edge);
  }
}

extern "C" __global__ void enter_pairs(u32* table, i64 buckets, bool directed, const i32* log_ends,
                                       const i32* twin, const bool* alive, i64 count) {
  const PairTable pairs{table, buckets, directed, log_ends};
  FOR_EACH(edge, count)
    if (alive[edge] && twin[edge] <= 0)
      pairs.set(pairs.absent(key_at(log_ends, edge, directed)), (i32)edge + twin[edge], (i32)edge);
}
