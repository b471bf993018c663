//! What the commands print.

pub mod diff;
pub mod output;
