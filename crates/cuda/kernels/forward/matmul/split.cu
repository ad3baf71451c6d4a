// Cuts an operand into planes of bytes. The grid is (tiles of terms, tiles of rows, matrices).

#include "forward/matmul/cores.cuh"
#include "forward/matmul/planes.cuh"
#include "forward/target.cuh"
#include "tensor/routes.cuh"
#include "tensor/space.cuh"

struct Split {
    TensorView view;
    Offsets matrices, rows, terms;
    Planes planes;
    // If there are any, a row of the planes is a slot.
    Routes routes;
    u32 first_matrix;
    u32 row_count, term_count;
    u32 is_pairs;
    Pairs pairs;
};

// Takes the lowest three limbs off the value, and returns them as three bytes.
template <typename T> DEVICE u32 take_group(T& value) {
    const u32 biased = (u32(value) & 0xffffff) + 0x808080;
    value = (value >> 24) + T(biased >> 24);
    return (biased ^ 0x808080) & 0xffffff;
}

template <int LIMB> DEVICE void write_limb(uint4* band, const u32 (&limbs)[2][8]) {
#pragma unroll
    for (u32 word = 0; word < 4; ++word) {
        reinterpret_cast<u32*>(band)[word * WARP + threadIdx.x % WARP] =
            gather_bytes<LIMB>(limbs[word / 2] + word % 2 * 4);
    }
}

template <typename T> DEVICE void split(const Split& split) {
    u32 term_tile = blockIdx.x;
    if (split.is_pairs) {
        const Range reached = split.pairs.tiles_reached(blockIdx.y * TILE, TILE, TILE);
        term_tile += reached.first;
        if (term_tile >= reached.end) return;
    }
    const u32* slots = split.routes.slots;
    if (slots && slots[blockIdx.y * TILE] == NO_CHOICE) return;
    __shared__ u32 used_limbs;
    if (threadIdx.x == 0) used_limbs = 1;
    __syncthreads();

    const u32 step = threadIdx.x / WARP % 2, band = threadIdx.x / WARP / 2;
    const u32 first_term = term_tile * TILE + step * 32 + threadIdx.x % 4 * 8;
    u64 term_offsets[8];
#pragma unroll
    for (int k = 0; k < 8; ++k) term_offsets[k] = split.terms.of(first_term + k);
    const u64 matrix_start = split.matrices.of(split.first_matrix + blockIdx.z);
    Pack<T, 8> values[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
        u32 row = blockIdx.y * TILE + band * 16 + half * 8 + threadIdx.x % WARP / 4;
        if (slots) row = min(slots[row], split.row_count);
        const u32 end = split.is_pairs ? split.pairs.end(row) : split.term_count;
        const u32 count = row < split.row_count ? count_below<8>(first_term, end) : 0;
        const u64 start =
            matrix_start + (split.is_pairs ? split.pairs.origin(row) : split.rows.of(row));
        const u32 first = split.pairs.first(row);
        if (first <= first_term) {
            values[half] =
                load_each<T, 8>(split.view, count, [&](int k) { return start + term_offsets[k]; });
            continue;
        }
#pragma unroll
        for (u32 k = 0; k < 8; ++k) {
            const bool exists = k < count && first_term + k >= first;
            values[half].at[k] = exists ? split.view.load<T>(start + term_offsets[k]) : T(0);
        }
    }

    const u64 tile = split.planes.first_tile(blockIdx.z, blockIdx.y) + blockIdx.x;
    u32 used = 1;
    for (u32 group = 0; group < split.planes.groups; ++group) {
        u32 limbs[2][8], any = 0;
#pragma unroll
        for (int k = 0; k < 16; ++k)
            any |= limbs[k / 8][k % 8] = take_group(values[k / 8].at[k % 8]);
        if (any != 0) used = group * GROUP_LIMBS + 1 + (any > 0xff) + (any > 0xffff);
        uint4* block = split.planes.block(tile, group);
        write_limb<0>(block + band_in_block(0, step, band), limbs);
        write_limb<1>(block + band_in_block(1, step, band), limbs);
        write_limb<2>(block + band_in_block(2, step, band), limbs);
    }
    used = __reduce_max_sync(ALL_LANES, used);
    if (threadIdx.x % WARP == 0) atomicMax(&used_limbs, used);
    __syncthreads();
    if (threadIdx.x == 0) split.planes.used_limbs[tile] = used_limbs;
}

constexpr u32 THREADS = 256;
KERNEL_FOR_EACH_PRECISION(split, Split, THREADS)
