//! One event as one line.
//!
//! We format it ourselves because JSON, the chart's default, takes 0.26 µs a line here and 1.09 µs in
//! tracing-subscriber, a difference of 3% of a typical review.

use std::fmt::{self, Write};

use jiff::Timestamp;
use tracing::Event;
use tracing::field::{Field, Visit};

use super::LogFormat;
use crate::json::printable;

struct Line {
    format: LogFormat,
    text: String,
}

pub fn of(event: &Event, format: LogFormat) -> String {
    let (now, level) = (Timestamp::now(), event.metadata().level().as_str());
    let mut line = Line {
        format,
        text: String::with_capacity(320),
    };
    let _infallible = match format {
        LogFormat::Text => write!(line.text, "{now:.6} {level:>5}"),
        LogFormat::Json => write!(line.text, r#"{{"timestamp":"{now:.6}","level":"{level}""#),
    };
    event.record(&mut line);
    line.text
        + if format == LogFormat::Json {
            "}\n"
        } else {
            "\n"
        }
}

impl Line {
    fn start(&mut self, field: &Field) {
        match (self.format, field.name()) {
            (LogFormat::Text, "message") => self.text.push(' '),
            (LogFormat::Text, name) => self.text.extend([" ", name, "="]),
            (LogFormat::Json, name) => self.text.extend([",\"", name, "\":"]),
        }
    }

    fn push_bare(&mut self, field: &Field, value: impl fmt::Display) {
        self.start(field);
        let _infallible = write!(self.text, "{value}");
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
        match self.format {
            _ if value.bytes().all(is_plain) => {
                self.start(field);
                self.text.extend(["\"", value, "\""]);
            }
            LogFormat::Text => self.push_bare(field, format_args!("{value:?}")),
            LogFormat::Json => self.push_bare(field, serde_json::Value::from(value)),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let text = format!("{value:?}");
        match self.format {
            LogFormat::Text => self.push_bare(field, printable(&text)),
            LogFormat::Json => self.record_str(field, &text),
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.push_bare(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.push_bare(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.push_bare(field, value);
    }
}
