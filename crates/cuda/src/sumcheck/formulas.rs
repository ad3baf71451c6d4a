//! Columns as affine functions of integer tensors: the twins of `sumcheck/formulas.cuh`.

use sworn_backend::{Result, Tensor};
use sworn_math::Scalar;
use sworn_math::field::ZERO;

use super::columns::Columns;
use super::constants::{Element, SIGN_BIT, TWO_WORDS, WORD};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, constant};
use crate::tensor::{TensorView, TileMap, TileMapView};

const EXPAND: Kernel<ExpandArguments> = Kernel::new("sumcheck/expand.cu", "expand_formulas");

const MOST_COLUMNS: usize = constant!("sumcheck/formulas.cuh", MOST_COLUMNS);
const MOST_TERMS: usize = constant!("sumcheck/formulas.cuh", MOST_TERMS);

#[derive(Clone)]
pub enum Integer {
    Entry(Tensor<Cuda>),
    /// An offset in a tensor of this many entries.
    Offset(usize),
}

/// `factor` · integer, and `at_zero` more where the integer is zero.
#[derive(Clone)]
pub struct Multiple {
    pub factor: Scalar,
    pub at_zero: Scalar,
    pub integer: Integer,
}

impl Multiple {
    pub fn new(factor: Scalar, integer: Integer) -> Self {
        Self { factor, at_zero: ZERO, integer }
    }
}

/// `constant` plus the terms where there is an entry, and `padding` elsewhere.
#[derive(Clone, Default)]
pub struct Affine {
    pub constant: Scalar,
    pub terms: Vec<Multiple>,
    pub padding: Scalar,
    /// If not null, these are the entries, and the rest is zero.
    pub fields: Pointer<Scalar>,
}

impl Affine {
    /// `self` + `factor` · `other`, for integers.
    pub fn plus(&self, factor: Scalar, other: &Self) -> Self {
        let scaled = other.terms.iter().map(|term| Multiple {
            factor: factor * term.factor,
            at_zero: factor * term.at_zero,
            integer: term.integer.clone(),
        });
        Self {
            constant: self.constant + factor * other.constant,
            terms: self.terms.iter().cloned().chain(scaled).collect(),
            padding: self.padding + factor * other.padding,
            fields: Pointer::NULL,
        }
    }
}

/// A run of tiles with the same columns.
pub struct Recipe {
    pub columns: Vec<Affine>,
    /// For the even columns and for the odd ones.
    pub maps: [TileMap; 2],
    pub tiles: usize,
    /// For leaves: every one that exists has p = 1.
    pub has_unit_numerators: bool,
}

#[derive(Clone, Copy)]
#[repr(u32)]
enum WordKind {
    OfEntry,
    OfOffset,
    IsPadding,
}

