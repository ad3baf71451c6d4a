// The second round on keys, and a first one that needs more than its X² coefficient.

#define HAS_BANDED_TWIN
#include "sumcheck/keys/fold.cuh"

#define FOLD(name, Level, blocks) \
    KERNEL __launch_bounds__(ROUND_THREADS, blocks) name(const __grid_constant__ RoundArguments arguments) { \
        Folding<Level, 2>::sum(arguments); \
    }

FOLD(fold_ranges, RangeLeaves, 4)
FOLD(fold_lookups, LookupLeaves, 4)
FOLD(fold_padded, PaddedLeaves, 4)
FOLD(fold_range_parents, RangeParents, 4)
