// A point whose additions run on the FP64 units. The formulas are those of curve/edwards.cuh.
#pragma once

#include "curve/edwards.cuh"
#include "field/float_coordinate.cuh"

// Each coordinate has the form in which the next addition wants it.
struct FloatPoint {
    // y + x and y − x.
    FloatCoordinate sum, difference, t;
    Products<1> z;

    static ARITHMETIC FloatPoint identity() {
        const FloatCoordinate one = FloatCoordinate::of(Coordinate::small(1));
        return {one, one, FloatCoordinate::of(Coordinate::small(0)), Products<1>::small(1)};
    }

    // In seven multiplications.
    ARITHMETIC FloatPoint plus(const Summand& other) const {
        const Products<1> a = difference * FloatCoordinate::of(other.half_difference);
        const Products<1> b = sum * FloatCoordinate::of(other.half_sum);
        return from_products(a, b, t * FloatCoordinate::of(other.product, other.is_negated), z);
    }

    ARITHMETIC FloatPoint plus(const FloatPoint& other) const {
        const FloatCoordinate twice_d = FloatCoordinate::of({(edwards_d() + edwards_d()).canonical()});
        const Products<1> c = (t * other.t).carried() * twice_d;
        const Products<1> d = (z + z).carried() * other.z.carried();
        return from_products(difference * other.difference, sum * other.sum, c, d);
    }

    // Times 2^count. Each part of a ratio is twice what `Point::doubled` has.
    ARITHMETIC FloatPoint doubled(int count) const {
        FloatPoint point = *this;
#pragma unroll 1
        for (int step = 0; step < count; step++) {
            const FloatCoordinate twice_z = (point.z + point.z).carried();
            const Products<1> a = point.difference * point.difference, b = point.sum * point.sum;
            const Products<1> across = point.sum * point.difference;
            point = from_ratios((b - a).carried(), (across + across).carried(), (b + a).carried(),
                                (twice_z * twice_z - across - across).carried());
        }
        return point;
    }

    ARITHMETIC Point in_words() const {
        const Coordinate above = sum.in_words(), below = difference.in_words(), half_t = t.in_words();
        return {above - below, above + below, (z + z).carried().in_words(), half_t + half_t};
    }

private:
    static ARITHMETIC FloatPoint from_products(const Products<1>& a, const Products<1>& b,
                                               const Products<1>& c, const Products<1>& d) {
        return from_ratios((b - a).carried(), (d + c).carried(), (b + a).carried(), (d - c).carried());
    }

    static ARITHMETIC FloatPoint from_ratios(const FloatCoordinate& x_above, const FloatCoordinate& x_below,
                                             const FloatCoordinate& y_above, const FloatCoordinate& y_below) {
        const Products<1> x = x_above * y_below, y = y_above * x_below;
        return {(y + x).carried(), (y - x).carried(), (x_above * y_above).carried(), x_below * y_below};
    }
};
