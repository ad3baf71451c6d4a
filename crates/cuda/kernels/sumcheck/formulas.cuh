// Columns that are not stored, but worked out from integer tensors. Twin: src/sumcheck/formulas.rs.
//
// An entry is a constant plus Σ coefficient·word, over 32-bit words of the tensors at its position.
// That costs 8 wide multiplications a word and 9 more. A folded entry is the same over the two or
// four positions that it joins, with their weights in the coefficients.
//
// Columns and terms are loops, not unrolled code, so that a kernel fits the instruction cache.
#pragma once

#include "sumcheck/round.cuh"
#include "tile_reader.cuh"

// The tables of leaves have the most: nine integers of four words and three flags, in four padded
// columns.
constexpr u32 MOST_COLUMNS = 4, MOST_TERMS = 43;

enum class WordKind : u32 { OfEntry, OfOffset, IsPadding };

// A flag is 1 where an integer is zero. It follows that integer's top word, its gate, and names
// the same word. Zeros are rare, so kernels read a flag only where its gate is zero.
enum class Role : u32 { Plain, Gate, Flag };

struct Word {
    TensorView tensor;
    WordKind kind;
    u32 index;
    // 2^31 for a signed word, which makes it unsigned. The formula's constant takes it off again.
    u32 bias;
    Role role;

    template <int N>
    DEVICE void read(const Places<N>& places, i32 (&words)[N]) const {
        if (kind == WordKind::OfEntry) return places.load(tensor, words, index);
#pragma unroll
        for (int at = 0; at < N; at++) {
            const bool is_padding = places.is_padding(at);
            const u32 of_offset = is_padding ? 0 : u32(places.offsets[at] >> 32 * index);
            words[at] = kind == WordKind::IsPadding ? is_padding : of_offset;
        }
    }

    // A bit for each place with an entry, where this word and all under it are zero.
    template <int N>
    DEVICE u32 zeros(const Places<N>& places) const {
        u32 zeros = ~places.padding;
        Word part = *this;
#pragma unroll 1
        do {
            i32 words[N];
            part.read(places, words);
#pragma unroll
            for (int at = 0; at < N; at++) zeros &= ~(u32(words[at] != 0) << at);
        } while (part.index-- > 0);
        return zeros;
    }

    template <int N>
    DEVICE void read_word_or_flag(const Places<N>& places, i32 (&words)[N]) const {
        if (role != Role::Flag) return read(places, words);
        const u32 flags = zeros(places);
#pragma unroll
        for (int at = 0; at < N; at++) words[at] = flags >> at & 1;
    }
};

// Coefficients and constants carry a factor of 2^64, which `scalar_over_two_words` removes.
struct Term {
    Scalar coefficient;
    Word word;
};

struct Formula {
    Scalar constant;
    // If not null, these are the entries, and there is no term.
    const Scalar* fields;
    // Among the source's terms. The last may be for padding, and then a full tile stops before it.
    u32 first_term, end_if_full, end;
};

// A run of tiles with the same formulas.
struct Source {
    Formula formulas[MOST_COLUMNS];
    // For the even columns and for the odd ones.
    TileMap maps[2];
    u32 first_tile, first_term, terms;
    // For leaves: every one that exists has p = 1.
    u32 has_unit_numerators;
};

struct Formulas {
    const Source* sources;
    const Term* terms;
    const u32* tile_sources;
    u32 columns;
    // Where the odd columns start in their tiles.
    u32 odd_start;

    DEVICE const Source& source(u32 tile) const { return sources[tile_sources[tile]]; }
};

// One tile, in shared memory. An entry joins WIDTH positions, which are two steps apart.
template <int WIDTH>
struct FormulaTile {
    Limbs<8> coefficients[MOST_TERMS][WIDTH];
    Word words[MOST_TERMS];
    Formula formulas[MOST_COLUMNS];
    TileReader<ROUND_THREADS> readers[2];
    bool has_unit_numerators;

