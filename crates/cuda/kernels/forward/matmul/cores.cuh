// The tensor cores' byte product, and asynchronous copies to shared memory.
//
// A warp multiplies 16 rows by 8 columns over 32 terms. Lane 4·g + t holds terms 8t … 8t + 7 of
// rows g and g + 8 and of column g, four to a word, and gets the results for those rows and for
// columns 2t and 2t + 1. (The hardware numbers the terms otherwise, but alike on both sides.)
#pragma once

#include "common.cuh"

// Rows g and g + 8 of the first four terms, then of the other four.
using RowBytes = uint4;
using ColumnBytes = uint2;

// Row g at both columns, then row g + 8.
struct Sums {
    i32 at[4];
};

// `Row` and `Column` are i8 or u8.
template <typename Row, typename Column>
DEVICE void multiply_add(Sums& sums, const RowBytes& rows, const ColumnBytes& column) {
#ifdef __CUDA_ARCH__
#define MMA(types)                                                                                 \
    asm("mma.sync.aligned.m16n8k32.row.col.s32." types ".s32 "                                     \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                          \
        : "+r"(sums.at[0]), "+r"(sums.at[1]), "+r"(sums.at[2]), "+r"(sums.at[3])                   \
        : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(column.x), "r"(column.y))
    constexpr bool signed_rows = Row(-1) < 0, signed_column = Column(-1) < 0;
    if constexpr (signed_rows && signed_column) MMA("s8.s8");
    else if constexpr (signed_rows) MMA("s8.u8");
    else if constexpr (signed_column) MMA("u8.s8");
    else MMA("u8.u8");
#undef MMA
#else
    struct Bytes {
        Row rows[2][2][4];
        Column column[2][4];
    } own;
    __builtin_memcpy(own.rows, &rows, sizeof own.rows);
    __builtin_memcpy(own.column, &column, sizeof own.column);
    const u32 g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
    sums = exchange_in_warp(ALL_LANES, own, [&](auto lanes, u32) {
        Sums result = sums;
        for (u32 at = 0; at < 4; ++at) {
            for (u32 part = 0; part < 4; ++part) {
                const auto& row = lanes[4 * g + part].rows;
                const auto& other = lanes[4 * (2 * t + at % 2) + part].column;
                for (u32 k = 0; k < 8; ++k) {
                    result.at[at] += row[k / 4][at / 2][k % 4] * other[k / 4][k % 4];
                }
            }
        }
        return result;
    });
#endif
}

// Word k of the result is word 32·k + lane of `shared`.
DEVICE uint4 read_band(const uint4* shared) {
#ifdef __CUDA_ARCH__
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(u32(__cvta_generic_to_shared(shared + threadIdx.x % WARP)))
                 : "memory");
    return words;
#else
    const u32* words = reinterpret_cast<const u32*>(shared) + threadIdx.x % WARP;
    return {words[0], words[WARP], words[2 * WARP], words[3 * WARP]};
#endif
}

// An i16 weight is its unsigned low byte plus 256 times its signed high byte.
struct WeightBytes {
    RowBytes low, high;

    // From eight weights of row g, and eight of row g + 8.
    DEVICE WeightBytes(const uint4& upper, const uint4& lower)
        : low(pick(upper, lower, 0x6420)), high(pick(upper, lower, 0x7531)) {}

  private:
    static DEVICE RowBytes pick(const uint4& upper, const uint4& lower, u32 bytes) {
        return {__byte_perm(upper.x, upper.y, bytes), __byte_perm(lower.x, lower.y, bytes),
                __byte_perm(upper.z, upper.w, bytes), __byte_perm(lower.z, lower.w, bytes)};
    }
};

// Byte BYTE of each of four words.
template <int BYTE> DEVICE u32 gather_bytes(const u32* words) {
    constexpr u32 BOTH = BYTE | (4 + BYTE) << 4;
    const u32 low = __byte_perm(words[0], words[1], BOTH);
    return __byte_perm(low, __byte_perm(words[2], words[3], BOTH), 0x5410);
}

DEVICE void start_copy(uint4* shared, const uint4* global) {
#ifdef __CUDA_ARCH__
    const u32 address = u32(__cvta_generic_to_shared(shared));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global));
#else
    *shared = *global;
#endif
}

// For what is read once: the cache drops it first, and so keeps the code and the data of short kernels.
// Memory sends 256 bytes at a time, of which other warps ask for the rest.
DEVICE void start_copy_of_stream(uint4* shared, const uint4* global) {
#ifdef __CUDA_ARCH__
    const u32 address = u32(__cvta_generic_to_shared(shared));
    u64 policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    asm volatile("cp.async.cg.shared.global.L2::cache_hint.L2::256B [%0], [%1], 16, %2;" ::"r"(address),
                 "l"(global), "l"(policy)
                 : "memory");
#else
    *shared = *global;
#endif
}

DEVICE void end_batch_of_copies() {
#ifdef __CUDA_ARCH__
    asm volatile("cp.async.commit_group;");
#endif
}

// Waits until at most PENDING of this thread's batches are under way.
template <int PENDING> DEVICE void wait_for_copies() {
#ifdef __CUDA_ARCH__
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}
