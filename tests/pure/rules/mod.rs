//! The rules: their verdicts and their messages.

mod exceptions;
mod expressions;
mod narrowing;
mod settings;
mod updates;
