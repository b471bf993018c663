//! `fitout explain`: who set each field, and why a default or a policy stood back.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::admission::{self, Request, Verdict};
use crate::builders::ownership::foreign_controller;
use crate::cli::input::flag_values::{self, DEFAULT_NAMESPACE};
use crate::cli::input::known::{Known, lacking};
use crate::cli::input::live::{self, Cluster, Refusal, Selection, Stored, Targets, World};
use crate::cli::input::manifests;
use crate::cli::input::offline::{self, Inputs, Offline};
use crate::cli::outlook::{Broken, Change, Outlook, When};
use crate::cli::report::output::{self, Format, HEADING, Painter, note, printable};
use crate::engine::draft::{Outcome, policy_name};
use crate::engine::record::{self, Record};
use crate::json::{Json, Text};
use crate::model::{Kind, Workload, path};
use crate::policy::PolicySet;
use crate::policy::matching::{Candidate, Mismatch};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
    /// A policy file or folder, laid over the cluster's policies if there is a cluster; may be repeated
    #[arg(long, value_name = "PATH")]
    policy: Vec<PathBuf>,
    /// For files: a label of the namespaces that have no Namespace document among them; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = flag_values::label, value_delimiter = ',')]
    namespace_label: Vec<(Text, Json)>,
    /// What to print
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    flags: live::Flags,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explanation {
    kind: Kind,
    namespace: String,
    name: String,
    /// What keeps this explanation from being whole.
    remarks: Vec<&'static str>,
    set: Vec<Set>,
    stood_back: Vec<Reason>,
    /// Defaults that were made or kept with a caveat.
    caveats: Vec<Reason>,
    not_matched: Vec<NotMatched>,
    waiting: Vec<Change>,
    violations: Vec<Broken>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Set {
    field: String,
    policy: String,
    /// Only a scalar: a container or a variable may hold a secret.
    #[serde(skip_serializing_if = "Json::is_null")]
    value: Json,
}

#[derive(Serialize)]
struct Reason {
    field: String,
    policy: String,
    reason: String,
}

#[derive(Serialize)]
struct NotMatched {
    policy: String,
    reason: String,
}

const NO_POLICIES: &str =
    "The policies are not known, so only the record is shown. Name their files with --policy.";

pub fn run(args: Args) -> Result<ExitCode> {
    let explanations = match args.targets.files(&args.flags)? {
        Some(paths) => of_files(&Inputs {
            policy: args.policy,
            namespace: args.flags.namespace.unwrap_or(DEFAULT_NAMESPACE.into()),
            namespace_label: args.namespace_label,
            paths,
        })?,
        None => live::block_on(of_cluster(&args))?,
    };
    match args.output {
        Format::Json => output::print_json(&explanations)?,
        Format::Text => {
            let painter = Painter::for_stdout();
            output::print(
                &explanations
                    .iter()
                    .map(|one| one.text(painter))
                    .collect::<Vec<_>>()
                    .join("\n"),
            )?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn of_cluster(args: &Args) -> Result<Vec<Explanation>> {
    ensure!(
        args.namespace_label.is_empty(),
        "--namespace-label is for files; a cluster has its own labels"
    );
    let selection = Selection::parse(&args.targets.words, &args.flags)?;
    let cluster = Cluster::connect(&args.flags).await?;
    let world = match World::read(&cluster, &args.policy, &[]).await {
        // A workload's author may not be allowed to read policies, and the record still tells much.
        Err(error)
            if args.policy.is_empty() && Refusal::code_of(&error) == Some(Refusal::FORBIDDEN) =>
        {
            note(&format!("{error:#}"));
            None
        }
        world => world?,
    };
    let explain = |stored: Stored| match &world {
        None => Ok(Explanation::of_record(&stored, stored.namespace()).remark(NO_POLICIES)),
        Some(world) if !world.reaches(&stored) => {
            Ok(Explanation::of_record(&stored, stored.namespace()).remark(
                "The webhook is not registered for this kind or namespace, so no policy applies.",
            ))
        }
        Some(world) => {
            Explanation::of_stored(&stored, stored.namespace(), &world.policies, &world.facts)
        }
    };
    cluster
        .select(&selection, explain)
        .await?
        .into_iter()
        .collect()
}

/// A file that has been through admission is explained as it is; any other as it would be created.
fn of_files(inputs: &Inputs) -> Result<Vec<Explanation>> {
    let sources = inputs.read()?;
    let documents = manifests::parse(&sources)?;
    let objects = manifests::objects(&documents)?;
    let offline = Offline::new(inputs, &objects, None)?;
    let mut explanations = Vec::new();
    for object in &objects {
        let Some(kind) = Kind::of(&object.value) else {
            continue;
        };
        let Some(workload) = offline::workload(object, kind)? else {
            note(&format!(
                "{}: {}",
                object.place(""),
                offline::no_template(kind)
            ));
            continue;
        };
        let (namespace, stored) = (
            offline.namespace_of(object),
            Stored {
                kind,
                object: object.value.clone(),
            },
        );
        let has_record = Record::text_in(&workload.template).is_set();
        explanations.push(if has_record && inputs.policy.is_empty() {
            Explanation::of_record(&stored, namespace).remark(NO_POLICIES)
        } else if has_record || object.value.at(&["metadata", "uid"]).is_set() {
            Explanation::of_stored(&stored, namespace, &offline.policies, &offline.facts)?
        } else {
            let request = Request {
                explains: true,
                ..Request::create(namespace, workload)
            };
            let (changed, mut verdict) = offline.create(request, &object.value)?;
            let created = Stored {
                kind,
                object: changed.unwrap_or(stored.object),
            };
            let mut explanation = Explanation::of_record(&created, namespace);
            explanation.violations =
                Broken::all(std::mem::take(&mut verdict.violations), When::Rejected);
            explanation.with_reasons(
                verdict,
                &created.workload(),
                &offline.policies,
                &offline.facts,
            )?
        });
    }
    ensure!(!explanations.is_empty(), "the input holds no workload");
    Ok(explanations)
}

impl Explanation {
    fn of_record(stored: &Stored, namespace: &str) -> Explanation {
        let workload = stored.workload();
        let set = record::additions(&workload.editable())
            .into_iter()
            .map(|addition| Set {
                field: path::display(stored.kind, &addition.path),
                policy: policy_name(&addition.policy).into(),
                value: Some(addition.value)
                    .filter(|value| !value.is_object() && !value.is_array())
                    .into(),
            });
        let is_unreadable = Record::read(&workload.template).is_some_and(|record| record.is_err());
        Explanation {
            kind: stored.kind,
            namespace: namespace.into(),
            name: output::name_of(&stored.object).into(),
            remarks: Vec::from_iter(
                is_unreadable
                    .then_some("The record is unreadable; the next rollout writes it anew."),
            ),
            set: set.collect(),
            stood_back: Vec::new(),
            caveats: Vec::new(),
            not_matched: Vec::new(),
            waiting: Vec::new(),
            violations: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn remark(mut self, remark: &'static str) -> Explanation {
        self.remarks.push(remark);
        self
    }

    fn of_stored(
        stored: &Stored,
        namespace: &str,
        policies: &PolicySet,
        facts: &Known,
    ) -> Result<Explanation> {
        let Outlook {
            changes,
            violations,
            verdict,
            ..
        } = Outlook::of(stored, namespace, policies, facts, true)?;
        let explanation = Explanation {
            waiting: changes,
            violations,
            ..Explanation::of_record(stored, namespace)
        };
        explanation.with_reasons(verdict, &stored.workload(), policies, facts)
    }

    fn with_reasons(
        mut self,
        verdict: Verdict,
        workload: &Workload,
        policies: &PolicySet,
        facts: &Known,
    ) -> Result<Self> {
        self.warnings = verdict.warnings;
        for note in verdict.notes {
            let field = path::display(self.kind, &note.path);
            self.warnings.retain(|warning| {
                !(warning.starts_with(&field) && warning.ends_with(&note.reason))
            });
            let list = match note.outcome {
                Outcome::Preceded | Outcome::StoodBack => &mut self.stood_back,
                Outcome::Kept | Outcome::Filled => &mut self.caveats,
            };
            list.push(Reason {
                field,
                policy: policy_name(&note.policy).into(),
                reason: note.reason,
            });
        }
        let author = admission::authors_part(workload);
        let candidate = Candidate::new(workload, &self.namespace, &author);
        let is_owned = foreign_controller(&workload.owner_references).is_some();
        for policy in policies
            .iter()
            .filter(|policy| policy.reaches(candidate.namespace))
        {
            let left_to_operator =
                is_owned && policy.has_defaults() && !policy.matching.include_operator_owned;
            let mismatch = policy.mismatch(candidate, facts).map_err(lacking)?;
            if let Some(mismatch) = mismatch.or(left_to_operator.then_some(Mismatch::OperatorOwned))
            {
                self.not_matched.push(NotMatched {
                    policy: policy.name().into(),
                    reason: mismatch.to_string(),
                });
            }
        }
        Ok(self)
    }

    fn text(&self, painter: Painter) -> String {
        fn lines<T>(items: &[T], line: impl Fn(&T) -> String) -> Vec<String> {
            items.iter().map(line).collect()
        }
        let set = |Set {
                       field,
                       policy,
                       value,
                   }: &Set| match value {
            Json::Null => format!("{field} (policy {policy})"),
            value => format!("{field} = {value} (policy {policy})"),
        };
        let reason =
            |Reason {
                 field,
                 policy,
                 reason,
             }: &Reason| format!("{field} (policy {policy}): {reason}");
        let sections = [
            (
                "Set by fitout",
                if self.set.is_empty() {
                    vec!["nothing".into()]
                } else {
                    lines(&self.set, set)
                },
            ),
            ("Stood back", lines(&self.stood_back, reason)),
            ("Set with a caveat", lines(&self.caveats, reason)),
            (
                "Policies that do not match",
                lines(&self.not_matched, |one| {
                    format!("{}: {}", one.policy, one.reason)
                }),
            ),
            (
                "Waiting for the next rollout",
                lines(&self.waiting, Change::to_string),
            ),
            ("Violations", lines(&self.violations, Broken::to_string)),
            ("Warnings", self.warnings.clone()),
        ];
        let mut text = painter.paint(
            HEADING,
            &output::title(self.kind, &self.namespace, &self.name),
        ) + "\n";
        text.extend(self.remarks.iter().map(|remark| format!("  {remark}\n")));
        for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
            text += &format!("  {}\n", painter.paint(HEADING, heading));
            text.extend(
                lines
                    .iter()
                    .map(|line| format!("    {}\n", printable(line))),
            );
        }
        text
    }
}
