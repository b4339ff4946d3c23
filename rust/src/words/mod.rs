//! Features that depend on one word alone (report 3.1.4).

mod porter;
mod template;

pub use porter::stem;
pub use template::{Template, add_words};
