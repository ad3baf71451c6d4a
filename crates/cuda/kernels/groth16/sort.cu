// Cuts scalars into signed digits, and sorts them into buckets by window and magnitude.
//
// It is a counting sort. Each window has its own rows of blocks, so that the counts and the terms
// being written stay in the cache.

#include "common.cuh"

constexpr u32 NO_BUCKET = ~0u;

struct alignas(8) Digit {
    u32 bucket;
    // Twice its place in the bucket, plus 1 if it is negative.
    u32 rank;
};

struct Sorting {
    const u32* scalars;
    // Each point's scalar.
    const u32* owners;
    Digit* digits;
    // Counts at first.
    u32* starts;
    u32* terms;
    u32 points, limbs, bits, bucket_bits;
};

// Booth's recoding: a window's bits in two's complement, plus the bit under them.
DEVICE i32 digit_of(const Sorting& sorting, u32 point, u32 window, u32 windows) {
    const u32* scalar = sorting.scalars + u64(sorting.owners[point]) * sorting.limbs;
    const u32 low = window * sorting.bits / windows, high = (window + 1) * sorting.bits / windows;
    const u32 from = max(low, 1u) - 1;
    const u32 read = __funnelshift_r(scalar[from / 32], scalar[(high - 1) / 32], from);
    const i32 extended = i32(read << (32 - high + from)) >> (31 - high + low);
    return (extended + 1) >> 1;
}

KERNEL count_digits(const __grid_constant__ Sorting sorting) {
    const u32 point = global_thread(), window = blockIdx.y, lane = threadIdx.x % WARP;
    const i32 digit = point < sorting.points ? digit_of(sorting, point, window, gridDim.y) : 0;
    const u32 bucket = digit ? (window << sorting.bucket_bits) + max(digit, -digit) - 1 : NO_BUCKET;

    // Where one bucket takes most digits, as in a witness of bits, the warp counts them at once.
    const u32 leader = (__ffs(__ballot_sync(ALL_LANES, digit != 0)) - 1) % WARP;
    const bool follows = __shfl_sync(ALL_LANES, bucket, leader) == bucket;
    const u32 followers = __ballot_sync(ALL_LANES, follows);
    u32 rank = 0;
    if (digit && (!follows || lane == leader))
        rank = atomicAdd(sorting.starts + bucket, follows ? __popc(followers) : 1);
    const u32 leaders_rank = __shfl_sync(ALL_LANES, rank, leader);
    if (follows) rank = leaders_rank + __popc(followers & ((1u << lane) - 1));

    if (point < sorting.points)
        sorting.digits[u64(window) * sorting.points + point] = {bucket, 2 * rank + (digit < 0)};
}

KERNEL place_terms(const __grid_constant__ Sorting sorting) {
    const u32 point = global_thread();
    if (point >= sorting.points) return;
    const uint2 both = __ldcs((const uint2*)sorting.digits + u64(blockIdx.y) * sorting.points + point);
    const u32 bucket = both.x, rank = both.y;
    if (bucket == NO_BUCKET) return;
    sorting.terms[sorting.starts[bucket] + rank / 2] = 2 * point + rank % 2;
}

constexpr u32 SCAN_THREADS = 256, SCAN_COUNTS = 16;

// Each block has SCAN_THREADS · SCAN_COUNTS counts.
struct Scan {
    u32* counts;
    // A row for each number of halvings.
    u32* block_totals;
    u32 halvings;
};

// A bucket's length, once it is filled up so that it halves evenly.
DEVICE u32 padded(u32 count, u32 halvings) {
    return (count + (1u << halvings) - 1) >> halvings << halvings;
}

// The sum of `own` over the block's threads up to this one. A kernel may call it once for each `SITE`.
template <int SITE>
DEVICE u32 running_sum(u32 own, u32& total) {
    __shared__ u32 warp_totals[SCAN_THREADS / WARP];
    const u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    for (u32 by = 1; by < WARP; by *= 2) {
        const u32 earlier = __shfl_up_sync(ALL_LANES, own, by);
        if (lane >= by) own += earlier;
    }
    if (lane == WARP - 1) warp_totals[warp] = own;
    __syncthreads();
    total = 0;
    for (u32 other = 0; other < SCAN_THREADS / WARP; other++) {
        total += warp_totals[other];
        if (other < warp) own += warp_totals[other];
    }
    return own;
}

// Each row of blocks is for one number of halvings.
KERNEL total_counts(const __grid_constant__ Scan scan) {
    const u32* counts = scan.counts + u64(blockIdx.x) * SCAN_THREADS * SCAN_COUNTS;
    u32 own = 0, total;
    for (u32 at = 0; at < SCAN_COUNTS; at++)
        own += padded(counts[at * SCAN_THREADS + threadIdx.x], blockIdx.y);
    running_sum<0>(own, total);
    if (threadIdx.x == 0) scan.block_totals[blockIdx.y * gridDim.x + blockIdx.x] = total;
}

// Replaces each count by the sum of the padded ones before it.
KERNEL scan_counts(const __grid_constant__ Scan scan) {
    struct alignas(16) Counts { u32 of[SCAN_COUNTS]; };
    Counts& stored = reinterpret_cast<Counts*>(scan.counts)[global_thread()];
    Counts counts = stored;
    u32 share = 0, own = 0, in_earlier_blocks, in_block;
    for (u32 block = threadIdx.x; block < blockIdx.x; block += SCAN_THREADS)
        share += scan.block_totals[scan.halvings * gridDim.x + block];
    running_sum<0>(share, in_earlier_blocks);
    for (u32& count : counts.of) own += count = padded(count, scan.halvings);
    u32 start = in_earlier_blocks + running_sum<1>(own, in_block) - own;
    for (u32& count : counts.of) {
        start += count;
        count = start - count;
    }
    stored = counts;
}
