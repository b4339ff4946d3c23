//! Sixteen optimisers that share each evaluation, one for each lane of the parameters.
//!
//! One optimiser on the sum of the lanes' objectives would need several times the iterations.

use super::{Lbfgs, Penalty, Settings, Stop};
use crate::lattice::LANES;
use crate::lattice::rows::Aligned;
use crate::{Result, parallel};

/// The rows that move between the lanes and the optimisers at a time; they fit the nearest cache.
const TILE: usize = 256;

/// Minimises each lane's loss and penalty from 0, and gives the rows of parameters, and whether
/// the iterations ran out in any lane.
pub fn minimize_each(
    penalty: &Penalty,
    settings: &Settings,
    mut losses: impl FnMut(&[f32], &mut [f32]) -> Result<[f64; LANES]>,
) -> Result<(Aligned, bool)> {
    let length = (penalty.l2.len() / LANES).next_multiple_of(LANES);
    let [mut x, mut gradient] = [(); 2].map(|()| Aligned::zeros(penalty.l2.len()));
    let first = losses(&x, &mut gradient)?;
    let optimisers = parallel::map(0..LANES, |lane| {
        let own = |rows: &[f32]| {
            let mut own = vec![0.0; if rows.is_empty() { 0 } else { length }];
            read_lane(rows, lane, &mut own);
            own
        };
        let penalty = Penalty { l1: own(&penalty.l1), l2: own(&penalty.l2) };
        let mut loss = |_: &[f32], own: &mut [f32]| {
            read_lane(&gradient, lane, own);
            Ok(first[lane])
        };
        let mut lbfgs =
            Lbfgs::new(Aligned::zeros(length), penalty, settings.num_memories, &mut loss)?;
        let trial = lbfgs.rule_met(settings).is_none().then(|| lbfgs.propose()).flatten();
        Ok((lbfgs, trial))
    });
    let mut optimisers = optimisers.into_iter().collect::<Result<Vec<_>>>()?;
    loop {
        let is_done = optimisers.iter().all(|(_, trial)| trial.is_none());
        let mut points: Vec<_> = optimisers.iter_mut().map(|(lbfgs, _)| lbfgs.point()).collect();
        for (tile, rows) in x.chunks_mut(TILE * LANES).enumerate() {
            for (lane, (own, _)) in points.iter().enumerate() {
                let rows = rows.as_chunks_mut::<LANES>().0.iter_mut();
                rows.zip(&own[tile * TILE..]).for_each(|(row, own)| row[lane] = *own);
            }
        }
        if is_done {
            let mut stops = optimisers.iter().map(|(lbfgs, _)| lbfgs.rule_met(settings));
            return Ok((x, stops.any(|stop| stop == Some(Stop::MaxIterations))));
        }
        let values = losses(&x, &mut gradient)?;
        for (tile, rows) in gradient.chunks(TILE * LANES).enumerate() {
            for (lane, (_, own)) in points.iter_mut().enumerate() {
                read_lane(rows, lane, &mut own[tile * TILE..]);
            }
        }
        parallel::map(optimisers.iter_mut().zip(values), |((lbfgs, trial), value)| {
            let is_accepted = trial.take().map(|trial| lbfgs.judge(trial, value));
            if is_accepted.is_some_and(|moved| !moved || lbfgs.rule_met(settings).is_none()) {
                *trial = lbfgs.propose();
            }
        });
    }
}

fn read_lane(rows: &[f32], lane: usize, own: &mut [f32]) {
    own.iter_mut().zip(rows.as_chunks::<LANES>().0).for_each(|(own, row)| *own = row[lane]);
}
