// The CUDA built-ins, for g++. Only overloads that CUDA has are here.
#include "lanes.h"

#define __global__
#define __device__
#define __host__
#define __forceinline__
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#ifdef __SANITIZE_ADDRESS__
#define __shared__ static  // AddressSanitizer does not guard named sections.
#else
#define __shared__ static __attribute__((section("cuda_shared")))
#define inline  // g++ cannot put the statics of an inline function into a named section.
#endif
// Keeps the access hooks, and so a switch to another lane, out of a function.
#define INDIVISIBLE __attribute__((no_sanitize("thread"), noinline))

constexpr int warpSize = 32;
struct alignas(8) int2 { int x, y; };
struct alignas(8) uint2 { unsigned x, y; };
struct alignas(16) int4 { int x, y, z, w; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(16) longlong2 { long long x, y; };
struct alignas(16) ulonglong2 { unsigned long long x, y; };
static uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

extern "C" {
double sqrt(double), rint(double), floor(double), ceil(double), trunc(double), fabs(double);
double ldexp(double, int), frexp(double, int*), fmin(double, double), fmax(double, double);
long long llrint(double), llabs(long long);
int ilogb(double);
}

namespace lanes {

template <class To, class From>
To bits_as(From from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

template <class T>
T shuffle(unsigned mask, T value, int source_lane) {
  static_assert(sizeof value <= sizeof(Word));
  return bits_as<T>(collective(Collective::shuffle, mask, bits_as<Word>(value), source_lane));
}

// The lane at `offset` in the caller's group of `width`, or the caller if that is outside it.
static int within(int offset, int width) {
  const int own = threadIdx.x % warpSize;
  return offset < 0 || offset >= width ? own : own - own % width + offset;
}

}  // namespace lanes

static void __syncthreads(int line = __builtin_LINE()) { lanes::barrier(line, false); }
static int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  return lanes::barrier(line, vote);
}
static int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return lanes::barrier(line, vote) > 0;
}
static void __threadfence() { lanes::maybe_yield(); }
static void __nanosleep(unsigned) { lanes::sleep(); }
static void __syncwarp(unsigned mask = ~0u) { lanes::collective(lanes::Collective::sync, mask, 0); }
static unsigned __ballot_sync(unsigned mask, int vote) {
  return lanes::collective(lanes::Collective::ballot, mask, vote != 0);
}
static int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
static int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  return lanes::collective(lanes::Collective::match, mask, lanes::bits_as<lanes::Word>(value));
}
template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int width = warpSize) {
  return lanes::shuffle(mask, value, lanes::within(lane & (width - 1), width));
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return lanes::shuffle(mask, value, lanes::within(threadIdx.x % width + delta, width));
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return lanes::shuffle(mask, value, lanes::within(threadIdx.x % width - delta, width));
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {
  return lanes::shuffle(mask, value, lanes::within(threadIdx.x % width ^ flip, width));
}

static int __popc(unsigned x) { return __builtin_popcount(x); }
static int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
static int __ffs(int x) { return __builtin_ffs(x); }
static int __ffsll(long long x) { return __builtin_ffsll(x); }
static int __clz(int x) { return x ? __builtin_clz(x) : 32; }
static int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
static long long __double_as_longlong(double x) { return lanes::bits_as<long long>(x); }
static double __longlong_as_double(long long x) { return lanes::bits_as<double>(x); }
static long long __double2ll_rn(double x) { return llrint(x); }
template <class T>
T __ldg(const T* address) { return *address; }

#define MIN_AND_MAX(T)                             \
  static T min(T a, T b) { return b < a ? b : a; } \
  static T max(T a, T b) { return a < b ? b : a; }
MIN_AND_MAX(int) MIN_AND_MAX(unsigned) MIN_AND_MAX(long long) MIN_AND_MAX(unsigned long long)
static double min(double a, double b) { return fmin(a, b); }
static double max(double a, double b) { return fmax(a, b); }
static int abs(int x) { return x < 0 ? -x : x; }
static long long abs(long long x) { return llabs(x); }

#define ATOMIC(name, T, stored, ...)                                \
  INDIVISIBLE static T name(T* address, ##__VA_ARGS__, T value) { \
    lanes::maybe_yield();                                           \
    const T old = *address;                                         \
    *address = stored;                                              \
    lanes::maybe_yield();                                           \
    return old;                                                     \
  }
#define ORDERING_ATOMICS(T)                       \
  ATOMIC(atomicMin, T, value < old ? value : old) \
  ATOMIC(atomicMax, T, value > old ? value : old)
#define INTEGER_ATOMICS(T)                                        \
  ORDERING_ATOMICS(T)                                             \
  ATOMIC(atomicAdd, T, old + value)                               \
  ATOMIC(atomicExch, T, value)                                    \
  ATOMIC(atomicOr, T, old | value)                                \
  ATOMIC(atomicAnd, T, old & value)                               \
  ATOMIC(atomicCAS, T, old == expected ? value : old, T expected)
INTEGER_ATOMICS(int) INTEGER_ATOMICS(unsigned) INTEGER_ATOMICS(unsigned long long)
ORDERING_ATOMICS(long long)
ATOMIC(atomicSub, int, old - value) ATOMIC(atomicSub, unsigned, old - value)
ATOMIC(atomicAdd, double, old + value)
