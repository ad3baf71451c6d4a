//! `Forward` on a GPU: against the plain back end, and against direct loops at sizes that are too
//! large for that one, where pipelines wrap around and grids are long.

mod support;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_backend::{Bits, Choice, Draw, Forward, Ids, Label, Output, Tensor, Weight};
use sworn_cuda::Cuda;
use sworn_math::{Axis, Interval, Shape};
use sworn_models::presets;
use sworn_program::{Decoding, Graph, Occasion, Sampling, Softmax};

use crate::support::gpu;

sworn_conformance::forward_tests!(gpu());

fn output(dims: impl IntoIterator<Item = (Axis, usize)>, bounds: Interval) -> Output {
    Output { shape: Shape::new(dims), bounds, label: Label::default() }
}

fn random(cuda: &Cuda, dims: &[(Axis, usize)], bits: u32) -> (Vec<i128>, Tensor<Cuda>) {
    let mut source = ChaCha8Rng::seed_from_u64(bits.into());
    let output =
        output(dims.iter().copied(), Interval::new(-1 << (bits - 1), (1 << (bits - 1)) - 1));
    let draw = |_| source.random::<i128>() >> (128 - bits);
    let values: Vec<_> = (0..output.shape.entries()).map(draw).collect();
    let tensor = cuda.upload(&values, &output).unwrap();
    (values, tensor)
}

#[test]
fn long_products_with_a_weight_are_exact() {
    let Some(cuda) = gpu() else { return };
    let (o, d) = (Axis(2), Axis(3));
    for (rows, columns, terms) in [(67, 131, 904), (9, 50, 904), (1, 40, 9000), (1030, 130, 16)] {
        let mut source = ChaCha8Rng::seed_from_u64(1);
        let values = (0..columns * terms).map(|_| source.random()).collect();
        let weight =
            Weight::scaled(values, (0..columns as i32).map(|row| 1 + row % 3 * 999).collect());
        let right = cuda.upload_weight(&weight, &Shape::new([(o, columns), (d, terms)])).unwrap();
        let entries = weight.entries();
        for bits in [20, 86] {
            let (values, left) = random(&cuda, &[(Axis::TOKEN, rows), (d, terms)], bits);
            let output = output([(Axis::TOKEN, rows), (o, columns)], Interval::ALL);
            let found = cuda.download(&cuda.einsum(&left, &right, &output).unwrap()).unwrap();
            let dot = |x: &[i128], w: &[i128]| x.iter().zip(w).map(|(x, w)| x * w).sum::<i128>();
            let wanted =
                values.chunks(terms).flat_map(|x| entries.chunks(terms).map(move |w| dot(x, w)));
            assert!(wanted.eq(found), "{rows} by {columns} by {terms}, at {bits} bits");
            assert_eq!(cuda.take_fault().unwrap(), None);
        }
    }
}

#[test]
fn large_weights_arrive_whole_in_memory_that_kernels_have_just_used() {
    let Some(cuda) = gpu() else { return };
    let (o, d, terms) = (Axis(2), Axis(3), 1032);
    let (row, left) = random(&cuda, &[(Axis::TOKEN, 1), (d, terms)], 20);
    let entry = |at: usize, turn: usize| (at % 65_521 * (turn + 3)) as i16;
    // From one piece up to several for each copier. Nothing waits until all are launched.
    let cases = [1000, 1100, 5000, 70_000, 5000, 70_000].into_iter().enumerate();
    let launch = |(turn, columns)| {
        let values = (0..columns * terms).map(|at| entry(at, turn)).collect();
        let shape = Shape::new([(o, columns), (d, terms)]);
        let right = cuda.upload_weight(&Weight::scaled(values, vec![1; columns]), &shape).unwrap();
        cuda.einsum(&left, &right, &output([(Axis::TOKEN, 1), (o, columns)], Interval::ALL))
    };
    for (turn, found) in Vec::from_iter(cases.map(launch)).into_iter().enumerate() {
        for (column, found) in cuda.download(&found.unwrap()).unwrap().into_iter().enumerate() {
            let term = |(at, x)| x * i128::from(entry(column * terms + at, turn));
            assert_eq!(found, row.iter().copied().enumerate().map(term).sum::<i128>());
        }
    }
}

