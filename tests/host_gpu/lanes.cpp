// Runs the threads of a CUDA block as fibers, in a seeded random order.
// Blocks run one after another, also in random order, so `static` can stand for shared memory.
// One that sleeps makes way for the others, and finds garbage in its shared memory when it wakes.
#include "lanes.h"

#include <stdio.h>
#include <string.h>

uint3 threadIdx, blockIdx, blockDim, gridDim;

// Saves the registers that a call must preserve, and resumes the stack at `to`.
// swapcontext does the same with a system call on top, which is far too slow here.
extern "C" void switch_stack(void** from, void* to);
#if defined(__x86_64__)
constexpr int FRAME_WORDS = 8, RETURN_WORD = 6;
asm(R"(.text
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi); mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret)");
#elif defined(__aarch64__)
constexpr int FRAME_WORDS = 20, RETURN_WORD = 1;
asm(R"(.text
.balign 4
switch_stack:
  stp x29, x30, [sp, -160]!
  stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]
  stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]
  stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]
  mov x2, sp; str x2, [x0]; mov sp, x1
  ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]
  ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]
  ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]
  ldp x29, x30, [sp], 160
  ret)");
#endif

// The linker marks the ends of the section that holds the __shared__ variables.
extern char __start_cuda_shared[] __attribute__((weak)), __stop_cuda_shared[] __attribute__((weak));

