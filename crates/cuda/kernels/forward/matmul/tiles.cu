// Exact matrix products on the tensor cores, one tile of the output to a block.
//
// Output (i, j) is Σ_k left(i, k)·right(j, k). A pass multiplies one group of the left operand's
// limbs by one of the right's. Products of limbs with the same weight share a 32-bit sum, and
// Horner's rule joins the passes in 128 bits, from the most significant down.

#define HAS_BANDED_TWIN
#include "forward/matmul/warp_sums.cuh"

// The emulator has this too.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || !defined(__CUDA_ARCH__)
#define HAS_WARPGROUPS
#include "forward/matmul/warpgroup_sums.cuh"
#endif

// Leaves one pass's sums in shared memory.
template <class Cores, class Right> DEVICE void run_pass(const Pass<Right>& pass, u32 passes_done) {
    Cores sums;
    __syncthreads();
    sums.run(pass, passes_done * pass.term_tiles);
    __syncthreads();
    sums.write(dynamic_shared<i64>());
    __syncthreads();
}

// A thread's part of a tile of the output: every other row of one column.
template <class Right> struct Strip {
    static constexpr u32 LEN = TILE / 2, BATCH = 8;
    const Product& product;
    u32 first_row, column;

    // The last pass's sum.
    DEVICE i64 sum(u32 at) const {
        const u32 row = threadIdx.x / Right::COLUMNS + 2 * at;
        return dynamic_shared<i64>()[row * PITCH<Right> + threadIdx.x % Right::COLUMNS];
    }

    DEVICE bool exists(u32 at) const {
        const u32 row = first_row + 2 * at;
        return row < product.row_count &&
               (product.pairs_in != PairsIn::Output || product.pairs.has(row, column));
    }

    template <typename Value> DEVICE void store(Value value) const {
        const u64 start =
            product.matrices.of(product.first_matrix + blockIdx.z) + product.columns.of(column);
#pragma unroll 1
        for (u32 first = 0; first < LEN; first += BATCH) {
            Pack<i128, BATCH> values;
            u64 offsets[BATCH];
#pragma unroll
            for (u32 k = 0; k < BATCH; ++k) {
                u32 row = first_row + 2 * (first + k);
                if (product.routes.slots) row = product.routes.slots[row];
                const u64 offset = product.pairs_in == PairsIn::Output ? product.pairs.origin(row)
                                                                       : product.rows.of(row);
                offsets[k] = exists(first + k) && row != NO_CHOICE ? start + offset : PADDING;
                values.at[k] = value(first + k);
            }
            product.target.store_each(offsets, values);
        }
    }
};

// Blocks that run together cover 16 tiles of rows, so both operands stay in the cache.
constexpr u32 ROW_TILES_AT_ONCE = 16;

template <class Cores> DEVICE void multiply(const Product& product) {
    using Right = typename Cores::Right;
    const u32 at_once = min(product.left.row_tiles, ROW_TILES_AT_ONCE);
    const u32 row_tile = blockIdx.y * at_once + blockIdx.x % at_once;
    if (row_tile >= product.left.row_tiles) return;
    u32 column_tile = blockIdx.x / at_once, expert = 0;
    if (product.routes.slots) {
        const u32 choice = product.routes.slots[row_tile * TILE];
        if (choice == NO_CHOICE) return;
        expert = product.routes.experts[choice];
    }
    Range terms = {0, (product.term_count + TILE - 1) / TILE};
    if (product.pairs_in == PairsIn::Output) {
        const Range reached = product.pairs.tiles_reached(row_tile * TILE, TILE, Right::COLUMNS);
        column_tile += reached.first;
        if (column_tile >= reached.end) return;
    } else if (product.pairs_in == PairsIn::Left) {
        terms = product.pairs.tiles_reached(row_tile * TILE, TILE, TILE);
    }
    u64 first_tile = product.left.first_tile(blockIdx.z, row_tile);
    if (product.tiles_in_part != 0) {
        terms.first = blockIdx.z * product.tiles_in_part;
        terms.end = min(terms.end, terms.first + product.tiles_in_part);
        first_tile = product.left.first_tile(0, row_tile) + terms.first;
    }
    const u32 term_tiles = terms.end - terms.first;

    const Right right(product, expert, column_tile, terms.first);
    const u32 left_limbs = most_limbs(product.left.used_limbs + first_tile, term_tiles);
    const int left_top = (left_limbs - 1) / GROUP_LIMBS;
    const int right_top = right.groups(term_tiles) - 1;
    const u32 column = column_tile * Right::COLUMNS + threadIdx.x % Right::COLUMNS;
    const Strip<Right> strip = {product, row_tile * TILE + threadIdx.x / Right::COLUMNS, column};
    const i32 multiplier = right.multiplier(min(column, product.column_count - 1));
    const int top = left_top + right_top;
    Exact exact = {true};
    // In local memory, which a product of one pass never touches.
    i128 totals[strip.LEN];

    Cores::start_block();
    u32 passes = 0;
    for (int weight = top; weight >= 0; --weight) {
        const int first_group = min(weight, left_top);
        for (int group = first_group; group >= max(weight - right_top, 0); --group) {
            const Pass<Right> pass = {product.left.block(first_tile, group),
                                      product.left.groups * BLOCK_VECTORS,
                                      min(left_limbs - group * GROUP_LIMBS, GROUP_LIMBS),
                                      right,
                                      u32(weight - group),
                                      term_tiles};
            run_pass<Cores>(pass, passes++);
            if (top == 0 || column >= product.column_count) continue;
#pragma unroll 4
            for (u32 at = 0; at < strip.LEN; ++at) {
                i128 total = strip.exists(at) ? strip.sum(at) : 0;
                if (weight < top) {
                    total = group == first_group ? exact.append_digit<24>(totals[at], total)
                                                 : exact.add(totals[at], total);
                }
                totals[at] = weight == 0 && multiplier != 1
                                 ? exact.multiply(total, i128(multiplier))
                                 : total;
            }
        }
    }
    if (column >= product.column_count) return;
    if (top == 0) strip.store([&](u32 at) { return i128(strip.sum(at)) * u32(multiplier); });
    else strip.store([&](u32 at) { return totals[at]; });
    exact.report_to(product.target);
}

KERNEL __launch_bounds__(128, 2) multiply_planes(const __grid_constant__ Product product) {
    multiply<WarpSums<RightPlanes>>(product);
}

KERNEL __launch_bounds__(128, 2) multiply_weight(const __grid_constant__ Product product) {
    multiply<WarpSums<RightWeight<64>>>(product);
}

#ifdef HAS_WARPGROUPS
KERNEL __launch_bounds__(256, 1) multiply_weight_hopper(const __grid_constant__ Product product) {
    multiply<WarpgroupSums>(product);
}
#endif
