// Joins the sums of each tile's shares. Twin: src/commit/buckets.rs.

#include "commit/multiples.cuh"
#include "commit/window.cuh"

struct Arguments {
    const Window* windows;
    const Share* shares;
    // For each tile, and then the last one's end.
    const u32* first_shares;
    const Point* points;
    Point* sums;
};

// A warp for each tile, which gives each share's sum its window's place value.
KERNEL __launch_bounds__(WARP) join_shares(const __grid_constant__ Arguments arguments) {
    const u32 end = arguments.first_shares[blockIdx.x + 1];
    Point sum = Point::identity();
#pragma unroll 1
    for (u32 share = arguments.first_shares[blockIdx.x] + threadIdx.x; share < end; share += WARP)
        sum = sum.plus(arguments.points[share].doubled(arguments.windows[arguments.shares[share].window].shift));
    sum = sum_over_warp(sum);
    if (threadIdx.x == 0) arguments.sums[blockIdx.x] = sum;
}
