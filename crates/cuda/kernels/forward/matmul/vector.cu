// A weight times one row, at the speed of memory.
//
// The row's bytes are the tensor cores' eight columns, so a wide row costs no more than a narrow
// one, and needs no pass of its own. A block takes 16 rows of the weight, and its warps share the
// terms. Both operands come through shared memory, so a kernel that starts early has much of its
// weight there by the time that its row is ready.
//
// No later kernel starts before the row is ready. So the next product with that row need not wait for
// anything until it has its sums.

#include "forward/chain.cuh"
#include "forward/matmul/cores.cuh"
#include "tensor/routes.cuh"
#include "tensor/space.cuh"

constexpr u32 MOST_WARPS = 16;
// In a turn, a thread takes so many vectors of each of two rows.
constexpr u32 STEPS = 2;
// Shared memory holds so many turns.
constexpr u32 STAGES = 2;

struct VectorProduct {
    Target target;
    Chain chain;
    // Rows of `term_count` entries, a multiple of 8.
    TensorView left, weight;
    // In the output.
    Offsets rows, columns;
    // If there are any, a row is a choice, and `sharing` of them have one row of the left operand.
    Routes routes;
    u32 row_count, column_count, term_count, sharing;
    // Whether an earlier product has waited for the left operand.
    u32 is_left_ready;
};

template <typename Stored> struct Piece {
    using Type = u8;
};
template <> struct Piece<i128> {
    using Type = u16;
};

// Column g of the tensor cores is piece g of the left entries. All bytes are unsigned but the top.
template <typename Stored> struct VectorSums {
    using Part = typename Piece<Stored>::Type;
    static constexpr u32 PIECES = sizeof(Stored) / sizeof(Part);
    // [byte of the piece][byte of the weight]
    Sums sums[sizeof(Part)][2] = {};

    // `pieces` holds this lane's piece of each of its eight terms, if it has any.
    DEVICE void add(const WeightBytes& weights, const u32 (&pieces)[8], bool is_real) {
        if constexpr (sizeof(Part) == 2) {
            const ColumnBytes bytes = {gather_bytes<0>(pieces), gather_bytes<0>(pieces + 4)};
            add_bytes<u8>(0, weights, is_real ? bytes : ColumnBytes{});
        }
        constexpr int TOP = sizeof(Part) - 1;
        const ColumnBytes bytes = {gather_bytes<TOP>(pieces), gather_bytes<TOP>(pieces + 4)};
        const bool is_signed = threadIdx.x % WARP / 4 == PIECES - 1;
        add_bytes<u8>(TOP, weights, is_real && !is_signed ? bytes : ColumnBytes{});
        add_bytes<i8>(TOP, weights, is_real && is_signed ? bytes : ColumnBytes{});
    }

    // For row g + 8·half: the sum of pieces 2t and 2t + 1, as one digit.
    DEVICE i64 digit(u32 half) const {
        i64 digit = 0;
#pragma unroll
        for (u32 at = 0; at < 4 * sizeof(Part); ++at) {
            const u32 piece = at % 2, weight_byte = at / 2 % 2, byte = at / 4;
            const u32 shift = 8 * (piece * sizeof(Part) + byte + weight_byte);
            digit += sums[byte][weight_byte].at[2 * half + piece] * (1ll << shift);
        }
        return digit;
    }

  private:
    template <typename Byte>
    DEVICE void add_bytes(u32 byte, const WeightBytes& weights, const ColumnBytes& bytes) {
        multiply_add<u8, Byte>(sums[byte][0], weights.low, bytes);
        multiply_add<i8, Byte>(sums[byte][1], weights.high, bytes);
    }
};

// What a warp takes in one turn. Lives in shared memory.
template <typename Stored> struct Stage {
    using Part = typename Piece<Stored>::Type;
    static constexpr u32 VECTORS = 4 * STEPS, CHUNKS = 8 * sizeof(Stored) / sizeof(uint4);
    uint4 weights[STEPS][2][WARP];
    // Each vector's chunks are rotated by its number, which spreads the lanes over the banks.
    uint4 left[VECTORS][CHUNKS];

    DEVICE void fetch_weights(const uint4* upper, const uint4* lower, u32 first, u32 vectors) {
#pragma unroll
        for (u32 step = 0; step < STEPS && first < vectors; ++step) {
            const u32 vector = min(first + 4 * step + threadIdx.x % 4, vectors - 1);
            start_copy_of_stream(&weights[step][0][threadIdx.x % WARP], upper + vector);
            start_copy_of_stream(&weights[step][1][threadIdx.x % WARP], lower + vector);
        }
    }

    DEVICE void fetch_left(const uint4* row, u32 first, u32 vectors) {
#pragma unroll
        for (u32 start = 0; start < VECTORS * CHUNKS; start += WARP) {
            const u32 chunk = start + threadIdx.x % WARP, vector = chunk / CHUNKS;
            if (vector < VECTORS && first + vector < vectors)
                start_copy(&left[vector][(chunk + vector) % CHUNKS], row + first * CHUNKS + chunk);
        }
    }

    // One piece of each of a vector's terms, in the low bits.
    DEVICE void read(u32 (&pieces)[8], u32 vector, u32 piece) const {
        constexpr u32 TERMS = 8 / CHUNKS;
#pragma unroll
        for (u32 k = 0; k < 8; ++k) {
            const Stored* chunk = reinterpret_cast<const Stored*>(&left[vector][(k / TERMS + vector) % CHUNKS]);
            if constexpr (sizeof(Stored) == 4) pieces[k] = u32(load_pack<4>(chunk).at[k % TERMS]) >> 8 * piece;
            else pieces[k] = reinterpret_cast<const Part*>(chunk + k % TERMS)[piece];
        }
    }
};

