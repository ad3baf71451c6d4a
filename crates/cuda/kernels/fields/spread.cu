// Sums each expert's rows, with a field weight for each choice. The grid is (terms, experts).

#include "field/scalar.cuh"
#include "tensor/pack.cuh"
#include "tensor/routes.cuh"

struct SpreadSum {
    TensorView x;
    Routes routes;
    const Scalar* weights;
    Scalar* results;
    u32 terms, sharing;
};

template <typename T> DEVICE void sum_spread(const SpreadSum& spread) {
    constexpr int WORDS = sizeof(T) / 4;
    const u32 term = global_thread(), expert = blockIdx.y;
    if (term >= spread.terms) return;
    ProductSum sum;
    for (u32 slot = spread.routes.starts[expert]; slot < spread.routes.starts[expert + 1]; ++slot) {
        const u32 choice = spread.routes.slots[slot];
        if (choice == NO_CHOICE) break;
        const i128 entry = spread.x.load<T>(u64(choice / spread.sharing) * spread.terms + term);
        const u128 size = entry < 0 ? -u128(entry) : u128(entry);
        Limbs<WORDS> words;
#pragma unroll
        for (int at = 0; at < WORDS; ++at) words[at] = u32(size >> 32 * at);
        const Scalar weight = spread.weights[choice];
        sum.add((entry < 0 ? -weight : weight).limbs, words);
    }
    // The entries were not in Montgomery form, so the reduction leaves a plain value.
    spread.results[u64(expert) * spread.terms + term] = Scalar::from_plain(sum.reduce().limbs);
}

KERNEL_FOR_EACH_PRECISION(sum_spread, SpreadSum, 128)
