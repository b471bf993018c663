//! Running kubectl, Helm and fitout's commands to completion.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{ROOT, Scratch};

/// Finds a tool in `KUBEBUILDER_ASSETS` or among those that `make tools` provisions.
pub fn tool(name: &str) -> PathBuf {
    let assets = std::env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let mut folders = assets
        .into_iter()
        .chain([Path::new(ROOT).join("target/tools/bin")]);
    let found = folders.find_map(|folder| Some(folder.join(name)).filter(|path| path.exists()));
    found.unwrap_or_else(|| {
        panic!("{name} is missing: run `scripts/provision {name}`, or set KUBEBUILDER_ASSETS")
    })
}

/// Cargo puts a test or benchmark in `deps`, and the binary of the same profile beside that folder.
fn fitout_binary() -> PathBuf {
    let running = std::env::current_exe().expect("the test has a path");
    let deps = running.parent().expect("the test is in a folder");
    deps.with_file_name("fitout")
}

/// The fitout under test, untouched by the caller's settings and clusters.
pub fn fitout() -> Command {
    let mut command = Command::new(fitout_binary());
    for (name, _) in std::env::vars_os() {
        if ["FITOUT_", "KUBERNETES_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    command.env("KUBECONFIG", "/dev/null").env("NO_PROXY", "*");
    command
}

#[derive(Debug)]
pub struct Output {
    pub command: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts success.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(
            self.code == Some(0),
            "{} failed:\n{}{}",
            self.command,
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts failure, with `message` on standard error.
    #[track_caller]
    pub fn fails_with(self, message: &str) -> Self {
        assert!(
            self.code != Some(0) && self.stderr.contains(message),
            "expected {message:?}: {self:#?}"
        );
        self
    }

    /// Asserts success, and parses standard output.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).expect("the output is JSON")
    }
}

/// Runs a command to its end, with `input` on standard input.
pub fn run(command: &mut Command, input: &str) -> Output {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut stdin = child.stdin.take().expect("stdin is piped");
    let output = std::thread::scope(|scope| {
        // A command may exit without reading its input.
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().expect("the child can be awaited")
    });
    Output {
        command: format!(
            "{:?} {:?}",
            command.get_program(),
            command.get_args().collect::<Vec<_>>()
        ),
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into(),
        stderr: String::from_utf8_lossy(&output.stderr).into(),
    }
}

/// kubectl and Helm for one kubeconfig, with a home and caches of their own.
pub struct Clients {
    pub kubeconfig: PathBuf,
    pub home: Scratch,
}

impl Clients {
    pub fn new(kubeconfig: impl Into<PathBuf>) -> Self {
        Self {
            kubeconfig: kubeconfig.into(),
            home: Scratch::new(),
        }
    }

    /// A tool, set up but not started.
    pub fn command(&self, name: &str) -> Command {
        let mut command = Command::new(tool(name));
        command
            .env_clear()
            .env("HOME", self.home.path())
            .env("KUBECONFIG", &self.kubeconfig);
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    pub fn kubectl(&self, args: &[&str]) -> Output {
        self.kubectl_with(args, "")
    }

    /// kubectl with a manifest on standard input, for `-f -`.
    pub fn kubectl_with(&self, args: &[&str], input: impl ToString) -> Output {
        run(self.command("kubectl").args(args), &input.to_string())
    }

    /// The flags for each way in which this Helm can apply. Helm 3 has only the client-side one.
    pub fn helm_modes() -> &'static [&'static [&'static str]] {
        let version = run(Command::new(tool("helm")).args(["version", "--short"]), "");
        if version.ok().stdout.starts_with("v3.") {
            &[&[]]
        } else {
            &[&["--server-side=true"], &["--server-side=false"]]
        }
    }

    pub fn helm(&self, args: &[&str]) -> Output {
        run(self.command("helm").args(args), "")
    }

    /// One of fitout's commands, against this cluster.
    pub fn fitout(&self, args: &[&str]) -> Output {
        run(fitout().env("KUBECONFIG", &self.kubeconfig).args(args), "")
    }
}
