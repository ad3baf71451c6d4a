// Operations that pick entries: by key, by slice, or by comparing positions.

#include "forward/keys.cuh"
#include "forward/target.cuh"

struct LookUp {
    Target target;
    TensorView table;
    Keys keys;
    u32 rows;
};

template <typename T> DEVICE void look_up(const LookUp& look_up) {
    const u64 first = global_thread() * 4;
    const u32 count = count_below<4>(first, look_up.keys.entries);
    if (count == 0) return;
    const Pack<i64, 4> rows = look_up.keys.rows_from(first, count, look_up.rows - 1);
    const auto nearest = [&](int k) { return rows.at[k] < 0 ? 0 : u64(rows.at[k]); };
    look_up.target.store_pack(first, load_each<T, 4>(look_up.table, count, nearest), count);
}

KERNEL_FOR_EACH_PRECISION(look_up, LookUp, ENTRY_THREADS)

// One id for each slice of the output.
struct Slices {
    // Null if the ids count up from `first_id`.
    const u32* ids;
    u64 first_id;
    Divisor len;
    u64 entries;

    DEVICE u64 id(u64 slice) const { return ids ? ids[slice] : first_id + slice; }
};

struct Gather {
    Target target;
    TensorView source;
    Slices slices;
};

template <typename T> DEVICE void gather(const Gather& gather) {
    const u64 first = u64(blockIdx.x) * blockDim.x * 4 + threadIdx.x,
              entries = gather.slices.entries;
    u64 from[4], to[4];
#pragma unroll
    for (u32 k = 0; k < 4; ++k) {
        const u64 entry = first + k * blockDim.x;
        u64 slice = min(entry, entries - 1);
        const u32 within = gather.slices.len.split(slice);
        const u64 id = gather.slices.id(slice);
        from[k] = id == NO_SLICE ? PADDING : id * gather.slices.len.value + within;
        to[k] = entry < entries ? entry : PADDING;
    }
    auto values = load_each<T, 4>(gather.source, 4, [&](int k) { return from[k] == PADDING ? 0 : from[k]; });
#pragma unroll
    for (u32 k = 0; k < 4; ++k) values.at[k] = from[k] == PADDING ? T(0) : values.at[k];
    gather.target.store_each(to, values);
}

KERNEL_FOR_EACH_PRECISION(gather, Gather, ENTRY_THREADS)

// The ids say where each slice of the source goes.
template <typename T> DEVICE void scatter(const Gather& scatter) {
    const u64 entry = global_thread();
    if (entry >= scatter.slices.entries) return;
    u64 slice = entry;
    const u32 within = scatter.slices.len.split(slice);
    scatter.target.store_pack(scatter.slices.id(slice) * scatter.slices.len.value + within,
                              load_strided<T, 1>(scatter.source, entry, 1, 1), 1);
}

KERNEL_FOR_EACH_PRECISION(scatter, Gather, ENTRY_THREADS)

struct Indicator {
    Target target;
    Slices slices;
    u32 is_below;
};

KERNEL indicator(const __grid_constant__ Indicator indicator) {
    const u64 entry = global_thread();
    if (entry >= indicator.slices.entries) return;
    u64 slice = entry;
    const u32 position = indicator.slices.len.split(slice);
    const u64 id = indicator.slices.id(slice);
    indicator.target.store(entry, i32(indicator.is_below ? position < id : position == id));
}
