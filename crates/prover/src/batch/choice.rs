//! Picks a token for each row of logits, on the device where that can.

use rayon::prelude::*;
use sworn_backend::{Algebra, Choice, Chosen, Draw, Tensor};
use sworn_program::{Decoding, Occasion, Softmax, Version};
use sworn_verifier::Statement;

use crate::key::Circumstances;
use crate::{Key, Prover, Result};

/// Does `work` on this thread, and meanwhile finds each text's circumstances. A constraint's new state
/// takes a walk of the vocabulary, which is as long as a small model's step.
pub(super) fn circumstances_during<T>(
    key: &Key,
    texts: &[&Statement],
    work: impl FnOnce() -> T,
) -> (Vec<Result<Circumstances>>, T) {
    let mut all = Vec::new();
    let done = rayon::in_place_scope(|scope| {
        let of_text = |text: &&Statement| key.circumstances(text.rule(), &text.tokens);
        let all = &mut all;
        scope.spawn(move |_| all.par_extend(texts.par_iter().map(of_text)));
        work()
    });
    (all, done)
}

/// Row i of the logits follows text i.
pub(super) fn tokens<B: Algebra>(
    prover: &Prover<B>,
    texts: &[&Statement],
    circumstances: Vec<Result<Circumstances>>,
    logits: &Tensor<B>,
) -> Result<Vec<Result<u32>>> {
    let (key, backend, program) = (&*prover.key, prover.backend(), prover.program());
    let chosen = match B::HAS_OWN_MEMORY {
        true => on_device(prover, texts, &circumstances, logits)?,
        false => None,
    };
    // The best and the worst logit decide whether all are in range.
    let is_fit = |chosen: &&Chosen| {
        Decoding::Greedy.choose(program, &chosen.extremes, Occasion::default()).is_some()
    };
    let on_device = |row: usize| chosen.as_ref()?.get(row).filter(is_fit).map(|own| own.id);

    let rest: Vec<_> =
        (0..texts.len() as u32).filter(|row| on_device(*row as usize).is_none()).collect();
    let mut downloaded = Vec::new();
    if !rest.is_empty() {
        downloaded = backend.download(&logits.slices(backend, &rest)?)?;
    }
    let len = logits.shape.dims[1].len;
    let choose = |(row, circumstances): (usize, Result<Circumstances>)| {
        let circumstances = circumstances?;
        on_device(row).map(Ok).unwrap_or_else(|| {
            let place = rest.partition_point(|before| (*before as usize) < row);
            key.choose_in(&circumstances, texts[row].decoding, &downloaded[place * len..][..len])
        })
    };
    Ok(circumstances.into_par_iter().enumerate().map(choose).collect())
}

fn on_device<B: Algebra>(
    prover: &Prover<B>,
    texts: &[&Statement],
    circumstances: &[Result<Circumstances>],
    logits: &Tensor<B>,
) -> Result<Option<Vec<Chosen>>> {
    let (program, mut choices) = (prover.program(), Vec::new());
    for (text, circumstances) in texts.iter().zip(circumstances) {
        let occasion = circumstances.as_ref().map(Circumstances::occasion).unwrap_or_default();
        let draw = match text.decoding {
            Decoding::Greedy => None,
            Decoding::Sample(_) if program.version() == Version::One => return Ok(None),
            Decoding::Sample(sampling) => {
                let softmax = Softmax::new(program.graph(), sampling);
                Some(draw(softmax, prover.short_table(softmax.decay())?, occasion.uniform))
            }
        };
        choices.push(Choice { allowed: occasion.allowed, draw });
    }
    Ok(prover.backend.choose(logits, &choices)?)
}

fn draw<B: Algebra>(softmax: Softmax, masses: Tensor<B>, uniform: u32) -> Draw<B> {
    let (top_k, top_p_millionths) = (softmax.top_k(), softmax.top_p_millionths());
    Draw { masses, dropped_bits: softmax.dropped_bits(), top_k, top_p_millionths, uniform }
}
