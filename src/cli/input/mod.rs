//! What the commands read: files, flags and a live cluster.

pub mod documents;
pub mod facts;
pub mod flag_values;
pub mod kustomize;
pub mod live;
pub mod manifests;
pub mod offline;
pub mod policy_files;
pub mod policy_tests;
pub mod registries;
pub mod sources;
