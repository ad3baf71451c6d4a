// Turns an entry's number into coordinates, and coordinates into another tensor's offset.
#pragma once

#include "tensor.cuh"

// The innermost axis comes first. For pairs, these start with the column and the row.
struct Coordinates {
    u32 at[MAX_RANK];
};

struct Strides {
    u64 along[MAX_RANK];
};

struct Space {
    // For pairs, the first is a matrix's size and the second is unused.
    Divisor lens[MAX_RANK];
    u32 rank;
    u32 is_pairs;
    Pairs pairs;

    DEVICE Coordinates locate(u64 entry) const {
        Coordinates coordinates = {};
        if (is_pairs) {
            const u64 outer = lens[0].quotient(entry);
            const Pair pair = pairs.at(entry - outer * lens[0].value);
            coordinates.at[0] = pair.column;
            coordinates.at[1] = pair.row;
            entry = outer;
        }
#pragma unroll
        for (int axis = 0; axis < MAX_RANK; ++axis) {
            if (axis >= rank) break;
            if (axis < 2 && is_pairs) continue;
            coordinates.at[axis] = axis + 1 == rank ? u32(entry) : lens[axis].split(entry);
        }
        return coordinates;
    }

    DEVICE u64 offset(const Coordinates& coordinates, const Strides& strides) const {
        u64 offset = 0;
#pragma unroll
        for (int axis = 0; axis < MAX_RANK; ++axis) {
            if (axis >= rank) break;
            offset += coordinates.at[axis] * strides.along[axis];
        }
        return offset;
    }

    // How many entries, from this one on, differ in the innermost coordinate alone.
    DEVICE u32 rest_of_run(const Coordinates& coordinates) const {
        const u32 end = is_pairs ? pairs.end(coordinates.at[1]) : u32(lens[0].value);
        return end - coordinates.at[0];
    }
};

// Some of a tensor's axes, numbered row-major as if they were one.
struct Offsets {
    Space space;
    Strides strides;

    DEVICE u64 of(u64 entry) const {
        if (space.rank <= 1) return entry * strides.along[0];
        u64 offset = 0;
        u32 axis = 0;
#pragma unroll 1
        for (; axis + 1 < space.rank; ++axis)
            offset += space.lens[axis].split(entry) * strides.along[axis];
        return offset + entry * strides.along[axis];
    }
};
