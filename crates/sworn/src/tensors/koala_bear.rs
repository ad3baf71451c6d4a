//! KoalaBear's tensors, which are plain vectors on a CPU.

use sworn_backend::Result;
#[cfg(feature = "cuda")]
use sworn_cuda::KoalaBearArray;

use super::element::{Array, Contracted, Hardware, Stored, room_for, zeros};
use super::{KoalaBear, KoalaBearExtension};
use crate::Device;

fn copy_on_host<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    let mut copy = room_for(values.len())?;
    copy.extend_from_slice(values);
    Ok(copy)
}

macro_rules! stored {
    ($($element:ty),*) => {$(
        impl Stored for $element {
            fn store(device: &Device, values: &[Self]) -> Result<Array> {
                match Hardware::of(device) {
                    Hardware::Cpu(_) => copy_on_host(values).map(Array::new),
                    #[cfg(feature = "cuda")]
                    Hardware::Cuda(cuda) => KoalaBearArray::upload(cuda, values).map(Array::new),
                }
            }

            fn read(device: &Device, array: &Array) -> Result<Vec<Self>> {
                match Hardware::of(device) {
                    Hardware::Cpu(_) => copy_on_host(array.contents::<Vec<Self>>()),
                    #[cfg(feature = "cuda")]
                    Hardware::Cuda(cuda) => array.contents::<KoalaBearArray<Self>>().download(cuda),
                }
            }
        }
    )*};
}
stored!(KoalaBear, KoalaBearExtension);

macro_rules! contracted {
    ($($entry:ty => $scalar:ty),*) => {$(
        impl Contracted<$scalar> for $entry {
            fn dot(
                device: &Device,
                entries: &Array,
                lens: [usize; 3],
                scalars: &Array,
            ) -> Result<Array> {
                match Hardware::of(device) {
                    Hardware::Cpu(_) => {
                        let [outer, len, inner] = lens;
                        let entries = entries.contents::<Vec<Self>>();
                        let scalars = &scalars.contents::<Vec<$scalar>>()[..len];
                        let mut sums = zeros(outer * inner)?;
                        sworn_cpu::add_dots_along(entries, scalars, inner, &mut sums);
                        Ok(Array::new(sums))
                    }
                    #[cfg(feature = "cuda")]
                    Hardware::Cuda(cuda) => {
                        let entries = entries.contents::<KoalaBearArray<Self>>();
                        entries.dot_along::<$scalar>(cuda, lens, scalars.contents()).map(Array::new)
                    }
                }
            }
        }
    )*};
}
contracted!(
    KoalaBear => KoalaBear,
    KoalaBear => KoalaBearExtension,
    KoalaBearExtension => KoalaBearExtension
);
