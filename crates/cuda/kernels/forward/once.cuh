// A load for what is read once.
#pragma once

#include "common.cuh"

// Past the first cache. Memory sends 256 bytes at a time, of which other warps ask for the rest.
// The compiler keeps such loads in their order, so those that come first are in flight together.
DEVICE uint4 load_once(const uint4* at) {
#ifdef __CUDA_ARCH__
    uint4 words;
    asm volatile("ld.global.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(at));
    return words;
#else
    return *at;
#endif
}
