//! fitout fills in defaults on Kubernetes workloads and remembers what it added.
//!
//! `docs/architecture.md` shows the layers. A module imports only from those below its own. The library
//! serves the binary, its tests and its benchmarks, and is no stable API.

pub mod admission;
pub mod assess;
pub mod blueprints;
pub mod builders;
pub mod cli;
pub mod cluster;
pub mod engine;
pub mod expression;
pub mod import;
pub mod json;
pub mod k8s;
pub mod model;
pub mod policy;
pub mod registry;
pub mod rules;
pub mod server;
pub mod yaml;
