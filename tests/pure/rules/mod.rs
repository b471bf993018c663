//! The rules: their verdicts and their messages.

mod settings;
mod updates;
