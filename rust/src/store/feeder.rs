//! Hands named features to a builder, through a second thread once there are enough to repay it.
//!
//! Reading features from Python takes about as long as finding their numbers, and only the reading
//! needs the GIL. Batches keep their order, so the second thread changes no number.

use std::mem::{replace, take};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread::{self, JoinHandle};

use super::{Builder, Names, Pending, Vocabulary};
use crate::{Error, Result};

/// The features in a batch: enough for their reads to overlap, or to repay waking a thread.
const OWN_BATCH: usize = 256;
const RELAYED_BATCH: usize = 4096;
/// The second thread starts after this many batches in a row.
const BATCHES_ALONE: usize = 64;
/// How many batches may wait for it.
const QUEUE: usize = 8;

/// The second thread, which has the builder while it runs.
struct Relay {
    full: SyncSender<Pending>,
    emptied: Receiver<Pending>,
    thread: JoinHandle<Builder>,
}

/// The way into a builder for [`Pending`] features. End with [`Self::flushed`].
pub struct Feeder<'a> {
    /// What has not been handed over yet.
    pub pending: Pending,
    builder: &'a mut Builder,
    may_relay: bool,
    /// The batches since the last flush.
    batches: usize,
    relay: Option<Relay>,
}

impl<'a> Feeder<'a> {
    /// Feeds `builder` with at most so many `threads`; `None` is a thread a core.
    pub fn new(builder: &'a mut Builder, threads: Option<usize>) -> Self {
        let may_relay = threads != Some(1);
        Self { pending: Pending::default(), builder, may_relay, batches: 0, relay: None }
    }

    /// Closes the open bundle.
    #[inline]
    pub fn end_bundle(&mut self) -> Result<()> {
        self.pending.end_bundle();
        let batch = if self.relay.is_some() { RELAYED_BATCH } else { OWN_BATCH };
        if self.pending.features.len() >= batch {
            self.hand_over();
            self.batches += 1;
            if self.may_relay && self.batches == BATCHES_ALONE {
                self.start_relay()?;
            }
        }
        Ok(())
    }

    /// The builder, with all that has been added.
    pub fn flushed(&mut self) -> &mut Builder {
        if let Some(Relay { full, thread, .. }) = self.relay.take() {
            drop(full);
            *self.builder = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        self.batches = 0;
        self.hand_over();
        self.builder
    }

    fn hand_over(&mut self) {
        let Some(relay) = &self.relay else { return self.builder.add_pending(&mut self.pending) };
        let batch = match relay.emptied.try_recv() {
            Ok(spare) => replace(&mut self.pending, spare),
            Err(_) => take(&mut self.pending),
        };
        // This fails only if the thread has panicked, which joining it reports.
        let _ = relay.full.send(batch);
    }

    #[cold]
    fn start_relay(&mut self) -> Result<()> {
        self.may_relay = thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        if !self.may_relay {
            return Ok(());
        }
        let ((full, batches), (spares, emptied)) = (sync_channel(QUEUE), channel());
        let mut builder =
            replace(self.builder, Builder::new(Names::Growing(Vocabulary::default())));
        let work = move || {
            for mut batch in batches {
                builder.add_pending(&mut batch);
                // Nobody takes it back if the reading has failed.
                let _ = spares.send(batch);
            }
            builder
        };
        let thread = thread::Builder::new()
            .spawn(work)
            .map_err(|error| Error::Invalid(format!("cannot start a thread: {error}")))?;
        self.relay = Some(Relay { full, emptied, thread });
        Ok(())
    }
}
