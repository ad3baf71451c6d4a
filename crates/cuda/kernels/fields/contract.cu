// Lists the results and terms of a sum along some axes, with a weight for each coordinate.

#include "fields/factors.cuh"
#include "fields/place.cuh"
#include "tensor/space.cuh"

// The kept axes, or the summed ones.
struct Axes {
    Space space;
    Strides strides;
    // These pick out the coordinates of pairs, and are zero for other tensors.
    Strides row, column;
    // Numbers the axes' whole box, as the weights do.
    Strides in_box;
    u64 count;

    DEVICE Pair pair(const Coordinates& at) const {
        return {u32(space.offset(at, row)), u32(space.offset(at, column))};
    }
};

struct Contraction {
    Axes kept, summed;
    Factors weights;
    Format format;
    Pairs pairs;
    Place* places;
    Term* terms;
};

KERNEL list_contraction(const __grid_constant__ Contraction list) {
    const auto& [kept, summed, weights, format, pairs, places, terms] = list;
    const u64 number = global_thread();
    if (number < kept.count) {
        const Coordinates at = kept.space.locate(number);
        places[number] = format.result(kept.space.offset(at, kept.strides), pairs, kept.pair(at));
    }
    if (number < summed.count) {
        const Coordinates at = summed.space.locate(number);
        terms[number] = {weights.product(summed.space.offset(at, summed.in_box)),
                         format.term(summed.space.offset(at, summed.strides), pairs, summed.pair(at))};
    }
}
