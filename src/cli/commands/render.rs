//! `fitout render`: manifests in, admitted manifests out.

use std::process::ExitCode;

use anyhow::Result;
use rayon::prelude::*;

use crate::cli::input::kustomize;
use crate::cli::input::manifests::{self, Edit};
use crate::cli::input::offline::{self, Admitted, Inputs, StandIn};
use crate::cli::report::terminal::{self, Painter};
use crate::cli::report::{diff, findings};

#[derive(clap::Args)]
pub struct Args {
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    output: RenderFormat,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum RenderFormat {
    /// The input's documents; those that do not change pass through byte for byte
    #[default]
    Yaml,
    /// One v1 List
    Json,
    /// Only the changes
    Diff,
}

pub fn run(Args { inputs, output }: Args) -> Result<ExitCode> {
    let sources = inputs.read()?;
    let documents = manifests::parse(&sources)?;
    let objects = manifests::objects(&documents)?;
    let resource_list = kustomize::resource_list(&documents);
    let configured = resource_list
        .map(|list| kustomize::policy(list, &inputs.namespace))
        .transpose()?;
    let offline = StandIn::new(&inputs, &objects, configured.flatten())?;
    let outcomes = offline.admit_all(&objects)?;
    terminal::tell(&findings::text(&outcomes, Painter::for_stderr()));

    let allowed = || outcomes.iter().filter(|outcome| outcome.is_allowed());
    let edits: Vec<Edit> = allowed()
        .filter_map(|outcome| Some((outcome.object, outcome.changed.as_ref()?)))
        .collect();
    match (output, resource_list) {
        (RenderFormat::Diff, _) => terminal::print(&diffs(&outcomes))?,
        (RenderFormat::Yaml, Some(list)) => {
            terminal::print(&kustomize::answer(list, &edits, &outcomes))?
        }
        // DocumentText of a bundle, piped to `kubectl apply --prune`, would delete the rest.
        _ if allowed().count() < outcomes.len() => {}
        (RenderFormat::Yaml, None) => terminal::print(&manifests::to_yaml(&documents, &edits))?,
        (RenderFormat::Json, _) => terminal::print_json(&manifests::to_list(&objects, &edits))?,
    }
    Ok(offline::status(&outcomes))
}

fn diffs(outcomes: &[Admitted]) -> String {
    let painter = Painter::for_stdout();
    let of_one = |outcome: &Admitted| {
        let after = outcome.changed.as_ref().filter(|_| outcome.is_allowed())?;
        let label = format!(
            "{}: {}",
            outcome.object.document.part.source.name,
            outcome.title()
        );
        Some(diff::unified(
            painter,
            [
                (&label, &outcome.object.value),
                (&format!("{label} (admitted)"), after),
            ],
        ))
    };
    outcomes.par_iter().filter_map(of_one).collect()
}
