//! Writing for people and for pipes. Colour goes only to a terminal.

use std::io::{ErrorKind, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use serde::Serialize;

use crate::json::{Json, printable};
use crate::model::Kind;

pub const BAD: Style = AnsiColor::Red.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const ASIDE: Style = AnsiColor::Cyan.on_default();
pub const HEADING: Style = Style::new().bold();

/// The forms of a report.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Writes to standard output as it is. A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// Writes to standard error, where a failure has nowhere to be reported.
pub fn tell(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// One line on standard error.
pub fn note(text: &str) {
    tell(&format!("fitout: {}\n", printable(text)));
}

/// A count with its noun, such as `1 workload` or `2 workloads`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Makes text printable, and colours it if its stream shows colour.
#[derive(Clone, Copy)]
pub struct Painter {
    colours: bool,
}

impl Painter {
    pub const PLAIN: Painter = Painter { colours: false };

    pub fn for_stdout() -> Painter {
        Painter {
            colours: AutoStream::choice(&std::io::stdout()) != ColorChoice::Never,
        }
    }

    pub fn for_stderr() -> Painter {
        Painter {
            colours: AutoStream::choice(&std::io::stderr()) != ColorChoice::Never,
        }
    }

    pub fn paint(self, style: Style, text: &str) -> String {
        let text = printable(text);
        if self.colours {
            format!("{style}{text}{style:#}")
        } else {
            text.into()
        }
    }
}

/// A workload's title, such as `Deployment shop/web`.
pub fn title(kind: Kind, namespace: &str, name: &str) -> String {
    format!("{kind} {namespace}/{name}")
}

pub fn name_of(object: &Json) -> &str {
    let metadata = object.get("metadata");
    metadata
        .get("name")
        .as_str()
        .unwrap_or(metadata.get("generateName").text())
}
