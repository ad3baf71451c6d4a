// Weighted sums whose results lie side by side in memory, as products of bytes on the tensor cores.
//
// The cores' rows are the bytes of the terms' weights, and their columns those of the entries. A thread
// ends with one *half*: the sum for 16 bits of a result's entries. All of a block's results must have
// entries in the same terms, and there one multiplier. The grid is as in fields/weighted.cu.

#include "field/shuffle.cuh"
#include "fields/summation.cuh"
#include "forward/matmul/cores.cuh"

constexpr u32 MOST_THREADS = 256;

// Lane 4·g + t has limb g of the weights, and the bytes from 8·g on of the warp's entries.
template <u32 HALVES> struct ByteSums {
    // [which of the lane's bytes of entries][which two bytes of its limb]
    Sums sums[8][2] = {};

    // For the lane's eight terms.
    DEVICE void add(const u32 (&limbs)[8], const u32 (&entries)[2][8]) {
        const RowBytes weights[2] = {
            {gather_bytes<0>(limbs), gather_bytes<1>(limbs), gather_bytes<0>(limbs + 4), gather_bytes<1>(limbs + 4)},
            {gather_bytes<2>(limbs), gather_bytes<3>(limbs), gather_bytes<2>(limbs + 4), gather_bytes<3>(limbs + 4)}};
        add_bytes<0>(weights, entries);
    }

    // Limb g times the warp's half 8·t + `at`. A share has so few terms that this is under 2^62.
    DEVICE i64 of_half(u32 at) const {
        i64 sum = 0;
#pragma unroll
        for (u32 part = 0; part < 8; ++part) {
            const u32 of_entry = part / 4, of_limb = part % 4;
            const i32 own = sums[at % 4 * 2 + of_entry][of_limb / 2].at[of_limb % 2 * 2 + at / 4];
            sum += own * (1ll << 8 * (of_entry + of_limb));
        }
        return sum;
    }

  private:
    template <u32 BYTE> DEVICE void add_bytes(const RowBytes (&weights)[2], const u32 (&entries)[2][8]) {
        const u32* words = entries[BYTE / 4];
        const ColumnBytes bytes = {gather_bytes<BYTE % 4>(words), gather_bytes<BYTE % 4>(words + 4)};
#pragma unroll
        for (u32 side = 0; side < 2; ++side) {
            if constexpr ((BYTE + 1) % (2 * HALVES) == 0) multiply_add<u8, i8>(sums[BYTE][side], weights[side], bytes);
            else multiply_add<u8, u8>(sums[BYTE][side], weights[side], bytes);
        }
        if constexpr (BYTE < 7) add_bytes<BYTE + 1>(weights, entries);
    }
};

// The element whose Montgomery form is Σ limbs[k·step]·2^(32·k).
DEVICE Scalar from_signed_limbs(const i64* limbs, u32 step) {
    Limbs<8> low;
    i64 carry = 0;
#pragma unroll
    for (u32 at = 0; at < 8; ++at) {
        carry += limbs[at * step];
        low[at] = u32(carry);
        carry >>= 32;
    }
    const Scalar high = scalar_from_limbs(Limbs<1>{{u32(carry < 0 ? -carry : carry)}});
    return scalar_from_residue(low) + (carry < 0 ? -high : high);
}

// A row of pairs starts at any entry.
template <bool IS_ALIGNED> DEVICE uint2 load_words(u64 address) {
    if constexpr (IS_ALIGNED) return __ldg(reinterpret_cast<const uint2*>(address));
    const u32* words = reinterpret_cast<const u32*>(address);
    return {__ldg(words), __ldg(words + 1)};
}

