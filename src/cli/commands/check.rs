//! `fitout check`: the verdicts that a cluster would give, for CI.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::cli::input::manifests;
use crate::cli::input::offline::{self, Inputs, Offline, Outcome};
use crate::cli::report::output::{self, Format, Painter, count};
use crate::model::{Kind, Violation};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Serialize)]
struct Report<'a> {
    kind: Kind,
    namespace: &'a str,
    name: &'a str,
    allowed: bool,
    violations: &'a [Violation],
    warnings: &'a [String],
}

impl<'a> From<&'a Outcome<'a>> for Report<'a> {
    fn from(outcome: &'a Outcome) -> Self {
        Report {
            kind: outcome.kind,
            namespace: outcome.namespace,
            name: output::name_of(&outcome.object.value),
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
    let offline = Offline::new(&inputs, &objects, None)?;
    let outcomes = offline.admit_all(&objects)?;
    match output {
        Format::Json => output::print_json(&outcomes.iter().map(Report::from).collect::<Vec<_>>())?,
        Format::Text => {
            let rejected = outcomes
                .iter()
                .filter(|outcome| !outcome.is_allowed())
                .count();
            let warnings = count(
                outcomes.iter().map(|outcome| outcome.warnings.len()).sum(),
                "warning",
            );
            output::print(&offline::findings(&outcomes, Painter::for_stdout()))?;
            output::print(&format!(
                "{} checked: {rejected} rejected, {warnings}\n",
                count(outcomes.len(), "workload")
            ))?;
        }
    }
    Ok(offline::status(&outcomes))
}
