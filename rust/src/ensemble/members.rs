//! Spreads the members of an ensemble over the threads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::model::{Constraints, Model, Scorer, best_paths};
use crate::parallel::{self, Control};
use crate::store::Store;
use crate::{Error, Result};

/// Calls `train` with each number below `count`, as many at a time as there are threads, so that
/// only that many jobs are in memory. Threads that run out of members help with the last ones.
pub fn train_each(
    count: usize,
    control: &Control,
    train: impl Fn(usize) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let work = || {
        let members = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let mut members = members.take_while(|&member| member < count);
        members
            .try_for_each(|member| control.check().and_then(|()| train(member)))
            .inspect_err(|_| control.cancel())
    };
    let mut results = if parallel::in_pool() { rayon::broadcast(|_| work()) } else { vec![work()] };
    // The first failure cancels the other threads, and is the one to report.
    results.sort_by_key(|result| matches!(result, Err(Error::Cancelled)));
    results.into_iter().collect()
}

/// `models × tokens` best labels.
pub fn predict_each(
    models: &[Model],
    store: &Store,
    constraints: &Constraints,
    control: &Control,
) -> Result<Vec<u16>> {
    let mut paths = Vec::with_capacity(models.len() * store.tokens().rows());
    // A small store has too few tasks to keep the threads busy, and a large one's scores take room.
    let together = if store.bundles().rows() < 1 << 16 { 16 } else { 1 };
    for models in models.chunks(together) {
        for path in parallel::map(models, |model| {
            best_paths(&Scorer::new(model, store, constraints)?, control)
        }) {
            paths.extend(path?);
            control.advance();
        }
    }
    Ok(paths)
}
