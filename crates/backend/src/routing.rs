//! Mixtures of experts: each row meets only the slices of a weight that it has chosen.

use sworn_math::{Dim, Interval, Scalar, Shape};

use crate::{Algebra, FieldTensor, Forward, Label, Output, Result, Tensor};

/// The tensor `[TOKEN, choice, expert, term]` of selector·x, which is nearly all zeros, and so is
/// never stored.
pub struct Spread<'a, B: Forward> {
    /// `[TOKEN, choice, expert]`, with one 1 for each choice and zeros beside it.
    pub selector: &'a Tensor<B>,
    /// `[TOKEN, term]` or `[TOKEN, choice, term]`.
    pub x: &'a Tensor<B>,
}

impl<B: Forward> Clone for Spread<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Forward> Copy for Spread<'_, B> {}

impl<B: Forward> Spread<'_, B> {
    /// The choices of all rows. They are numbered row by row.
    pub fn choices(&self) -> usize {
        self.selector.shape.entries() / self.experts()
    }

    pub fn experts(&self) -> usize {
        self.selector.shape.dims[2].len
    }

    pub fn terms(&self) -> usize {
        self.x.shape.dims[self.x.shape.rank() - 1].len
    }

    /// How many choices have each run of x's terms in common.
    pub fn sharing(&self) -> usize {
        if self.x.shape.rank() == 2 { self.selector.shape.dims[1].len } else { 1 }
    }

    /// The row, the choice, the column and the term of a product with this weight.
    pub fn dims(&self, weight: &Tensor<B>) -> [Dim; 4] {
        match (&self.selector.shape.dims[..], &weight.shape.dims[..]) {
            (&[row, choice, _], &[_, column, term]) => [row, choice, column, term],
            _ => unreachable!("a selector and a weight of experts have three axes"),
        }
    }

    /// `[expert, term]`
    pub fn contracted_shape(&self) -> Shape {
        [self.selector, self.x].iter().filter_map(|own| own.shape.dims.last().copied()).collect()
    }

    /// Where choices are summed, a product outside these bounds is a fault, so no sum overflows.
    pub fn each_choice(&self, shape: Shape, label: Label) -> Output {
        let most = i128::MAX / self.selector.shape.dims[1].len as i128;
        Output { shape, bounds: Interval::new(-most, most), label }
    }

    /// For each expert, the choices of it. `None` for a selector that has anything else.
    pub fn routes(&self, backend: &B) -> Result<Option<Vec<Vec<usize>>>> {
        let mut routes = vec![vec![]; self.experts()];
        for (choice, run) in backend.download(self.selector)?.chunks(routes.len()).enumerate() {
            let mut set = run.iter().enumerate().filter(|(_, entry)| **entry != 0);
            let (Some((expert, 1)), None) = (set.next(), set.next()) else { return Ok(None) };
            routes[expert].push(choice);
        }
        Ok(Some(routes))
    }

    /// [`Forward::routed`] for any weight, by one einsum for each expert that its [`routes`](Self::routes) have.
    pub fn times_each_expert(
        &self,
        backend: &B,
        routes: Option<&[Vec<usize>]>,
        weight: &Tensor<B>,
        output: &Output,
    ) -> Result<Tensor<B>> {
        let Some(routes) = routes else { return self.densely_times(backend, weight, output) };
        let [row, choice, column, term] = self.dims(weight);
        let shape = [row, choice, column].into_iter().collect();
        let is_summed = !output.shape.has(choice.axis);
        let each = if is_summed { self.each_choice(shape, output.label) } else { output.clone() };
        let flat = |len, dim| -> Shape { [Dim { len, ..row }, dim].into_iter().collect() };
        let x = Tensor { shape: flat(self.choices() / self.sharing(), term), ..self.x.clone() };

        let (mut sorted, mut places) = (None, vec![0; self.choices()]);
        for (expert, choices) in (0..).zip(routes).filter(|(_, choices)| !choices.is_empty()) {
            let rows: Vec<_> =
                choices.iter().map(|choice| (choice / self.sharing()) as u32).collect();
            let mut matrix = weight.slices(backend, &[expert])?;
            matrix.shape.dims.remove(0);
            let own = Output { shape: flat(rows.len(), column), ..each.clone() };
            let own = backend.einsum(&x.slices(backend, &rows)?, &matrix, &own)?;
            sorted = Some(match sorted {
                Some(before) => backend.append(before, &own)?,
                None => own,
            });
        }
        (0..).zip(routes.iter().flatten()).for_each(|(place, choice)| places[*choice] = place);
        let sorted = sorted.expect("a selector has a choice");
        let each = Tensor { shape: each.shape, ..sorted.slices(backend, &places)? };
        if !is_summed {
            return Ok(each);
        }
        let shape = [choice].into_iter().collect();
        let ones = Output { shape, bounds: Interval::point(1), label: Label::LAST };
        backend.einsum(&each, &backend.upload(&vec![1; choice.len], &ones)?, output)
    }

    fn stored(&self, backend: &B) -> Result<Tensor<B>> {
        let dims = self.selector.shape.dims.iter().chain(self.x.shape.dims.last());
        let bounds = self.x.bounds.times(self.selector.bounds.hull(Interval::point(0)));
        let output = Output { shape: dims.copied().collect(), bounds, label: Label::LAST };
        backend.einsum(self.selector, self.x, &output)
    }

    /// [`Forward::routed`] by its definition, at the cost of all experts.
    pub(crate) fn densely_times(
        &self,
        backend: &B,
        weight: &Tensor<B>,
        output: &Output,
    ) -> Result<Tensor<B>> {
        let (stored, choices) = (self.stored(backend)?, self.selector.shape.dims[1]);
        if output.shape.has(choices.axis) {
            return backend.einsum(&stored, weight, output);
        }
        let shape = output.shape.dims.iter().copied().chain([choices]).collect();
        let each = self.each_choice(shape, output.label);
        backend.reduce(crate::Reduction::Sum, &backend.einsum(&stored, weight, &each)?, output)
    }
}

impl<B: Algebra> Spread<'_, B> {
    /// One result of [`Algebra::contract_spreads`], likewise.
    pub fn densely_contracted(&self, backend: &B, weights: &[Scalar]) -> Result<FieldTensor<B>> {
        let mut flat = self.stored(backend)?;
        flat.shape.dims.remove(1);
        flat.shape.dims[0].len = self.choices();
        let weights = [(flat.shape.dims[0].axis, weights.to_vec())];
        Ok(backend.contract(&[&flat], &weights)?.swap_remove(0))
    }
}

/// [`Forward::top_k`] for a back end that has no way of its own.
pub(crate) fn top_k_on_host<B: Forward>(
    backend: &B,
    x: &Tensor<B>,
    output: &Output,
) -> Result<Tensor<B>> {
    let [choices, places] = output.shape.dims.last_chunk().expect("it has both").map(|dim| dim.len);
    let (mut selector, mut order) = (vec![0i8; output.shape.entries()], Vec::from_iter(0..places));
    for (run, own) in backend.download(x)?.chunks(places).zip(selector.chunks_mut(choices * places))
    {
        order.sort_unstable_by_key(|place| (std::cmp::Reverse(run[*place]), *place));
        own.chunks_mut(places).zip(&order).for_each(|(choice, place)| choice[*place] = 1);
    }
    backend.upload(&selector, output)
}