#[test]
fn one_row_attends_to_a_long_cache() {
    let Some(cuda) = gpu() else { return };
    let (h, d, earlier, width) = (Axis(2), Axis(3), 1100, 24);
    let (cache, cached) = random(&cuda, &[(Axis::EARLIER, earlier), (h, 2), (d, width)], 24);
    let row = [(Axis::TOKEN, 1), (h, 2), (d, width)];
    let pairs = [(h, 2), (Axis::TOKEN, 1), (Axis::EARLIER, earlier)];
    let times_cache = |left: &Tensor<Cuda>, dims| {
        cuda.download(&cuda.einsum(left, &cached, &output(dims, Interval::ALL)).unwrap()).unwrap()
    };

    let (query, left) = random(&cuda, &row, 23);
    let score = |at: usize| -> i128 {
        let (first, key) = (at / earlier * width, &cache[at % earlier * 2 * width..]);
        (first..first + width).map(|channel| query[channel] * key[channel]).sum()
    };
    assert!((0..2 * earlier).map(score).eq(times_cache(&left, pairs)));

    // Halves of the last two widths are too wide for sums of 64 bits.
    for bits in [33, 50, 57, 60, 64] {
        let (weights, left) = random(&cuda, &pairs, bits);
        let term = |at: usize, e| weights[at / width * earlier + e] * cache[e * 2 * width + at];
        let sum = |at| (0..earlier).map(|e| term(at, e)).sum::<i128>();
        assert!((0..2 * width).map(sum).eq(times_cache(&left, row)), "at {bits} bits");
    }
}

#[test]
fn counts_are_exact_across_chunks_and_windows() {
    let Some(cuda) = gpu() else { return };
    let (keys, tensor) = random(&cuda, &[(Axis(2), 200_000)], 24);
    let (rows, lowest) = (5 << 20, -3 << 20);
    let output = output([(Axis(2), rows)], Interval::new(0, 400_000));
    let counts = cuda.count(&[(&tensor, lowest), (&tensor, lowest)], &output).unwrap();
    let mut wanted = vec![0; rows];
    for row in keys.iter().filter_map(|key| usize::try_from(*key as i64 - lowest).ok()) {
        wanted.get_mut(row).into_iter().for_each(|count| *count += 2);
    }
    assert!(cuda.download(&counts).unwrap() == wanted);
}

#[test]
fn an_allocation_past_the_limit_is_a_clear_error() {
    let Some(cuda) = gpu() else { return };
    cuda.limit_memory(8 << 20);
    assert!(cuda.free_bytes().unwrap() <= 8 << 20);
    let zeros = |len| {
        cuda.linear(
            &[],
            0,
            sworn_backend::Bits::default(),
            &output([(Axis(2), len)], Interval::new(0, 1)),
        )
    };
    assert!(zeros(1 << 20).is_ok());
    assert!(zeros(9 << 20).err().unwrap().to_string().contains("is out of memory"));
}

