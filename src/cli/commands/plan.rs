//! `fitout plan`: what the policies would do to a live cluster. It only reads.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use crate::assess::{Assessment, Breach, Exclusion, PendingChange, When};
use crate::cli::input::live::{self, ClusterSnapshot, Connection, Selection, StoredWorkload};
use crate::cli::input::registries::RegistryFlags;
use crate::cli::report::diff;
use crate::cli::report::terminal::{self, BAD, DOUBTFUL, Format, Painter, count};
use crate::engine::record;
use crate::json::{Json, printable};
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::{KeyPath, Kind, Note, Warning, Workload, remove_annotations, write_editable};
use crate::object;

#[derive(clap::Args)]
pub struct Args {
    /// A policy file or folder to lay over the cluster's policies; may be repeated
    #[arg(long, value_name = "PATH")]
    policy: Vec<PathBuf>,
    /// Plan as if the cluster's policies of this name were deleted; may be repeated
    #[arg(long, value_name = "NAME")]
    remove: Vec<String>,
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    /// KIND/NAME... or KIND [NAME]... [default: every workload in the namespace]
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<String>,
    #[command(flatten)]
    flags: live::Flags,
    #[command(flatten)]
    registries: RegistryFlags,
}

#[derive(Default, Serialize)]
struct Plan {
    summary: Summary,
    workloads: Vec<PlanEntry>,
    #[serde(rename = "stayRoot")]
    stay_root: Vec<LeftRoot>,
}

/// A container that `security` does not make non-root, and why.
#[derive(Serialize)]
struct LeftRoot {
    kind: Kind,
    namespace: String,
    name: String,
    #[serde(flatten)]
    why: Note,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    workloads: usize,
    changing: usize,
    violating: usize,
    rejected: usize,
    /// How many workloads the webhook is not registered for.
    out_of_reach: usize,
}

/// A workload that there is something to say about.
#[derive(Serialize)]
struct PlanEntry {
    kind: Kind,
    namespace: String,
    name: String,
    changes: Vec<PendingChange>,
    /// The pod template that the next rollout would store, if it differs.
    template: Json,
    diff: Option<String>,
    violations: Vec<Breach>,
    warnings: Vec<Warning>,
}

enum Listing {
    Excluded(Exclusion),
    Settled,
    Listed(Box<PlanEntry>),
}

pub fn run(args: Args) -> Result<ExitCode> {
    let selection = Selection::parse(&args.workloads, &args.flags)?;
    let painter = if let Format::Text = args.output {
        Painter::for_stdout()
    } else {
        Painter::PLAIN
    };
    let findings = live::block_on(async {
        let images = args.registries.for_command(true)?;
        let cluster = Connection::connect(&args.flags).await?;
        let snapshot = ClusterSnapshot::read(&cluster, &args.policy, &args.remove, images).await?;
        let snapshot = snapshot
            .context("the cluster has no policy CRDs; name the policies' files with --policy")?;
        cluster
            .select(&selection, Some(&snapshot), |stored| {
                let assessment = snapshot.assess(&stored)?;
                let stay_root = assessment
                    .as_ref()
                    .map(|assessment| left_root(&stored, assessment))
                    .unwrap_or_default();
                anyhow::Ok((look(&stored, assessment, painter), stay_root))
            })
            .await
    })?;
    let mut plan = Plan::default();
    for finding in findings {
        let (listing, stay_root) = finding?;
        plan.add(listing);
        plan.stay_root.extend(stay_root);
    }
    match args.output {
        Format::Json => terminal::print_json(&plan)?,
        Format::Text => terminal::print(&plan.text(painter))?,
    }
    Ok(crate::cli::status(plan.summary.rejected == 0))
}

fn left_root(stored: &StoredWorkload, assessment: &Assessment) -> Vec<LeftRoot> {
    let entry = |why: &Note| LeftRoot {
        kind: stored.kind,
        namespace: stored.namespace().into(),
        name: stored.name().into(),
        why: why.clone(),
    };
    assessment.left_root().map(entry).collect()
}

fn look(
    stored: &StoredWorkload,
    assessment: Result<Assessment, Exclusion>,
    painter: Painter,
) -> Listing {
    let Assessment {
        next,
        changes,
        violations,
        warnings,
        has_forecast,
    } = match assessment {
        Ok(assessment) => assessment,
        Err(exclusion) => return Listing::Excluded(exclusion),
    };
    if next.is_none() && violations.is_empty() && (!has_forecast || warnings.is_empty()) {
        return Listing::Settled;
    }
    Listing::Listed(Box::new(PlanEntry {
        kind: stored.kind,
        namespace: stored.namespace().into(),
        name: stored.name().into(),
        changes,
        template: next
            .as_ref()
            .map(|next| next.at(stored.kind.template_keys()))
            .into(),
        diff: next.map(|next| diff_to(stored, &next, painter)),
        violations,
        warnings,
    }))
}

