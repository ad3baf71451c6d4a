// Multiplies out the weights of a sumcheck's tiles. Twin: src/sumcheck/weights.rs.

#include "common.cuh"
#include "field/scalar.cuh"

struct Arguments {
    const Scalar *outer, *inner;
    const u64* places;
    Scalar* weights;
    u32 tiles, inner_bits;
};

KERNEL weigh_tiles(const __grid_constant__ Arguments arguments) {
    const auto& [outer, inner, places, weights, tiles, inner_bits] = arguments;
    if (global_thread() >= tiles) return;
    const u64 place = places[global_thread()];
    weights[global_thread()] = outer[place >> inner_bits] * inner[place & ((1ull << inner_bits) - 1)];
}
