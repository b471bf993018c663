//! The rules: their verdicts and their messages.

mod exceptions;
mod expressions;
mod libraries;
mod narrowing;
mod settings;
mod updates;
