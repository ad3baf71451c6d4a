// The third round on keys, which stores a quarter of the level's entries.

#define HAS_BANDED_TWIN
#include "sumcheck/keys/fold.cuh"

#define STORE(name, Level, blocks) \
    KERNEL __launch_bounds__(ROUND_THREADS, blocks) name(const __grid_constant__ RoundArguments arguments) { \
        Folding<Level, 4>::store_and_sum(arguments); \
    }

STORE(store_ranges, RangeLeaves, 4)
STORE(store_lookups, LookupLeaves, 4)
STORE(store_padded, PaddedLeaves, 3)
STORE(store_range_parents, RangeParents, 3)
