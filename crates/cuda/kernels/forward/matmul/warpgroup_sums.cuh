// One pass's sums, on Hopper's tensor cores, which four warps drive together and asynchronously.
//
// The weight goes through registers, where its bytes are parted. The left operand's planes are
// read where they lie in shared memory.
#pragma once

#include "forward/matmul/ring.cuh"
#include "forward/matmul/warp_sums.cuh"

// Each warp takes 16 columns by all 64 rows.
struct WarpgroupSums {
    using Right = RightWeight<128>;
    // Tiles of terms in shared memory, and how many of them are being fetched.
    static constexpr u32 STAGES = 8, AHEAD = 5;
    static constexpr u32 DIAGONALS = GROUP_LIMBS + Right::LIMBS - 1;
    // [diagonal][8 rows]
    Sums sums[DIAGONALS][8] = {};

#ifdef __CUDA_ARCH__
#define HOPPER(instruction) asm volatile(instruction ::: "memory")
#else
#define HOPPER(instruction)
#endif

    static DEVICE void start_block() {
        if (threadIdx.x == 0) Ring<STAGES>::start();
    }

    DEVICE void run(const Pass<Right>& pass, u32 done) {
        if (pass.left_limbs == 1) run_limbs<1>(pass, done);
        else if (pass.left_limbs == 2) run_limbs<2>(pass, done);
        else run_limbs<GROUP_LIMBS>(pass, done);
    }

    // Earlier passes have had `done` tiles. A warp fetches its own rows of the weight, so warps
    // wait only for the ring, and drift apart enough to keep the tensor cores fed.
    template <u32 LIMBS> DEVICE void run_limbs(const Pass<Right>& pass, u32 done) {
        const auto fetch = [&](u32 tile) {
            if (tile < pass.term_tiles) {
                uint4* stage = pass.stage((done + tile) % STAGES);
                pass.right.fetch(stage + BLOCK_VECTORS, tile, 0);
                if (threadIdx.x == 0)
                    Ring<STAGES>::fill<LIMBS>(done + tile, stage, pass.left_block(tile));
            }
            end_batch_of_copies();
        };
        // The copy engine must see the barriers, and come after the last pass's sums.
        HOPPER("fence.proxy.async;");
        __syncthreads();
#pragma unroll 1
        for (u32 tile = 0; tile < AHEAD; ++tile) fetch(tile);
        const u32 band = kept(threadIdx.x / WARP);
#pragma unroll 1
        for (u32 tile = 0; tile < pass.term_tiles; ++tile) {
            wait_for_copies<AHEAD - 1>();
            __syncwarp();
            // The shuffle tells the compiler that lanes agree, as descriptors need.
            const uint4* stage = pass.stage(__shfl_sync(ALL_LANES, (done + tile) % STAGES, 0));
            const Pack<uint4, 2> early = pass.right.read_weights(stage + BLOCK_VECTORS, 0, band);
            const Pack<uint4, 2> late = pass.right.read_weights(stage + BLOCK_VECTORS, 1, band);
            Ring<STAGES>::enter(done + tile);
            add<LIMBS>(stage, early, 0);
            add<LIMBS>(stage, late, 1);
            if (tile > 0) Ring<STAGES>::leave(done + tile - 1);
            fetch(tile + AHEAD);
        }
        finish();
        Ring<STAGES>::leave(done + pass.term_tiles - 1);
    }

    template <u32 LIMBS> DEVICE void add(const uint4* stage, const Pack<uint4, 2>& weights, u32 step) {
        // This ends the step before the last, which frees its registers and its stage.
        HOPPER("wgmma.wait_group.sync.aligned 2;");
        const WeightBytes bytes(weights.at[0], weights.at[1]);
#pragma unroll
        for (u32 high = 0; high < Right::LIMBS; ++high) {
            HOPPER("wgmma.fence.sync.aligned;");
#pragma unroll
            for (u32 low = 0; low < LIMBS; ++low) {
                const u32 bands = band_in_block(low, step, 0);
                if (high == 0) start_product<u8>(sums[low], bytes.low, stage, bands);
                else start_product<i8>(sums[low + 1], bytes.high, stage, bands);
            }
            HOPPER("wgmma.commit_group.sync.aligned;");
        }
    }

    DEVICE void finish() {
        HOPPER("wgmma.wait_group.sync.aligned 0;");
#ifdef __CUDA_ARCH__
        // Keeps the compiler from reading a sum before the wait.
#pragma unroll
        for (u32 at = 0; at < DIAGONALS * 32; ++at) {
            asm volatile("" : "+r"(sums[at / 32][at / 4 % 8].at[at % 4])::"memory");
        }
#endif
    }
#undef HOPPER

    DEVICE void write(i64* tile) const {
#pragma unroll
        for (u32 eighth = 0; eighth < 8; ++eighth) {
            i64* corner = tile + eighth * 8 * PITCH<Right> + threadIdx.x / WARP * 16;
            write_sums<Right, DIAGONALS>(corner, [&](u32 k) { return sums[k][eighth]; });
        }
    }

  private:
    template <typename Byte>
    static DEVICE void start_product(Sums (&sums)[8], const RowBytes& weights, const uint4* stage,
                                     u32 bands) {
#ifdef __CUDA_ARCH__
        // In vectors: the address, the step to the later terms, and the step to the next 8 rows.
        const u32 start = u32(__cvta_generic_to_shared(stage)) / 16 % (1 << 14);
        const u64 matrix = (start + bands + (8 << 16)) | 16ull << 32;
#define FOUR(k) "+r"(sums[k].at[0]), "+r"(sums[k].at[1]), "+r"(sums[k].at[2]), "+r"(sums[k].at[3])
#define WGMMA(type)                                                                                \
    asm volatile(                                                                                  \
        "wgmma.mma_async.sync.aligned.m64n64k32.s32." type ".s8 "                                  \
        "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "                  \
        "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "        \
        "{%32, %33, %34, %35}, %36, 1;"                                                            \
        : FOUR(0), FOUR(1), FOUR(2), FOUR(3), FOUR(4), FOUR(5), FOUR(6), FOUR(7)                   \
        : "r"(weights.x), "r"(weights.y), "r"(weights.z), "r"(weights.w), "l"(matrix))
        if constexpr (Byte(-1) < 0) WGMMA("s8");
        else WGMMA("u8");
#undef WGMMA
#undef FOUR
#else
        for (u32 band = 0; band < 4; ++band) {
            const uint4 words = read_band(stage + bands + band * WARP);
            multiply_add<Byte, i8>(sums[2 * band], weights, {words.x, words.y});
            multiply_add<Byte, i8>(sums[2 * band + 1], weights, {words.z, words.w});
        }
#endif
    }
};
