//! `fitout serve --cluster`, the CRDs and the chart, against a real API server.

mod certificates;
mod chart;
mod custom_kinds;
mod env_from;
mod install;
mod policies;
mod registration;
mod soundness;
mod tenant;
mod ways_round;
