//! `fitout eject`: manifests that need no fitout.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::admission::authors_part;
use crate::builders::restart_on_change;
use crate::cli::input::live::{
    self, ApiRefusal, ClusterSnapshot, Connection, Selection, StoredWorkload, Targets,
    unless_refused,
};
use crate::cli::input::manifests::{self, Edit, Format};
use crate::cli::input::offline;
use crate::cli::report::terminal::{self, name_of, note};
use crate::engine::manifest::Manifest;
use crate::engine::record::{self, Record};
use crate::json::Json;
use crate::model::annotations::{PART, USE};
use crate::model::path::METADATA;
use crate::model::{
    Kind, Workload, owners, remove_annotations, remove_server_metadata, write_editable,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
    /// Leave fitout's additions out, instead of making them the author's
    #[arg(long)]
    withdraw: bool,
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    flags: live::Flags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.targets.files(&args.flags)? {
        Some(paths) => from_files(&args, &paths)?,
        None => live::block_on(from_cluster(&args))?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn from_cluster(args: &Args) -> Result<()> {
    let selection = Selection::parse(&args.targets.words, &args.flags)?;
    let is_named = matches!(selection, Selection::Named(_));
    let cluster = Connection::connect(&args.flags).await?;
    // Only the policies say which custom kinds are workloads, and nothing else here needs them.
    let snapshot = ClusterSnapshot::read(&cluster, &[], &[], None).await;
    let snapshot = unless_refused(snapshot, &[ApiRefusal::FORBIDDEN])?.flatten();
    let is_wanted = |stored: &StoredWorkload| is_named || has_record(stored.kind, &stored.object);
    let mut ejected = Vec::new();
    for stored in cluster
        .select(&selection, snapshot.as_ref(), |stored| {
            Some(stored).filter(is_wanted)
        })
        .await?
        .into_iter()
        .flatten()
    {
        let workload = stored.workload();
        if !is_named && workload.has_controller() {
            note(&format!(
                "{}: left out, since its controller writes its manifest",
                stored.title()
            ));
        } else if !is_named && stored.kind.has_fixed_template() {
            note(&format!(
                "{}: left out, since a {}'s template cannot change",
                stored.title(),
                stored.kind
            ));
        } else {
            ejected.push(eject(
                &stored.title(),
                &workload,
                &stored.object,
                args.withdraw,
            )?);
        }
    }
    manifests::print(args.output, &ejected)
}

/// Ejects `render`'s output or an export. All else passes through.
fn from_files(args: &Args, paths: &[PathBuf]) -> Result<()> {
    let sources = manifests::read(paths)?;
    let documents = manifests::parse(&sources)?;
    let objects = manifests::objects(&documents)?;
    // Or a pipe from a render that rejected something would succeed, and print nothing.
    ensure!(
        !objects.is_empty(),
        "the input holds no object; if it comes from fitout render, see that command's errors"
    );
    offline::note_misspelt_kinds(&objects, "it is passed on as it is");
    let mut ejected = Vec::new();
    for object in &objects {
        let Some(kind) =
            offline::apparent_kind(&object.value).filter(|kind| has_record(*kind, &object.value))
        else {
            continue;
        };
        offline::workload(object, kind)?;
        let title = format!("{kind} {}", name_of(&object.value));
        ejected.push((
            object,
            eject(
                &title,
                &Workload::stored(kind, &object.value),
                &object.value,
                args.withdraw,
            )?,
        ));
    }
    if ejected.is_empty() {
        note(
            "no workload in the input carries fitout's record; pipe it through fitout render first",
        );
    }
    let edits: Vec<Edit> = ejected.iter().map(|(object, new)| (*object, new)).collect();
    match args.output {
        Format::Yaml => terminal::print(&manifests::to_yaml(&documents, &edits)),
        Format::Json => terminal::print_json(&manifests::to_list(&objects, &edits)),
    }
}

fn has_record(kind: Kind, object: &Json) -> bool {
    Record::text_in(object.at(kind.template_keys())).is_set()
}

fn eject(title: &str, workload: &Workload, object: &Json, withdraw: bool) -> Result<Json> {
    let mut manifest = object.clone();
    if withdraw {
        ensure!(
            Record::read(workload.template()).is_none_or(|record| record.is_ok()),
            "{title}: its record is unreadable, so what fitout added is not known; eject it without --withdraw"
        );
        write_editable(workload.kind, &authors_part(workload), &mut manifest);
        // The API server always stores this, so withdrawing leaves it.
        let pod = manifest
            .entry_at(workload.kind.template_keys())
            .entry("spec");
        if pod.get("securityContext").is_empty() {
            pod.remove("securityContext");
        }
    } else {
        let pod_metadata = manifest
            .entry_at(workload.kind.template_keys())
            .entry(METADATA);
        remove_annotations(
            pod_metadata,
            &[record::ANNOTATION, restart_on_change::ANNOTATION],
        );
        // On the pod template these stay, since taking them off would replace the pods.
        remove_annotations(manifest.entry(METADATA), &[USE, PART]);
    }
    manifest.remove("status");
    let metadata = manifest.entry(METADATA);
    remove_server_metadata(metadata);
    let owners: Json = workload
        .owner_references()
        .items()
        .iter()
        .filter(|owner| !owners::is_policy(owner))
        .collect();
    metadata.set(
        "ownerReferences",
        Some(owners).filter(|owners| !owners.is_empty()),
    );
    cautions(workload, withdraw).for_each(|caution| note(&format!("{title}: {caution}")));
    Ok(manifest)
}

fn cautions(workload: &Workload, withdraw: bool) -> impl Iterator<Item = &'static str> {
    let record = Record::read(workload.template()).and_then(Result::ok);
    let cautions = [
        (
            workload
                .owner_references()
                .items()
                .iter()
                .any(owners::is_policy),
            "a policy owns it; delete the policy with --cascade=orphan, or the workload goes with it",
        ),
        (
            !withdraw
                && record
                    .as_ref()
                    .is_some_and(|record| record.blueprint.is_some()),
            "its blueprint's companions are not printed; delete the policy with --cascade=orphan to keep them",
        ),
        (
            withdraw
                && record
                    .as_ref()
                    .is_some_and(|record| record.blueprint.is_some()),
            "a blueprint made its containers, so this is only its stub; eject it without --withdraw",
        ),
        (
            !withdraw && Manifest::new(workload, "").is_rendered(),
            "its last manifest carried the record, so applying this one replaces the pods once, with equal ones",
        ),
        (
            withdraw && record.is_some() && workload.has_storage(),
            "it has persistent storage, which may be unreadable without the ids and mounts that fitout set",
        ),
    ];
    cautions
        .into_iter()
        .filter_map(|(holds, caution)| holds.then_some(caution))
}
