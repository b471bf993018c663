//! The eight promises, with real kubectl and Helm against a real API server.

mod corpus;
mod helm;
mod migration;
mod model;
mod ownership;
mod stage;
mod verbs;
