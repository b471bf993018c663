//! `fitout crds`.

use std::process::ExitCode;

use crate::cluster::crds;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    crate::cli::print(&crate::yaml::to_stream(&crds::definitions()))?;
    Ok(ExitCode::SUCCESS)
}
