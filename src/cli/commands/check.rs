//! `fitout check`: the verdicts that a cluster would give, for CI.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::cli::input::manifests;
use crate::cli::input::offline::{self, Admitted, Inputs, StandIn};
use crate::cli::report::findings;
use crate::cli::report::terminal::{self, Format, Painter, count};
use crate::model::{Kind, Violation, Warning};

#[derive(clap::Args)]
pub struct Args {
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Serialize)]
struct CheckEntry<'a> {
    kind: Kind,
    namespace: &'a str,
    name: &'a str,
    allowed: bool,
    violations: &'a [Violation],
    warnings: &'a [Warning],
}

impl<'a> From<&'a Admitted<'a>> for CheckEntry<'a> {
    fn from(outcome: &'a Admitted) -> Self {
        CheckEntry {
            kind: outcome.kind,
            namespace: outcome.namespace,
            name: terminal::name_of(&outcome.object.value),
            allowed: outcome.is_allowed(),
            violations: &outcome.violations,
            warnings: &outcome.warnings,
        }
    }
}

pub fn run(Args { inputs, output }: Args) -> Result<ExitCode> {
    let sources = inputs.read()?;
    let documents = manifests::parse(&sources)?;
    let objects = manifests::objects(&documents)?;
    let offline = StandIn::new(&inputs, &objects, None)?;
    let outcomes = offline.admit_all(&objects)?;
    match output {
        Format::Json => {
            terminal::print_json(&outcomes.iter().map(CheckEntry::from).collect::<Vec<_>>())?
        }
        Format::Text => {
            let rejected = outcomes
                .iter()
                .filter(|outcome| !outcome.is_allowed())
                .count();
            let warnings = count(
                outcomes.iter().map(|outcome| outcome.warnings.len()).sum(),
                "warning",
            );
            terminal::print(&findings::text(&outcomes, Painter::for_stdout()))?;
            terminal::print(&format!(
                "{} checked: {rejected} rejected, {warnings}\n",
                count(outcomes.len(), "workload")
            ))?;
        }
    }
    Ok(offline::status(&outcomes))
}
