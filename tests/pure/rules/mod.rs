//! The rules: their verdicts and their messages.

mod expressions;
mod libraries;
mod settings;
mod updates;
