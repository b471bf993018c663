//! `fitout plan`: what the policies would do to a live cluster. It only reads.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use crate::cli::input::live::{self, Cluster, Selection, Stored, World};
use crate::cli::outlook::{Broken, Change, Outlook, When};
use crate::cli::report::diff;
use crate::cli::report::output::{self, BAD, DOUBTFUL, Format, Painter, count, printable};
use crate::engine::record;
use crate::json::Json;
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::{Kind, Workload, remove_annotations, write_editable};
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
}

#[derive(Default, Serialize)]
struct Plan {
    summary: Summary,
    workloads: Vec<Entry>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    workloads: usize,
    changing: usize,
    violating: usize,
    rejected: usize,
    /// The webhook is not registered for these.
    out_of_reach: usize,
}

/// A workload that there is something to say about.
#[derive(Serialize)]
struct Entry {
    kind: Kind,
    namespace: String,
    name: String,
    changes: Vec<Change>,
    /// The pod template that the next rollout would store, if it differs.
    template: Json,
    diff: Option<String>,
    violations: Vec<Broken>,
    warnings: Vec<String>,
}

enum Finding {
    OutOfReach,
    Settled,
    Listed(Box<Entry>),
}

pub fn run(args: Args) -> Result<ExitCode> {
    let selection = Selection::parse(&args.workloads, &args.flags)?;
    let painter = if let Format::Text = args.output {
        Painter::for_stdout()
    } else {
        Painter::PLAIN
    };
    let findings = live::block_on(async {
        let cluster = Cluster::connect(&args.flags).await?;
        let world = World::read(&cluster, &args.policy, &args.remove).await?;
        let world = world
            .context("the cluster has no policy CRDs; name the policies' files with --policy")?;
        cluster
            .select(&selection, |stored| look(&stored, &world, painter))
            .await
    })?;
    let mut plan = Plan::default();
    for finding in findings {
        plan.add(finding?);
    }
    match args.output {
        Format::Json => output::print_json(&plan)?,
        Format::Text => output::print(&plan.text(painter))?,
    }
    Ok(crate::cli::status(plan.summary.rejected == 0))
}

fn look(stored: &Stored, world: &World, painter: Painter) -> Result<Finding> {
    if !world.reaches(stored) {
        return Ok(Finding::OutOfReach);
    }
    let namespace = stored.namespace();
    let Outlook {
        next,
        changes,
        violations,
        verdict,
    } = Outlook::of(stored, namespace, &world.policies, &world.facts, false)?;
    let only_warns = |id: &_| {
        world
            .policies
            .by_id(namespace, id)
            .is_some_and(|policy| !policy.is_enforced())
    };
    let has_forecast =
        !verdict.warnings.is_empty() && verdict.policies.iter().any(|id| only_warns(id));
    if next.is_none() && violations.is_empty() && !has_forecast {
        return Ok(Finding::Settled);
    }
    Ok(Finding::Listed(Box::new(Entry {
        kind: stored.kind,
        namespace: namespace.into(),
        name: stored.name().into(),
        changes,
        template: next
            .as_ref()
            .map(|next| next.at(stored.kind.template_keys()))
            .into(),
        diff: next.map(|next| diff_to(stored, &next, painter)),
        violations,
        warnings: verdict.warnings,
    })))
}

/// The record's long line of digests shows only when nothing else changes.
fn diff_to(stored: &Stored, next: &Json, painter: Painter) -> String {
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
    fn add(&mut self, finding: Finding) {
        let summary = &mut self.summary;
        summary.workloads += 1;
        match finding {
            Finding::OutOfReach => summary.out_of_reach += 1,
            Finding::Settled => {}
            Finding::Listed(entry) => {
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

impl Entry {
    fn text(&self, painter: Painter) -> String {
        let title = output::title(self.kind, &self.namespace, &self.name);
        let violations = self
            .violations
            .iter()
            .map(|broken| (BAD, "violation", broken.to_string()));
        let warnings = self
            .warnings
            .iter()
            .map(|warning| (DOUBTFUL, "warning", warning.clone()));
        let mut text = self.diff.clone().unwrap_or_default();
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
