// CUDA C++'s keywords and built-in functions, for a host compiler.
#pragma once

#include "machine.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

static Machine* emulated;
#define threadIdx (emulated->thread)
#define blockIdx (emulated->block)
#define blockDim (emulated->block_size)
#define gridDim (emulated->grid_size)

template <typename Arguments> Arguments parameter_of(void (*)(Arguments));

template <auto kernel> void call_kernel(Machine* machine, const void* bytes) {
    using Arguments = decltype(parameter_of(kernel));
    emulated = machine;
    alignas(64) char arguments[sizeof(Arguments)];
    __builtin_memcpy(arguments, bytes, sizeof arguments);
    kernel(*reinterpret_cast<Arguments*>(arguments));
}

#define EXPORT_KERNEL(name)                                                                        \
    extern "C" __attribute__((visibility("default")))                                              \
    const KernelEntry entry_##name = {call_kernel<name>, sizeof(parameter_of(name))};

template <typename T> struct alignas(2 * sizeof(T)) Vector2 { T x, y; };
template <typename T> struct alignas(4 * sizeof(T)) Vector4 { T x, y, z, w; };
using int2 = Vector2<int>;
using uint2 = Vector2<unsigned>;
using int4 = Vector4<int>;
using uint4 = Vector4<unsigned>;
using longlong2 = Vector2<long long>;
using ulonglong2 = Vector2<unsigned long long>;
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

template <typename A, typename B> auto min(A a, B b) { return a < b ? +a : +b; }
template <typename A, typename B> auto max(A a, B b) { return a < b ? +b : +a; }
template <typename T> T __ldg(const T* address) { return *address; }
template <typename T> T __ldcg(const T* address) { return *address; }
template <typename T> T __ldcs(const T* address) { return *address; }
template <typename T> void __stcs(T* address, T value) { *address = value; }
#define sqrtf __builtin_sqrtf
#define sqrt __builtin_sqrt

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __brev(unsigned x) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; ++bit) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) >> (shift & 31);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) << (shift & 31) >> 32;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int at = 0; at < 4; ++at)
        result |= (bytes >> 8 * (selector >> 4 * at & 7) & 255) << 8 * at;
    return result;
}

#define ATOMIC(name, update)                                                                       \
    template <typename T> T name(T* address, decltype(T()) value) {                                \
        const T old = *address;                                                                    \
        *address = update;                                                                         \
        return old;                                                                                \
    }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicMin, min(old, value))
ATOMIC(atomicMax, max(old, value))
ATOMIC(atomicExch, value)
ATOMIC(atomicInc, old >= value ? 0 : old + 1)
#undef ATOMIC
template <typename T> T atomicCAS(T* address, decltype(T()) expected, decltype(T()) value) {
    const T old = *address;
    if (old == expected) *address = value;
    return old;
}

inline void __threadfence() {}
inline void __threadfence_system() {}
inline void __syncthreads() { emulated->sync_block(); }
inline void __syncwarp(unsigned mask = ~0u) { emulated->sync_warp(mask); }

// Every lane posts `value`, and then `read(values, lanes)` sees what the lanes posted.
template <typename T, typename Read> auto exchange_in_warp(unsigned mask, T value, Read read) {
    struct Posted {
        const T& operator[](unsigned lane) const {
            return *reinterpret_cast<const T*>(emulated->mail[(threadIdx.x & ~31u) + lane]);
        }
    };
    static_assert(sizeof(T) <= sizeof emulated->mail[0]);
    __builtin_memcpy(emulated->mail[threadIdx.x], &value, sizeof(T));
    const auto result = read(Posted{}, emulated->sync_warp(mask));
    emulated->sync_warp(mask);
    return result;
}

template <typename T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
    const unsigned source = (threadIdx.x & 31 & -width) + (lane & (width - 1));
    return exchange_in_warp(mask, value, [=](auto values, unsigned) { return values[source]; });
}
template <typename T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
    return __shfl_sync(mask, value, threadIdx.x ^ bits, width);
}
template <typename T> T __shfl_down_sync(unsigned mask, T value, unsigned by, int width = 32) {
    const unsigned lane = threadIdx.x & (width - 1);
    return __shfl_sync(mask, value, lane + by < width ? lane + by : lane, width);
}
template <typename T> T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = 32) {
    const unsigned lane = threadIdx.x & (width - 1);
    return __shfl_sync(mask, value, lane >= by ? lane - by : lane, width);
}

template <typename Sum, typename T, typename Step>
Sum fold_warp(unsigned mask, T value, Sum start, Step step) {
    return exchange_in_warp(mask, value, [=](auto values, unsigned lanes) {
        Sum sum = start;
        for (unsigned lane = 0; lane < 32; ++lane) {
            if (lanes >> lane & 1) sum = step(sum, values[lane], lane);
        }
        return sum;
    });
}
template <typename T> unsigned lanes_holding(unsigned mask, T value, T wanted) {
    return fold_warp(mask, value, 0u, [=](unsigned lanes, T other, unsigned lane) {
        return lanes | unsigned(other == wanted) << lane;
    });
}
template <typename T> unsigned __match_any_sync(unsigned mask, T value) {
    return lanes_holding(mask, value, value);
}
inline unsigned __ballot_sync(unsigned mask, bool vote) { return lanes_holding(mask, vote, true); }
inline bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote); }
inline bool __all_sync(unsigned mask, bool vote) { return !__ballot_sync(mask, !vote); }
template <typename T> T __reduce_add_sync(unsigned mask, T value) {
    return fold_warp(mask, value, T(0), [](T sum, T other, unsigned) { return sum + other; });
}
template <typename T> T __reduce_or_sync(unsigned mask, T value) {
    return fold_warp(mask, value, T(0), [](T sum, T other, unsigned) { return sum | other; });
}
template <typename T> T __reduce_max_sync(unsigned mask, T value) {
    return fold_warp(mask, value, value,
                     [](T most, T other, unsigned) { return max(most, other); });
}
template <typename T> T __reduce_min_sync(unsigned mask, T value) {
    return fold_warp(mask, value, value, [](T low, T other, unsigned) { return min(low, other); });
}
