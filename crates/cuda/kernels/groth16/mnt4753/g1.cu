#include "groth16/element.cuh"
#include "groth16/primes.cuh"

struct Group {
    using Field = Element<Mnt4753Coordinates>;
    static DEVICE Field a() { return Field::monomial<2>(); }
};

#include "groth16/buckets.cuh"
#include "groth16/pairs.cuh"
