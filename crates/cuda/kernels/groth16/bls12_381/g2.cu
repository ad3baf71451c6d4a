#include "groth16/element.cuh"
#include "groth16/primes.cuh"

struct Group {
    using Field = Element<Bls12381Coordinates, 2, -1>;
    static DEVICE Field a() { return Field::monomial<0>(); }
};

#include "groth16/buckets.cuh"
#include "groth16/pairs.cuh"
