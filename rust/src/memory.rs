//! Refuses a job that cannot fit, before the operating system kills the process for it.

use crate::{Error, Result};

/// Smaller requests are granted without asking the system.
const TRIFLE: f64 = 256e6;

/// Fails unless there is room for this many `f32`s. The count is a float, so it cannot overflow.
pub fn require_floats(what: &'static str, floats: f64) -> Result<()> {
    let needed = 4.0 * floats;
    if needed < TRIFLE || !sysinfo::IS_SUPPORTED_SYSTEM {
        return Ok(());
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let in_container = system
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let available = system.available_memory().min(in_container);
    if needed as u64 > available {
        return Err(Error::Memory { what, needed: needed as u64, available });
    }
    Ok(())
}
