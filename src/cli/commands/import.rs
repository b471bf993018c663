//! `fitout import`: other engines' policies as fitout's.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::cli::input::documents;
use crate::cli::input::sources::SourceText;
use crate::cli::report::terminal;
use crate::cli::status;
use crate::import::{Import, is_foreign};

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders of policies with their bindings, constraints, parameters and exceptions, or - for standard input
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (mut objects, mut places) = (Vec::new(), Vec::new());
    for path in &args.paths {
        for source in &SourceText::read(path)? {
            for part in documents::split(source)? {
                for object in part.parse()?.objects()? {
                    object.require_distinct_keys()?;
                    places.push(object.place(""));
                    objects.push(object.value);
                }
            }
        }
    }
    ensure!(
        objects.iter().any(is_foreign),
        "the input holds no policy of Kyverno or Gatekeeper, and no ValidatingAdmissionPolicy"
    );
    let import = Import::of(&objects);
    terminal::print(&import.to_yaml())?;
    for omission in &import.omissions {
        terminal::note(&format!("{}: {omission}", places[omission.index]));
    }
    Ok(status(import.omissions.is_empty()))
}
