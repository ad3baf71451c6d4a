// Where results go, and arithmetic that notices an overflow on the way there.
#pragma once

#include "tensor/pack.cuh"

// The id of a slice of zeros.
constexpr u32 NO_SLICE = 4294967295;
// A block of a kernel that works entry by entry.
constexpr u32 ENTRY_THREADS = 256;

struct Target {
    // The output's bounds, cut to the type that the kernel computes in.
    i128 low, high;
    void* data;
    u64* fault;
    u64 label;
    Storage storage;

    DEVICE void report(u64 faulty) const {
        if (faulty < *static_cast<volatile u64*>(fault)) atomicMin(fault, faulty);
    }

    DEVICE void report_fault() const { report(label); }

    template <typename T> DEVICE bool admits(T value) const {
        return (T(low) <= value) & (value <= T(high));
    }

    // `first` is a multiple of N. Entries from `count` on fall in the allocation's slack.
    template <typename T, int N>
    DEVICE void store_pack(u64 first, const Pack<T, N>& values, u32 count) const {
        bool admitted = true;
#pragma unroll
        for (int k = 0; k < N; ++k) admitted &= k >= count || admits(values.at[k]);
        if (!admitted) report_fault();
        with_storage([&]<typename Stored>(Stored* data) {
            *reinterpret_cast<Pack<Stored, N>*>(data + first) = values.template as<Stored>();
        });
    }

    // An offset may be PADDING.
    template <typename T, int N>
    DEVICE void store_each(const u64 (&offsets)[N], const Pack<T, N>& values) const {
        bool admitted = true;
#pragma unroll
        for (int k = 0; k < N; ++k) admitted &= (offsets[k] == PADDING) | admits(values.at[k]);
        if (!admitted) report_fault();
        with_storage([&](auto* data) {
#pragma unroll
            for (int k = 0; k < N; ++k) {
                if (offsets[k] != PADDING) data[offsets[k]] = values.at[k];
            }
        });
    }

    template <typename T> DEVICE void store(u64 offset, T value) const {
        store_pack(offset, Pack<T, 1>{value}, 1);
    }

    DEVICE void store_unchecked(u64 offset, i128 value) const {
        with_storage([&](auto* data) { data[offset] = value; });
    }

  private:
    template <typename Write> DEVICE void with_storage(Write write) const {
        switch (storage) {
        case Storage::I8: return write(static_cast<i8*>(data));
        case Storage::I16: return write(static_cast<i16*>(data));
        case Storage::I32: return write(static_cast<i32*>(data));
        case Storage::I64: return write(static_cast<i64*>(data));
        default: return write(static_cast<i128*>(data));
        }
    }
};

// At least the width of the narrowest two's-complement integer that holds the value, less one.
DEVICE u32 magnitude_bits(i128 value) {
    const u128 folded = value ^ (value >> 127);
    return folded >> 64 ? 128 - __clzll(i64(folded >> 64)) : 64 - __clzll(i64(folded));
}

static __device__ __noinline__ bool product_overflows(i128 left, i128 right) {
    const u128 a = left < 0 ? -u128(left) : left, b = right < 0 ? -u128(right) : right;
    const u128 large = a > b ? a : b, small = a > b ? b : a;
    const u128 low = u128(u64(large)) * u64(small);
    const u128 high = (large >> 64) * u64(small) + (low >> 64);
    const u128 limit = (u128(1) << 127) - ((left < 0) == (right < 0));
    return small >> 64 || high >> 64 || (high << 64 | u64(low)) > limit;
}

// Narrow types are used only where bounds show that the result fits, so they simply wrap.
struct Exact {
    // False where bounds show that 128 bits cannot overflow.
    bool checks;
    bool overflowed = false;

    DEVICE i32 add(i32 left, i32 right) { return u32(left) + u32(right); }
    DEVICE i64 add(i64 left, i64 right) { return u64(left) + u64(right); }
    DEVICE i32 multiply(i32 left, i32 right) { return u32(left) * u32(right); }
    DEVICE i64 multiply(i64 left, i64 right) { return u64(left) * u64(right); }

    DEVICE i128 add(i128 left, i128 right) {
        const i128 sum = u128(left) + u128(right);
        overflowed |= ((left ^ sum) & (right ^ sum)) < 0;
        return sum;
    }

    DEVICE i128 multiply(i128 left, i128 right) {
        if (checks && magnitude_bits(left) + magnitude_bits(right) > 126) {
            overflowed |= product_overflows(left, right);
        }
        return u128(left) * u128(right);
    }

    // One step of Horner's rule: high·2^BITS + digit.
    template <int BITS> DEVICE i128 append_digit(i128 high, i64 digit) {
        const i128 shifted = u128(high) << BITS;
        overflowed |= shifted >> BITS != high;
        return add(shifted, i128(digit));
    }

    DEVICE void report_to(const Target& target) const {
        if (overflowed) target.report_fault();
    }
};
