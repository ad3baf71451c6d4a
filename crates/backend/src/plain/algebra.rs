//! Each operation of the proof, on whole tiles.

use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint};
use curve25519_dalek::traits::VartimeMultiscalarMul;
use sworn_math::field::{self, ONE, ZERO};
use sworn_math::multilinear::eq_table;
use sworn_math::{Axis, Cut, Encoding, Index, Scalar, Shape, Tiling};

use super::{Plain, entry};
use crate::{
    Algebra, FieldTensor, LeafColumn, Operand, Regrouping, Result, RoundSums, Tensor, TileWeights,
};

type Fields = FieldTensor<Plain>;
type Tile<T> = Vec<T>;

pub struct Generators {
    points: Vec<RistrettoPoint>,
    blinding: RistrettoPoint,
}

pub struct Tables {
    columns: Vec<Vec<Tile<Scalar>>>,
    tile_weights: Vec<Scalar>,
    needs_one: bool,
}

impl Tables {
    fn fold(&mut self, challenge: Option<Scalar>) {
        let Some(challenge) = challenge else { return };
        for tile in self.columns.iter_mut().flatten() {
            *tile =
                halves(tile).map(|(lower, upper)| lower + challenge * (upper - lower)).collect();
        }
    }

    fn sum_at(&self, top: Scalar, point: &[Scalar]) -> Scalar {
        let eq = eq_table(point, 1 << point.len());
        let line = |(lower, upper): (Scalar, Scalar)| lower + top * (upper - lower);
        let mut sum = ZERO;
        for [a, b] in self.columns.as_chunks().0 {
            for ((a, b), weight) in a.iter().zip(b).zip(&self.tile_weights) {
                let products = halves(a).zip(halves(b)).map(|(a, b)| line(a) * line(b));
                sum += *weight * field::dot(&products.collect::<Vec<_>>(), &eq);
            }
        }
        sum
    }
}

fn halves<T: Copy>(tile: &[T]) -> impl Iterator<Item = (T, T)> {
    let (lower, upper) = tile.split_at(tile.len() / 2);
    lower.iter().copied().zip(upper.iter().copied())
}

fn tiles<T>(tiling: &Tiling, value: impl Fn(&Index) -> T) -> Vec<Tile<T>> {
    let positions = 0..1 << tiling.tile_bits();
    let tile = |origin| positions.clone().map(|at| value(&tiling.index(&origin, at))).collect();
    tiling.origins().map(tile).collect()
}

fn operand_tiles(operand: &Operand<Plain>, tiling: &Tiling) -> Vec<Tile<Scalar>> {
    tiles(tiling, |index| {
        let value = match operand {
            Operand::Integers(tensor) => {
                entry(&tensor.shape, &tensor.buffer, &tiling.shape, index).map(Scalar::from)
            }
            Operand::Fields(tensor) => entry(&tensor.shape, &tensor.buffer, &tiling.shape, index),
        };
        value.unwrap_or(ZERO)
    })
}

fn leaves(column: &LeafColumn<Plain>, beta: Scalar) -> Vec<Tile<[Scalar; 2]>> {
    tiles(column.tiling, |index| {
        let Some(offset) = column.tiling.shape.offset(index) else { return [ZERO, ONE] };
        let read = |tensor: Option<&Tensor<Plain>>, default: i128| {
            Scalar::from(tensor.map_or(default, |tensor| tensor.buffer[offset]))
        };
        let x = read(column.x, offset as i128);
        let key = x + beta * read(column.y, 0) + if x == ZERO { column.at_zero } else { ZERO };
        [-read(column.counts, -1), column.base - key]
    })
}

impl Algebra for Plain {
    type FieldBuffer = Vec<Scalar>;
    type Generators = Generators;
    type Tables = Tables;
    /// The levels, the leaves first.
    type Tree = Vec<Vec<Tile<[Scalar; 2]>>>;

    fn generators(&self, points: &[Encoding], blinding: &Encoding) -> Result<Generators> {
        let decode = |point: &Encoding| {
            CompressedRistretto(*point).decompress().expect("generators are group elements")
        };
        Ok(Generators { points: points.iter().map(decode).collect(), blinding: decode(blinding) })
    }

