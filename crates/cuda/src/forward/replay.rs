//! Runs a recorded graph on other inputs.

use sworn_backend::{Replay, Tensor};

use crate::Cuda;
use crate::runtime::Graph;

pub fn new(graph: Graph, inputs: &[&Tensor<Cuda>], result: &Tensor<Cuda>) -> Replay<Cuda> {
    let (own, result) = (Vec::from_iter(inputs.iter().copied().cloned()), result.clone());
    Box::new(move |_, inputs| {
        // The kernels were chosen, and shown to stay within their arrays, by these alone.
        let is_like = |(own, new): (&Tensor<Cuda>, &&Tensor<Cuda>)| {
            (&own.shape, own.bounds, own.buffer.storage)
                == (&new.shape, new.bounds, new.buffer.storage)
                && own.buffer.scaling.is_none()
        };
        if own.len() != inputs.len() || !own.iter().zip(inputs).all(is_like) {
            return Ok(None);
        }
        for (own, new) in own.iter().zip(inputs) {
            let bytes = own.shape.entries() * own.buffer.storage.bytes();
            own.buffer.bytes.copy_from(&new.buffer.bytes, bytes)?;
        }
        Ok(graph.launch()?.then(|| result.clone()))
    })
}
