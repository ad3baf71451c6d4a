// Stages of shared memory that Hopper's copy engine fills while the block's warps empty them.
//
// Blocks of planes are numbered as they pass through, and block n takes stage n % STAGES. Each
// stage has one barrier that opens when it is full, and one that opens when all warps have left.
#pragma once

#include "forward/matmul/planes.cuh"

template <u32 STAGES> struct Ring {
#ifdef __CUDA_ARCH__
    // One thread calls this. A barrier must follow.
    static DEVICE void start() {
        const u32 warps = blockDim.x / WARP;
        for (u32 stage = 0; stage < STAGES; ++stage) {
            asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(full(stage)));
            asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(empty(stage)), "r"(warps));
        }
    }

    // One thread calls this.
    template <u32 LIMBS> static DEVICE void fill(u32 number, uint4* stage, const uint4* block) {
        constexpr u32 BYTES = LIMBS * LIMB_VECTORS * sizeof(uint4);
        const u32 target = __cvta_generic_to_shared(stage);
        if (number >= STAGES) wait(empty(number), number - STAGES);
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%3], %2;"
                     "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1], %2, [%3];" ::"r"(target),
                     "l"(block), "n"(BYTES), "r"(full(number))
                     : "memory");
    }

    static DEVICE void enter(u32 number) { wait(full(number), number); }

    static DEVICE void leave(u32 number) {
        if (threadIdx.x % WARP != 0) return;
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(empty(number)) : "memory");
    }

  private:
    static DEVICE u32 full(u32 number) {
        __shared__ u64 barriers[STAGES][2];
        return __cvta_generic_to_shared(barriers[number % STAGES]);
    }

    static DEVICE u32 empty(u32 number) { return full(number) + sizeof(u64); }

    static DEVICE void wait(u32 barrier, u32 number) {
        asm volatile("{ .reg .pred open; again: "
                     "mbarrier.try_wait.parity.shared.b64 open, [%0], %1; @!open bra again; }"
                     :
                     : "r"(barrier), "r"(number / STAGES % 2)
                     : "memory");
    }
#else
    static DEVICE void start() {}
    template <u32 LIMBS> static DEVICE void fill(u32, uint4* stage, const uint4* block) {
        __builtin_memcpy(stage, block, LIMBS * LIMB_VECTORS * sizeof(uint4));
    }
    static DEVICE void enter(u32) { __syncthreads(); }
    static DEVICE void leave(u32) {}
#endif
};
