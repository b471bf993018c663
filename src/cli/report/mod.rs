//! What the commands print.

pub mod diff;
pub mod findings;
pub mod terminal;
