//! Checks of `Forward`.

pub mod chain;
pub mod delta_rule;
pub mod einsum;
pub mod entrywise;
pub mod faults;
pub mod routing;
pub mod stores;
pub mod transfer;

/// Compares an operation that takes `$output`: first into 128 bits, then into the narrowest bounds
/// that hold the result, and then into bounds that miss its highest entry, which is a fault.
macro_rules! agree_at_all_widths {
    ($backend:expr, $case:expr, $shape:expr, |$device:ident, $output:ident| $body:expr) => {{
        use sworn_math::Interval;
        use $crate::compare::{agree, integers};
        use $crate::inputs::output;

        let (case, shape) = ($case, $shape);
        let $output = &output(&shape, Interval::ALL);
        let expected = agree!($backend, case, |$device| integers($device, $body));
        if expected.fault.is_none() {
            let $device = $backend;
            let tight = Interval::around(expected.values.iter().copied());
            let $output = &output(&shape, tight);
            integers($device, $body).assert_is(&expected, &format!("{case}, into {tight:?}"));
            if tight.high > 0 {
                let $output = &output(&shape, Interval::new(tight.low, tight.high - 1));
                let fault = integers($device, $body).fault;
                assert_eq!(fault, Some($output.label), "an entry out of bounds in {case}");
            }
        }
    }};
}
use agree_at_all_widths;
