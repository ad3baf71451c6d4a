// One round of the gated delta rule. crates/program/src/delta_rule.rs has its equations and words.
//
// A row's *shares* are δ_tj·(k_j·k_t) and δ_tj·(k_j·q_t), for each row j of its chunk so far. The only
// work that must go in order is to take the stretch's own earlier updates off each later one. Each
// column of a head does that by itself, so it gets a warp.

#include "forward/target.cuh"

constexpr u32 THREADS = 128;
// Of a chunk and of a key.
constexpr u32 LONGEST = 256;
// A block makes so many sums of each vector that it reads.
constexpr u32 SUMS = 4;
// Where each stretch has one row, so many threads share the terms of a sum.
constexpr u32 PARTS = 8;

struct Stretch {
    u32 row, len, open, follows, makes;
};

// The pass's own slices of a tensor, and the store of earlier ones.
template <typename T> struct Slices {
    const T *own, *earlier;
};

struct Round {
    Target results, clocks, stamps, updates, states;
    TensorView values, fading, damping, table;
    const i16* queries;
    Slices<i16> keys;
    Slices<i64> all_clocks, all_stamps;
    Slices<i32> all_updates, all_states;
    // Only the first round's stretches have slots.
    const Stretch* stretches;
    const u32 *open_slots, *clock_slots, *state_slots;
    // [row, head]
    i64* ticks;
    // [head, j, row]
    i64 *key_shares, *query_shares;
    // [row, head, o]: the value, less what the state and the stores recall.
    i128* pending;
    i64 lowest;
    u32 table_rows, key_bits, dropped_bits, clock_bits;
    u32 rows, key_heads, group, channels, width, chunk;
    // Its stretches, and the rows of the longest.
    u32 count, longest;

    DEVICE u32 heads() const { return key_heads * group; }

    DEVICE i64 weight(i64 gap) const {
        const u64 row = u64(gap) - u64(lowest);
        if (row < table_rows) return table.load<i32>(row);
        results.report_fault();
        return 0;
    }

    // 2^key_bits·γ·read, for a row and head.
    DEVICE i128 retained(u64 at, i64 read) const { return i128(read) * weight(ticks[at]) << key_bits; }
};

template <typename T> DEVICE T nearest(T x, u32 bits) { return (x + (T(1) << bits >> 1)) >> bits; }

// One head of one stretch. `item` is which of its `items` the caller has.
struct Place {
    const Round& round;
    u32 item, head, number;
    Stretch stretch;

    DEVICE Place(const Round& round, u64 at, u32 items, u32 heads)
        : round(round), item(at % items), head(at / items % heads), number(at / items / heads),
          stretch(number < round.count ? round.stretches[number] : Stretch{}) {}

    // The slice of the chunk's row j, which has `len` entries.
    template <typename T> DEVICE const T* of_row(Slices<T> slices, u32 j, u32 len) const {
        if (j >= stretch.open) return slices.own + u64(stretch.row + j - stretch.open) * len;
        return slices.earlier + u64(round.open_slots[u64(number) * round.chunk + j]) * len;
    }

    // At the chunk's start, or null for zeros.
    DEVICE const i32* state() const {
        const bool is_own = stretch.follows != NO_SLICE;
        const u32 slice = is_own ? stretch.follows : round.state_slots[number];
        if (slice == NO_SLICE) return nullptr;
        return (is_own ? round.all_states.own : round.all_states.earlier) +
               (u64(slice) * round.heads() + head) * round.channels * round.width;
    }

    DEVICE u64 at(u32 t) const { return u64(stretch.row + t) * round.heads() + head; }

    DEVICE u64 share(u32 own_head, u32 j, u32 t) const {
        return (u64(own_head) * round.chunk + j) * round.rows + stretch.row + t;
    }
};

