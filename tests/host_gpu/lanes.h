// What the CUDA built-ins in cuda.h need from the scheduler in lanes.cpp.
#pragma once

struct uint3 { unsigned x, y, z; };
extern uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace lanes {

using Word = unsigned long long;
enum class Collective { sync, shuffle, ballot, match };

// Waits for the lanes in `mask`, then gives this lane its share of the outcome.
Word collective(Collective kind, unsigned mask, Word value, int source_lane = 0);
// Waits for the whole block, and counts the lanes whose `vote` is true.
int barrier(int line, bool vote);
// Sometimes lets another lane run first.
void maybe_yield();
// Lets other blocks run, in a cooperative launch.
void sleep();
// Runs `body` once per thread. Returns null, or what the kernel did that CUDA forbids.
const char* run(void (*body)(const Word*), const Word* arguments, int grid, int block, bool together,
                Word seed);

}  // namespace lanes
