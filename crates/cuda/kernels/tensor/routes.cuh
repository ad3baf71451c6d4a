// Which expert each choice of a selector has taken. Twin: src/tensor/routes.rs.
#pragma once

#include "common.cuh"

constexpr u32 NO_CHOICE = ~0u;

// With null `experts` there are none. With null `slots` the choices are not sorted.
struct Routes {
    // For each choice.
    u32* experts;
    // The choices by expert. Each expert starts a run of slots, and NO_CHOICE fills what is left.
    u32* slots;
    // Each expert's first slot, and then the end of the last.
    u32* starts;
};
