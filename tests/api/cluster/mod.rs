//! `fitout serve --cluster`, the CRDs and the chart, against a real API server.

mod certificates;
mod chart;
mod install;
mod policies;
mod soundness;
