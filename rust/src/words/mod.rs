//! Features that depend on one word alone (report 3.1.4).

mod keys;
mod porter;
mod template;

pub use keys::{Case, key};
pub use porter::stem;
pub use template::{Template, add_words};
