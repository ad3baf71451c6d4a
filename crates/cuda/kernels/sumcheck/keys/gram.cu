// Three rounds on keys at once. Twin: src/sumcheck/keys/gram.rs.
//
// A *corner* is a value of the three variables. The rounds follow from the sums
// G[u][v] = Σ_x weight(x)·summand(lower half at corner u, upper half at corner v), and only from
// G[u][v] + G[v][u]. The summand is a symmetric form in the two nodes' terms. So a block sums one
// pair of words, or else all that has a flag, and the form's coefficients come in at the end.

#define HAS_BANDED_TWIN
#include "sumcheck/keys/flags.cuh"
#include "sumcheck/keys/products.cuh"

// The whole block calls this, and its first threads have a result each. The last block writes them.
DEVICE void publish(const Arguments& arguments, const Limbs<8>& own) {
    __shared__ bool is_last;
    if (threadIdx.x < RESULTS && !(own == Limbs<8>{})) {
#pragma unroll
        for (u32 limb = 0; limb < 8; limb++)
            atomicAdd(arguments.counters + limb * RESULTS + threadIdx.x, u64(own[limb]));
    }
    __threadfence();
    __syncthreads();
    u64* finished = arguments.counters + 8 * RESULTS;
    if (threadIdx.x == 0) is_last = atomicAdd(finished, 1ull) == gridDim.x - 1;
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    for (u32 at = threadIdx.x; at < 8 * RESULTS; at += ROUND_THREADS)
        arguments.result[at] = atomicExch(arguments.counters + at % 8 * RESULTS + at / 8, 0ull);
    if (threadIdx.x == 0) *finished = 0;
}

// Neighbouring blocks have the same positions, so most of them read from cache.
template <class Level>
DEVICE void sum_corners(const Arguments& arguments) {
    // The pairs of words in order. A wide integer is one factor j, and two factors i.
    constexpr u32 PAIRS = Level::HAS_WIDE ? 4 : Level::WORDS * (Level::WORDS + 1) / 2;
    constexpr u32 TASKS = PAIRS + Level::HAS_FLAG;
    const u32 task = blockIdx.x % TASKS, j = task == 0 ? 0 : task < 3 || Level::HAS_WIDE ? 1 : 2;
    const u32 i = task - j * (j + 1) / 2;
    const Piece piece(arguments, blockIdx.x / TASKS);
    const KeySource& source = piece.source();
    const bool is_of_flags = task == PAIRS, is_of_y = Level::HAS_FLAG && (i == 1 || j == 1);
    const bool is_zero = is_of_flags ? !source.has_flags()
                       : is_of_y     ? source.y.data == nullptr
                                     : Level::HAS_WIDE && i == 2 && 2 * source.x_bits <= 31;
    Scalar result = {};
    if (!is_zero) {
        __shared__ Staged<Level> staged[WARPS];
        const auto reader = piece.open<Level>();
        __syncthreads();
        if (!is_of_flags) result = sum_products(piece, reader, staged, i, j);
        else if constexpr (Level::HAS_FLAG) result = sum_flags(piece, reader, staged);
        if (threadIdx.x < RESULTS) result *= arguments.tile_weights[arguments.tiles.tiles[piece.listed]];
    }
    publish(arguments, result.limbs);
}

#define GRAM(name, Level) \
    KERNEL __launch_bounds__(ROUND_THREADS, 3) name(const __grid_constant__ Arguments arguments) { \
        sum_corners<Level>(arguments); \
    }

GRAM(gram_of_ranges, RangeLeaves)
GRAM(gram_of_lookups, LookupLeaves)
GRAM(gram_of_padded, PaddedLeaves)
GRAM(gram_of_range_parents, RangeParents)

struct WeightArguments {
    EqTable eq;
    Scalar* weights;
};

// A thread for each position.
KERNEL weigh_positions(const __grid_constant__ WeightArguments arguments) {
    const u32 x = u32(global_thread());
    Scalar weight = arguments.eq[0][x % 8];
#pragma unroll 1
    for (u32 group = 1; (gridDim.x * blockDim.x - 1) >> group * EQ_GROUP_BITS != 0; group++)
        weight *= arguments.eq[group][(x >> group * EQ_GROUP_BITS) % 8];
    arguments.weights[x] = weight;
}
