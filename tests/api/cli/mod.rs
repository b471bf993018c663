//! The commands that read or change a cluster, run as users run them.

mod eject;
mod explain;
mod live;
mod plan;
mod rollout;
