//! Typed addresses, for kernels' arguments.

use std::marker::PhantomData;

/// An address on the device: `T*` in a kernel.
#[repr(transparent)]
pub struct Pointer<T>(u64, PhantomData<fn() -> T>);

impl<T> Clone for Pointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Pointer<T> {}

impl<T> Default for Pointer<T> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<T> Pointer<T> {
    pub const NULL: Self = Self::at(0);

    pub(super) const fn at(address: u64) -> Self {
        Self(address, PhantomData)
    }

    pub fn address(self) -> u64 {
        self.0
    }

    /// The address `count` elements further.
    pub fn offset(self, count: usize) -> Self {
        Self::at(self.0 + (count * size_of::<T>()) as u64)
    }

    pub fn cast<U>(self) -> Pointer<U> {
        Pointer::at(self.0)
    }
}
