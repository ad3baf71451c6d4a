// Any einsum, with a group of threads for each entry of the output.
//
// It serves where tensor cores do not pay: norms, RoPE, and attention for one row.

#include "forward/chain.cuh"
#include "tensor/groups.cuh"
#include "tensor/space.cuh"

// A linear function of the output's coordinates and the summed ones.
struct Form {
    Strides kept, summed;
};

struct Factor {
    TensorView view;
    Form offset;
    u32 is_pairs;
};

struct Dot {
    Target target;
    Chain chain;
    Space kept, summed;
    Factor left, right;
    // The coordinates of pairs, and those pairs, if a factor has them. Otherwise zeros.
    Form row, column;
    Pairs pairs;
    u64 outputs, terms;
    // If not zero, an output has one row of pairs, and its terms are so many for each column in turn.
    u64 column_terms;
    Groups groups;
    u32 checks;
    // See FourSums.
    u32 low_bits;
};

// A factor may be read four neighbours at a time. Its strides then count such packs.
using i32x4 = Pack<i32, 4>;

template <typename T> struct Sum {
    T value = 0;

    // The product must fit in T.
    template <typename Left, typename Right>
    DEVICE void add(const Dot&, Exact& exact, Left left, Right right) {
        value = exact.add(value, T(left) * T(right));
    }

    DEVICE void add(const Dot& dot, Exact& exact, i32x4 left, i32x4 right) {
#pragma unroll
        for (int k = 0; k < 4; ++k) add(dot, exact, left.at[k], right.at[k]);
    }

    DEVICE void join(Exact& exact, const Sum& other) { value = exact.add(value, other.value); }
    DEVICE void store(const Dot& dot, u64 output) const {
        dot.chain.store(dot.target, output, value);
    }
};

// Four neighbouring outputs with one left factor. It is cut in two at `low_bits`, so that each
// half's sums fit in 64 bits. They take no chain.
struct FourSums {
    i64 low[4] = {}, high[4] = {};

    DEVICE void add(const Dot& dot, Exact&, i64 left, i32x4 right) {
        const i32 low_half = left & ((1u << dot.low_bits) - 1), high_half = left >> dot.low_bits;
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            low[k] += i64(low_half) * right.at[k];
            high[k] += i64(high_half) * right.at[k];
        }
    }

    DEVICE void join(Exact&, const FourSums& other) {
#pragma unroll
        for (int k = 0; k < 4; ++k) low[k] += other.low[k], high[k] += other.high[k];
    }

    DEVICE void store(const Dot& dot, u64 output) const {
        Pack<i128, 4> sums;
#pragma unroll
        for (int k = 0; k < 4; ++k) sums.at[k] = (i128(high[k]) << dot.low_bits) + low[k];
        dot.target.store_pack(4 * output, sums, 4);
    }
};

template <typename Total> DEVICE void finish(const Dot& dot, Total total, Exact& exact) {
    total = dot.groups.join(total, [&](Total left, const Total& right) {
        left.join(exact, right);
        return left;
    });
    exact.report_to(dot.target);
    const u64 output = dot.groups.item();
    if (output < dot.outputs && dot.groups.member() == 0) total.store(dot, output);
}

// The terms lie along one axis, and all exist.
template <typename Left, typename Right, typename Total, int BATCH>
DEVICE void even_dot(const Dot& dot) {
    const u64 output = dot.groups.item();
    const Coordinates kept = dot.kept.locate(output);
    const u32 member = dot.groups.member(), size_bits = dot.groups.size_bits;
    const auto first = [&](const Form& form) {
        return dot.kept.offset(kept, form.kept) + member * form.summed.along[0];
    };
    const Left* left = dot.left.view.as<Left>() + first(dot.left.offset);
    const Right* right = dot.right.view.as<Right>() + first(dot.right.offset);
    u64 count =
        output < dot.outputs ? (dot.terms + dot.groups.size() - 1 - member) >> size_bits : 0;
    await_earlier_kernels();

    Exact exact = {true};
    Total total;
    // The loads of a batch overlap.
    const auto add_batch = [&]<int N>(Pack<Left, N> lefts, Pack<Right, N> rights) {
#pragma unroll
        for (u32 k = 0; k < N; ++k) {
            if (k < count) lefts.at[k] = *left, rights.at[k] = *right;
            left += dot.left.offset.summed.along[0] << size_bits;
            right += dot.right.offset.summed.along[0] << size_bits;
        }
#pragma unroll
        for (u32 k = 0; k < N; ++k) total.add(dot, exact, lefts.at[k], rights.at[k]);
        count -= min(count, u64(N));
    };
    while (count > 2) add_batch(Pack<Left, BATCH>{}, Pack<Right, BATCH>{});
    if (count > 0) add_batch(Pack<Left, 2>{}, Pack<Right, 2>{});
    finish(dot, total, exact);
}

#define EVEN_DOT(Left, Right, Total, BATCH, BLOCKS)                                                \
    KERNEL __launch_bounds__(GROUP_BLOCK, BLOCKS)                                                  \
        dot_##Left##_by_##Right(const __grid_constant__ Dot dot) {                                 \
        even_dot<Left, Right, Total, BATCH>(dot);                                                  \
    }
EVEN_DOT(i32, i32, Sum<i64>, 8, 2)
EVEN_DOT(i64, i32, Sum<i128>, 8, 2)
EVEN_DOT(i64, i64, Sum<i128>, 8, 2)
EVEN_DOT(i32x4, i32x4, Sum<i64>, 4, 2)
EVEN_DOT(i64, i32x4, FourSums, 8, 1)

template <typename T> DEVICE void dot(const Dot& dot) {
    const u64 output = dot.groups.item();
    const Coordinates kept = dot.kept.locate(output);
    u64 first = 0, end = output < dot.outputs ? dot.terms : 0;
    if (dot.column_terms != 0 && end != 0) {
        const u32 row = dot.kept.offset(kept, dot.row.kept);
        first = dot.pairs.first(row) * dot.column_terms;
        end = dot.pairs.end(row) * dot.column_terms;
    }
    Exact exact = {bool(dot.checks)};
    T sum = 0;
#pragma unroll 1
    for (u64 term = first + dot.groups.member(); term < end; term += dot.groups.size()) {
        const Coordinates summed = dot.summed.locate(term);
        const auto value = [&](const Form& form) {
            return dot.kept.offset(kept, form.kept) + dot.summed.offset(summed, form.summed);
        };
        const u32 row = value(dot.row);
        if (!dot.pairs.has(row, value(dot.column))) continue;
        const auto load = [&](const Factor& factor) {
            const u64 start = factor.is_pairs ? dot.pairs.origin(row) : 0;
            return factor.view.load<T>(start + value(factor.offset));
        };
        sum = exact.add(sum, exact.multiply(load(dot.left), load(dot.right)));
    }
    finish(dot, Sum<T>{sum}, exact);
}

KERNEL_FOR_EACH_PRECISION(dot, Dot, GROUP_BLOCK)
