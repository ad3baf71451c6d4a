#include "groth16/element.cuh"
#include "groth16/primes.cuh"

using Scalar = Element<Mnt6753Coordinates>;

#include "groth16/vectors.cuh"