namespace lanes {
namespace {

constexpr int WARP = 32, MOST_LANES = 1024, MOST_BLOCKS = 65536;
// As on the smallest multiprocessor. Blocks that wait for more than these would hang it.
constexpr int MOST_RESIDENT = 4;
constexpr int MOST_IDLE_SLEEPS = 1000;
// Not a power of two, or the tops of all stacks would compete for the same cache sets.
constexpr int STACK_BYTES = 32 * 1024 + 320;
constexpr unsigned YIELD_ONE_IN = 4;
constexpr Word GARBAGE = 0xA5A5A5A5A5A5A5A5;

struct Lane {
  void* resume_at;  // null until the lane first has to wait
  int stack;
  Collective kind;
  unsigned mask;
  int source_lane;
  Word value, outcome;
};
struct Warp { unsigned waiting, exited; };

struct Block {
  int ready[MOST_LANES], ready_count;
  int free_stacks[MOST_LANES], free_count;
  int alive, at_barrier, barrier_line, votes, counted_votes;
  unsigned number, sleeper;
  Lane lane[MOST_LANES];
  Warp warp[MOST_LANES / WARP];
  alignas(16) char stacks[MOST_LANES][STACK_BYTES];
} resident[MOST_RESIDENT], *block;
bool cooperative;
int idle_sleeps;

void (*kernel_body)(const Word*);
const Word* kernel_arguments;
Word random_state;
void* launcher;
char fault_message[200];

unsigned random_below(unsigned limit) {
  random_state = random_state * 6364136223846793005 + 1442695040888963407;
  return (random_state >> 32) * limit >> 32;
}

[[noreturn]] void leave_for(void* stack) {
  void* abandoned;
  switch_stack(&abandoned, stack);
  __builtin_unreachable();
}

[[noreturn]] void fault(const char* what) {
  snprintf(fault_message, sizeof fault_message, "%s (block %u)", what, blockIdx.x);
  leave_for(launcher);
}

void wake(int id) { block->ready[block->ready_count++] = id; }

Lane& choose_next() {
  if (!block->ready_count) fault("deadlock: some threads never reach a barrier or warp collective");
  int& chosen = block->ready[random_below(block->ready_count)];
  threadIdx.x = chosen;
  chosen = block->ready[--block->ready_count];
  return block->lane[threadIdx.x];
}

// Completes the collective that lane `id` waits in, if all who can still join it have done so.
void complete_if_full(int id) {
  Warp& own = block->warp[id / WARP];
  Lane* peer = &block->lane[id - id % WARP];
  const Lane& caller = block->lane[id];
  const unsigned members = caller.mask & ~own.exited;
  if (members & ~own.waiting) return;
  Word ballot = 0;
  for (unsigned rest = members; rest; rest &= rest - 1) {
    const int i = __builtin_ctz(rest);
    if (peer[i].mask != caller.mask || peer[i].kind != caller.kind) return;
    ballot |= Word(peer[i].value != 0) << i;
  }
  for (unsigned rest = members; rest; rest &= rest - 1) {
    const int i = __builtin_ctz(rest), source = peer[i].source_lane;
    Word outcome = ballot;
    if (caller.kind == Collective::shuffle) {
      outcome = members >> source & 1 ? peer[source].value : GARBAGE;
    } else if (caller.kind == Collective::match) {
      outcome = 0;
      for (int j = 0; j < WARP; ++j) outcome |= Word(peer[j].value == peer[i].value) << j;
      outcome &= members;
    }
    peer[i].outcome = outcome;
    wake(id - id % WARP + i);
  }
  own.waiting &= ~members;
}

// Lanes that never wait run back to back on one stack, which makes small launches cheap.
[[noreturn]] void run_lanes() {
  for (;;) {
    kernel_body(kernel_arguments);
    const int id = threadIdx.x;
    if (!--block->alive) leave_for(launcher);
    Warp& own = block->warp[id / WARP];
    own.exited |= 1u << id % WARP;
    for (unsigned rest = own.waiting; rest; rest &= (rest - 1) & own.waiting)
      complete_if_full(id - id % WARP + __builtin_ctz(rest));
    Lane& next = choose_next();
    if (next.resume_at) {
      block->free_stacks[block->free_count++] = block->lane[id].stack;
      leave_for(next.resume_at);
    }
    next.stack = block->lane[id].stack;
  }
}

void* new_fiber(Lane& first) {
  first.stack = block->free_stacks[--block->free_count];
  void** frame = reinterpret_cast<void**>(block->stacks[first.stack] + STACK_BYTES) - FRAME_WORDS;
  memset(frame, 0, FRAME_WORDS * sizeof *frame);
  frame[RETURN_WORD] = reinterpret_cast<void*>(run_lanes);
  return frame;
}

void suspend() {
  Lane& self = block->lane[threadIdx.x];
  Lane& next = choose_next();
  if (&next != &self)
    switch_stack(&self.resume_at, next.resume_at ? next.resume_at : new_fiber(next));
}

void enter(void* stack) {
  if (__start_cuda_shared)
    memset(__start_cuda_shared, GARBAGE & 0xFF, __stop_cuda_shared - __start_cuda_shared);
  blockIdx.x = block->number;
  switch_stack(&launcher, stack);
}

void start_block(int number, int size) {
  block->number = number;
  block->alive = block->ready_count = block->free_count = size;
  block->at_barrier = block->votes = 0;
  for (int id = 0; id < size; ++id) {
    block->ready[id] = block->free_stacks[id] = id;
    block->lane[id].resume_at = nullptr;
  }
  memset(block->warp, 0, sizeof block->warp);
  if (size % WARP) block->warp[size / WARP].exited = ~0u << size % WARP;
  enter(new_fiber(choose_next()));
}

}  // namespace

Word collective(Collective kind, unsigned mask, Word value, int source_lane) {
  const int id = threadIdx.x;
  if (!(mask >> id % WARP & 1)) fault("a thread calls a warp collective whose mask leaves it out");
  Lane& self = block->lane[id];
  self.kind = kind, self.mask = mask, self.value = value, self.source_lane = source_lane;
  block->warp[id / WARP].waiting |= 1u << id % WARP;
  complete_if_full(id);
  suspend();
  return self.outcome;
}

int barrier(int line, bool vote) {
  if (block->at_barrier && block->barrier_line != line) fault("threads wait at different barriers");
  block->barrier_line = line;
  block->votes += vote;
  if (++block->at_barrier == int(blockDim.x)) {
    idle_sleeps = 0;
    block->counted_votes = block->votes;
    block->at_barrier = block->votes = 0;
    for (unsigned id = 0; id < blockDim.x; ++id) wake(id);
  }
  suspend();
  return block->counted_votes;
}

void maybe_yield() {
  if (random_below(YIELD_ONE_IN)) return;
  wake(threadIdx.x);
  suspend();
}

void sleep() {
  if (!cooperative) fault("a block waits for others, and the launch is not cooperative");
  if (++idle_sleeps > MOST_IDLE_SLEEPS) fault("deadlock: blocks wait for one that never comes");
  block->sleeper = threadIdx.x;
  switch_stack(&block->lane[threadIdx.x].resume_at, launcher);
}

const char* run(void (*body)(const Word*), const Word* arguments, int grid, int size, bool together,
                Word seed) {
  if (size > MOST_LANES || grid > (together ? MOST_RESIDENT : MOST_BLOCKS)) return "the launch is too large";
  kernel_body = body, kernel_arguments = arguments, random_state = seed, cooperative = together;
  gridDim = {unsigned(grid), 1, 1}, blockDim = {unsigned(size), 1, 1};
  fault_message[0] = idle_sleeps = 0;
  static int unstarted[MOST_BLOCKS];
  for (int id = 0; id < grid; ++id) unstarted[id] = id;
  int sleeping = 0;
  for (int left = grid; left && !fault_message[0]; --left) {
    int& chosen = unstarted[random_below(left)];
    block = resident + sleeping;
    start_block(chosen, size);
    chosen = unstarted[left - 1];
    sleeping += block->alive > 0;
  }
  for (const int places = sleeping; sleeping && !fault_message[0];) {
    block = resident + random_below(places);
    if (!block->alive) continue;
    enter(block->lane[threadIdx.x = block->sleeper].resume_at);
    sleeping -= !block->alive;
  }
  return fault_message[0] ? fault_message : nullptr;
}

}  // namespace lanes

// Kernels are compiled with -fsanitize=thread only to get these calls before each memory access.
// Yielding between a load and its store loses the update, as a GPU would, if it is not atomic.
#define ACCESS_HOOKS(size)                                       \
  extern "C" void __tsan_read##size(void*) {}                    \
  extern "C" void __tsan_write##size(void*) { lanes::maybe_yield(); }
ACCESS_HOOKS(1) ACCESS_HOOKS(2) ACCESS_HOOKS(4) ACCESS_HOOKS(8) ACCESS_HOOKS(16)
ACCESS_HOOKS(_range)
extern "C" void __tsan_init() {}
