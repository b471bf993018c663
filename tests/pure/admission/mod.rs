//! Decisions through the wire format, with no cluster. Every patch is applied by the json-patch crate.

mod adoption;
mod budget;
mod builders;
mod clashes;
mod computed;
mod env_from;
mod exceptions;
mod fitting;
mod generated;
mod guaranteed;
mod held_ids;
mod kinds;
mod loading;
mod matching;
mod properties;
mod review;
mod security;
mod soundness;
mod updates;
mod users;
mod wire;
