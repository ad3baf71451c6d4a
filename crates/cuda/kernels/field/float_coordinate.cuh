// The field of order p = 2^255 − 19 again, multiplied on the FP64 units.
//
// An element is Σ limb_i·2^(51·i), over five limbs. Two instructions give a product of limbs
// exactly: a multiplication that rounds down gives its high part, and a fused multiply-add the rest.
// Emmart, Zheng and Weems (2018) add constants to line those parts up. Here they need none:
//
// - Every limb is in [3·2^51 − 2^32, 2^53), so every product is in [2^105, 2^106), and rounds to a
//   multiple of 2^53. The high part's bits are thus an integer plus a constant.
// - A limb's double is the limb times 2^−537, so a product counts in units of 2^−1074, the least
//   double. The rest is under 2^53 of those, and the bits of such a double are that very number.
//
// Both parts are then added up as integers. A sum of limbs would leave their range, so elements are
// added only as products, before their carries are taken.
#pragma once

#include "field/coordinate.cuh"

constexpr int FLOAT_LIMBS = 5;
constexpr u64 LEAST_LIMB = (3ull << 51) - (1ull << 32);
// What the bits of a limb's double have above the limb, and those of a high part above that part.
constexpr u64 LIMB_EXPONENT = 537ull << 52, HIGH_EXPONENT = 53ull << 52;

ARITHMETIC constexpr u64 modulus_limb(int at) { return (1ull << 51) - (at == 0 ? 19 : 1); }

struct Halves {
    u64 high, low;
};

#ifdef __CUDA_ARCH__

ARITHMETIC double from_bits(u64 bits) { return __longlong_as_double(bits); }
ARITHMETIC u64 bits_of(double value) { return __double_as_longlong(value); }

ARITHMETIC Halves limb_product(double left, double right) {
    const double high = __dmul_rd(left, right);
    return {bits_of(high), bits_of(__fma_rn(left, right, -high))};
}

#else

inline double from_bits(u64 bits) { return __builtin_bit_cast(double, bits); }
inline u64 bits_of(double value) { return __builtin_bit_cast(u64, value); }

// It stops at any limb out of range, with which a GPU might give something else.
inline Halves limb_product(double left, double right) {
    const u64 a = bits_of(left) - LIMB_EXPONENT, b = bits_of(right) - LIMB_EXPONENT;
    if (a < LEAST_LIMB || b < LEAST_LIMB || (a | b) >> 53 != 0) __builtin_trap();
    const u128 product = u128(a) * b;
    return {HIGH_EXPONENT + u64(product >> 53), u64(product) % (1ull << 53)};
}

#endif

ARITHMETIC u64 from_words(u32 low, u32 high) { return u64(high) << 32 | low; }

// The 19 low bits of `word`, and the others of `top`. The compiler would take two instructions.
ARITHMETIC u32 with_top_bits(u32 word, u32 top) {
#ifdef __CUDA_ARCH__
    asm("lop3.b32 %0, %0, 0x7ffff, %1, 0xea;" : "+r"(word) : "r"(top));
    return word;
#else
    return word & 0x7ffff | top;
#endif
}

// sum + factor·value, modulo 2^64, in two instructions.
ARITHMETIC u64 plus_multiple(u64 sum, u32 factor, u64 value) {
#ifdef __CUDA_ARCH__
    asm("{ .reg .b32 low, high, value_low, value_high;"
        "mov.b64 {low, high}, %0;"
        "mov.b64 {value_low, value_high}, %1;"
        "mad.lo.cc.u32 low, value_low, %2, low;"
        "madc.hi.u32 high, value_low, %2, high;"
        "mad.lo.u32 high, value_high, %2, high;"
        "mov.b64 %0, {low, high}; }"
        : "+l"(sum) : "l"(value), "r"(factor));
    return sum;
#else
    return sum + factor * value;
#endif
}

struct FloatCoordinate {
    double limbs[FLOAT_LIMBS];

    // 3·p + value, or 4·p − value, limb by limb. The value must be under 2^255.
    static ARITHMETIC FloatCoordinate of(const Coordinate& value, bool negated = false) {
        FloatCoordinate result;
#pragma unroll
        for (int at = 0; at < FLOAT_LIMBS; at++) {
            const int word = 51 * at / 32, shift = 51 * at % 32;
            const u32 low = u32(from_words(value.limbs[word], value.limbs[word + 1]) >> shift);
            const u32 high = u32(from_words(value.limbs[word + 1], shift > 13 ? value.limbs[word + 2] : 0) >> shift);
            // 2^52 plus the value's 51 bits. Both constants below are doubles, and so are the results.
            const double raised = from_bits(from_words(low, with_top_bits(high, (LIMB_EXPONENT >> 32) + (1 << 20))));
            result.limbs[at] = negated ? double(4 * modulus_limb(at) + (1ull << 52)) * 0x1p-537 - raised
                                       : double(3 * modulus_limb(at) - (1ull << 52)) * 0x1p-537 + raised;
        }
        return result;
    }

