//! Many CRFs on one store.

mod bagging;
mod members;
mod voting;

pub use bagging::bag;
pub use members::{predict_each, train_each};
pub use voting::count_votes;
