// Exact quotients and roots of 128-bit integers.
#pragma once

#include "common.cuh"

constexpr double TWO_TO_THE_64 = 18446744073709551616.0;

DEVICE double to_double(u128 value) {
    return double(u64(value >> 64)) * TWO_TO_THE_64 + double(u64(value));
}

DEVICE u128 floor_of(double value) {
    const u64 high = u64(value / TWO_TO_THE_64);
    return u128(high) << 64 | u64(value - double(high) * TWO_TO_THE_64);
}

// Each step takes off an estimate that is certain to be low, and gains some 47 bits.
DEVICE u128 quotient(u128 rest, u128 divisor) {
    const double reciprocal = (1.0 - 0x1p-48) / to_double(divisor);
    u128 quotient = 0;
    while (rest >= divisor) {
        const u128 estimate = floor_of(to_double(rest) * reciprocal);
        const u128 step = estimate == 0 ? 1 : estimate;
        quotient += step;
        rest -= step * divisor;
    }
    return quotient;
}

// For a value under 2^127. One step of Newton's method never lands below the root.
DEVICE u64 square_root(u128 value) {
    if (value == 0) return 0;
    const u64 estimate = u64(sqrt(to_double(value)));
    u64 root = u64((estimate + quotient(value, estimate)) / 2);
    while (u128(root) * root > value) --root;
    return root;
}

enum class Function : u32 { Divide, Reciprocal, InverseRoot };

// All but the quotient need a positive x, and give 0 for any other.
DEVICE i128 apply(Function function, i128 parameter, i128 x) {
    // For x < 0, ⌊x / d⌋ = −1 − ⌊(−1 − x) / d⌋.
    const bool divides = function == Function::Divide;
    const i128 sign = divides ? x >> 127 : 0;
    if (!divides && x < 1) return 0;
    const i128 y = quotient(divides ? x ^ sign : parameter, divides ? parameter : x) ^ sign;
    return function == Function::InverseRoot ? square_root(y) : y;
}
