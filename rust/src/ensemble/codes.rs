//! Spreads the columns of a code over the lanes and the threads.

use std::sync::OnceLock;

use super::train_each;
use crate::Result;
use crate::error::ensure;
use crate::lattice::LANES;
use crate::lattice::simd::Lanes;
use crate::parallel::Control;
use crate::train::{Binaries, Columns, Job};

/// The binary CRF of each column of a `labels × columns` code, unless the job does not
/// [suit](Columns::suit) training them together.
pub fn train_columns(job: &Job, code: &[bool], control: &Control) -> Result<Option<Binaries>> {
    job.check()?;
    let (labels, count) = (job.targets.labels, code.len() / job.targets.labels);
    ensure!(count > 0 && code.len() == labels * count, "the code does not fit {labels} labels");
    if !Columns::suit(job) {
        return Ok(None);
    }
    let columns = Columns::new(job, control)?;
    let groups: Vec<OnceLock<Binaries>> = vec![OnceLock::new(); count.div_ceil(LANES)];
    train_each(groups.len(), control, |group| {
        // Spare lanes repeat the group's columns.
        let (first, size) = (group * LANES, LANES.min(count - group * LANES));
        let row = |row: &[bool]| Lanes(std::array::from_fn(|at| f32::from(row[first + at % size])));
        let bits: Vec<Lanes> = code.chunks_exact(count).map(row).collect();
        let mut trained = columns.fit(&bits, control)?;
        trained.models.truncate(size);
        (0..size).for_each(|_| control.advance());
        groups[group].get_or_init(|| trained);
        Ok(())
    })?;
    let mut all = Binaries::default();
    for group in groups.into_iter().filter_map(OnceLock::into_inner) {
        all.models.extend(group.models);
        all.is_cut_short |= group.is_cut_short;
    }
    Ok(Some(all))
}
