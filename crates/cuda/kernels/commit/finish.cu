// From scalars to digits, and from the partial sums to encoded commitments.

#include "commit/multiples.cuh"
#include "curve/ristretto.cuh"
#include "field/scalar.cuh"

struct DigitArguments {
    Multiples multiples;
    const Scalar* scalars;
    // A row for each window.
    i16* digits;
    u32 len;
};

// A thread for each scalar. Digits fit `window_bits` signed bits.
KERNEL split_scalars(const __grid_constant__ DigitArguments arguments) {
    const u32 at = u32(global_thread()), bits = arguments.multiples.window_bits;
    if (at >= arguments.len) return;
    const Scalar scalar = arguments.scalars[at];
    Limbs<8> rest = scalar.plain();
    for (u32 window = 0; window < arguments.multiples.scalar_windows; window++) {
        const i32 digit = i32(rest[0] << (32 - bits)) >> (32 - bits);
        arguments.digits[u64(window) * arguments.len + at] = i16(digit);
#pragma unroll
        for (int limb = 0; limb < 8; limb++)
            rest[limb] = rest[limb] >> bits | (limb < 7 ? rest[limb + 1] << (32 - bits) : 0);
        rest.add(Limbs<1>{{digit < 0}});
    }
}

// The twin of `Halves` in the back ends' crate.
struct HalvesArguments {
    const Scalar *values, *multiples;
    Scalar* scalars;
    u32 value_count, run_len, len, parity;
};

// A thread for each generator.
KERNEL spread_half(const __grid_constant__ HalvesArguments half) {
    const u32 at = u32(global_thread()), run = at / half.run_len;
    if (at >= half.len) return;
    const bool exists = run % 2 == half.parity && (run ^ 1) < half.value_count;
    half.scalars[at] = exists ? half.values[run ^ 1] * half.multiples[at % half.run_len] : Scalar::zero();
}

// A warp for each run of `run` points.
struct JoinArguments {
    Multiples multiples;
    const Point* points;
    Point* sums;
    // For `join_and_blind`: the blinders' digits.
    const i16* digits;
    u32 run;
};

DEVICE Point share_of_run(const JoinArguments& arguments) {
    const Point* points = arguments.points + u64(blockIdx.x) * arguments.run;
    Point sum = threadIdx.x < arguments.run ? points[threadIdx.x] : Point::identity();
#pragma unroll 1
    for (u32 at = WARP + threadIdx.x; at < arguments.run; at += WARP) sum = sum.plus(points[at]);
    return sum;
}

// Doubles a point that the whole warp has. Four lanes share each step's multiplications, since
// nothing else runs during this long chain.
DEVICE Point doubled_by_warp(Point point, u32 count) {
    const u32 lane = threadIdx.x % 4;
    const auto multiply = [&](const Point& left, const Point& right) -> Point {
        const auto own = [&](const Point& four) -> Coordinate {
            return {select(lane < 2, select(lane == 0, four.x.limbs, four.y.limbs),
                           select(lane == 2, four.z.limbs, four.t.limbs))};
        };
        const Limbs<8> product = (own(left) * own(right)).limbs;
        return {{shuffle_from(product, 0)}, {shuffle_from(product, 1)},
                {shuffle_from(product, 2)}, {shuffle_from(product, 3)}};
    };
#pragma unroll 1
    for (u32 step = 0; step < count; step++) {
        point.t = point.x + point.y;
        const auto [xx, yy, zz, square_of_sum] = multiply(point, point);
        const Coordinate x_below = yy - xx, y_above = yy + xx;
        const Coordinate x_above = square_of_sum - y_above, y_below = zz + zz - x_below;
        point = multiply({x_above, y_above, x_below, x_above}, {y_below, x_below, y_below, y_above});
    }
    return point;
}

// Each run is one window of a vector of scalars, and its sum gets that window's place value.
KERNEL __launch_bounds__(WARP) join_and_shift(const __grid_constant__ JoinArguments arguments) {
    const Multiples& multiples = arguments.multiples;
    const u32 shift = blockIdx.x % multiples.scalar_windows * multiples.window_bits;
    const Point sum = doubled_by_warp(sum_over_warp(share_of_run(arguments)), shift);
    if (threadIdx.x == 0) arguments.sums[blockIdx.x] = sum;
}

KERNEL __launch_bounds__(WARP) join_and_blind(const __grid_constant__ JoinArguments arguments) {
    const Multiples& multiples = arguments.multiples;
    Point sum = share_of_run(arguments);
#pragma unroll 1
    for (u32 window = threadIdx.x; window < multiples.scalar_windows; window += WARP) {
        const i32 digit = arguments.digits[u64(window) * gridDim.x + blockIdx.x];
        if (digit != 0) sum = sum.plus(multiples[multiples.term(multiples.generators + window, digit)]);
    }
    sum = sum_over_warp(sum);
    if (threadIdx.x == 0) arguments.sums[blockIdx.x] = sum;
}

struct EncodeArguments {
    const Point* points;
    Limbs<8>* encodings;
    u32 count;
};

KERNEL encode_points(const __grid_constant__ EncodeArguments arguments) {
    if (global_thread() < arguments.count)
        arguments.encodings[global_thread()] = encode(arguments.points[global_thread()]);
}
