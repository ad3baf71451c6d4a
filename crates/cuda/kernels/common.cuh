// Integer types and kernel plumbing. Sources include each other by their path from this folder.
//
// Inline PTX goes under `#ifdef __CUDA_ARCH__`, with a portable path beside it, so that
// `emulator/run cargo test -p sworn-cuda` runs the same kernels where there is no GPU.
#pragma once

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using i128 = __int128;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using u128 = unsigned __int128;

// A kernel has one parameter: `KERNEL name(const __grid_constant__ Arguments arguments)`.
#define KERNEL extern "C" __global__ void
#define DEVICE __device__ __forceinline__

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;

DEVICE u64 global_thread() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

// From Hopper on, a kernel that the host marks as overlapping may start before earlier ones end,
// which hides the gap between short kernels.
DEVICE void let_later_kernels_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

DEVICE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Each thread of such a kernel calls this before it touches memory that a kernel may write, and before it returns.
DEVICE void await_earlier_kernels() {
    let_later_kernels_start();
    wait_for_earlier_kernels();
}

// The block's dynamic shared memory.
template <typename T> DEVICE T* dynamic_shared() {
#ifdef __CUDA_ARCH__
    extern __shared__ __align__(128) u8 shared_bytes[];
    return reinterpret_cast<T*>(shared_bytes);
#else
    return reinterpret_cast<T*>(emulated->shared);
#endif
}
