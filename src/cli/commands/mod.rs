//! A file for each command.

pub mod check;
pub mod crds;
pub mod eject;
pub mod explain;
pub mod import;
pub mod plan;
pub mod render;
pub mod rollout;
pub mod scaffold;
pub mod serve;
pub mod test;
