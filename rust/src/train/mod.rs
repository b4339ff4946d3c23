//! Training: the one routine that every model, member and expert comes from.

mod adagrad;
pub(crate) mod batch;
mod columns;
mod dense;
mod design;
mod job;
mod lbfgs;
mod local;
mod lockstep;
mod objective;
mod problem;
mod term;

pub use columns::{Binaries, Columns};
pub use job::{Algorithm, Job, Settings, Targets};
pub use lbfgs::{Lbfgs, Loss};
pub use objective::Objective;
pub use problem::{Penalty, Problem};

use crate::Result;
use crate::model::Weights;
use crate::parallel::Control;

/// How far training has come.
#[derive(Clone, Copy, Debug)]
pub struct Iteration {
    /// Iterations or epochs done.
    pub number: usize,
    /// The objective.
    pub objective: f64,
}

/// Why training ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A stopping rule was met, or AdaGrad ran its epochs.
    Converged,
    /// No step lowers the objective by more than its rounding error.
    Precision,
    /// The iterations ran out first.
    MaxIterations,
    /// The observer ended it.
    Asked,
}

/// The result of training.
pub struct Fit {
    /// The model.
    pub weights: Weights,
    /// The last iteration.
    pub last: Iteration,
    /// Why it was the last.
    pub stop: Stop,
}

/// Makes the model of the iteration being observed.
pub type Snapshot<'a> = &'a dyn Fn() -> Result<Weights>;

/// Trains one CRF. `observe` sees each iteration, and ends training by giving false.
pub fn fit(
    job: &Job,
    control: &Control,
    mut observe: impl FnMut(Iteration, Snapshot) -> Result<bool>,
) -> Result<Fit> {
    let problem = Problem::new(job, control)?;
    let observe = |iteration, x: &[f32]| observe(iteration, &|| problem.weights(x));
    let (x, last, stop) = match job.settings.algorithm {
        Algorithm::Adagrad => adagrad::minimize(&problem, control, observe)?,
        Algorithm::Lbfgs => {
            let mut objective = Objective::new(&problem, control)?;
            let mut loss =
                |x: &[f32], gradient: &mut [f32]| objective.evaluate(x, gradient, control);
            Lbfgs::new(problem.start(), problem.penalty(), job.settings.num_memories, &mut loss)?
                .minimize(&job.settings, &mut loss, observe)?
        }
    };
    Ok(Fit { weights: problem.weights(&x)?, last, stop })
}