template <typename Stored> DEVICE void multiply_vector(const VectorProduct& product) {
    using Part = typename VectorSums<Stored>::Part;
    constexpr u32 PIECES = VectorSums<Stored>::PIECES;
    const u32 row = blockIdx.x % product.row_count;
    const u32 first_column = blockIdx.x / product.row_count * 16;
    const u32 warp = threadIdx.x / WARP, warps = blockDim.x / WARP;
    const u32 g = threadIdx.x % WARP / 4, t = threadIdx.x % 4, vectors = product.term_count / 8;
    u64 columns_before = 0;
    u32 left_row = row;
    // Only an upload writes a scaled weight.
    const bool is_scaled = product.weight.storage == Storage::Scaled;
    if (product.routes.experts || !is_scaled) wait_for_earlier_kernels();
    if (product.routes.experts) {
        columns_before = u64(product.routes.experts[row]) * product.column_count;
        left_row /= product.sharing;
    }
    const auto weight_row = [&](u32 column) {
        const u64 own = columns_before + min(column, product.column_count - 1);
        return product.weight.as<uint4>() + own * vectors;
    };
    const uint4 *upper = weight_row(first_column + g), *lower = weight_row(first_column + g + 8);
    const uint4* left = product.left.as<uint4>() + u64(left_row) * vectors * Stage<Stored>::CHUNKS;
    const auto first_of = [&](u32 turn) { return (turn * warps + warp) * 4 * STEPS; };
    Stage<Stored>* stages = dynamic_shared<Stage<Stored>>() + warp * STAGES;

#pragma unroll
    for (u32 turn = 0; turn < STAGES; ++turn) stages[turn].fetch_weights(upper, lower, first_of(turn), vectors);
    const u32 column = first_column + threadIdx.x / 4;
    const bool is_writer = threadIdx.x < 64 && t == 0 && column < product.column_count;
    const i32 multiplier = is_writer && is_scaled
                               ? product.weight.multiplier((columns_before + column) * product.term_count)
                               : 1;
    if (!product.is_left_ready) wait_for_earlier_kernels();
    let_later_kernels_start();
#pragma unroll
    for (u32 turn = 0; turn < STAGES; ++turn) {
        stages[turn].fetch_left(left, first_of(turn), vectors);
        end_batch_of_copies();
    }

    VectorSums<Stored> sums;
#pragma unroll 1
    for (u32 turn = 0; first_of(turn) < vectors; ++turn) {
        Stage<Stored>& stage = stages[turn % STAGES];
        wait_for_copies<STAGES - 1>();
        __syncwarp();
#pragma unroll
        for (u32 step = 0; step < STEPS; ++step) {
            u32 pieces[8];
            stage.read(pieces, 4 * step + t, g % PIECES);
            const WeightBytes weights(stage.weights[step][0][4 * g + t], stage.weights[step][1][4 * g + t]);
            sums.add(weights, pieces, g < PIECES && first_of(turn) + 4 * step + t < vectors);
        }
        __syncwarp();
        stage.fetch_weights(upper, lower, first_of(turn + STAGES), vectors);
        stage.fetch_left(left, first_of(turn + STAGES), vectors);
        end_batch_of_copies();
    }

    __syncthreads();
    // [warp][row of the weight][digit]
    const auto digits = dynamic_shared<i64[16][4]>();
    digits[warp][g][t] = sums.digit(0);
    digits[warp][g + 8][t] = sums.digit(1);
    __syncthreads();
    if (threadIdx.x >= 64) return;
    i64 digit = 0;
#pragma unroll 4
    for (u32 other = 0; other < warps; ++other) digit += digits[other][threadIdx.x / 4][t];
    Exact exact = {true};
    i128 total = 0;
#pragma unroll
    for (int place = 3; place >= 0; --place) {
        total =
            exact.append_digit<16 * sizeof(Part)>(total, __shfl_sync(ALL_LANES, digit, place, 4));
    }
    if (!is_writer) return;
    wait_for_earlier_kernels();
    if (multiplier != 1) total = exact.multiply(total, i128(multiplier));
    exact.report_to(product.target);
    product.chain.store(product.target, product.rows.of(row) + product.columns.of(column), total);
}

#define MULTIPLY_VECTOR(Stored)                                                                    \
    KERNEL __launch_bounds__(MOST_WARPS * WARP, 2)                                                 \
        multiply_vector_##Stored(const __grid_constant__ VectorProduct product) {                  \
        multiply_vector<Stored>(product);                                                          \
    }
MULTIPLY_VECTOR(i16)
MULTIPLY_VECTOR(i32)
MULTIPLY_VECTOR(i64)
MULTIPLY_VECTOR(i128)
