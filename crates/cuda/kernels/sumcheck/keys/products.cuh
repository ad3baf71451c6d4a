// Σ weight·a·b for each two corners, on the tensor cores.
//
// Lane 4·g + t multiplies the a of corner g by the weights of eight positions. A byte of those
// products and a byte of b then make a matrix product over the warp's 32 positions.
#pragma once

#include "forward/matmul/cores.cuh"
#include "sumcheck/keys/corners.cuh"

// The eight of a row that this lane takes.
DEVICE Limbs<8> own_positions(const u32* row) { return reinterpret_cast<const Limbs<8>*>(row)[threadIdx.x % 4]; }

// Word k of the result has byte k of each of four words.
DEVICE Limbs<4> transposed(const Limbs<4>& words) {
    const u32 low[2] = {__byte_perm(words[0], words[1], 0x5140), __byte_perm(words[2], words[3], 0x5140)};
    const u32 high[2] = {__byte_perm(words[0], words[1], 0x7362), __byte_perm(words[2], words[3], 0x7362)};
    return {{__byte_perm(low[0], low[1], 0x5410), __byte_perm(low[0], low[1], 0x7632),
             __byte_perm(high[0], high[1], 0x5410), __byte_perm(high[0], high[1], 0x7632)}};
}

// How many bytes the warp's words have.
DEVICE u32 bytes_of(const Limbs<8>& words) {
    u32 bits = 0;
#pragma unroll
    for (u32 at = 0; at < 8; at++) bits |= words[at];
    return 4 - __clz(__reduce_or_sync(ALL_LANES, bits)) / 8;
}

// A lane's share, for a b of up to BYTES bytes. Each half of a weight times a has five limbs.
template <u32 BYTES>
struct ByteSums {
    static constexpr u32 POWERS = 19 + BYTES;
    // By the power of 256. Row g is for the weights' lower halves, and row g + 8 for the upper.
    Sums sums[POWERS] = {};

    // `b` has its low words, and then its high ones.
    DEVICE void add(const u32 (&weights)[8][WARP], const Limbs<8>& a, const Limbs<8> (&b)[2]) {
        const u32 high_bytes = BYTES > 4 ? bytes_of(b[1]) : 0, bytes = high_bytes ? 4 + high_bytes : bytes_of(b[0]);
        ColumnBytes columns[BYTES];
#pragma unroll
        for (u32 at = 0; at < BYTES; at++)
            columns[at] = {transposed(b[at / 4].slice<4>(0))[at % 4], transposed(b[at / 4].slice<4>(4))[at % 4]};
        Limbs<8> carries[2] = {};
#pragma unroll
        for (u32 limb = 0; limb < 5; limb++) {
            Limbs<4> rows[2][2];
#pragma unroll
            for (u32 half = 0; half < 2; half++) {
                Limbs<8> words = carries[half];
                if (limb < 4) {
                    const Limbs<8> factors = own_positions(weights[4 * half + limb]);
#pragma unroll
                    for (u32 at = 0; at < 8; at++) {
                        // As the multiplication's addend, a carry would take two moves.
                        const u64 product = u64(factors[at]) * a[at];
                        Carry carry;
                        words[at] = limb == 0 ? u32(product) : carry.add(words[at], u32(product));
                        carries[half][at] = limb == 0 ? u32(product >> 32) : carry.add(u32(product >> 32), 0);
                    }
                }
                rows[half][0] = transposed(words.slice<4>(0));
                rows[half][1] = transposed(words.slice<4>(4));
            }
#pragma unroll
            for (u32 at = 0; at < 4 * BYTES; at++) {
                const u32 of_a = at % 4, of_b = at / 4;
                const RowBytes row = {rows[0][0][of_a], rows[1][0][of_a], rows[0][1][of_a], rows[1][1][of_a]};
                if (of_b < 2 || of_b < bytes) multiply_add<u8, u8>(sums[4 * limb + of_a + of_b], row, columns[of_b]);
            }
        }
    }

