//! Processes and folders that end with the test process, however that ends.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use tempfile::{NamedTempFile, TempDir};

/// Runs a shell command once this process is gone, which no destructor can: statics are never dropped.
struct Undertaker(Child);

impl Undertaker {
    fn new(command: &str, argument: impl AsRef<OsStr>) -> Self {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("read -r _; {command}"), "sh"])
            .arg(argument);
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // Its own group keeps it out of reach of Ctrl-C.
        Self(shell.process_group(0).spawn().expect("sh starts"))
    }
}

impl Drop for Undertaker {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A temporary folder.
pub struct Scratch {
    dir: TempDir,
    _undertaker: Undertaker,
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl Scratch {
    pub fn new() -> Self {
        let dir = TempDir::with_prefix("fitout-test-").expect("a temporary folder");
        // The pause lets the processes that write there die first.
        Self {
            _undertaker: Undertaker::new(r#"sleep 1; rm -rf "$1""#, dir.path()),
            dir,
        }
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Writes a file in one step, making its parents, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().expect("a parent")).expect("the folder is writable");
        let staged = NamedTempFile::new_in(self.path()).expect("the folder is writable");
        fs::write(&staged, content).expect("the file is writable");
        staged.persist(&path).expect("the file can be renamed");
        path
    }
}

/// A background process, with both of its outputs in one log.
pub struct Process {
    child: Child,
    undertaker: Option<Undertaker>,
    logs: Scratch,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let logs = Scratch::new();
        let log = File::create(logs.path().join("log")).expect("the log is writable");
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone().expect("a second handle"))
            .stderr(log);
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let undertaker = Some(Undertaker::new(
            r#"kill -KILL "$1""#,
            child.id().to_string(),
        ));
        Self {
            child,
            undertaker,
            logs,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(
            &fs::read(self.logs.path().join("log")).expect("the log is readable"),
        )
        .into()
    }

    /// Sends a signal, such as `TERM`.
    pub fn signal(&self, name: &str) {
        assert!(
            self.undertaker.is_some(),
            "the process has exited:\n{}",
            self.log()
        );
        super::run(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.id())]),
            "",
        )
        .ok();
    }

    /// How it exited, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("the child can be polled")?;
        // Its id may now be given to another process.
        self.undertaker = None;
        Some(status)
    }

    /// The most memory it has had resident, in KiB. Linux only.
    pub fn peak_memory_kib(&self) -> u64 {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.id())).expect("the process runs");
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        peak.and_then(|kib| kib.trim().parse().ok())
            .expect("the status has VmHWM")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "process {} logged:\n{}",
                self.id(),
                lines[lines.len().saturating_sub(30)..].join("\n")
            );
        }
        let _ = self.child.kill();
        self.undertaker = None;
        let _ = self.child.wait();
    }
}
