// Operations on tensors that already hold field elements.

#include "fields/factors.cuh"

struct Multiple {
    Scalar factor;
    const Scalar* values;
};

struct Combination {
    const Multiple* terms;
    Scalar* sums;
    u64 entries;
    u32 term_count;
};

KERNEL combine_fields(const __grid_constant__ Combination combination) {
    const u64 entry = global_thread();
    if (entry >= combination.entries) return;
    ProductSum sum;
    for (u32 at = 0; at < combination.term_count; ++at) {
        const Multiple term = combination.terms[at];
        const Scalar value = term.values[entry];
        sum.add(term.factor, value);
    }
    combination.sums[entry] = sum.reduce();
}

struct Slices {
    Scalar* values;
    u64 len;
};

struct RunningSums {
    // One for each blockIdx.y.
    const Slices* tensors;
    const Scalar* weights;
    u32 slices;
};

// A block takes COLUMNS entries of every slice, and cuts the slices into RUNS runs. Each run is
// summed on its own, and then gets the total of those before it.
constexpr u32 COLUMNS = 8, RUNS = 32;

KERNEL __launch_bounds__(COLUMNS * RUNS) running_sums(const __grid_constant__ RunningSums sums) {
    __shared__ Scalar totals[RUNS][COLUMNS];
    const Slices tensor = sums.tensors[blockIdx.y];
    const u32 lane = threadIdx.x % COLUMNS, run = threadIdx.x / COLUMNS;
    const u64 column = u64(blockIdx.x) * COLUMNS + lane;
    const u32 run_len = (sums.slices + RUNS - 1) / RUNS, first = run * run_len;
    const u32 end = column < tensor.len ? min(first + run_len, sums.slices) : 0;

    Scalar total = Scalar::zero();
    for (u32 slice = first; slice < end; ++slice) {
        Scalar& entry = tensor.values[slice * tensor.len + column];
        const Scalar value = entry, weight = sums.weights[slice];
        entry = total += value * weight;
    }
    totals[run][lane] = total;
    __syncthreads();
    if (run == 0) return;
    Scalar before = totals[0][lane];
    for (u32 earlier = 1; earlier < run; ++earlier) before += totals[earlier][lane];
    for (u32 slice = first; slice < end; ++slice) {
        Scalar& entry = tensor.values[slice * tensor.len + column];
        const Scalar value = entry;
        entry = value + before;
    }
}

struct ReachedSums {
    Pairs pairs;
    // A slice for each column, and one for each row.
    const Scalar* running;
    Scalar* sums;
    Divisor slice_len;
};

// A row's sum is the running sum at its last column, less that before its first.
KERNEL reached_sums(const __grid_constant__ ReachedSums arguments) {
    const auto& [pairs, running, sums, slice_len] = arguments;
    u64 row = global_thread();
    const u32 within = slice_len.split(row);
    if (row >= pairs.rows) return;
    const u32 first = pairs.first(row);
    Scalar sum = running[(pairs.end(row) - 1) * slice_len.value + within];
    if (first > 0) {
        const Scalar before = running[(first - 1) * slice_len.value + within];
        sum = sum - before;
    }
    sums[global_thread()] = sum;
}

struct OuterProduct {
    Factors factors;
    Scalar* row;
    u64 row_len, product_len;
    // The greatest column less row that is kept.
    i64 diagonal;
    // Each row's first column that is kept, or null for 0.
    const u32* firsts;
};

KERNEL outer_product(const __grid_constant__ OuterProduct outer) {
    const u64 entry = global_thread();
    if (entry >= outer.row_len) return;
    u64 rest = entry;
    const i64 column = outer.factors.lens[0].split(rest), row = outer.factors.lens[1].split(rest);
    const bool is_kept = entry < outer.product_len && column - row <= outer.diagonal &&
                         (!outer.firsts || column >= outer.firsts[row]);
    outer.row[entry] = is_kept ? outer.factors.product(entry) : Scalar::zero();
}
