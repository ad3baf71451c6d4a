#include "groth16/element.cuh"
#include "groth16/primes.cuh"

struct Group {
    using Field = Element<Mnt4753Coordinates, 2, 13>;
    static DEVICE Field a() { return Field::monomial<26>(); }
};

#include "groth16/buckets.cuh"
#include "groth16/pairs.cuh"
