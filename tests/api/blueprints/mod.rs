//! Blueprints against a real API server. `pure/blueprints/mod.rs` explains the names of the tests.

mod cluster;
mod companions;
mod renewal;
