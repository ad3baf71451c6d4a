// Quotients and roots, entry by entry.

#include "forward/functions.cuh"
#include "forward/target.cuh"

struct Map {
    Target target;
    i128 parameter;
    TensorView view;
    u64 entries;
    Function function;
};

KERNEL map(const __grid_constant__ Map map) {
    await_earlier_kernels();
    const u64 entry = global_thread();
    if (entry >= map.entries) return;
    const i128 x = map.view.load<i128>(entry);
    if (map.function != Function::Divide && x < 1) map.target.report_fault();
    map.target.store(entry, apply(map.function, map.parameter, x));
}
