//! Tests that need no API server. Some run the fitout binary, or kubectl, Helm and kustomize on files.

mod admission;
mod blueprints;
mod chart;
mod cli;
mod expressions;
mod generated;
mod import;
mod layout;
mod registry;
mod rules;
mod server;