// A warp for each head. Times have up to 63 bits until a fault, and may wrap after it.
KERNEL __launch_bounds__(THREADS) keep_time(const __grid_constant__ Round round) {
    await_earlier_kernels();
    const Place place(round, global_thread() / WARP, 1, round.heads());
    const Stretch stretch = place.stretch;
    if (stretch.len == 0) return;
    u64 clock = 0;
    if (stretch.follows != NO_SLICE) {
        clock = round.all_clocks.own[place.at(0) - round.heads()];
    } else if (const u32 slot = round.clock_slots[place.number]; slot != NO_SLICE) {
        clock = round.all_clocks.earlier[u64(slot) * round.heads() + place.head];
    }
    const u32 lane = threadIdx.x % WARP;
    for (u32 t = lane; t - lane < stretch.len; t += WARP) {
        u64 time = t < stretch.len ? round.fading.load<i64>(place.at(t)) : 0;
        for (u32 step = 1; step < WARP; step *= 2) {
            const u64 before = __shfl_sync(ALL_LANES, time, (lane - step) % WARP);
            time += lane >= step ? before : 0;
        }
        time += clock;
        clock = __shfl_sync(ALL_LANES, time, WARP - 1);
        if (t >= stretch.len) continue;
        const i128 now = i64(time), tick = nearest(now, round.clock_bits);
        const bool ends = stretch.makes != NO_SLICE && t + 1 == stretch.len;
        round.ticks[place.at(t)] = tick;
        round.clocks.store(place.at(t), ends ? now - (tick << round.clock_bits) : now);
        round.stamps.store(place.at(t),
                           nearest(now - round.damping.load<i64>(place.at(t)), round.clock_bits));
    }
}

// A block for each row and head of keys.
KERNEL __launch_bounds__(THREADS) share_out(const __grid_constant__ Round round) {
    await_earlier_kernels();
    __shared__ i32 key[LONGEST], query[LONGEST];
    const Place place(round, blockIdx.x, round.longest, round.key_heads);
    const u32 t = place.item, channels = round.channels, slice = round.key_heads * channels;
    if (t >= place.stretch.len) return;
    const u64 row = place.stretch.row + t;
    for (u32 d = threadIdx.x; d < channels; d += THREADS) {
        key[d] = round.keys.own[row * slice + place.head * channels + d];
        query[d] = round.queries[row * slice + place.head * channels + d];
    }
    __syncthreads();
    for (u32 j = threadIdx.x; j <= place.stretch.open + t; j += THREADS) {
        const i16* earlier = place.of_row(round.keys, j, slice) + place.head * channels;
        i64 with_key = 0, with_query = 0;
        const auto add = [&](u32 d, i64 entry) {
            with_key += entry * key[d];
            with_query += entry * query[d];
        };
        if (channels % 8 == 0) {
#pragma unroll 4
            for (u32 d = 0; d < channels; d += 8) {
                const Pack<i16, 8> pack = load_pack<8>(earlier + d);
#pragma unroll
                for (u32 k = 0; k < 8; ++k) add(d + k, pack.at[k]);
            }
        } else {
            for (u32 d = 0; d < channels; ++d) add(d, earlier[d]);
        }
        const i64* stamps = place.of_row(round.all_stamps, j, round.heads());
        for (u32 head = place.head * round.group; head < (place.head + 1) * round.group; ++head) {
            const i64 weight = round.weight(u64(round.ticks[row * round.heads() + head]) - stamps[head]);
            round.key_shares[place.share(head, j, t)] = weight * with_key;
            round.query_shares[place.share(head, j, t)] = weight * with_query;
        }
    }
}

// Σ_j factor(j, k)·w_j, for each of SUMS sums k and the first rows j of a chunk.
struct Combination {
    i64 factors[LONGEST][SUMS];
    const i32* updates[LONGEST];

    // The block must then meet at a barrier.
    template <typename Factor> DEVICE void prepare(const Place& place, u32 count, Factor factor) {
        const Round& round = place.round;
        for (u32 j = threadIdx.x; j < count; j += THREADS) {
            updates[j] = place.of_row(round.all_updates, j, round.heads() * round.width) +
                         place.head * round.width;
#pragma unroll
            for (u32 k = 0; k < SUMS; ++k) factors[j][k] = factor(j, k);
        }
    }

