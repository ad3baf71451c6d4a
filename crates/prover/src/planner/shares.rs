//! Divides a program's stages among workers.

use std::ops::Range;

/// So many runs of stages, none of them empty, of which the dearest is as cheap as it can be.
pub(super) fn divide(costs: &[usize], workers: usize) -> Vec<Range<usize>> {
    let (mut low, mut high) = (costs.iter().copied().fold(0, usize::max), costs.iter().sum());
    while low < high {
        let middle = low.midpoint(high);
        if fill(costs, workers, middle).len() <= workers {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    fill(costs, workers, low)
}

/// Fills each run up to a cost, but leaves a stage for each later worker.
fn fill(costs: &[usize], workers: usize, most: usize) -> Vec<Range<usize>> {
    let (mut runs, mut filled) = (Vec::<Range<usize>>::new(), 0);
    for (stage, cost) in costs.iter().enumerate() {
        let is_spare = runs.len() + (costs.len() - stage) > workers;
        filled += cost;
        match runs.last_mut() {
            Some(run) if is_spare && filled <= most => run.end += 1,
            _ => {
                runs.push(stage..stage + 1);
                filled = *cost;
            }
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_worker_has_a_stage_and_the_dearest_run_is_cheapest() {
        assert_eq!(divide(&[1, 4, 4, 4, 4, 9], 2), [0..4, 4..6]);
        assert_eq!(divide(&[1, 4, 4, 4, 4, 9], 3), [0..3, 3..5, 5..6]);
        assert_eq!(divide(&[1, 1, 1, 90], 3), [0..2, 2..3, 3..4]);
        assert_eq!(divide(&[90, 1, 1], 3), [0..1, 1..2, 2..3]);
    }
}
