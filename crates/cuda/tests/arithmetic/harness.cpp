// Runs one operation of the arithmetic headers, named by the argument, on each case of its input.
// Operands and results are raw bytes, in the order in which they are read and written here.

#include <cstdio>
#include <map>
#include <string>

#include "curve/float_point.cuh"
#include "curve/ristretto.cuh"
#include "field/scalar.cuh"

// A dense modulus with another number of limbs: the base field of BLS12-381.
struct WideModulus {
    static constexpr int LIMBS = 12;
    static constexpr u32 NEGATIVE_INVERSE = 0xfffcfffd;

    static Limbs<12> value() {
        return {{0xffffaaab, 0xb9feffff, 0xb153ffff, 0x1eabfffe, 0xf6b0f624, 0x6730d2a0,
                 0xf38512bf, 0x64774b84, 0x434bacd7, 0x4b1ba7b6, 0x397fe69a, 0x1a0111ea}};
    }
};

template <class T>
T take() {
    T value;
    if (std::fread(&value, sizeof value, 1, stdin) != 1) throw "a case is cut short";
    return value;
}

template <class... T>
void give(const T&... values) {
    (std::fwrite(&values, sizeof values, 1, stdout), ...);
}

template <class Field>
void field_operations() {
    const Field a = take<Field>(), b = take<Field>();
    give(a + b, a - b, -a, a * b, a.plain());
}

void conversions() {
    const Limbs<10> value = take<Limbs<10>>();
    give(scalar_from_limbs(value.slice<1>(0)), scalar_from_limbs(value.slice<2>(0)),
         scalar_from_limbs(value.slice<4>(0)), scalar_from_residue(value.slice<8>(0)),
         scalar_over_two_words(value));
}

void product_sum() {
    ProductSum sum;
    for (u32 terms = take<u32>(); terms > 0; terms--) {
        const Scalar left = take<Scalar>();
        sum.add(left, take<Scalar>());
    }
    give(sum.reduce());
}

void lazy_products() {
    const FixedFactor factor = take<FixedFactor>();
    const Scalar a = take<Scalar>(), b = take<Scalar>();
    give(factor.between(a, b), dot(a, b, b, b), Scalar::from_plain(a.plain()));
}

void coordinate_operations() {
    const Coordinate a = take<Coordinate>(), b = take<Coordinate>();
    give((a + b).canonical(), (a - b).canonical(), (a * b).canonical(), inverse(a).canonical());
}

FloatCoordinate float_coordinate() {
    FloatCoordinate value;
    for (double& limb : value.limbs) limb = from_bits(LIMB_EXPONENT + take<u64>());
    return value;
}

void float_operations() {
    const FloatCoordinate a = float_coordinate(), b = float_coordinate();
    const Coordinate c = take<Coordinate>();
    const Products<1> ab = a * b, zero = Products<1>::small(0);
    const auto plain = [](const auto& products) { return products.carried().in_words().canonical(); };
    give(plain(ab), plain(ab + ab), plain(zero - ab - ab), plain((ab + a * a).carried() * (ab - b * b).carried()),
         plain(a * FloatCoordinate::of(c)), plain(a * FloatCoordinate::of(c, true)));
}

template <class Sum>
void group_operations() {
    const auto addend = [] {
        Point point;
        decode(take<Limbs<8>>(), point);
        return Addend::from_halves(point.x * one_half(), point.y * one_half());
    };
    const Sum a = Sum::identity().plus(addend().negated_if(false));
    const Addend b = addend();
    const Summand plus_b = b.negated_if(false);
    for (const Sum sum : {a.plus(Sum::identity().plus(plus_b)), a.plus(plus_b), a.plus(b.negated_if(true)),
                          a.doubled(3).plus(plus_b).plus(a.doubled(1))})
        give(encode(sum.in_words()));
}

void round_trip() {
    Point point;
    give(decode(take<Limbs<8>>(), point) ? encode(point) : Limbs<8>{} ^ ~0u);
}

int main(int, char** arguments) {
    const std::map<std::string, void (*)()> operations = {
        {"scalar", field_operations<Scalar>},
        {"wide field", field_operations<Montgomery<WideModulus>>},
        {"conversions", conversions},
        {"sum of products", product_sum},
        {"lazy products", lazy_products},
        {"coordinate", coordinate_operations},
        {"float coordinate", float_operations},
        {"group", group_operations<Point>},
        {"float group", group_operations<FloatPoint>},
        {"round trip", round_trip},
    };
    const auto operation = operations.at(arguments[1]);
    while (std::ungetc(std::getchar(), stdin) != EOF) operation();
}