    // A factor is 2^42·high + 2^21·middle + low, so each part's products add up in 64 bits.
    DEVICE void add_to(i128 (&sums)[SUMS], u32 count, u32 o) const {
        constexpr u32 BITS = 21, MASK = (1 << BITS) - 1;
        i64 parts[SUMS][3] = {};
#pragma unroll 8
        for (u32 j = 0; j < count; ++j) {
            const i64 entry = updates[j][o];
#pragma unroll
            for (u32 k = 0; k < SUMS; ++k) {
                const i64 factor = factors[j][k];
                parts[k][0] += entry * i32(u32(factor) & MASK);
                parts[k][1] += entry * i32(u32(factor >> BITS) & MASK);
                parts[k][2] += entry * i32(factor >> 2 * BITS);
            }
        }
#pragma unroll
        for (u32 k = 0; k < SUMS; ++k) {
            sums[k] += parts[k][0] + (i128(parts[k][1]) << BITS) + (i128(parts[k][2]) << 2 * BITS);
        }
    }
};

template <bool IS_QUERY> DEVICE void store_recalled(const Round& round, u64 entry, i128 sum) {
    if (IS_QUERY) {
        round.results.store(entry, nearest(sum, round.dropped_bits));
    } else {
        round.pending[entry] = round.values.load<i128>(entry) - sum;
    }
}

// A block for each SUMS rows of a head. It finds γ·Sᵀx + Σ share·w: for a key over the rows in the
// stores, and for a query over all up to its own.
template <bool IS_QUERY> DEVICE void recall(const Round& round) {
    await_earlier_kernels();
    __shared__ Combination combination;
    __shared__ i32 xs[LONGEST][SUMS];
    const Place place(round, blockIdx.x, (round.longest + SUMS - 1) / SUMS, round.heads());
    const u32 first = place.item * SUMS, len = place.stretch.len, open = place.stretch.open;
    if (first >= len) return;
    const u32 count = open + (IS_QUERY ? min(first + SUMS, len) : 0);
    combination.prepare(place, count, [&](u32 j, u32 k) -> i64 {
        if (first + k >= len || j > open + first + k) return 0;
        return (IS_QUERY ? round.query_shares : round.key_shares)[place.share(place.head, j, first + k)];
    });
    for (u32 at = threadIdx.x; at < SUMS * round.channels; at += THREADS) {
        const u32 d = at % round.channels, k = at / round.channels;
        const u64 key = place.at(min(first + k, len - 1)) / round.group;
        xs[d][k] = (IS_QUERY ? round.queries : round.keys.own)[key * round.channels + d];
    }
    __syncthreads();

    const i32* state = place.state();
    for (u32 o = threadIdx.x; o < round.width; o += THREADS) {
        i64 read[SUMS] = {};
#pragma unroll 16
        for (u32 d = 0; d < (state ? round.channels : 0); ++d) {
            const i64 entry = state[u64(d) * round.width + o];
#pragma unroll
            for (u32 k = 0; k < SUMS; ++k) read[k] += entry * xs[d][k];
        }
        i128 sums[SUMS] = {};
        combination.add_to(sums, count, o);
#pragma unroll
        for (u32 k = 0; k < SUMS; ++k) {
            if (first + k >= len) break;
            const u64 at = place.at(first + k);
            store_recalled<IS_QUERY>(round, at * round.width + o, sums[k] + round.retained(at, read[k]));
        }
    }
}

KERNEL __launch_bounds__(THREADS) recall_keys(const __grid_constant__ Round round) {
    recall<false>(round);
}

KERNEL __launch_bounds__(THREADS) recall_queries(const __grid_constant__ Round round) {
    recall<true>(round);
}

// The same for stretches of one row, with a block for each head. Its time is that of a few loads.
template <bool IS_QUERY> DEVICE void recall_one(const Round& round) {
    await_earlier_kernels();
    __shared__ i128 parts[PARTS][THREADS];
    const Place place(round, blockIdx.x, 1, round.heads());
    const u32 column = threadIdx.x % THREADS, part = threadIdx.x / THREADS, width = round.width;
    const u64 at = place.at(0);
    const i16* x = (IS_QUERY ? round.queries : round.keys.own) + at / round.group * round.channels;
    const i64* shares = IS_QUERY ? round.query_shares : round.key_shares;
    const i32* state = place.state();
    for (u32 first = 0; first < width; first += THREADS) {
        // Threads past the end repeat the last column.
        const u32 o = min(first + column, width - 1);
        i64 read = 0;
#pragma unroll 8
        for (u32 d = part; d < (state ? round.channels : 0); d += PARTS) {
            read += i64(state[u64(d) * width + o]) * x[d];
        }
        i128 sum = round.retained(at, read);
#pragma unroll 4
        for (u32 j = part; j < place.stretch.open + IS_QUERY; j += PARTS) {
            const i32* updates = place.of_row(round.all_updates, j, round.heads() * width);
            sum += i128(shares[place.share(place.head, j, 0)]) * updates[place.head * width + o];
        }
        parts[part][column] = sum;
        __syncthreads();
        if (part == 0 && first + column < width) {
            for (u32 other = 1; other < PARTS; ++other) sum += parts[other][column];
            store_recalled<IS_QUERY>(round, at * width + o, sum);
        }
        __syncthreads();
    }
}

