// The points of a sum, in the order of their buckets. The including module defines `Group`.
#pragma once

#include "groth16/point.cuh"

using Field = Group::Field;

constexpr u32 THREADS = 128;
// It fills a bucket up to a round length.
constexpr u32 NO_TERM = ~0u;

// A term is twice a point's index, plus 1 if the point is subtracted.
struct Terms {
    const Affine<Group>* points;
    // With none, each point is added in its own place.
    const u32* list;

    DEVICE u32 operator[](u32 at) const { return list ? list[at] : 2 * at; }

    DEVICE Field x(u32 term) const {
        return term == NO_TERM ? Affine<Group>::infinite_x() : points[term / 2].x;
    }

    DEVICE Field y(u32 term) const {
        const Field y = term == NO_TERM ? Field{} : points[term / 2].y;
        return term % 2 ? -y : y;
    }
};