    // At corners g and 2·t + `column`.
    DEVICE Limbs<11> total(u32 column) const {
        Limbs<11> limbs;
        u64 carried = 0;
#pragma unroll
        for (u32 byte = 0; byte < 44; byte++) {
            if (byte < POWERS) carried += u64(u32(sums[byte].at[column])) << byte % 4 * 8;
            if (byte - 16 < POWERS) carried += u64(u32(sums[byte - 16].at[2 + column])) << byte % 4 * 8;
            if (byte % 4 != 3) continue;
            limbs[byte / 4] = u32(carried);
            carried >>= 32;
        }
        return limbs;
    }
};

// Adds a lane's share of Σ weight·a, a column of limbs at a time.
DEVICE void add_weighted(Limbs<11>& sum, const u32 (&weights)[8][WARP], const Limbs<8>& a) {
    Limbs<3> column = {};
#pragma unroll
    for (u32 limb = 0; limb < 11; limb++) {
        column.add(sum.slice<1>(limb));
        if (limb < 8) {
            const Limbs<8> factors = own_positions(weights[limb]);
#pragma unroll
            for (u32 at = 0; at < 8; at++) {
                Carry carry;
                carry.multiply_add(column[0], column[1], factors[at], a[at]);
                column[2] = carry.add(column[2], 0);
            }
        }
        sum[limb] = column[0];
        column = column.slice<3>(1);
    }
}

// The whole block calls this, and its first threads get a result each.
//
// It sums word i of one half times word j of the other. If i < j it takes both orders of the
// halves, and otherwise it adds what is linear in word i, and for word 0 the constant.
template <class Level>
DEVICE Scalar sum_products(const Piece& piece, const KeyReader<Level::KIND>& reader, Staged<Level>* by_warp,
                           u32 i, u32 j) {
    const u32 lane = threadIdx.x % WARP, corner = lane / 4;
    const bool is_wide = Level::HAS_WIDE && j == 1;
    Staged<Level>& staged = by_warp[threadIdx.x / WARP];
    ByteSums<Level::HAS_WIDE ? 6 : 4> products;
    Limbs<11> linear = {};
#pragma unroll 1
    for (u32 local = threadIdx.x; local < piece.len(); local += ROUND_THREADS) {
        const Scalar weight = piece.weight(local);
        const bool needs_y = i == 1 || j == 1;
        const auto keys = reader.template read<2 * CORNERS * Level::LEAVES>(local / ROUND_THREADS, 0, needs_y);
        staged.put(weight, keys, 1 << i | (is_wide ? 3 : 1) << j);
        __syncwarp();
        if (i >= j) {
            Limbs<8> both = own_positions(staged.words[i][0][corner]);
            const Limbs<8> upper = own_positions(staged.words[i][1][corner]);
#pragma unroll
            for (u32 at = 0; at < 8; at++) both[at] += upper[at];
            add_weighted(linear, staged.weights, both);
        }
#pragma unroll 1
        for (u32 half = 0; half <= (i < j); half++) {
            // Or the compiler would keep all the weights in registers.
            __syncwarp();
            Limbs<8> b[2] = {own_positions(staged.words[j][1 - half][corner]), {}};
            if (is_wide) {
                const Limbs<8> above = own_positions(staged.words[Level::WORDS - 1][1 - half][corner]);
#pragma unroll
                for (u32 at = 0; at < 8; at++) b[0][at] |= above[at] << 31, b[1][at] = above[at] >> 1;
            }
            products.add(staged.weights, own_positions(staged.words[i][half][corner]), b);
        }
    }

    __syncwarp();
    staged.totals[0][lane] = products.total(0);
    staged.totals[1][lane] = products.total(1);
    staged.totals[2][lane] = linear;
    __syncthreads();
    if (threadIdx.x >= RESULTS) return {};
    const bool is_linear = threadIdx.x >= CORNERS * CORNERS;
    Limbs<11> sum = {};
#pragma unroll 1
    for (u32 part = 0; part < (is_linear ? 4 * WARPS : WARPS); part++) {
        const auto& own = by_warp[part % WARPS].totals;
        sum.add(is_linear ? own[2][threadIdx.x % CORNERS * 4 + part / WARPS] : own[threadIdx.x % 2][threadIdx.x / 2]);
    }
    const Scalar result = reduced(sum) * piece.coefficient(1 + i, is_linear ? 0 : 1 + j);
    // The positions' weights add up to 1.
    return is_linear && j == 0 && piece.start == 0 ? result + Scalar{piece.coefficient(0, 0).plain()} : result;
}
