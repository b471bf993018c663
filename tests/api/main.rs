//! Tests against a real kube-apiserver.
//!
//! Each topic starts its own control plane, so that its controllers, policies and webhooks disturb no other.
//! Within a topic, a test takes a namespace of its own, or a control plane if it acts on the whole cluster.

mod blueprints;
mod cli;
mod cluster;
mod demo;
mod neighbours;
mod one_answer;
mod pods;
mod promises;
mod registry;
mod restarts;
mod rules;
mod tenants;
