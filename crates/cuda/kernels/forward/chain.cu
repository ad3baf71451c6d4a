// A chain that begins with a stored tensor, or with the sum of each run of its last axis.

#include "forward/chain.cuh"

struct Follow {
    Target target;
    Chain chain;
    TensorView source;
    u64 entries;
    u32 run;
};

KERNEL __launch_bounds__(256) follow(const __grid_constant__ Follow follow) {
    await_earlier_kernels();
    const u64 entry = global_thread();
    if (entry >= follow.entries) return;
    u128 sum = 0;
    for (u32 at = 0; at < follow.run; ++at) sum += follow.source.load<i128>(entry * follow.run + at);
    follow.chain.store(follow.target, entry, i128(sum));
}