// An entry has so many halves.
template <u32 HALVES, bool IS_SCALED, bool IS_ALIGNED> DEVICE void sum_runs(const Summation& summation) {
    // Limb by limb: first the weights of a term for each thread, and at the end the halves.
    __shared__ alignas(16) u32 weights[8][MOST_THREADS + 4];
    __shared__ i64 halves[8][MOST_THREADS];
    // Zero where a term has no entry.
    __shared__ alignas(16) u64 addresses[MOST_THREADS];
    const Job job = summation.jobs[blockIdx.z];
    const u64 first_result = u64(blockIdx.x) * blockDim.x / HALVES;
    const Place first = job.tensor.plus(summation.places[first_result]);
    const u32 g = threadIdx.x % WARP / 4, t = threadIdx.x % 4, first_half = threadIdx.x / WARP * WARP;
    const u32 first_term = blockIdx.y * summation.share_len;
    const u32 count = min(summation.share_len, summation.period - first_term);

    ByteSums<HALVES> sums;
    for (u32 done = 0; done < count; done += blockDim.x) {
        Limbs<8> weight = {};
        u64 address = 0;
        if (done + threadIdx.x < count) {
            const Term term = summation.terms[first_term + done + threadIdx.x];
            if ((~(term.place.edges - first.edges) & summation.guards) == 0) {
                const u64 shift = summation.pairs.shift(first.row / (2 * HALVES) + term.place.row) * 2 * HALVES;
                address = first.address + term.place.address + u64(first.row) * term.place.row - shift;
                weight = term.weight.limbs;
                // This divides by 2^32 too, which the end makes up for.
                if constexpr (IS_SCALED) {
                    const u32* multiplier = reinterpret_cast<const u32*>(first.multiplier + term.place.multiplier);
                    weight = montgomery_product<ScalarModulus>(weight, Limbs<1>{{*multiplier}});
                }
            }
        }
        __syncthreads();
        addresses[threadIdx.x] = address;
#pragma unroll
        for (u32 limb = 0; limb < 8; ++limb) weights[limb][threadIdx.x] = weight[limb];
        __syncthreads();
#pragma unroll 1
        for (u32 start = 0; start < min(count - done, blockDim.x); start += 2 * WARP) {
            u32 entries[2][2][8];
#pragma unroll
            for (u32 at = 0; at < 16; ++at) {
                const u64 own = addresses[start + at / 8 * WARP + 8 * t + at % 8];
                const uint2 words = own ? load_words<IS_ALIGNED>(own + 2 * first_half + 8 * g) : uint2{};
                entries[at / 8][0][at % 8] = words.x;
                entries[at / 8][1][at % 8] = words.y;
            }
#pragma unroll
            for (u32 step = 0; step < 2; ++step) {
                u32 limbs[8];
#pragma unroll
                for (u32 k = 0; k < 8; ++k) limbs[k] = weights[g][start + step * WARP + 8 * t + k];
                sums.add(limbs, entries[step]);
            }
        }
    }

#pragma unroll
    for (u32 at = 0; at < 8; ++at) halves[g][first_half + 8 * t + at] = sums.of_half(at);
    __syncwarp();
    const u64 place_value = 1ull << (IS_SCALED ? 32 : 16 * (threadIdx.x % HALVES));
    Scalar sum = from_signed_limbs(&halves[0][threadIdx.x], MOST_THREADS) *
                 scalar_from_limbs(Limbs<2>{{u32(place_value), u32(place_value >> 32)}});
#pragma unroll
    for (u32 distance = 1; distance < HALVES; distance *= 2) sum += Scalar{shuffle_across(sum.limbs, distance)};
    if (threadIdx.x % HALVES == 0) summation.hand_in(job, first_result + threadIdx.x / HALVES, sum);
}

#define SUM_RUNS(name, HALVES, IS_SCALED, IS_ALIGNED)                                              \
    KERNEL __launch_bounds__(MOST_THREADS, 2)                                                      \
        weighted_runs_##name(const __grid_constant__ Summation summation) {                        \
        sum_runs<HALVES, IS_SCALED, IS_ALIGNED>(summation);                                        \
    }
SUM_RUNS(i16, 1, false, true)
SUM_RUNS(i32, 2, false, true)
SUM_RUNS(pairs_i32, 2, false, false)
SUM_RUNS(i64, 4, false, true)
SUM_RUNS(scaled, 1, true, true)
