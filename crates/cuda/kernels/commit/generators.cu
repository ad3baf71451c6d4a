// Decodes the generators and tabulates their multiples.

#include "commit/multiples.cuh"
#include "curve/ristretto.cuh"

struct DecodeArguments {
    Multiples multiples;
    // The generators', then H's.
    const Limbs<8>* encodings;
    Point* rows;
    // The generators again, close together.
    Addend* bases;
    u32* is_invalid;
};

// A thread for each row.
KERNEL decode_generators(const __grid_constant__ DecodeArguments arguments) {
    const Multiples& multiples = arguments.multiples;
    const u32 row = u32(global_thread());
    if (row >= multiples.generators + multiples.scalar_windows) return;
    const u32 source = row < multiples.generators ? row : multiples.generators;
    Point point;
    if (!decode(arguments.encodings[source], point)) *arguments.is_invalid = 1;
    if (row < multiples.generators) arguments.bases[row] = Addend::from_halves(point.x * one_half(), point.y * one_half());
    arguments.rows[row] = point.doubled((row - source) * multiples.window_bits);
}

// The multiples that share one inversion.
constexpr u32 RUN = 32;
constexpr u32 THREADS = 128;

struct TabulateArguments {
    Multiples multiples;
    const Point* rows;
};

// A thread for each run.
KERNEL __launch_bounds__(THREADS, 3) tabulate_multiples(const __grid_constant__ TabulateArguments arguments) {
    const Multiples& multiples = arguments.multiples;
    const u32 row_bits = multiples.window_bits - 1;
    const u64 first = global_thread() * RUN;
    if (first >> row_bits >= multiples.generators + multiples.scalar_windows) return;
    const Point base = arguments.rows[first >> row_bits];
    Addend* entries = multiples.entries + first;

    Point point = Point::identity();
#pragma unroll 1
    for (u32 bit = 1u << row_bits >> 1; bit > 0; bit /= 2) {
        point = point.doubled(1);
        if (first & bit) point = point.plus(base);
    }

    // Montgomery's trick. An entry first holds x and y, times the product of all earlier z, and z.
    Coordinate product = Coordinate::small(1);
#pragma unroll 1
    for (u32 at = 0; at < RUN; at++) {
        point = point.plus(base);
        entries[at] = {point.x * product, point.y * product, point.z};
        product = product * point.z;
    }
    Coordinate scale = inverse(product) * one_half();
#pragma unroll 1
    for (u32 at = RUN; at-- > 0;) {
        const auto [x, y, z] = entries[at];
        entries[at] = Addend::from_halves(x * scale, y * scale);
        scale = scale * z;
    }
}
