// Evaluates a circuit's constraints on a witness. The including module defines `Scalar`.
#pragma once

#include "groth16/element.cuh"

struct alignas(8) Entry {
    u32 signal, factor;
};

struct Constraints {
    // Where each constraint's entries of A start, then its entries of B, and where the last end.
    const u32* starts;
    const Entry* entries;
    // Times R, so that a product with a plain integer is in Montgomery form.
    const Scalar* factors;
    const Scalar* witness;
    Scalar* sides[3];
    u32 count;

    DEVICE Scalar sum(u32 first, u32 end, u32 stride) const {
        Scalar sum = {};
        for (u64 at = first; at < end; at += stride)
            sum = sum + factors[entries[at].factor] * witness[entries[at].signal];
        return sum;
    }

    // Every lane calls it. A long row is shared among them, so that none is left working alone.
    DEVICE Scalar row(u32 first, u32 end) const {
        const u32 lane = threadIdx.x % WARP;
        const bool is_long = end - first > 2 * WARP;
        Scalar own = sum(first, is_long ? first : end, 1);
        for (u32 owners = __ballot_sync(ALL_LANES, is_long); owners; owners &= owners - 1) {
            const u32 owner = __ffs(owners) - 1, start = __shfl_sync(ALL_LANES, first, owner);
            Scalar total = sum(start + lane, __shfl_sync(ALL_LANES, end, owner), WARP);
            for (u32 distance = 1; distance < WARP; distance *= 2) {
                Scalar other = total;
#pragma unroll
                for (u32& limb : other.coefficient[0].limbs.limb)
                    limb = __shfl_xor_sync(ALL_LANES, limb, distance);
                total = total + other;
            }
            if (lane == owner) own = total;
        }
        return own;
    }
};

// The third side is the product of the others.
KERNEL evaluate_sides(const __grid_constant__ Constraints constraints) {
    const u64 at = global_thread();
    const bool is_inside = at < constraints.count;
    const auto start = [&](u32 row) { return is_inside ? constraints.starts[2 * at + row] : 0; };
    const Scalar a = constraints.row(start(0), start(1)), b = constraints.row(start(1), start(2));
    if (!is_inside) return;
    constraints.sides[0][at] = a;
    constraints.sides[1][at] = b;
    constraints.sides[2][at] = a * b;
}
