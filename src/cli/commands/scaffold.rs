//! `fitout scaffold`: a blueprint's stub workloads, and the companions that hold no secret.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::blueprints::companion::Companion;
use crate::cli::input::flag_values::{self, DEFAULT_NAMESPACE};
use crate::cli::input::{manifests, policy_files};
use crate::cli::report::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A file or folder of policies, or - for standard input
    policy: PathBuf,
    /// The namespace to write, unless the policy names its own [default: none]
    #[arg(short, long, value_parser = flag_values::namespace)]
    namespace: Option<String>,
    /// Leave out the companions, as when `fitout serve --companions` keeps them
    #[arg(long)]
    no_companions: bool,
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    output: manifests::Format,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let given = args.namespace.as_deref().unwrap_or_default();
    let (mut objects, mut printed) = (Vec::new(), HashMap::new());
    for policy in policy_files::load(std::slice::from_ref(&args.policy), given)? {
        let Some(blueprint) = &policy.blueprint else {
            continue;
        };
        let namespace = Some(policy.origin.namespace.as_deref().unwrap_or(given))
            .filter(|name| !name.is_empty());
        let assumed = namespace.unwrap_or(DEFAULT_NAMESPACE);
        let mut own = Vec::new();
        for companion in blueprint
            .companions(assumed)
            .into_iter()
            .filter(|_| !args.no_companions)
        {
            match companion {
                Companion::Manifest(manifest) => own.push(manifest),
                Companion::Certificate(certificate) => terminal::note(&format!(
                    "the Secret {} is not printed; fitout serve --companions issues it, or set requestAutoCert: false",
                    certificate.secret
                )),
            }
        }
        own.extend(blueprint.stubs(assumed));
        for mut object in own {
            if let Some(namespace) = namespace {
                object
                    .entry("metadata")
                    .members_mut()
                    .insert(1, ("namespace".into(), namespace.into()));
            }
            // Policies in one namespace may share a companion.
            let what = format!(
                "{} {assumed}/{}",
                object.get("kind").text(),
                object.get("metadata").name()
            );
            let (index, first) = printed
                .entry(what.clone())
                .or_insert((objects.len(), policy.clone()));
            match objects.get(*index) {
                Some(same) => ensure!(
                    *same == object,
                    "policies {} and {} want a different {what}",
                    first.name(),
                    policy.name()
                ),
                None => objects.push(object),
            }
        }
    }
    ensure!(
        !objects.is_empty(),
        "{} holds no policy with a spec.blueprint",
        args.policy.display()
    );
    manifests::print(args.output, &objects)?;
    Ok(ExitCode::SUCCESS)
}
