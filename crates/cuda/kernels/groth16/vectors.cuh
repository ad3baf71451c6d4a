// Transforms and entrywise work on vectors. The including module defines `Scalar`.
//
// A transform is Stockham's, so it is in natural order at both ends. After the passes whose radices
// multiply to `done`, block k of that many entries holds the transform of the input's entries
// k, k + size / done, and so on.
#pragma once

#include "groth16/element.cuh"

// first·ratio^exponent, as an entry of `high` times one of `low`.
struct Powers {
    Scalar* low;
    Scalar* high;
    u32 low_bits, high_count;

    DEVICE Scalar operator[](u32 exponent) const {
        const u32 rest = exponent & ((1u << low_bits) - 1);
        const Scalar power = high[exponent >> low_bits];
        return rest ? power * low[rest] : power;
    }
};

struct Series {
    Powers powers;
    const Scalar* first_and_ratio;
};

KERNEL fill_powers(const __grid_constant__ Series series) {
    const Powers& powers = series.powers;
    const u32 at = global_thread(), low_at = at - powers.high_count;
    const bool is_high = at < powers.high_count;
    if (!is_high && low_at >> powers.low_bits) return;
    Scalar power = is_high ? series.first_and_ratio[0] : Scalar::one();
    Scalar square = series.first_and_ratio[1];
    for (u32 exponent = is_high ? at << powers.low_bits : low_at; exponent; exponent /= 2) {
        if (exponent % 2) power *= square;
        square *= square;
    }
    (is_high ? powers.high[at] : powers.low[low_at]) = power;
}

// Shared memory for 2^bits scalars, as planes of 16 bytes. Indices are permuted so that runs of four
// that differ in one bit take different banks.
struct Tile {
    static constexpr int PLANES = sizeof(Scalar) / sizeof(uint4);
    u32 bits;

    DEVICE uint4* start(u32 index) const {
        return dynamic_shared<uint4>() + (index ^ __popc(index / 8) % 2 * 4);
    }

    DEVICE Scalar load(u32 index) const {
        Scalar value;
        auto& limbs = value.coefficient[0].limbs;
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++) {
            const uint4 part = start(index)[plane << bits];
            limbs[4 * plane] = part.x, limbs[4 * plane + 1] = part.y;
            limbs[4 * plane + 2] = part.z, limbs[4 * plane + 3] = part.w;
        }
        return value;
    }

    DEVICE void store(u32 index, const Scalar& value) const {
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++) {
            const Limbs<4> part = value.coefficient[0].limbs.template slice<4>(4 * plane);
            start(index)[plane << bits] = make_uint4(part[0], part[1], part[2], part[3]);
        }
    }
};

struct Pass {
    const Scalar* from;
    Scalar* to;
    Powers roots;
    u32 size, done, radix_bits, column_bits;
};

constexpr u32 PASS_THREADS = 128;

// Reads the vector as a matrix of 2^radix_bits rows. Each block transforms 2^column_bits columns.
// `done` is a power of two.
KERNEL __launch_bounds__(PASS_THREADS, Scalar::IS_LARGE ? 4 : 6)
pass_of_twos(const __grid_constant__ Pass pass) {
    const auto& [from, to, roots, size, done, radix_bits, column_bits] = pass;
    const Tile tile = {radix_bits + column_bits};
    const u32 entries = 1u << tile.bits, columns = size >> radix_bits, stride = columns / done;
    const u32 first = blockIdx.x << column_bits, column_mask = (1u << column_bits) - 1;

    for (u32 at = threadIdx.x; at < entries; at += blockDim.x) {
        const u32 row = at >> column_bits, column = first + (at & column_mask);
        Scalar value = column < columns ? from[row * columns + column] : Scalar{};
        if (const u32 exponent = row * (column & (done - 1)) * stride) value *= roots[exponent];
        tile.store(__brev(row) >> (32 - radix_bits) << column_bits | (at & column_mask), value);
    }
    for (u32 stage = 0; stage < radix_bits; stage++) {
        __syncthreads();
        // The root changes slowest, so that whole warps skip the products by 1.
        const u32 group_bits = radix_bits - 1 - stage;
        for (u32 at = threadIdx.x; at < entries / 2; at += blockDim.x) {
            const u32 pair = at >> column_bits, root = pair >> group_bits;
            const u32 row = (pair & ((1u << group_bits) - 1)) << (stage + 1) | root;
            const u32 upper = row << column_bits | (at & column_mask);
            const u32 lower = upper + (1u << (stage + column_bits));
            Scalar turned = tile.load(lower);
            if (root) turned *= roots[root * (size >> (stage + 1))];
            const Scalar kept = tile.load(upper);
            tile.store(upper, kept + turned);
            tile.store(lower, kept - turned);
        }
    }
    __syncthreads();
    for (u32 at = threadIdx.x; at < entries; at += blockDim.x) {
        const u32 row = at >> column_bits, column = first + (at & column_mask);
        const u32 place = column & (done - 1);
        if (column < columns) to[((column - place) << radix_bits) + row * done + place] = tile.load(at);
    }
}

// One thread for each result, by Horner's rule.
KERNEL pass_of_five(const __grid_constant__ Pass pass) {
    const u32 at = global_thread(), columns = pass.size / 5, span = 5 * pass.done;
    if (at >= pass.size) return;
    const Scalar* column = pass.from + at / span * pass.done + at % pass.done;
    const Scalar root = pass.roots[at % span * (pass.size / span)];
    Scalar sum = column[4 * columns];
#pragma unroll 1
    for (int row = 3; row >= 0; row--) sum = sum * root + column[row * columns];
    pass.to[at] = sum;
}

struct Scaling {
    Scalar* values;
    Powers powers;
    u32 size;
};

KERNEL scale_by_powers(const __grid_constant__ Scaling scaling) {
    const u64 at = global_thread();
    if (at < scaling.size) scaling.values[at] *= scaling.powers[at];
}

struct Sides {
    Scalar* a;
    const Scalar *b, *c;
    u32 size;
};

KERNEL product_minus(const __grid_constant__ Sides sides) {
    const u64 at = global_thread();
    if (at < sides.size) sides.a[at] = sides.a[at] * sides.b[at] - sides.c[at];
}

struct Values {
    Scalar* values;
    u32 size;
};

KERNEL leave_montgomery_form(const __grid_constant__ Values vector) {
    const u64 at = global_thread();
    if (at >= vector.size) return;
    auto& value = vector.values[at].coefficient[0];
    value.limbs = value.plain();
}
