//! The command line: a file for each command, what the commands read, and what they print.

mod commands;
pub mod input;

mod report;

use std::path::Path;
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use commands::{check, crds, eject, explain, import, plan, render, rollout, scaffold, serve, test};
pub use report::terminal::print;

const REJECTED: u8 = 1;
const BAD_INPUT: u8 = 2;

#[derive(Parser)]
#[command(version, about)]
#[command(
    after_help = "Exit status: 0 fine, 1 a workload was rejected, a test failed, a rollout stopped or an import left something out, 2 bad input or usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the admission webhook
    Serve(Box<serve::Args>),
    /// Print manifests as the webhook would admit them; also a kustomize function and a Helm post-renderer
    Render(render::Args),
    /// Say whether the webhook would admit manifests
    Check(check::Args),
    /// Run the test cases of policies: workloads with the verdicts and fields that are expected
    Test(test::Args),
    /// Say which policy set each field of a workload, what stood back and why, and what is waiting
    Explain(explain::Args),
    /// Show what the policies would change in a cluster, and what breaks a rule today
    Plan(plan::Args),
    /// Restart the workloads that have defaults waiting, a few at a time
    Rollout(rollout::Args),
    /// Convert Kyverno, Gatekeeper and ValidatingAdmissionPolicy documents into policies
    Import(import::Args),
    /// Print manifests that no longer need fitout
    Eject(eject::Args),
    /// Print a blueprint's stub workloads
    Scaffold(scaffold::Args),
    /// Print the CustomResourceDefinitions
    Crds(crds::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn run() -> ExitCode {
    let outcome = match parse().command {
        Command::Serve(args) => serve::run(*args),
        Command::Render(args) => render::run(args),
        Command::Check(args) => check::run(args),
        Command::Test(args) => test::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Rollout(args) => rollout::run(args),
        Command::Import(args) => import::run(args),
        Command::Eject(args) => eject::run(args),
        Command::Scaffold(args) => scaffold::run(args),
        Command::Crds(args) => crds::run(args),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        report::terminal::note(&format!("{error:#}"));
        ExitCode::from(BAD_INPUT)
    })
}

/// kubectl runs a program named `kubectl-fitout` for `kubectl fitout`, and the help then says so.
fn parse() -> Cli {
    let program = std::env::args_os().next().unwrap_or_default();
    let is_plugin = Path::new(&program)
        .file_stem()
        .is_some_and(|name| name == "kubectl-fitout");
    let command = Cli::command().bin_name(if is_plugin {
        "kubectl fitout"
    } else {
        "fitout"
    });
    Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "fitout", &mut script);
    print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
}

fn status(is_fine: bool) -> ExitCode {
    if is_fine {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(REJECTED)
    }
}

/// The commands' one runtime. Its own thread drives all I/O, so that any other thread may wait on it.
fn runtime() -> anyhow::Result<&'static tokio::runtime::Handle> {
    static RUNTIME: LazyLock<std::io::Result<tokio::runtime::Runtime>> = LazyLock::new(|| {
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
    });
    Ok(RUNTIME.as_ref()?.handle())
}
