// Builds a fraction tree, up to three levels a launch, so that most levels are never read back.

#define HAS_BANDED_TWIN
#include "sumcheck/formulas.cuh"
#include "sumcheck/levels.cuh"

// Two children, or a node that is known without the general sum.
struct Start {
    Fraction lower, upper;
    bool is_summed;
};

// Works out entry x of a tile's top level, depth first, and stores every node on the way.
// `start(step)` leads to the first level's entry x + step·2^top_bits. All sums share one copy of
// their code, which keeps the kernel in the instruction cache.
template <class StartOf>
DEVICE void climb_to(const Climb& climb, u32 tile, u32 x, StartOf start) {
    // The spare limbs spread the threads over the banks.
    __shared__ struct { Fraction node; Limbs<4> spare; } waiting[MOST_LEVELS - 1][ROUND_THREADS];
    const u32 nodes = 1u << (climb.count - 1);
#pragma unroll 1
    for (u32 turn = 0; turn < nodes; turn++) {
        // Siblings differ in a step's top bit, so steps go in bit-reversed order.
        const u32 step = nodes == 4 ? turn % 2 * 2 + turn / 2 : turn;
        auto [lower, node, is_summed] = start(step);
#pragma unroll 1
        for (u32 level = 0;; level++) {
            if (level > 0 || !is_summed) node = lower + node;
            const u32 steps = nodes >> level;
            climb.store(level, tile, step & (steps - 1), x, node);
            if (steps == 1) break;
            if ((turn >> level) % 2 == 0) {
                waiting[level][threadIdx.x].node = node;
                break;
            }
            lower = waiting[level][threadIdx.x].node;
        }
    }
}

struct LeafArguments {
    // The columns p and q.
    Formulas leaves;
    TileList tiles;
    // Of three levels.
    Climb climb;
    // A block has 2^block_bits entries of the top level, all in one tile.
    u32 block_bits;
};

KERNEL __launch_bounds__(ROUND_THREADS, 4) climb_from_leaves(const __grid_constant__ LeafArguments arguments) {
    const Climb& climb = arguments.climb;
    const u64 first = u64(blockIdx.x) << arguments.block_bits;
    const u32 tile = arguments.tiles[u32(first >> climb.top_bits)], start = u32(first) & ((1u << climb.top_bits) - 1);
    __shared__ FormulaTile<1> source;
    source.open(arguments.leaves, tile, walk_of_block(start, 1u << arguments.block_bits, climb.top_bits), nullptr);
    const bool is_unit = source.is_unit();

    for (u32 local = threadIdx.x; local < 1u << arguments.block_bits; local += ROUND_THREADS) {
        climb_to(climb, tile, start + local, [&](u32 step) -> Start {
            Line p = {}, q = {};
#pragma unroll 1
            for (u32 column = is_unit; column < 2; column++) {
                p = q;
                q = source.line(column, local / ROUND_THREADS, step, step + 4);
            }
            if (is_unit) return {{}, {q.lower + q.upper, q.lower * q.upper}, true};
            return {{p.lower, q.lower}, {p.upper, q.upper}, false};
        });
    }
}

struct LevelArguments {
    Level below;
    Climb climb;
    u32 tiles;
};

// A thread for each entry of the top level.
KERNEL __launch_bounds__(ROUND_THREADS, 4) climb_from_level(const __grid_constant__ LevelArguments arguments) {
    const Climb& climb = arguments.climb;
    if (global_thread() >> climb.top_bits >= arguments.tiles) return;
    const u32 tile = u32(global_thread() >> climb.top_bits);
    const u32 x = u32(global_thread()) & ((1u << climb.top_bits) - 1);
    const u64 half = 1ull << (climb.top_bits + climb.count - 1);
    climb_to(climb, tile, x, [&](u32 step) -> Start {
        const u64 lower = 2 * half * tile + (step << climb.top_bits) + x;
        return {arguments.below.load(lower), arguments.below.load(lower + half), false};
    });
}