KERNEL __launch_bounds__(PARTS * THREADS) recall_one_key(const __grid_constant__ Round round) {
    recall_one<false>(round);
}

KERNEL __launch_bounds__(PARTS * THREADS) recall_one_query(const __grid_constant__ Round round) {
    recall_one<true>(round);
}

// A warp for each column of a head, with a lane for each of 32 rows at a time.
KERNEL __launch_bounds__(THREADS) solve(const __grid_constant__ Round round) {
    await_earlier_kernels();
    __shared__ i32 all_solved[THREADS / WARP][LONGEST];
    const Place place(round, global_thread() / WARP, round.width, round.heads());
    const u32 lane = threadIdx.x % WARP, len = place.stretch.len;
    i32* solved = all_solved[threadIdx.x / WARP];
    for (u32 first = 0; first < len; first += WARP) {
        // Lanes past the end repeat the last row.
        const u32 t = min(first + lane, len - 1);
        const u64 entry = place.at(t) * round.width + place.item;
        const i64* shares = round.key_shares + place.share(place.head, place.stretch.open, t);
        i128 rest = round.pending[entry];
#pragma unroll 8
        for (u32 j = 0; j < first; ++j) rest -= i128(shares[u64(j) * round.rows]) * solved[j];
        const u32 last = min(first + WARP, len) - 1;
#pragma unroll 8
        for (u32 j = first; j < last; ++j) {
            const i64 share = j < t ? shares[u64(j) * round.rows] : 0;
            const i32 own = nearest(rest, round.dropped_bits);
            rest -= i128(share) * __shfl_sync(ALL_LANES, own, j - first);
        }
        const i128 update = nearest(rest, round.dropped_bits);
        if (first + lane < len) {
            solved[t] = update;
            round.updates.store(entry, update);
        }
        __syncwarp();
    }
}

// A block for each SUMS channels of a head's key.
KERNEL __launch_bounds__(THREADS) end_chunk(const __grid_constant__ Round round) {
    await_earlier_kernels();
    __shared__ Combination combination;
    const Place place(round, blockIdx.x, (round.channels + SUMS - 1) / SUMS, round.heads());
    if (place.stretch.makes == NO_SLICE) return;
    const u32 first = place.item * SUMS, channels = round.channels;
    const i64 tick = round.ticks[place.at(place.stretch.len - 1)];
    combination.prepare(place, round.chunk, [&](u32 j, u32 k) -> i64 {
        const i16* keys = place.of_row(round.keys, j, round.key_heads * channels);
        const i64 stamp = place.of_row(round.all_stamps, j, round.heads())[place.head];
        return round.weight(u64(tick) - stamp) *
               keys[place.head / round.group * channels + min(first + k, channels - 1)];
    });
    __syncthreads();

    const i32* state = place.state();
    const u64 next = (u64(place.stretch.makes) * round.heads() + place.head) * channels * round.width;
    for (u32 o = threadIdx.x; o < round.width; o += THREADS) {
        i128 sums[SUMS] = {};
        combination.add_to(sums, round.chunk, o);
#pragma unroll
        for (u32 k = 0; k < SUMS; ++k) {
            if (first + k >= channels) break;
            const u64 entry = u64(first + k) * round.width + o;
            const i128 kept = i128(state ? state[entry] * round.weight(tick) : 0) << round.key_bits;
            round.states.store(next + entry,
                               nearest(sums[k] + kept, round.dropped_bits - round.key_bits));
        }
    }
}
