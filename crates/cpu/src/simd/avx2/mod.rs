//! The primitives in AVX2, with FMA.

mod dot;
mod lanes;

pub use lanes::Four;

/// Proof that this processor has every feature that the module uses.
#[derive(Clone, Copy)]
pub struct Detected(());

impl Detected {
    pub fn new() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi2");
        has_all.then_some(Self(()))
    }

    #[inline(always)]
    pub fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        // SAFETY: `self` exists only if the features were detected.
        unsafe { with_features(kernel) }
    }
}

#[target_feature(enable = "avx2,fma,bmi2")]
fn with_features<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}
