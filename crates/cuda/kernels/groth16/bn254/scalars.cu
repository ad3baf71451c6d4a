#include "groth16/element.cuh"
#include "groth16/primes.cuh"

using Scalar = Element<Bn254Scalars>;

#include "groth16/constraints.cuh"
#include "groth16/vectors.cuh"
