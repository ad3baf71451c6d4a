// The primes of the four curves, as `Montgomery` takes them. Each MNT curve's scalars are the
// other's coordinates.
#pragma once

#include "field/limbs.cuh"

struct Bn254Coordinates {
    static constexpr int LIMBS = 8;
    static constexpr u32 NEGATIVE_INVERSE = 0xe4866389;

    static ARITHMETIC Limbs<8> value() {
        return {{0xd87cfd47, 0x3c208c16, 0x6871ca8d, 0x97816a91,
                 0x8181585d, 0xb85045b6, 0xe131a029, 0x30644e72}};
    }

    static ARITHMETIC Limbs<8> r() {
        return {{0xc58f0d9d, 0xd35d438d, 0xf5c70b3d, 0x0a78eb28,
                 0x7879462c, 0x666ea36f, 0x9a07df2f, 0x0e0a77c1}};
    }
};

struct Bn254Scalars {
    static constexpr int LIMBS = 8;
    static constexpr u32 NEGATIVE_INVERSE = 0xefffffff;

    static ARITHMETIC Limbs<8> value() {
        return {{0xf0000001, 0x43e1f593, 0x79b97091, 0x2833e848,
                 0x8181585d, 0xb85045b6, 0xe131a029, 0x30644e72}};
    }

    static ARITHMETIC Limbs<8> r() {
        return {{0x4ffffffb, 0xac96341c, 0x9f60cd29, 0x36fc7695,
                 0x7879462e, 0x666ea36f, 0x9a07df2f, 0x0e0a77c1}};
    }
};

struct Bls12381Coordinates {
    static constexpr int LIMBS = 12;
    static constexpr u32 NEGATIVE_INVERSE = 0xfffcfffd;

    static ARITHMETIC Limbs<12> value() {
        return {{0xffffaaab, 0xb9feffff, 0xb153ffff, 0x1eabfffe, 0xf6b0f624, 0x6730d2a0,
                 0xf38512bf, 0x64774b84, 0x434bacd7, 0x4b1ba7b6, 0x397fe69a, 0x1a0111ea}};
    }

    static ARITHMETIC Limbs<12> r() {
        return {{0x0002fffd, 0x76090000, 0xc40c0002, 0xebf4000b, 0x53c758ba, 0x5f489857,
                 0x70525745, 0x77ce5853, 0xa256ec6d, 0x5c071a97, 0xfa80e493, 0x15f65ec3}};
    }
};

struct Bls12381Scalars {
    static constexpr int LIMBS = 8;
    static constexpr u32 NEGATIVE_INVERSE = 0xffffffff;

    static ARITHMETIC Limbs<8> value() {
        return {{0x00000001, 0xffffffff, 0xfffe5bfe, 0x53bda402,
                 0x09a1d805, 0x3339d808, 0x299d7d48, 0x73eda753}};
    }

    static ARITHMETIC Limbs<8> r() {
        return {{0xfffffffe, 0x00000001, 0x00034802, 0x5884b7fa,
                 0xecbc4ff5, 0x998c4fef, 0xacc5056f, 0x1824b159}};
    }
};

struct Mnt4753Coordinates {
    static constexpr int LIMBS = 24;
    static constexpr u32 NEGATIVE_INVERSE = 0xe45e7fff;

    static ARITHMETIC Limbs<24> value() {
        return {{0x245e8001, 0x5e9063de, 0x2cdd119f, 0xe39d5452, 0x9ac425f0, 0x63881071,
                 0x767254a4, 0x685acce9, 0xcb537e38, 0xb80f0da5, 0xf218059d, 0xb117e776,
                 0xa15af79d, 0x99d124d9, 0xe8a0ed8d, 0x07fdb925, 0x6c97d873, 0x5eb7e8f9,
                 0x5b8fafed, 0xb7f99750, 0xeee2cdad, 0x10229022, 0x2d92c411, 0x0001c4c6}};
    }

    static ARITHMETIC Limbs<24> r() {
        return {{0xd9dc6f42, 0x98a8ecab, 0x5a034686, 0x91cd31c6, 0xcd14572e, 0x97c3e4a0,
                 0xc788b601, 0x79589819, 0x2108976f, 0xed269c94, 0xcf031d68, 0x1e0f4d8a,
                 0x13338559, 0x320c3bb7, 0xd2f00a62, 0x598b4302, 0xfd8ca621, 0x4074c9cb,
                 0x3865e88c, 0x0fa47edb, 0x1ff9a195, 0x95455fb3, 0x9ec8e242, 0x00007b47}};
    }
};

struct Mnt6753Coordinates {
    static constexpr int LIMBS = 24;
    static constexpr u32 NEGATIVE_INVERSE = 0x3fffffff;

    static ARITHMETIC Limbs<24> value() {
        return {{0x40000001, 0xd90776e2, 0x0fa13a4f, 0x4ea09917, 0x3f005797, 0xd6c381bc,
                 0x34993aa4, 0xb9dff976, 0x29212636, 0x3eebca94, 0xc859a99b, 0xb26c5c28,
                 0xa15af79d, 0x99d124d9, 0xe8a0ed8d, 0x07fdb925, 0x6c97d873, 0x5eb7e8f9,
                 0x5b8fafed, 0xb7f99750, 0xeee2cdad, 0x10229022, 0x2d92c411, 0x0001c4c6}};
    }

    static ARITHMETIC Limbs<24> r() {
        return {{0x7fff6f42, 0xb9968014, 0xb589cea8, 0x4eb16817, 0x0c79e179, 0xa1ebd2d9,
                 0xc549c0da, 0x0f725cae, 0xd3e6dad4, 0xab0c4ee6, 0xde0ccb62, 0x9fbca908,
                 0x13338498, 0x320c3bb7, 0xd2f00a62, 0x598b4302, 0xfd8ca621, 0x4074c9cb,
                 0x3865e88c, 0x0fa47edb, 0x1ff9a195, 0x95455fb3, 0x9ec8e242, 0x00007b47}};
    }
};
