// What the blocks of `gram.cu` share.
#pragma once

#include "sumcheck/keys/nodes.cuh"

constexpr u32 CORNERS = 8, WARPS = ROUND_THREADS / WARP;
// G, and then for each u what all its G[u][v] share.
constexpr u32 RESULTS = CORNERS * CORNERS + CORNERS;

// What multiplies each two parts of a form. It has a factor R, since integers have none.
struct Summand {
    Scalar coefficients[FORM_LEN][FORM_LEN];
};

struct Arguments {
    KeyTiles tiles;
    const Summand* summands;
    const Scalar *tile_weights, *position_weights;
    // Limb after limb of all results, then a count of finished blocks. Zero between launches.
    u64* counters;
    // Gets the limbs' totals, result after result.
    u64* result;
    u32 position_bits;
    // A block has 2^block_bits positions of one tile, at most 2^13, so no byte sum overflows.
    u32 block_bits;
};

// A block's positions.
struct Piece {
    const Arguments& arguments;
    u32 listed, start;

    DEVICE Piece(const Arguments& arguments, u32 number) : arguments(arguments) {
        const u64 first = u64(number) << arguments.block_bits;
        listed = u32(first >> arguments.position_bits);
        start = u32(first) & ((1u << arguments.position_bits) - 1);
    }

    DEVICE const KeySource& source() const { return arguments.tiles.source(listed); }
    DEVICE u32 len() const { return 1u << arguments.block_bits; }
    DEVICE Scalar weight(u32 local) const { return arguments.position_weights[start + local]; }
    DEVICE Scalar coefficient(u32 i, u32 j) const { return arguments.summands[source().leaf].coefficients[i][j]; }

    // The whole block calls this. A barrier must follow.
    template <class Level>
    DEVICE KeyReader<Level::KIND> open() const {
        return KeyReader<Level::KIND>(arguments.tiles, listed, start, len(), [&](u32 step) {
            return Level::template place_of_step<CORNERS>(step) << arguments.position_bits;
        });
    }
};

// What a warp has read at its positions. The spare words spread the lanes over the banks.
template <class Level>
struct alignas(16) Staged {
    union {
        u32 words[Level::WORDS][2][CORNERS][WARP + 4];
        // The lanes' sums, at the end.
        Limbs<11> totals[3][WARP];
    };
    u32 weights[8][WARP];

    // This lane's weight, and the words that have a bit in `wanted`.
    template <int N>
    DEVICE void put(const Scalar& weight, const Keys<N>& keys, u32 wanted) {
        const u32 lane = threadIdx.x % WARP;
#pragma unroll
        for (u32 limb = 0; limb < 8; limb++) weights[limb][lane] = weight.limbs[limb];
#pragma unroll
        for (u32 word = 0; word < Level::WORDS; word++) {
            if ((wanted >> word & 1) == 0) continue;
#pragma unroll
            for (u32 node = 0; node < 2 * CORNERS; node++) {
                const u32 half = node / CORNERS, corner = node % CORNERS;
                words[word][half][corner][lane] = Level::template word<CORNERS>(keys, half * N / 2 + corner, word);
            }
        }
    }
};

// For a block's sums of weight · integer, which have eleven limbs.
DEVICE Scalar reduced(const Limbs<11>& sum) { return ProductSum{sum.slice<17>(0)}.reduce(); }
