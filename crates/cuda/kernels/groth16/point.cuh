// Points of y² = x³ + a·x + b. A `Group` gives the `Field` of the coordinates, and a().
#pragma once

#include "groth16/element.cuh"

// At infinity, x starts with a coefficient whose limbs are all ones, as no reduced one's are.
template <class Group>
struct Affine {
    using Field = typename Group::Field;
    Field x, y;

    static DEVICE Field infinite_x() { return {Field{}.coefficient[0].limbs ^ ~0u}; }

    static DEVICE bool is_infinite(const Field& x) {
        return x.coefficient[0].limbs[Field::Base::LIMBS - 1] == ~0u;
    }
};

// (x / zz, y / zzz) with zz³ = zzz², or infinity if zz is zero. Additions are right for any two
// points, equal and opposite ones too.
template <class Group>
struct Point {
    using Field = typename Group::Field;
    Field x, y, zz, zzz;

    // Ten products.
    DEVICE void add(const Affine<Group>& other) {
        if (Affine<Group>::is_infinite(other.x)) return;
        if (zz.is_zero()) *this = {other.x, other.y, Field::one(), Field::one()};
        else follow_chord(other.x * zz - x, other.y * zzz - y);
    }

    // Fourteen products.
    DEVICE void add(const Point& other) {
        if (other.zz.is_zero()) return;
        if (zz.is_zero()) {
            *this = other;
            return;
        }
        x *= other.zz;
        y *= other.zzz;
        const Field run = other.x * zz - x, rise = other.y * zzz - y;
        zz *= other.zz;
        zzz *= other.zzz;
        follow_chord(run, rise);
    }

private:
    // Adds the point (x + run, y + rise), which has the same denominators.
    DEVICE void follow_chord(const Field& run, const Field& rise) {
        if (run.is_zero()) {
            *this = rise.is_zero() ? doubled(*this) : Point{};
            return;
        }
        const Field square = run.squared(), cube = run * square, scaled = x * square;
        zz *= square;
        zzz *= cube;
        x = rise.squared() - cube - scaled - scaled;
        y = Field::cross(rise, scaled - x, y, cube);
    }

    // It is rare, so it is kept short and out of the way.
    static __device__ __noinline__ Point doubled(const Point point) {
        const auto times = [](const Field& a, const Field& b) { return Field::called_product(a, b); };
        const Field run = point.y + point.y, square = times(run, run), cube = times(run, square);
        const Field scaled = times(point.x, square), xx = times(point.x, point.x);
        const Field rise = xx + xx + xx + times(Group::a(), times(point.zz, point.zz));
        const Field x = times(rise, rise) - scaled - scaled;
        const Field y = times(rise, scaled - x) - times(point.y, cube);
        return {x, y, times(point.zz, square), times(point.zzz, cube)};
    }
};
