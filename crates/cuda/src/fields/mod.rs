//! Field tensors, and the passes that make them from integer tensors.

mod contract;
mod factors;
mod spread;
mod tiles;
mod vectors;
mod weighted;

use sworn_backend::{FieldTensor, Result};
use sworn_math::{Scalar, Shape};

use crate::Cuda;
use crate::runtime::DeviceArray;

/// Elements of 32 bytes in Montgomery form, as arkworks stores them.
pub type FieldBuffer = DeviceArray<Scalar>;

pub type Fields = FieldTensor<Cuda>;

impl Cuda {
    pub(crate) fn upload_fields(&self, values: &[Scalar], shape: &Shape) -> Result<Fields> {
        assert_eq!(values.len(), shape.entries());
        Ok(Fields { shape: shape.clone(), buffer: self.to_device(values)? })
    }
}
