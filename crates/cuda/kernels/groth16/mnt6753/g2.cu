#include "groth16/element.cuh"
#include "groth16/primes.cuh"

struct Group {
    using Field = Element<Mnt6753Coordinates, 3, 11>;
    static DEVICE Field a() { return Field::monomial<11, 2>(); }
};

#include "groth16/buckets.cuh"
#include "groth16/pairs.cuh"