    ARITHMETIC Coordinate in_words() const {
        Limbs<9> sum = {};
#pragma unroll
        for (int at = 0; at < FLOAT_LIMBS; at++) {
            const int word = 51 * at / 32;
            const u128 shifted = u128(bits_of(limbs[at]) - LIMB_EXPONENT) << 51 * at % 32;
            Limbs<9> term = {};
#pragma unroll
            for (int part = 0; part < 3; part++) term[word + part] = u32(shifted >> 32 * part);
            sum.add(term);
        }
        return Coordinate::wrapped(sum.slice<8>(0), sum[8]);
    }
};

// Σ column_i·2^(51·i): a sum of products whose carries are not taken. `COUNT` is those added less those
// subtracted. A column is kept modulo 2^64, and with its high parts' exponents still in it.
//
// One product's column is at most 457·2^53: the first has 1 + 19·4 low parts under 2^53, and 19·5 high
// parts under 4·2^53. So up to two products may be added, and up to two subtracted.
template <int COUNT>
struct Products {
    u64 columns[FLOAT_LIMBS];

    // Column i has i high parts of its own, and 5 − i that wrap around.
    static ARITHMETIC constexpr u64 exponents(int at) {
        return 4 * HIGH_EXPONENT * (at + 19 * (FLOAT_LIMBS - at)) * u64(COUNT);
    }

    static ARITHMETIC Products small(u32 value) {
        return {{exponents(0) + value, exponents(1), exponents(2), exponents(3), exponents(4)}};
    }

    template <int OTHERS>
    ARITHMETIC Products<COUNT + OTHERS> operator+(const Products<OTHERS>& other) const {
        Products<COUNT + OTHERS> sum;
#pragma unroll
        for (int at = 0; at < FLOAT_LIMBS; at++) sum.columns[at] = columns[at] + other.columns[at];
        return sum;
    }

    template <int OTHERS>
    ARITHMETIC Products<COUNT - OTHERS> operator-(const Products<OTHERS>& other) const {
        Products<COUNT - OTHERS> difference;
#pragma unroll
        for (int at = 0; at < FLOAT_LIMBS; at++) difference.columns[at] = columns[at] - other.columns[at];
        return difference;
    }

    // Adds 2^12·p, which puts each column, within ±914·2^53, between 0 and 2^64. Of that, LEAST_LIMB
    // comes after the carries. A limb is then LEAST_LIMB, 51 bits and a carry under 19·2^13.
    ARITHMETIC FloatCoordinate carried() const {
        u64 raised[FLOAT_LIMBS];
#pragma unroll
        for (int at = 0; at < FLOAT_LIMBS; at++)
            raised[at] = columns[at] + ((modulus_limb(at) << 12) - LEAST_LIMB - exponents(at));
        FloatCoordinate result;
#pragma unroll
        for (int at = 0; at < FLOAT_LIMBS; at++) {
            const u32 from_below = u32(raised[(at + 4) % FLOAT_LIMBS] >> 32) >> 19;
            Carry carry;
            const u32 low = carry.add(u32(raised[at]), at == 0 ? 19 * from_below : from_below);
            const u32 high = carry.add(u32(raised[at] >> 32) & 0x7ffff, (LIMB_EXPONENT + LEAST_LIMB) >> 32);
            result.limbs[at] = from_bits(from_words(low, high));
        }
        return result;
    }
};

// A high part counts 2^53, which is 4 in the next column. Five columns on, 2^255 is 19.
//
// Reading registers is what bounds this. Low words are all in one bank and high words in the other, so
// the low parts go onto the sum of the high ones, which may be in either.
ARITHMETIC Products<1> operator*(const FloatCoordinate& left, const FloatCoordinate& right) {
    constexpr int COLUMNS = 2 * FLOAT_LIMBS;
    u64 columns[COLUMNS], highs[COLUMNS] = {}, lows[COLUMNS][FLOAT_LIMBS] = {};
#pragma unroll
    for (int column = COLUMNS - 2; column >= 0; column--) {
#pragma unroll
        for (int at = 0; at < FLOAT_LIMBS; at++) {
            if (column < at || column - at >= FLOAT_LIMBS) continue;
            const Halves halves = limb_product(left.limbs[at], right.limbs[column - at]);
            lows[column][at] = halves.low;
            highs[column + 1] += halves.high;
        }
    }
#pragma unroll
    for (int column = 0; column < COLUMNS - 1; column++) {
        columns[column] = 4 * highs[column];
#pragma unroll
        for (const u64 low : lows[column]) columns[column] += low;
    }
    Products<1> product;
#pragma unroll
    for (int at = 0; at < FLOAT_LIMBS; at++) {
        product.columns[at] = at + 1 < FLOAT_LIMBS ? plus_multiple(columns[at], 19, columns[at + FLOAT_LIMBS])
                                                   : plus_multiple(columns[at], 19 * 4, highs[COLUMNS - 1]);
    }
    return product;
}
