//! Many CRFs on one store.

mod codes;
mod members;
mod pool;
mod sampling;
mod voting;

pub use codes::train_columns;
pub use members::{predict_each, train_each};
pub use pool::Pool;
pub use sampling::{Keep, bag, features_on, take_sequences, thin_tokens, tokens_with};
pub use voting::{Counter, Rule};
