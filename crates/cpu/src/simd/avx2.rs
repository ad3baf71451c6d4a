//! AVX2, to which the compiler vectorises the forward pass. Field arithmetic stays portable.

/// Proof that this processor has it.
#[derive(Clone, Copy)]
pub struct Detected(());

impl Detected {
    pub fn new() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2")).then_some(Self(()))
    }

    #[inline(always)]
    pub fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        // SAFETY: `self` exists only if the features were detected.
        unsafe { with_features(kernel) }
    }
}

#[target_feature(enable = "avx2,bmi2")]
fn with_features<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}