/// The record's long line of digests shows only when nothing else changes.
fn diff_to(stored: &StoredWorkload, next: &Json, painter: Painter) -> String {
    let full =
        [&stored.object, next].map(|object| Workload::stored(stored.kind, object).editable());
    let brief = full.clone().map(|mut editable| {
        remove_annotations(
            editable.entry_at(&[TEMPLATE, METADATA]),
            &[record::ANNOTATION],
        );
        editable
    });
    let [before, after] = if brief[0] == brief[1] { full } else { brief }.map(|editable| {
        let mut shown = object! {};
        write_editable(stored.kind, &editable, &mut shown);
        sort_keys(&mut shown);
        shown
    });
    let title = stored.title();
    diff::unified(
        painter,
        [
            (&title, &before),
            (&format!("{title} (next rollout)"), &after),
        ],
    )
}

/// The API server and a policy each have an order of their own.
fn sort_keys(value: &mut Json) {
    if value.is_array() {
        value.items_mut().iter_mut().for_each(sort_keys);
    } else if value.is_object() {
        let members = value.members_mut();
        members.sort_by(|(a, _), (b, _)| (a != "name", a).cmp(&(b != "name", b)));
        members.iter_mut().for_each(|(_, member)| sort_keys(member));
    }
}

impl Plan {
    fn add(&mut self, finding: Listing) {
        let summary = &mut self.summary;
        match finding {
            Listing::Excluded(Exclusion::OutOfReach) => summary.out_of_reach += 1,
            Listing::Excluded(_) => return,
            Listing::Settled => {}
            Listing::Listed(entry) => {
                let rejections = entry
                    .violations
                    .iter()
                    .filter(|broken| broken.when == When::Rejected)
                    .count();
                summary.changing += usize::from(entry.diff.is_some());
                summary.violating += usize::from(entry.violations.len() > rejections);
                summary.rejected += usize::from(rejections > 0);
                self.workloads.push(*entry);
            }
        }
        summary.workloads += 1;
    }

    fn text(&self, painter: Painter) -> String {
        let Summary {
            workloads,
            changing,
            violating,
            rejected,
            out_of_reach,
        } = self.summary;
        let mut text: String = self
            .workloads
            .par_iter()
            .map(|entry| entry.text(painter))
            .collect();
        for LeftRoot {
            kind,
            namespace,
            name,
            why,
        } in &self.stay_root
        {
            let line = format!(
                "{}: {}: {}",
                terminal::title(*kind, namespace, name),
                why.field,
                why.reason
            );
            text += &format!(
                "{}: {}\n",
                painter.paint(DOUBTFUL, "may stay root"),
                printable(&line)
            );
        }
        text += &format!(
            "{}: {changing} would change at the next rollout, {violating} in violation today",
            count(workloads, "workload")
        );
        for (number, what) in [
            (rejected, "would be rejected"),
            (out_of_reach, "not sent to the webhook"),
        ] {
            text.extend((number > 0).then(|| format!(", {number} {what}")));
        }
        text + "\n"
    }
}

impl PlanEntry {
    fn text(&self, painter: Painter) -> String {
        let title = terminal::title(self.kind, &self.namespace, &self.name);
        let violations = self
            .violations
            .iter()
            .map(|broken| (BAD, "violation", broken.to_string()));
        let warnings = self
            .warnings
            .iter()
            .map(|warning| (DOUBTFUL, "warning", warning.to_string()));
        let mut text = self.diff.clone().unwrap_or_default();
        // A config digest is not known before the rollout, and so shows in no diff.
        let digest = KeyPath::pod_annotation(crate::builders::restart_on_change::ANNOTATION)
            .field(self.kind);
        text.extend(
            self.changes
                .iter()
                .filter(|change| change.field == digest)
                .map(|change| format!("{title}: {}\n", printable(&change.to_string()))),
        );
        for (style, severity, finding) in violations.chain(warnings) {
            text += &format!(
                "{}: {title}: {}\n",
                painter.paint(style, severity),
                printable(&finding)
            );
        }
        text + "\n"
    }
}
