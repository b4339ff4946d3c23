//! Threads and cancellation.
//!
//! Work is parallel only inside [`with_threads`]. rayon's global pool is never touched, because it
//! hangs in a forked child. Tasks are cut by the size of the data alone and their results are
//! combined in order, so the number of threads changes no bit.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::{Error, Result};

/// Runs `work` on a pool of its own; `None` is a thread a core.
pub fn with_threads<T: Send>(threads: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.unwrap_or(cores).clamp(1, 4 * cores))
        .build()
        .map_err(|error| Error::Invalid(format!("cannot start threads: {error}")))?;
    Ok(pool.install(work))
}

/// Whether this thread belongs to a pool.
pub fn in_pool() -> bool {
    rayon::current_thread_index().is_some()
}

/// Applies `work` to every task, and gives the results in order.
pub fn map<T: Send, R: Send>(
    tasks: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    if !in_pool() {
        return tasks.into_iter().map(work).collect();
    }
    let tasks: Vec<T> = tasks.into_iter().collect();
    tasks.into_par_iter().with_max_len(1).map(work).collect()
}

/// Adds up the tasks' losses, and their gradients of this `length`, in order.
pub fn sum_losses(parts: Vec<Result<(f64, Vec<f64>)>>, length: usize) -> Result<(f64, Vec<f64>)> {
    parts.into_iter().try_fold((0.0, vec![0.0; length]), |(total, mut totals), part| {
        let (loss, gradient) = part?;
        totals.iter_mut().zip(gradient).for_each(|(total, part)| *total += part);
        Ok((total + loss, totals))
    })
}

/// Cuts `0..offsets.len() - 1` into runs that each span about `size` of the ascending `offsets`.
/// An item counts for one more than its span, so that runs of empty items end too.
pub fn runs(offsets: &[usize], size: usize) -> Vec<Range<usize>> {
    let items = offsets.len() - 1;
    let mut runs = Vec::new();
    let mut start = 0;
    while start < items {
        let (mut low, mut high) = (start + 1, items);
        while low < high {
            let middle = low.midpoint(high);
            if offsets[middle] - offsets[start] + (middle - start) < size {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        runs.push(start..low);
        start = low;
    }
    runs
}

/// Cuts consecutive parts of the given lengths off the front of `slice`.
pub fn split<T>(
    mut slice: &mut [T],
    lengths: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    lengths.into_iter().map(move |length| {
        let (part, rest) = std::mem::take(&mut slice).split_at_mut(length);
        slice = rest;
        part
    })
}

/// Workspaces that tasks borrow, so that their buffers are allocated once.
#[derive(Default)]
pub struct Spares<T>(Mutex<Vec<T>>);

impl<T: Default> Spares<T> {
    /// Lends a workspace to `work`.
    pub fn lend<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let spares = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut spare = spares().pop().unwrap_or_default();
        let result = work(&mut spare);
        spares().push(spare);
        result
    }
}

/// What long work shares with the thread that watches it.
#[derive(Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicUsize,
}

impl Control {
    /// Asks the work to stop.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails once the work has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Counts one more unit of work as done.
    pub fn advance(&self) {
        self.done.fetch_add(1, Relaxed);
    }

    /// The units of work that are done.
    pub fn done(&self) -> usize {
        self.done.load(Relaxed)
    }
}
