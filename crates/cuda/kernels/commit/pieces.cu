// Adds up entry·generator over pieces of tiles, a warp for each piece. Twin: src/commit/pieces.rs.
//
// Every signed digit other than zero is one addition from the table of multiples. Nothing is
// measured or sorted beforehand.

#define HAS_BANDED_TWIN
#include "commit/multiples.cuh"
#include "commit/tiles.cuh"

// Tiles run along x and pieces along y, so warps that run together want the same rows of the table.
struct Arguments {
    Multiples multiples;
    Tiles tiles;
    const u32* chosen;
    // Tile after tile.
    Point* sums;
    u32 piece_bits;
};

using Reader = TileReader<WARP>;

// A warp reads a run of positions at a time.
constexpr u32 RUN_BITS = 8, QUEUE_LEN = 2 << RUN_BITS;
static_assert(1 << RUN_BITS == Reader::STEPS * WARP);

// Lives in shared memory.
struct Piece {
    TensorView view;
    Reader reader;
    // A ring, where terms wait until there is one for every lane.
    u32 queue[QUEUE_LEN];

    template <class Integer>
    DEVICE void read(u32 run, Integer (&entries)[Reader::STEPS]) const {
        reader.places<Reader::STEPS>(run, [](u32 at) { return at; }).load(view, entries);
    }

    // The width of the widest entry, which is often far under what the tensor's bounds allow.
    template <class Integer>
    DEVICE u32 measure() const {
        Integer set = 0;
        for (u32 run = 0; run < reader.walk.runs; run++) {
            Integer entries[Reader::STEPS];
            read(run, entries);
#pragma unroll
            for (const Integer entry : entries) set |= entry < 0 ? ~entry : entry;
        }
        u32 bits = 1;
        for (; set != 0; set >>= 1) bits++;
        return __reduce_max_sync(ALL_LANES, bits);
    }

    // Appends a run's terms for the window at bit `shift`, and returns the queue's new end.
    template <class Integer>
    DEVICE u32 enqueue(const Multiples& multiples, u32 run, u32 shift, u32 end) {
        Integer entries[Reader::STEPS];
        read(run, entries);
        const u32 position = reader.walk.first + (run << RUN_BITS) + threadIdx.x;
#pragma unroll
        for (u32 step = 0; step < Reader::STEPS; step++) {
            const i32 digit = signed_digit(entries[step], shift, multiples.window_bits);
            const u32 takers = __ballot_sync(ALL_LANES, digit != 0);
            const u32 place = end + __popc(takers & ((1u << threadIdx.x) - 1));
            if (digit != 0) queue[place % QUEUE_LEN] = multiples.term(position + step * WARP, digit);
            end += __popc(takers);
        }
        return end;
    }
};

KERNEL __launch_bounds__(WARP, ADDING_WARPS) sum_pieces(const __grid_constant__ Arguments arguments) {
    const Multiples& multiples = arguments.multiples;
    const u32 tile = arguments.chosen[blockIdx.x], start = blockIdx.y << arguments.piece_bits;
    const TiledTensor& tensor = arguments.tiles.tensor_of(tile);
    Point& result = arguments.sums[u64(blockIdx.x) * gridDim.y + blockIdx.y];
    if (start >> tensor.map.tile_bits != 0) {
        if (threadIdx.x == 0) result = Point::identity();
        return;
    }

    const u32 runs = 1u << (max(min(arguments.piece_bits, tensor.map.tile_bits), RUN_BITS) - RUN_BITS);
    __shared__ Piece piece;
    if (threadIdx.x == 0) piece.view = tensor.view;
    piece.reader.open(tensor.map, tile - tensor.first_tile, {start, RUN_BITS, runs, 5});
    __syncwarp();
    const u32 bound = tensor.signed_bits;
    const u32 bits = bound <= multiples.window_bits ? bound
                     : bound <= 32                  ? piece.measure<i32>()
                                                    : piece.measure<i128>();

    Sum sum = Sum::identity();
    for (u32 window = (bits - 1) / multiples.window_bits;; window--) {
        const u32 shift = window * multiples.window_bits;
        i32 next = 0, end = 0;
        for (u32 run = 0; run < runs; run++) {
            end = bits <= 32 ? piece.enqueue<i32>(multiples, run, shift, end)
                             : piece.enqueue<i128>(multiples, run, shift, end);
            __syncwarp();
            for (const i32 least = run + 1 < runs ? WARP : 1; end - next >= least; next += WARP) {
                const u32 own = next + threadIdx.x;
                if (i32(own) < end) sum = sum.plus(multiples[piece.queue[own % QUEUE_LEN]]);
            }
            __syncwarp();
        }
        if (window == 0) break;
        sum = sum.doubled(multiples.window_bits);
    }
    const Point total = sum_over_warp(sum.in_words());
    if (threadIdx.x == 0) result = total;
}