#[test]
fn the_device_chooses_the_tokens_that_the_host_does() {
    let Some(cuda) = gpu() else { return };
    let (model, mut source) = (presets::tiny(presets::TINY_LLAMA, 1), ChaCha8Rng::seed_from_u64(1));
    // Few bits make ties, and many leave most tokens with no mass.
    for (vocabulary, bits) in [(1, 9), (37, 2), (1025, 33), (5000, 38), (150_000, 35)] {
        let graph = Graph { vocabulary, ..model.program().graph().clone() };
        let (logits, narrow) = random(&cuda, &[(Axis::TOKEN, 24), (Axis(2), vocabulary)], bits);
        let wide = Output {
            bounds: Interval::new(-1 << 60, 1 << 60),
            shape: narrow.shape,
            label: Label::LAST,
        };
        let mut allowed: Vec<bool> = (0..vocabulary).map(|_| source.random_ratio(1, 5)).collect();
        allowed[vocabulary / 2] = true;
        let word = |ids: &[bool]| ids.iter().rev().fold(0, |word, bit| word << 1 | u32::from(*bit));
        let allowed: Vec<u32> = allowed.chunks(32).map(word).collect();
        let (mut choices, mut wanted) = (Vec::new(), Vec::new());
        for (row, logits) in logits.chunks(vocabulary).enumerate() {
            let uniform = [0, u32::MAX, source.random(), source.random(), source.random()][row % 5];
            let allowed = (row % 2 == 1).then_some(&allowed[..]);
            let occasion = Occasion { position: 0, uniform, allowed };
            let sampling = Sampling {
                temperature_millionths: [1000, 700_000, 100_000_000][row % 3],
                seed: 0,
                top_k: [None, Some(1), Some(40), Some(3000)][row / 2 % 4],
                top_p_millionths: [None, Some(900_000), Some(1)][row / 8],
            };
            let softmax = Softmax::new(&graph, sampling);
            let values = softmax.decay().values();
            let table = output([(Axis(2), values.len())], Interval::new(0, 1 << 30));
            let draw = (row >= 2).then(|| Draw {
                masses: cuda.upload(&values, &table).unwrap(),
                dropped_bits: softmax.dropped_bits(),
                top_k: softmax.top_k(),
                top_p_millionths: softmax.top_p_millionths(),
                uniform,
            });
            let id = match draw {
                Some(_) => softmax.draw(logits, occasion),
                None => Decoding::Greedy.choose(model.program(), logits, occasion),
            };
            let extremes = [logits.iter().max(), logits.iter().min()].map(|end| *end.unwrap());
            wanted.push(sworn_backend::Chosen { id: id.unwrap(), extremes });
            choices.push(Choice { allowed, draw });
        }
        let found = cuda.choose(&cuda.upload(&logits, &wide).unwrap(), &choices).unwrap();
        assert_eq!(found, Some(wanted), "{vocabulary} ids");
    }
}

#[test]
fn recorded_work_repeats_for_like_inputs_while_its_tensors_last() {
    let Some(cuda) = gpu() else { return };
    let (values, table) = random(&cuda, &[(Axis::TOKEN, 9)], 20);
    let ids = |values: &[u32], limit| Ids::new(&cuda, values.into(), limit).unwrap();
    let doubled = |x: Tensor<Cuda>| {
        cuda.linear(&[(2, &x)], 0, Bits::default(), &output([(Axis::TOKEN, 2)], Interval::ALL))
    };
    let first = ids(&[0, 1], 9);
    let work = || doubled(doubled(table.slices_at(&cuda, &first)?)?);
    let replay = cuda.record(&[first.on_device()], work).unwrap().1.unwrap();
    let again = |ids: Ids<Cuda>| {
        replay(&cuda, &[ids.on_device()]).unwrap().map(|found| cuda.download(&found).unwrap())
    };
    // These would take the recording's scratch, if that were free.
    let others: Vec<_> = (0..4).map(|_| random(&cuda, &[(Axis::TOKEN, 2)], 30)).collect();
    assert_eq!(again(ids(&[8, 3], 9)), Some(vec![4 * values[8], 4 * values[3]]));
    assert!(others.iter().all(|(values, own)| cuda.download(own).unwrap() == *values));
    assert_eq!([again(ids(&[9, 3], 10)), again(ids(&[1], 9))], [None, None]);

    let from_host = cuda.record(&[], || doubled(table.slices(&cuda, &[0, 1])?));
    assert!(from_host.unwrap().1.is_none());
    drop(table);
    assert_eq!(again(ids(&[8, 3], 9)), None);
}
