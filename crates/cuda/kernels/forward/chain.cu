// A chain that begins with a stored tensor, or with its sum along the first axis.

#include "forward/chain.cuh"

struct Follow {
    Target target;
    Chain chain;
    TensorView source;
    u64 entries;
    u32 parts;
};

KERNEL __launch_bounds__(ENTRY_THREADS) follow(const __grid_constant__ Follow follow) {
    await_earlier_kernels();
    const u64 entry = global_thread();
    if (entry >= follow.entries) return;
    u128 sum = 0;
    for (u32 first = 0; first < follow.parts; first += 4) {
        const u32 count = follow.parts - first;
        const auto parts = load_strided<i128, 4>(follow.source, first * follow.entries + entry,
                                                 follow.entries, min(count, 4u));
#pragma unroll
        for (u32 k = 0; k < 4; ++k) sum += k < count ? parts.at[k] : 0;
    }
    follow.chain.store(follow.target, entry, i128(sum));
}