#[derive(Clone, Copy)]
#[repr(u32)]
enum Role {
    Plain,
    Gate,
    Flag,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Term {
    coefficient: Element,
    tensor: TensorView,
    kind: WordKind,
    index: u32,
    bias: u32,
    role: Role,
}

impl Term {
    fn new(coefficient: Scalar, tensor: TensorView, kind: WordKind) -> Self {
        Self {
            coefficient: Element(coefficient),
            tensor,
            kind,
            index: 0,
            bias: 0,
            role: Role::Plain,
        }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Formula {
    constant: Element,
    fields: Pointer<Scalar>,
    first_term: u32,
    end_if_full: u32,
    end: u32,
}

impl Formula {
    /// Appends a term for each word of each integer.
    fn new(affine: &Affine, terms: &mut Vec<Term>) -> Self {
        let (mut constant, first_term) = (affine.constant * TWO_WORDS, terms.len() as u32);
        for Multiple { factor, at_zero, integer } in &affine.terms {
            let (tensor, kind, bits) = match integer {
                Integer::Entry(tensor) => {
                    let view = TensorView::of(tensor);
                    let stored_bits = (8 * view.storage.bytes() as u32).max(32);
                    (view, WordKind::OfEntry, tensor.bounds.signed_bits().min(stored_bits))
                }
                Integer::Offset(entries) => {
                    (TensorView::default(), WordKind::OfOffset, entries.max(&1).ilog2() + 2)
                }
            };
            let (mut coefficient, top) = (*factor * TWO_WORDS, bits.saturating_sub(1) / 32);
            for index in 0..top {
                terms.push(Term { index, ..Term::new(coefficient, tensor, kind) });
                coefficient *= WORD;
            }
            constant -= coefficient * SIGN_BIT;
            let word = Term { index: top, bias: 1 << 31, ..Term::new(coefficient, tensor, kind) };
            if *at_zero == ZERO {
                terms.push(word);
            } else {
                let flag = Term { coefficient: Element(*at_zero * TWO_WORDS), bias: 0, ..word };
                terms
                    .extend([Term { role: Role::Gate, ..word }, Term { role: Role::Flag, ..flag }]);
            }
        }
        let end_if_full = terms.len() as u32;
        // The integers read as zero at padding.
        if affine.padding != affine.constant {
            let coefficient = (affine.padding - affine.constant) * TWO_WORDS;
            terms.push(Term::new(coefficient, TensorView::default(), WordKind::IsPadding));
        }
        let (constant, end) = (Element(constant), terms.len() as u32);
        Self { constant, fields: affine.fields, first_term, end_if_full, end }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Source {
    formulas: [Formula; MOST_COLUMNS],
    maps: [TileMapView; 2],
    first_tile: u32,
    first_term: u32,
    terms: u32,
    has_unit_numerators: u32,
}

/// The twin of `Formulas`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FormulasView {
    sources: Pointer<Source>,
    terms: Pointer<Term>,
    tile_sources: Pointer<u32>,
    columns: u32,
    odd_start: u32,
}

#[repr(C)]
struct ExpandArguments {
    formulas: FormulasView,
    target: Columns,
    entries: u64,
}

/// Which positions of its map's tiles a column has.
#[derive(Clone, Copy)]
pub enum Span {
    Whole,
    /// The lower half for even columns, and the upper half for odd ones.
    Halves,
}

pub struct Formulas {
    sources: DeviceArray<Source>,
    terms: DeviceArray<Term>,
    tile_sources: DeviceArray<u32>,
    pub columns: usize,
    /// Of the columns.
    pub tile_bits: usize,
    span: Span,
    /// Whether any recipe has pairs with a band.
    pub is_banded: bool,
    /// They keep the tensors and the maps alive.
    _recipes: Vec<Recipe>,
}

impl Formulas {
    /// The recipes all have `columns` columns, and maps with tiles of 2^`map_bits`.
    pub fn new(
        cuda: &Cuda,
        recipes: Vec<Recipe>,
        columns: usize,
        map_bits: usize,
        span: Span,
    ) -> Result<Self> {
        let (mut sources, mut terms, mut tile_sources) = (Vec::new(), Vec::new(), Vec::new());
        for (number, recipe) in recipes.iter().enumerate() {
            assert_eq!(recipe.columns.len(), columns);
            let has_length = |map: &TileMap| map.view.tile_bits as usize == map_bits;
            assert!(recipe.maps.iter().all(has_length), "all tiles have one length");
            let (mut formulas, mut own) = ([Formula::default(); MOST_COLUMNS], Vec::new());
            for (formula, affine) in formulas.iter_mut().zip(&recipe.columns) {
                *formula = Formula::new(affine, &mut own);
            }
            assert!(own.len() <= MOST_TERMS);
            sources.push(Source {
                formulas,
                maps: recipe.maps.each_ref().map(|map| map.view),
                first_tile: tile_sources.len() as u32,
                first_term: terms.len() as u32,
                terms: own.len() as u32,
                has_unit_numerators: recipe.has_unit_numerators.into(),
            });
            terms.extend(own);
            tile_sources.extend(std::iter::repeat_n(number as u32, recipe.tiles));
        }
        Ok(Self {
            sources: cuda.to_device(&sources)?,
            terms: cuda.to_device(&terms)?,
            tile_sources: cuda.to_device(&tile_sources)?,
            columns,
            tile_bits: map_bits - usize::from(matches!(span, Span::Halves)),
            span,
            is_banded: sources.iter().any(|source| source.maps[0].pairs.is_banded()),
            _recipes: recipes,
        })
    }

    pub fn tiles(&self) -> usize {
        self.tile_sources.len()
    }

    pub fn view(&self) -> FormulasView {
        FormulasView {
            sources: self.sources.pointer(),
            terms: self.terms.pointer(),
            tile_sources: self.tile_sources.pointer(),
            columns: self.columns as u32,
            odd_start: u32::from(matches!(self.span, Span::Halves)) << self.tile_bits,
        }
    }

    /// Stores every entry, column after column.
    ///
    /// # Safety
    /// The field elements that the recipes point to must be alive.
    pub unsafe fn expand(&self, cuda: &Cuda) -> Result<(DeviceArray<Scalar>, Columns)> {
        let (memory, target) = Columns::allocate(cuda, self.columns, self.tiles(), self.tile_bits)?;
        let entries = self.tiles() << self.tile_bits;
        let arguments = ExpandArguments { formulas: self.view(), target, entries: entries as u64 };
        let grid = Grid::covering(entries, 256).times(self.columns, 1);
        // SAFETY: `self` holds the integers, and there is room for each entry.
        unsafe { cuda.launch(&EXPAND, grid, &arguments) }?;
        Ok((memory, target))
    }
}
