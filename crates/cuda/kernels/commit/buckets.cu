// Adds up sorted terms, each times its digit. Twin: src/commit/buckets.rs.
//
// A lane walks down its part of the terms with one running sum, and hands in a copy of that sum at the
// start of each bucket. A term of bucket j is thus in one copy for each of the buckets 0 to j that starts
// in its lane's part. At the end, the lane hands in its sum times the number of buckets that start
// further down. So a term costs one mixed addition and a bucket one full addition, and lanes do the same
// work however skewed the digits are.

#include "commit/sum.cuh"
#include "commit/window.cuh"

struct Arguments {
    // The generators.
    const Addend* bases;
    const Window* windows;
    const Share* shares;
    // For each warp, and then the last one's end.
    const u32* first_shares;
    u32* scratch;
    // For each share.
    Point* sums;
};

// Each lane's next addend, on its way from the cache while the lane adds the last one. There are no
// registers to spare for it. Lives in shared memory.
struct Inbox {
    static constexpr u32 PARTS = sizeof(Addend) / sizeof(uint4);
    uint4 parts[PARTS][WARP];

    // Each request must be taken before the next.
    DEVICE void request(const Addend* bases, u32 term) {
        const uint4* source = reinterpret_cast<const uint4*>(bases + (term >> 1));
#pragma unroll
        for (u32 at = 0; at < PARTS; at++) {
#ifdef __CUDA_ARCH__
            const u32 target = __cvta_generic_to_shared(&parts[at][threadIdx.x]);
            asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(target), "l"(source + at) : "memory");
#else
            parts[at][threadIdx.x] = source[at];
#endif
        }
    }

    DEVICE Summand take(bool negated) const {
#ifdef __CUDA_ARCH__
        asm volatile("cp.async.wait_all;" ::: "memory");
#endif
        const auto coordinate = [&](u32 at) -> Coordinate {
            const uint4 low = parts[2 * at][threadIdx.x], high = parts[2 * at + 1][threadIdx.x];
            return {{{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}}};
        };
        return {coordinate(negated), coordinate(!negated), coordinate(2), negated};
    }
};

// The one copy of this long code. The two may be the same point.
OUT_OF_LINE void add_to(Sum& sum, const Sum& other) { sum = sum.plus(other); }

// Adds `factor` times `point`. `spare` is any place for the work.
DEVICE void add_multiple_to(Sum& sum, const Sum point, u32 factor, Sum& spare) {
    spare = Sum::identity();
#pragma unroll 1
    for (i32 bit = 31 - __clz(__reduce_max_sync(ALL_LANES, factor)); bit >= 0; bit--) {
        if (factor >> bit & 1) add_to(spare, point);
        add_to(bit > 0 ? spare : sum, spare);
    }
}

// The slot before which a window has so much of its work.
DEVICE u32 slot_at(const u32* starts, u32 buckets, u32 fraction) {
    const auto work_before = [&](u32 bucket) { return starts[bucket] + bucket * BUCKET_COST; };
    const u32 work = u64(work_before(buckets)) * fraction >> SHARE_BITS;
    const u32 bucket = first_that(buckets, [&](u32 at) { return work_before(at + 1) > work; });
    return min(work - bucket * BUCKET_COST, starts[min(bucket + 1, buckets)]);
}

// The lanes' results add up to the share's sum. Copies wait in `queue` until there is one for every lane.
DEVICE Sum sum_share(const Arguments& arguments, const Share share, Inbox& inbox, Sum (&queue)[WARP]) {
    const Window window = arguments.windows[share.window];
    const u32 *starts = window.starts(arguments.scratch), *terms = window.terms(arguments.scratch);
    const u32 from = slot_at(starts, window.buckets, share.from), len = slot_at(starts, window.buckets, share.to) - from;
    if (len == 0) return Sum::identity();
    const u32 low = from + len * threadIdx.x / WARP;
    u32 slot = from + len * (threadIdx.x + 1) / WARP, steps = (len + WARP - 1) / WARP;
    // The buckets that start under the slot, or at it if their copy is still due.
    u32 left = first_that(window.buckets, [&](u32 at) { return starts[at] >= slot; });

    // Loads run a step ahead of their use. Where nothing is left, they read the first one again.
    const auto start_under = [&](u32 by) { return starts[max(left, by) - by]; };
    const auto term_under = [&](u32 by) { return terms[max(slot, by) - by]; };
    u32 start = start_under(1), next_start = start_under(2), term = term_under(1), next_term = term_under(2);
    inbox.request(arguments.bases, term);

    Sum total = Sum::identity(), sum = Sum::identity();
    u32 queued;
    do {
        // This loop has no call, so that its registers stay where they are.
#pragma unroll 1
        for (queued = 0;; steps--) {
            while (queued < WARP) {
                const bool is_due = slot == start && left > 0;
                const u32 givers = __ballot_sync(ALL_LANES, is_due);
                if (givers == 0) break;
                const u32 place = queued + __popc(givers & ((1u << threadIdx.x) - 1));
                const bool gives = is_due && place < WARP;
                left -= gives;
                start = gives ? next_start : start;
                if (gives) queue[place] = sum;
                if (gives) next_start = start_under(2);
                queued += __popc(givers);
            }
            if (queued >= WARP || steps == 0) break;
            const Summand summand = inbox.take(term & 1);
            const bool has_term = slot > low;
            slot -= has_term;
            term = next_term;
            inbox.request(arguments.bases, term);
            next_term = term_under(2);
            // The branch also keeps the compiler from moving the loads to the addition's end.
            if (has_term) sum = sum.plus(summand);
        }
        __syncwarp();
        if (threadIdx.x < queued) add_to(total, queue[threadIdx.x]);
        __syncwarp();
    } while (queued >= WARP);
    inbox.take(false);
    add_multiple_to(total, sum, left, queue[threadIdx.x]);
    return total;
}

// A block is a warp, and all run at once.
KERNEL __launch_bounds__(WARP, ADDING_WARPS) sum_buckets(const __grid_constant__ Arguments arguments) {
    __shared__ Inbox inbox;
    __shared__ Sum points[WARP];
#pragma unroll 1
    for (u32 share = arguments.first_shares[blockIdx.x]; share < arguments.first_shares[blockIdx.x + 1]; share++) {
        points[threadIdx.x] = sum_share(arguments, arguments.shares[share], inbox, points);
#pragma unroll 1
        for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
            __syncwarp();
            if (threadIdx.x < distance) add_to(points[threadIdx.x], points[threadIdx.x + distance]);
        }
        if (threadIdx.x == 0) arguments.sums[share] = points[0].in_words();
        __syncwarp();
    }
}