    fn commit_tiles(
        &self,
        generators: &Generators,
        tensors: &[(&Tensor<Self>, &Tiling)],
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>> {
        let tiles: Vec<_> = tensors
            .iter()
            .flat_map(|(tensor, tiling)| operand_tiles(&Operand::Integers(tensor), tiling))
            .collect();
        let vectors: Vec<_> = tiles.iter().map(Vec::as_slice).zip(blinders.to_vec()).collect();
        self.commit_vectors(generators, &vectors)
    }

    fn commit_vectors(
        &self,
        generators: &Generators,
        vectors: &[(&[Scalar], Scalar)],
    ) -> Result<Vec<Encoding>> {
        let commit = |(values, blinder): &(&[Scalar], Scalar)| {
            let scalars = values.iter().chain([blinder]).map(|value| {
                curve25519_dalek::Scalar::from_bytes_mod_order(field::to_bytes(*value))
            });
            let points = generators.points[..values.len()].iter().chain([&generators.blinding]);
            RistrettoPoint::vartime_multiscalar_mul(scalars, points).compress().0
        };
        Ok(vectors.iter().map(commit).collect())
    }

    fn upload_fields(&self, values: &[Scalar], shape: &Shape) -> Result<Fields> {
        Ok(FieldTensor { shape: shape.clone(), buffer: values.to_vec() })
    }

    fn download_sum(&self, terms: &[(Scalar, &Fields)]) -> Result<Vec<Scalar>> {
        let sum = |at: usize| terms.iter().map(|(factor, term)| term.buffer[at] * factor).sum();
        Ok((0..terms[0].1.shape.entries()).map(sum).collect())
    }

    fn contract(
        &self,
        tensors: &[&Tensor<Self>],
        weights: &[(Axis, Vec<Scalar>)],
    ) -> Result<Vec<Fields>> {
        let contract = |tensor: &&Tensor<Self>| {
            let shape =
                tensor.shape.filter(|axis| weights.iter().all(|(summed, _)| *summed != axis));
            let mut buffer = vec![ZERO; shape.entries()];
            for (index, value) in tensor.shape.indices().zip(tensor.buffer.iter()) {
                let weight: Scalar = weights
                    .iter()
                    .map(|(axis, weights)| weights[index[tensor.shape.position(*axis).unwrap()]])
                    .product();
                let offset = shape.offset(&shape.project(&tensor.shape, &index)).unwrap();
                buffer[offset] += weight * Scalar::from(*value);
            }
            FieldTensor { shape, buffer }
        };
        Ok(tensors.iter().map(contract).collect())
    }

    fn running_sums(
        &self,
        tensors: Vec<Fields>,
        weights: &[Scalar],
        pairs: &Shape,
    ) -> Result<Vec<Fields>> {
        let sums = |tensor: Fields| {
            let shape = pairs.rows_in_place_of_columns(&tensor.shape);
            let slice = shape.entries() / pairs.rows();
            let sum = |at: usize| {
                let reach = pairs.reach(at / slice);
                reach.map(|j| weights[j] * tensor.buffer[j * slice + at % slice]).sum()
            };
            FieldTensor { buffer: (0..shape.entries()).map(sum).collect(), shape }
        };
        Ok(tensors.into_iter().map(sums).collect())
    }

    fn sum_tiles(
        &self,
        tensors: &[(Scalar, &Tensor<Self>)],
        tiling: &Tiling,
        tiles: &[(usize, Scalar)],
        row: &Shape,
    ) -> Result<Fields> {
        let mut sums = vec![ZERO; row.entries()];
        for (factor, tensor) in tensors {
            let all = operand_tiles(&Operand::Integers(tensor), tiling);
            for (tile, weight) in tiles {
                for (sum, value) in sums.iter_mut().zip(&all[*tile]) {
                    *sum += *factor * weight * value;
                }
            }
        }
        self.upload_fields(&sums, row)
    }

    fn outer_product(&self, factors: &[Vec<Scalar>], cut: &Cut, row: &Shape) -> Result<Fields> {
        let mut product = factors.iter().fold(vec![ONE], |product, factor| {
            product.iter().flat_map(|left| factor.iter().map(move |right| *left * right)).collect()
        });
        if let [.., rows, columns] = factors {
            for (at, value) in product.iter_mut().enumerate() {
                let (i, j) = (at / columns.len() % rows.len(), at % columns.len());
                if !cut.columns(i, columns.len()).contains(&j) {
                    *value = ZERO;
                }
            }
        }
        product.resize(row.entries(), ZERO);
        self.upload_fields(&product, row)
    }

    fn product_tables(
        &self,
        factors: &[[Operand<Self>; 2]],
        tiling: &Tiling,
        tile_weights: &TileWeights,
    ) -> Result<Tables> {
        let column = |side: usize| {
            factors.iter().flat_map(|pair| operand_tiles(&pair[side], tiling)).collect()
        };
        Ok(Tables {
            columns: vec![column(0), column(1)],
            tile_weights: tile_weights.to_vec(),
            needs_one: true,
        })
    }

    fn fraction_tree(
        &self,
        columns: &[LeafColumn<Self>],
        beta: Scalar,
    ) -> Result<(Self::Tree, Vec<[Scalar; 2]>)> {
        let mut level: Vec<_> = columns.iter().flat_map(|column| leaves(column, beta)).collect();
        let mut levels = Vec::new();
        while level[0].len() > 1 {
            let above = level.iter().map(|tile| {
                halves(tile).map(|([p0, q0], [p1, q1])| [p0 * q1 + p1 * q0, q0 * q1]).collect()
            });
            let above = above.collect();
            levels.push(std::mem::replace(&mut level, above));
        }
        Ok((levels, level.concat()))
    }

    fn next_level(
        &self,
        tree: &mut Self::Tree,
        lambda: Scalar,
        tile_weights: &TileWeights,
    ) -> Result<Tables> {
        let level = tree.pop().expect("the leaves are the last level");
        let column = |column: usize| {
            let pick = |([p0, q0], [p1, q1]): ([Scalar; 2], [Scalar; 2])| {
                [p0, q1, q0, p1 + lambda * q1][column]
            };
            level.iter().map(|tile| halves(tile).map(pick).collect()).collect()
        };
        Ok(Tables {
            columns: (0..4).map(column).collect(),
            tile_weights: tile_weights.to_vec(),
            needs_one: false,
        })
    }

    fn upload_level(
        &self,
        level: &[[[Scalar; 2]; 2]],
        lambda: Scalar,
        tile_weights: &TileWeights,
    ) -> Result<Option<Tables>> {
        let mut tree = vec![level.iter().map(Vec::from).collect()];
        self.next_level(&mut tree, lambda, tile_weights).map(Some)
    }

    fn round(
        &self,
        tables: &mut Tables,
        challenge: Option<Scalar>,
        point: &[Scalar],
    ) -> Result<RoundSums> {
        tables.fold(challenge);
        let [at_zero, at_one, at_minus_one] = [ZERO, ONE, -ONE].map(|x| tables.sum_at(x, point));
        Ok(RoundSums {
            at_zero,
            at_one: std::mem::take(&mut tables.needs_one).then_some(at_one),
            quadratic: (at_one + at_minus_one) * field::HALF - at_zero,
        })
    }

    fn regroup(
        &self,
        tables: &mut Tables,
        challenge: Option<Scalar>,
        &Regrouping { sources, missing, tile_weights }: &Regrouping,
    ) -> Result<bool> {
        tables.fold(challenge);
        for (column, missing) in tables.columns.iter_mut().zip(missing) {
            let entry = |source: &u32| match *source {
                Regrouping::NO_TILE => *missing,
                tile => column[tile as usize][0],
            };
            let tiles = sources.chunks(sources.len() / tile_weights.len());
            *column = tiles.map(|tile| tile.iter().map(entry).collect()).collect();
        }
        tables.tile_weights = tile_weights.to_vec();
        Ok(true)
    }

    fn finish(&self, mut tables: Tables, challenge: Option<Scalar>) -> Result<Vec<Vec<Scalar>>> {
        tables.fold(challenge);
        Ok(tables.columns.iter().map(|column| column.concat()).collect())
    }
}