    // The whole block calls this. It ends in a barrier. One position needs no weight.
    DEVICE void open(const Formulas& all, u32 tile, const Walk& walk, const Scalar* weights) {
        const Source& source = all.source(tile);
#pragma unroll 1
        for (u32 side = 0; side < 2; side++) {
            Walk own = walk;
            own.first += side * all.odd_start;
            readers[side].open(source.maps[side], tile - source.first_tile, own);
        }
        // The first warps are busy with the readers.
        const u32 thread = ROUND_THREADS - 1 - threadIdx.x;
        if (thread < MOST_COLUMNS) formulas[thread] = source.formulas[thread];
        if (thread == 0) has_unit_numerators = source.has_unit_numerators;
#pragma unroll 1
        for (u32 at = thread; at < source.terms * WIDTH; at += ROUND_THREADS) {
            Term term = all.terms[source.first_term + at / WIDTH];
            if (WIDTH > 1) term.coefficient *= weights[at % WIDTH];
            coefficients[at / WIDTH][at % WIDTH] = term.coefficient.limbs;
            if (at % WIDTH == 0) words[at / WIDTH] = term.word;
        }
        __syncthreads();
    }

    // Every leaf exists, and has p = 1.
    DEVICE bool is_unit() const { return has_unit_numerators && readers[0].extent.is_full; }

    DEVICE u32 end_of(u32 column) const {
        return readers[0].extent.is_full ? formulas[column].end_if_full : formulas[column].end;
    }

    // The places at steps 0 and 1.
    DEVICE Places<2> ends(u32 side, u32 run) const {
        return readers[side].template places<2>(run, [](u32 at) { return at; });
    }

    // A column's entries at two steps.
    DEVICE Line line(u32 column, u32 run, u32 lower, u32 upper) const {
        const Formula& formula = formulas[column];
        const TileReader<ROUND_THREADS>& reader = readers[column % 2];
        const auto step_of = [=](u32 at) { return (at % 2 ? upper : lower) + at / 2 * 2; };
        const Places<2 * WIDTH> places = reader.template places<2 * WIDTH>(run, step_of);
        Limbs<10> sums[2];
        sums[0] = sums[1] = formula.constant.limbs.slice<10>(0);
        const u32 end = end_of(column);
        // The term of the column's one flag, if its gate is zero somewhere.
        u32 flag = 0;
#pragma unroll 1
        for (u32 term = formula.first_term; term < end; term++) {
            i32 values[2 * WIDTH];
            const Word word = words[term];
            word.read(places, values);
            // Rows that outlived a turn of the loop would be moved between registers at each.
            Rows<10> rows[2];
#pragma unroll
            for (int at = 0; at < 2 * WIDTH; at++)
                rows[at % 2].add(coefficients[term][at / 2], values[at] ^ word.bias, 0);
            sums[0].add(rows[0].total<10>());
            sums[1].add(rows[1].total<10>());
            if (word.role != Role::Gate) continue;
            term++;
#pragma unroll
            for (const i32 value : values) flag = value == 0 ? term : flag;
        }
        if (flag != 0) {
            const u32 zeros = words[flag].zeros(places);
#pragma unroll 1
            for (int joined = 0; joined < WIDTH; joined++) {
                const Limbs<8> coefficient = coefficients[flag][joined];
                sums[0].add(coefficient & -(zeros >> 2 * joined & 1));
                sums[1].add(coefficient & -(zeros >> 2 * joined >> 1 & 1));
            }
        }
        return {scalar_over_two_words(sums[0]), scalar_over_two_words(sums[1])};
    }
};

// The runs of a block that has `len` positions from `first` on.
DEVICE Walk walk_of_block(u32 first, u32 len, u32 step_bits) {
    return {first, ROUND_THREAD_BITS, max(len >> ROUND_THREAD_BITS, 1u), step_bits};
}
