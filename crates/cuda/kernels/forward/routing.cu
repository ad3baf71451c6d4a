// Chooses each row's experts, and sorts the choices by expert.

#include "forward/target.cuh"
#include "tensor/routes.cuh"

struct TopK {
    Target target;
    TensorView x;
    u64 entries;
    u32 choices, places;
};

// A thread has one entry of x, and counts those that are ahead of it.
template <typename T> DEVICE void top_k(const TopK& top) {
    const u64 entry = global_thread();
    if (entry >= top.entries) return;
    const u32 place = entry % top.places;
    const u64 first = entry - place;
    const T own = top.x.load<T>(entry);
    u32 ahead = 0;
    for (u32 other = 0; other < top.places && ahead < top.choices; other += 8) {
        const u32 count = min(top.places - other, 8u);
        const auto values = load_strided<T, 8>(top.x, first + other, 1, count);
#pragma unroll
        for (u32 k = 0; k < 8; ++k) {
            const bool wins_tie = values.at[k] == own && other + k < place;
            ahead += k < count && (values.at[k] > own || wins_tie);
        }
    }
    for (u32 choice = 0; choice < top.choices; ++choice)
        top.target.store(first * top.choices + u64(choice) * top.places + place, T(ahead == choice));
}

constexpr u32 THREADS = 128, SORTING_THREADS = 1024;

KERNEL_FOR_EACH_PRECISION(top_k, TopK, THREADS)

struct Routing {
    TensorView selector;
    Routes routes;
    u32 choices, experts, slots, slots_a_run;
};

// A warp has one choice.
KERNEL __launch_bounds__(THREADS) find_experts(const __grid_constant__ Routing routing) {
    await_earlier_kernels();
    const u64 choice = global_thread() / WARP;
    if (choice >= routing.choices) return;
    u32 found = 0;
    for (u32 expert = threadIdx.x % WARP; expert < routing.experts; expert += WARP) {
        if (routing.selector.load<i32>(choice * routing.experts + expert) != 0) found = expert;
    }
    found = __reduce_max_sync(ALL_LANES, found);
    if (threadIdx.x % WARP == 0) routing.routes.experts[choice] = found;
}

// One block. The order of an expert's choices may vary, since no sum depends on it.
KERNEL __launch_bounds__(SORTING_THREADS) sort_choices(const __grid_constant__ Routing routing) {
    await_earlier_kernels();
    const auto& [experts, slots, starts] = routing.routes;
    // Each expert's count, and later its next free slot.
    u32* next = dynamic_shared<u32>();
    for (u32 at = threadIdx.x; at < routing.experts; at += blockDim.x) next[at] = 0;
    for (u32 at = threadIdx.x; at < routing.slots; at += blockDim.x) slots[at] = NO_CHOICE;
    __syncthreads();
    for (u32 at = threadIdx.x; at < routing.choices; at += blockDim.x)
        atomicAdd(next + experts[at], 1u);
    __syncthreads();
    if (threadIdx.x < WARP) {
        u32 before = 0;
        for (u32 expert = threadIdx.x; expert - threadIdx.x < routing.experts; expert += WARP) {
            const u32 count = expert < routing.experts ? next[expert] : 0;
            const u32 own = (count + routing.slots_a_run - 1) / routing.slots_a_run * routing.slots_a_run;
            u32 end = own;
            for (u32 distance = 1; distance < WARP; distance *= 2) {
                const u32 lower = __shfl_sync(ALL_LANES, end, (threadIdx.x - distance) % WARP);
                if (threadIdx.x >= distance) end += lower;
            }
            if (expert < routing.experts) starts[expert] = next[expert] = before + end - own;
            before += __shfl_sync(ALL_LANES, end, WARP - 1);
        }
        if (threadIdx.x == 0) starts[routing.experts] = before;
    }
    __syncthreads();
    for (u32 at = threadIdx.x; at < routing.choices; at += blockDim.x)
        slots[atomicAdd(next + experts[at], 1u)] = at;
}
