// The form of a point that takes a long run of additions.
#pragma once

#include "common.cuh"
#include "curve/float_point.cuh"

// Other devices have a thirty-second of the FP64 units, or fewer. The emulator has no architecture.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
using Sum = FloatPoint;
#else
using Sum = Point;
#endif

// Three to a scheduler, which leaves a thread 168 registers.
constexpr u32 ADDING_WARPS = 12;
