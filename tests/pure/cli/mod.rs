//! The commands on files, run as users run them, beside real kubectl, kustomize and Helm.

mod check;
mod eject;
mod explain;
mod expressions;
mod inputs;
mod integrations;
mod policy_files;
mod policy_tests;
mod render;
mod yaml;
