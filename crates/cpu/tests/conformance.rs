//! Each set of kernels agrees with the plain back end.

use sworn_cpu::Cpu;

/// With more threads than most test machines have cores, so that work is split unevenly.
fn threaded(cpu: Cpu) -> Option<Cpu> {
    // Only the first test to get here builds the pool.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(5).build_global();
    Some(cpu)
}

mod fastest {
    use super::*;

    sworn_conformance::forward_tests!(threaded(Cpu::new()));
    sworn_conformance::algebra_tests!(threaded(Cpu::new()));
}

/// Skipped where it is the fastest.
mod between {
    use super::*;

    fn cpu() -> Option<Cpu> {
        Cpu::all().nth(1).filter(|_| Cpu::all().count() > 2).and_then(threaded)
    }

    sworn_conformance::forward_tests!(cpu());
    sworn_conformance::algebra_tests!(cpu());
}

mod portable {
    use super::*;

    sworn_conformance::forward_tests!(threaded(Cpu::portable()));
    sworn_conformance::algebra_tests!(threaded(Cpu::portable()));
}
