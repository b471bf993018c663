//! Loading files again when they change. Polling sees the symlink swaps of mounted Secrets and ConfigMaps.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use tracing::warn;
use walkdir::WalkDir;

const POLL: Duration = Duration::from_millis(500);

/// For each set of files, 1 while it is broken and its last good version is in force.
pub type Broken = Family<[(&'static str, &'static str); 1], Gauge>;

struct Followed {
    what: &'static str,
    paths: Vec<PathBuf>,
    load: Box<dyn Fn() -> Result<()> + Send>,
    loaded: u64,
    seen: u64,
}

#[derive(Default)]
pub struct Files(Vec<Followed>);

impl Files {
    /// Loads now, when an error is fatal, and later after each change, when it is not.
    pub fn follow(
        &mut self,
        what: &'static str,
        paths: Vec<PathBuf>,
        load: impl Fn() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let seen = fingerprint(&paths);
        load()?;
        self.0.push(Followed {
            what,
            paths,
            load: Box::new(load),
            loaded: seen,
            seen,
        });
        Ok(())
    }

    /// Polls on a thread of its own for as long as the process lives.
    pub fn watch(mut self) -> Result<Broken> {
        let broken = Broken::default();
        let gauges: Vec<_> = self
            .0
            .iter()
            .map(|files| broken.get_or_create_owned(&[("files", files.what)]))
            .collect();
        std::thread::Builder::new()
            .name("files".into())
            .spawn(move || {
                loop {
                    std::thread::sleep(POLL);
                    self.0
                        .iter_mut()
                        .zip(&gauges)
                        .for_each(|(files, broken)| files.poll(broken));
                }
            })?;
        Ok(broken)
    }
}

impl Followed {
    fn poll(&mut self, broken: &Gauge) {
        let before = std::mem::replace(&mut self.seen, fingerprint(&self.paths));
        // A file that is being saved is empty or cut short for a moment, so wait until it has stopped changing.
        if self.seen != before || self.seen == self.loaded {
            return;
        }
        self.loaded = self.seen;
        let outcome = (self.load)();
        broken.set(outcome.is_err().into());
        if let Err(error) = outcome {
            warn!(
                error = format!("{error:#}"),
                "keeping the last good {}", self.what
            );
        }
    }
}

fn fingerprint(paths: &[PathBuf]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for entry in paths
        .iter()
        .flat_map(|path| WalkDir::new(path).follow_links(true).sort_by_file_name())
        .flatten()
    {
        let extension = entry.path().extension().unwrap_or_default();
        let is_read = entry.depth() == 0
            || ["yaml", "yml", "json"]
                .iter()
                .any(|e| extension.eq_ignore_ascii_case(e));
        if let Some(file) = entry
            .metadata()
            .ok()
            .filter(|file| is_read && file.is_file())
        {
            (
                entry.path(),
                file.ino(),
                file.len(),
                file.ctime(),
                file.ctime_nsec(),
            )
                .hash(&mut hasher);
        }
    }
    hasher.finish()
}
