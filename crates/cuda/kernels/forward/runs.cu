// Operations along a tensor's last axis, with a group of threads for each run.

#include "forward/target.cuh"
#include "tensor/groups.cuh"
#include "tensor/space.cuh"

struct Runs {
    Target target;
    TensorView view;
    // Runs come in blocks of `rows`: a matrix of pairs, or for any other tensor one of a single row.
    Pairs pairs;
    Divisor rows;
    u64 blocks, block_len;
    Groups groups;
};

struct Run {
    u64 start;
    // Zero for a group that has no run.
    u32 len;
    // Where its reduction goes: the rows of pairs become the first axis.
    u64 place;

    DEVICE explicit Run(const Runs& runs) {
        u64 block = runs.groups.item();
        const u32 row = runs.rows.split(block);
        start = block * runs.block_len + runs.pairs.start(row);
        len = block < runs.blocks ? runs.pairs.len(row) : 0;
        place = row * runs.blocks + block;
    }

    // Calls `visit(position, value)` on this thread's share.
    template <typename T, typename Visit> DEVICE void scan(const Runs& runs, Visit visit) const {
        constexpr int BATCH = 4;
        const u32 size = runs.groups.size();
        for (u32 first = runs.groups.member(); first < len; first += BATCH * size) {
            const u32 count = ((len - first - 1) >> runs.groups.size_bits) + 1;
            const auto values = load_strided<T, BATCH>(runs.view, start + first, size, count);
#pragma unroll
            for (int k = 0; k < BATCH; ++k) {
                if (k < count) visit(first + k * size, values.at[k]);
            }
        }
    }
};

template <typename T, typename Join> DEVICE void reduce(const Runs& runs, T result, Join join) {
    const Run run(runs);
    run.scan<T>(runs, [&](u32, T value) { result = join(result, value); });
    result = runs.groups.join(result, join);
    if (run.len != 0 && runs.groups.member() == 0) runs.target.store(run.place, result);
}

template <typename T> DEVICE void sum_runs(const Runs& runs) {
    Exact exact = {true};
    reduce(runs, T(0), [&](T left, T right) { return exact.add(left, right); });
    exact.report_to(runs.target);
}

template <typename T> DEVICE void max_runs(const Runs& runs) {
    const T least = T(u128(1) << (8 * sizeof(T) - 1));
    reduce(runs, least, [](T left, T right) { return left > right ? left : right; });
}

template <typename T> DEVICE void first_zero(const Runs& runs) {
    const Run run(runs);
    u32 first = run.len;
    run.scan<T>(runs, [&](u32 at, T value) { first = value == 0 ? min(first, at) : first; });
    first = runs.groups.template join<true>(first,
                                            [](u32 left, u32 right) { return min(left, right); });
    for (u32 at = runs.groups.member(); at < run.len; at += runs.groups.size()) {
        runs.target.store(run.start + at, T(at == first));
    }
}

KERNEL_FOR_EACH_PRECISION(sum_runs, Runs, GROUP_BLOCK)
KERNEL_FOR_EACH_PRECISION(max_runs, Runs, GROUP_BLOCK)
KERNEL_FOR_EACH_PRECISION(first_zero, Runs, GROUP_BLOCK)
