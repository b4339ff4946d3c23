//! Runs long work without the GIL, while the calling thread looks out for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;

use crate::Result;
use crate::parallel::{Control, with_threads};

const POLL: Duration = Duration::from_millis(50);
/// Work of fewer nanoseconds than this, by estimate, is done before threads could be started.
const BRIEF: usize = 400_000;

/// Runs `work` on `threads` threads. `tick` is called now and then on the calling thread, with the
/// units of work that are done; its error, or a signal's, cancels the work.
pub fn watch<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    tick: impl Fn(Python<'_>, usize) -> PyResult<()> + Sync,
    work: impl FnOnce(&Control) -> Result<T> + Send,
) -> PyResult<T> {
    let (control, finished, caller) =
        (Control::default(), AtomicBool::new(false), thread::current());
    py.detach(|| {
        thread::scope(|scope| {
            let worker = scope.spawn(|| {
                let result = with_threads(threads, || work(&control));
                finished.store(true, Ordering::Release);
                caller.unpark();
                result?
            });
            let mut interruption = Ok(());
            while interruption.is_ok() && !worker.is_finished() {
                thread::park_timeout(POLL);
                if finished.load(Ordering::Acquire) {
                    break;
                }
                interruption =
                    Python::attach(|py| py.check_signals().and_then(|()| tick(py, control.done())));
            }
            control.cancel();
            let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            interruption.and_then(|()| Ok(result?))
        })
    })
}

/// Like [`watch`] with no `tick`, but work of few `nanoseconds` stays on the calling thread.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    nanoseconds: usize,
    work: impl FnOnce(&Control) -> Result<T> + Send,
) -> PyResult<T> {
    if nanoseconds < BRIEF {
        Ok(py.detach(|| work(&Control::default()))?)
    } else {
        watch(py, threads, |_, _| Ok(()), work)
    }
}
