// Picks a token from each row of logits, as `Decoding::choose` does on the host. A block has a row.

#include "tensor/groups.cuh"

constexpr u32 DIGIT_BITS = 10, BLOCK = 1 << DIGIT_BITS;
constexpr u64 MILLION = 1000000;

struct Choice {
    // Null for the best id.
    const i32* masses;
    // A bit for each id, or null if all may come.
    const u32* allowed;
    // A top-k or a top-p of 0 is none.
    u32 mass_count, dropped_bits, top_k, top_p_millionths, uniform;
    // How many digits a rank with any mass can have.
    u32 digits;
};

struct Chosen {
    i64 id, most, least;
};

struct Choose {
    const i64* logits;
    const Choice* choices;
    Chosen* chosen;
    u32 len, id_bits;
};

// Gives every thread the join of all threads' values.
template <typename T, typename Join> DEVICE T join_block(T value, Join join) {
    __shared__ Words<T> of_warps[BLOCK / WARP];
    for (u32 lanes = 1; lanes < WARP; lanes *= 2) value = join(value, shuffle_xor(value, lanes));
    __syncthreads();
    if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = __builtin_bit_cast(Words<T>, value);
    __syncthreads();
    value = __builtin_bit_cast(T, of_warps[threadIdx.x % WARP]);
    for (u32 lanes = 1; lanes < WARP; lanes *= 2) value = join(value, shuffle_xor(value, lanes));
    return value;
}

DEVICE u64 sum_block(u64 own) {
    return join_block(own, [](u64 left, u64 right) { return left + right; });
}

// The first thread whose weight, with those before it, reaches the goal, or else the last. The goal
// loses the weights before it.
DEVICE u32 first_reaching(u64 own, u64& goal) {
    __shared__ u64 of_threads[BLOCK], of_warps[BLOCK / WARP];
    __syncthreads();
    of_threads[threadIdx.x] = own;
    for (u32 lanes = 1; lanes < WARP; lanes *= 2) own += shuffle_xor(own, lanes);
    if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = own;
    __syncthreads();
    const auto search = [&](const u64* weights) {
        u32 at = 0;
        while (at < WARP - 1 && weights[at] < goal) goal -= weights[at++];
        return at;
    };
    const u32 first = search(of_warps) * WARP;
    return first + search(of_threads + first);
}

struct Row {
    const i64* logits;
    Choice choice;
    u32 len, id_bits;
    // The best allowed logit, rounded up, and the highest rank of a candidate.
    u64 top = 0, last = ~0ull;

    DEVICE bool allows(u32 id) const {
        return !choice.allowed || choice.allowed[id / 32] >> id % 32 & 1;
    }

    DEVICE u64 rank(u32 id) const { return ((top - u64(logits[id])) << id_bits) + id; }

    DEVICE u32 mass(u32 id) const {
        const u64 row = (top - u64(logits[id])) >> choice.dropped_bits;
        const bool counts = allows(id) && row < choice.mass_count && rank(id) <= last;
        return counts ? choice.masses[row] : 0;
    }

    DEVICE u64 total() const {
        u64 sum = 0;
#pragma unroll 8
        for (u32 id = threadIdx.x; id < len; id += BLOCK) sum += mass(id);
        return sum_block(sum);
    }

    // The least rank at which the candidates' count or mass reaches a goal, a digit at a time.
    DEVICE u64 threshold(u64 goal, bool by_count) const {
        // Shared memory adds only 32 bits at once.
        __shared__ u32 low[BLOCK], high[BLOCK];
        u64 found = 0;
        for (int shift = (choice.digits - 1) * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
            low[threadIdx.x] = high[threadIdx.x] = 0;
            __syncthreads();
#pragma unroll 4
            for (u32 id = threadIdx.x; id < len; id += BLOCK) {
                const u64 digit = (rank(id) - found) >> shift;
                if (rank(id) < found || digit >= BLOCK) continue;
                const u32 weight = by_count ? mass(id) != 0 : mass(id);
                if (weight != 0 && atomicAdd(low + digit, weight) + weight < weight)
                    atomicAdd(high + digit, 1u);
            }
            __syncthreads();
            const u64 own = u64(high[threadIdx.x]) << 32 | low[threadIdx.x];
            found += u64(first_reaching(own, goal)) << shift;
        }
        return found;
    }

    // The least id at which the mass reaches a goal. Each turn narrows a span to one thread's part.
    DEVICE u32 draw(u64 goal) const {
        u32 start = 0;
        for (u32 span = len; span > 1;) {
            const u32 part = (span + BLOCK - 1) / BLOCK, first = start + threadIdx.x * part;
            const u32 end = min(min(first + part, start + span), len);
            u64 sum = 0;
#pragma unroll 4
            for (u32 id = first; id < end; ++id) sum += mass(id);
            start += first_reaching(sum, goal) * part;
            span = part;
        }
        return min(start, len - 1);
    }
};

struct Survey {
    i64 most, least, best;
    // Of the best allowed logit. With none it is all ones.
    u64 id;

    static DEVICE Survey join(Survey left, const Survey& right) {
        if (right.most > left.most) left.most = right.most;
        if (right.least < left.least) left.least = right.least;
        if (right.best > left.best || (right.best == left.best && right.id < left.id))
            left.best = right.best, left.id = right.id;
        return left;
    }
};

KERNEL __launch_bounds__(BLOCK) choose(const __grid_constant__ Choose choose) {
    constexpr i64 LOWEST = i64(1ull << 63);
    Row row = {choose.logits + u64(blockIdx.x) * choose.len, choose.choices[blockIdx.x], choose.len,
               choose.id_bits};
    Survey survey = {LOWEST, ~LOWEST, LOWEST, ~0ull};
#pragma unroll 8
    for (u32 id = threadIdx.x; id < row.len; id += BLOCK) {
        const i64 logit = row.logits[id];
        const bool allows = row.allows(id);
        survey = Survey::join(survey, {logit, logit, allows ? logit : LOWEST, allows ? id : ~0ull});
    }
    survey = join_block(survey, [](Survey left, Survey right) { return Survey::join(left, right); });

    const Choice& choice = row.choice;
    if (choice.masses) {
        const u64 dropped = (1ull << choice.dropped_bits) - 1;
        row.top = (u64(survey.best) + dropped) & ~dropped;
        if (choice.top_k != 0) row.last = row.threshold(choice.top_k, true);
        if (const u64 share = choice.top_p_millionths) {
            // ⌈share·total / 10^6⌉
            const u64 total = row.total(), rest = total % MILLION * share + MILLION - 1;
            row.last = row.threshold(total / MILLION * share + rest / MILLION, false);
        }
        survey.id = row.draw(u64(u128(choice.uniform) * row.total() >> 32) + 1);
    }
    if (threadIdx.x == 0) choose.chosen[blockIdx.x] = {i64(survey.id), survey.most, survey.least};
}
