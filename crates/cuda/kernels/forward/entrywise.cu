// Affine sums and entrywise products. A thread makes a few neighbouring entries of the output.

#define HAS_BANDED_TWIN
#include "forward/target.cuh"
#include "tensor/space.cuh"

template <typename T> constexpr int RUN = sizeof(T) == 16 ? 2 : 4;

struct Operand {
    TensorView view;
    Strides strides;
    // It is stored in the output's order.
    u32 is_flat;
    u32 is_pairs;
};

struct Walk {
    Target target;
    Space space;
    u64 entries;
    // Some operand is not flat.
    u32 needs_coordinates;
    u32 checks;

    DEVICE u64 offset(const Operand& operand, const Coordinates& coordinates) const {
        const u64 row = operand.is_pairs ? space.pairs.origin(coordinates.at[1]) : 0;
        return row + space.offset(coordinates, operand.strides);
    }
};

template <typename T> struct Cursor {
    static constexpr int N = RUN<T>;
    const Walk& walk;
    u64 first;
    u32 count;
    Coordinates coordinates = {};

    DEVICE explicit Cursor(const Walk& walk)
        : walk(walk), first(global_thread() * N), count(count_below<N>(first, walk.entries)) {
        if (walk.needs_coordinates) coordinates = walk.space.locate(first);
    }

    DEVICE Pack<T, N> load(const Operand& operand) const {
        if (operand.is_flat) return load_aligned<T, N>(operand.view, first, count);
        u64 offsets[N] = {walk.offset(operand, coordinates)};
        const u32 rest_of_run = walk.space.rest_of_run(coordinates);
#pragma unroll
        for (int k = 1; k < N; ++k) {
            offsets[k] = offsets[k - 1] + operand.strides.along[0];
            if (k >= rest_of_run) offsets[k] = walk.offset(operand, walk.space.locate(first + k));
        }
        return load_each<T, N>(operand.view, count, [&](int k) { return offsets[k]; });
    }
};

constexpr u32 MOST_TERMS = 8;

struct Term {
    i128 factor;
    Operand operand;
};

struct Linear {
    Walk walk;
    i128 constant;
    i128 mask;
    u32 shift;
    u32 term_count;
    Term terms[MOST_TERMS];
};

template <typename T> DEVICE void linear(const Linear& linear) {
    const Cursor<T> cursor(linear.walk);
    if (cursor.count == 0) return;
    Exact exact = {bool(linear.walk.checks)};
    Pack<T, RUN<T>> sums;
#pragma unroll
    for (T& sum : sums.at) sum = T(linear.constant);
#pragma unroll 1
    for (u32 term = 0; term < linear.term_count; ++term) {
        const Pack<T, RUN<T>> values = cursor.load(linear.terms[term].operand);
        const T factor = T(linear.terms[term].factor);
#pragma unroll
        for (int k = 0; k < RUN<T>; ++k) {
            if (sizeof(T) == 16 && k >= cursor.count) break;
            sums.at[k] = exact.add(sums.at[k], exact.multiply(factor, values.at[k]));
        }
    }
#pragma unroll
    for (T& sum : sums.at) sum = sum >> linear.shift & T(linear.mask);
    exact.report_to(linear.walk.target);
    linear.walk.target.store_pack(cursor.first, sums, cursor.count);
}

struct Product {
    Walk walk;
    Operand left, right;
};

template <typename T> DEVICE void product(const Product& product) {
    const Cursor<T> cursor(product.walk);
    if (cursor.count == 0) return;
    Exact exact = {bool(product.walk.checks)};
    Pack<T, RUN<T>> values = cursor.load(product.left);
    const Pack<T, RUN<T>> factors = cursor.load(product.right);
#pragma unroll
    for (int k = 0; k < RUN<T>; ++k) {
        if (k < cursor.count) values.at[k] = exact.multiply(values.at[k], factors.at[k]);
    }
    exact.report_to(product.walk.target);
    product.walk.target.store_pack(cursor.first, values, cursor.count);
}

KERNEL_FOR_EACH_PRECISION(linear, Linear, ENTRY_THREADS)
KERNEL_FOR_EACH_PRECISION(product, Product, ENTRY_THREADS)
