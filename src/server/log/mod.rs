//! Logging to standard error. A thread writes lines in batches, so no review waits for a system call or a full pipe.

mod line;

use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;

use super::limits;

const BATCH: Duration = Duration::from_millis(10);
const LAST_WRITE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

struct Pending {
    lines: Vec<u8>,
    /// The writing thread has nothing to do, and must be woken.
    is_idle: bool,
    dropped: u64,
}

static PENDING: Mutex<Pending> = Mutex::new(Pending {
    lines: Vec::new(),
    is_idle: false,
    dropped: 0,
});
static CHANGED: Condvar = Condvar::new();

fn pending() -> MutexGuard<'static, Pending> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn dropped() -> u64 {
    pending().dropped
}

struct LogQueue(LogFormat);

impl<S: Subscriber> Layer<S> for LogQueue {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let line = line::of(event, self.0);
        let mut pending = pending();
        if pending.lines.len() + line.len() > limits::LOG_BYTES {
            pending.dropped += 1;
        } else {
            pending.lines.extend_from_slice(line.as_bytes());
        }
        if std::mem::take(&mut pending.is_idle) {
            CHANGED.notify_all();
        }
    }
}

fn write_batches() {
    let mut batch = Vec::new();
    loop {
        let mut pending = pending();
        while pending.lines.is_empty() {
            pending.is_idle = true;
            CHANGED.notify_all();
            pending = CHANGED
                .wait(pending)
                .unwrap_or_else(PoisonError::into_inner);
        }
        std::mem::swap(&mut batch, &mut pending.lines);
        drop(pending);
        let _nowhere_to_report = io::stderr().write_all(&batch);
        batch.clear();
        std::thread::sleep(BATCH);
    }
}

/// Dropping it waits for the last lines to be written.
pub struct Flush(());

impl Drop for Flush {
    fn drop(&mut self) {
        drop(CHANGED.wait_timeout_while(pending(), LAST_WRITE, |pending| !pending.is_idle));
    }
}

pub fn start(format: LogFormat, level: Level) -> io::Result<Flush> {
    std::thread::Builder::new()
        .name("log".into())
        .spawn(write_batches)?;
    // Our own lines only: libraries log the bodies that they cannot decode, and those may be Secrets.
    tracing_subscriber::registry()
        .with(LogQueue(format))
        .with(Targets::new().with_target("fitout", level))
        .init();
    // Not the panic's message, which may quote the request.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(
            at = panic.location().map(tracing::field::display),
            "panicked"
        );
    }));
    Ok(Flush(()))
}
