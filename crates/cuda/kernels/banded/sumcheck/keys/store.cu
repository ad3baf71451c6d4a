// The same kernels, for pairs with a band. See tensor/pairs.cuh.

#define IS_BANDED_TWIN
#include "sumcheck/keys/store.cu"
