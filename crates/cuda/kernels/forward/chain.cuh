// Operations on each entry of a kernel's result, before it is stored.
#pragma once

#include "forward/functions.cuh"
#include "forward/target.cuh"

constexpr u32 MOST_LINKS = 5;

enum class Action : u32 { Linear, Times, Map, LookUp };

struct Link {
    // Linear: the bits of constant + factor·x + operand_factor·operand. Map: the constant is the
    // parameter. LookUp: it is the lowest key, and the operand is the table.
    i128 factor, operand_factor, constant, mask;
    // The result's bounds.
    i128 low, high;
    // With null data if there is none. Its entry for an offset is ⌊offset / inner⌋ mod len.
    TensorView operand;
    Divisor inner, len;
    u64 label;
    Action action;
    Function function;
    u32 shift, checks;

    DEVICE i128 of(i128 x, u64 offset, Exact& exact) const {
        if (action == Action::Map) {
            exact.overflowed = function != Function::Divide && x < 1;
            return apply(function, constant, x);
        }
        u64 at = inner.quotient(offset);
        at = len.split(at);
        if (action == Action::LookUp) {
            const u128 row = u128(x) - u128(constant);
            at = x < constant ? 0 : row < len.value ? u64(row) : len.value - 1;
        }
        const i128 other = operand.data ? operand.load<i128>(at) : 0;
        if (action == Action::LookUp) return other;
        if (action == Action::Times) return exact.multiply(x, other);
        i128 sum = exact.add(constant, factor == 1 ? x : exact.multiply(factor, x));
        if (operand.data) sum = exact.add(sum, exact.multiply(operand_factor, other));
        return sum >> shift & mask;
    }
};

// The target has the bounds and the label of the first result, and the memory of the last.
struct Chain {
    Link links[MOST_LINKS];
    u32 count;

    template <typename T> DEVICE void store(const Target& target, u64 offset, T first) const {
        if (count == 0) return target.store(offset, first);
        if (!target.admits(first)) target.report_fault();
        i128 x = first;
#pragma unroll 1
        for (u32 at = 0; at < count; ++at) {
            const Link& link = links[at];
            Exact exact = {bool(link.checks)};
            x = link.of(x, offset, exact);
            if (exact.overflowed || x < link.low || x > link.high) target.report(link.label);
        }
        target.store_unchecked(offset, x);
    }
};
