// Edwards25519: −x² + y² = 1 + d·x²·y².
//
// The formulas are those of Hisil, Wong, Carter and Dawson (2008) for a = −1. They are complete:
// the identity, equal points and opposite points are no special cases.
#pragma once

#include "field/coordinate.cuh"

ARITHMETIC Coordinate edwards_d() {
    return {{{0x135978a3, 0x75eb4dca, 0x4141d8ab, 0x00700a4d,
              0x7779e898, 0x8cc74079, 0x2b6ffe73, 0x52036cee}}};
}

ARITHMETIC Coordinate one_half() {
    return {{{0xfffffff7, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, 0x3fffffff}}};
}

// An addend or its opposite, whose halves have changed places, and whose product counts negatively.
struct Summand {
    Coordinate half_sum, half_difference, product;
    bool is_negated;
};

// An affine point as (y + x) / 2, (y − x) / 2 and d·x·y, each under p. With the halves, adding it
// doubles nothing.
struct Addend {
    Coordinate half_sum, half_difference, product;

    // From x / 2 and y / 2.
    static ARITHMETIC Addend from_halves(const Coordinate& x, const Coordinate& y) {
        return {{(y + x).canonical()}, {(y - x).canonical()}, {((x + x) * (y + y) * edwards_d()).canonical()}};
    }

    // For an addend in memory, where a choice of address costs less than one of value.
    ARITHMETIC Summand negated_if(bool condition) const {
        return {*(condition ? &half_difference : &half_sum), *(condition ? &half_sum : &half_difference), product,
                condition};
    }
};

// (x / z, y / z), with x·y = z·t.
struct Point {
    Coordinate x, y, z, t;

    static ARITHMETIC Point identity() {
        return {Coordinate::small(0), Coordinate::small(1), Coordinate::small(1), Coordinate::small(0)};
    }

    // In seven multiplications.
    ARITHMETIC Point plus(const Summand& other) const {
        const Coordinate a = (y - x) * other.half_difference, b = (y + x) * other.half_sum;
        const Coordinate c = t * other.product;
        const Limbs<8> below = (z - c).limbs, above = (z + c).limbs;
        const bool negated = other.is_negated;
        return from_ratios(b - a, {select(negated, below, above)}, b + a, {select(negated, above, below)});
    }

    ARITHMETIC Point plus(const Point& other) const {
        const Coordinate a = (y - x) * (other.y - other.x);
        const Coordinate b = (y + x) * (other.y + other.x);
        const Coordinate c = t * other.t * (edwards_d() + edwards_d());
        const Coordinate d = (z + z) * other.z;
        return from_ratios(b - a, d + c, b + a, d - c);
    }

    // Times 2^count.
    ARITHMETIC Point doubled(int count) const {
        Point point = *this;
#pragma unroll 1
        for (int step = 0; step < count; step++) {
            const Coordinate xx = point.x.squared(), yy = point.y.squared(), zz = point.z.squared();
            const Coordinate sum = yy + xx, difference = yy - xx;
            point = from_ratios((point.x + point.y).squared() - sum, difference, sum, zz + zz - difference);
        }
        return point;
    }

    ARITHMETIC Point in_words() const { return *this; }

    static ARITHMETIC Point from_ratios(const Coordinate& x_above, const Coordinate& x_below,
                                        const Coordinate& y_above, const Coordinate& y_below) {
        return {x_above * y_below, y_above * x_below, x_below * y_below, x_above * y_above};
    }
};
