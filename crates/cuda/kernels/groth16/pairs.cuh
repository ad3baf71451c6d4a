// Halves a list of terms by adding neighbours in affine coordinates, for six products each.
//
// A thread's slopes share one inversion (Montgomery 1987): it multiplies their denominators on the
// way up, and divides them out on the way down. In an extension it does so with their norms, which
// lie in the prime field.
#pragma once

#include "groth16/inverse.cuh"
#include "groth16/terms.cuh"

using Base = Field::Base;

struct Pairs {
    Terms terms;
    Affine<Group>* sums;
    // For each pair: the product of the thread's earlier norms, and in an extension its own norm.
    Base* earlier;
    Base* norms;
    u32 count;
};

// The line through two terms.
struct Line {
    u32 left, right;
    Field left_x, right_x;
    // The slope's denominator. It is zero if a term or the sum is at infinity.
    Field run = {};
    bool is_tangent = false;

    DEVICE Line(const Terms& terms, uint2 pair)
        : left(pair.x), right(pair.y), left_x(terms.x(left)), right_x(terms.x(right)) {
        if (Affine<Group>::is_infinite(left_x) || Affine<Group>::is_infinite(right_x)) return;
        run = right_x - left_x;
        is_tangent = run.is_zero();
        if (is_tangent) run = terms.y(left) + terms.y(right);
    }

    DEVICE Affine<Group> sum_with_no_slope(const Terms& terms) const {
        if (Affine<Group>::is_infinite(right_x)) return {left_x, terms.y(left)};
        if (Affine<Group>::is_infinite(left_x)) return {right_x, terms.y(right)};
        return {Affine<Group>::infinite_x(), {}};
    }
};

// It is rare, so it is kept out of the way.
static __device__ __noinline__ Field rise_of_tangent(const Field x) {
    const Field square = Field::called_product(x, x);
    return square + square + square + Group::a();
}

// Each thread takes every pair whose number is its own, modulo the count of threads.
KERNEL __launch_bounds__(THREADS, Field::IS_LARGE ? 2 : 4)
add_pairs(const __grid_constant__ Pairs pairs) {
    const auto& [terms, sums, earlier, norms, count] = pairs;
    const u32 stride = gridDim.x * THREADS, first = global_thread();
    if (first >= count) return;
    // Terms are read a step ahead, so that a step waits for memory once.
    const auto pair_at = [&](u32 at) {
        return at < pairs.count ? uint2{pairs.terms[2 * at], pairs.terms[2 * at + 1]} : uint2{};
    };

    Base product = Base::one();
    u32 at = first;
    for (uint2 next = pair_at(at); at < count; at += stride) {
        const uint2 pair = next;
        next = pair_at(at + stride);
        const Line line(terms, pair);
        if (line.run.is_zero()) continue;
        const Base norm = line.run.norm();
        if (Field::IS_EXTENSION) norms[at] = norm;
        earlier[at] = product;
        product *= norm;
    }

    Base inverse = {inverse_of(product.coefficient[0])};
    at -= stride;
    // It ends when `at` wraps around.
    for (uint2 next = pair_at(at); at < count; at -= stride) {
        const uint2 pair = next;
        next = pair_at(at - stride);
        const Base before = earlier[at];
        const Line line(terms, pair);
        if (line.run.is_zero()) {
            sums[at] = line.sum_with_no_slope(terms);
            continue;
        }
        const Field x_sum = line.left_x + line.right_x;
        const Base over_norm = inverse * before;
        inverse *= Field::IS_EXTENSION ? norms[at] : Base{line.run.coefficient[0]};
        const Field over_run = line.run.inverse(over_norm), left_y = terms.y(line.left);
        const Field rise =
            line.is_tangent ? rise_of_tangent(line.left_x) : terms.y(line.right) - left_y;
        const Field slope = rise * over_run, x = slope.squared() - x_sum;
        sums[at] = {x, slope * (line.left_x - x) - left_y};
    }
}
