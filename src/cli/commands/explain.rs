//! `fitout explain`: who set each field, and why a default or a policy stood back.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::admission::{self, Request};
use crate::assess::{Assessment, Breach, Exclusion, PendingChange, When};
use crate::cli::input::flag_values::{self, DEFAULT_NAMESPACE};
use crate::cli::input::live::{
    self, ApiRefusal, ClusterSnapshot, Connection, Selection, StoredWorkload, Targets,
};
use crate::cli::input::manifests;
use crate::cli::input::offline::{self, Inputs, StandIn};
use crate::cli::input::registries::RegistryFlags;
use crate::cli::report::terminal::{self, Format, HEADING, Painter, note};
use crate::engine::record::{self, Record};
use crate::json::{FieldPath, Json, Text, printable};
use crate::model::facts::Facts;
use crate::model::{Effect, Kind, Note, Warning, Workload};
use crate::policy::PolicySet;
use crate::policy::matching::Candidate;
use crate::rules::RuleScope;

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
    #[command(flatten)]
    registries: RegistryFlags,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explanation {
    kind: Kind,
    namespace: String,
    name: String,
    /// What keeps this explanation from being whole.
    remarks: Vec<String>,
    set: Vec<Set>,
    stood_back: Vec<Note>,
    /// Defaults that were made or kept with a caveat.
    caveats: Vec<Note>,
    not_matched: Vec<NotMatched>,
    waiting: Vec<PendingChange>,
    violations: Vec<Breach>,
    warnings: Vec<Warning>,
}

#[derive(Serialize)]
struct Set {
    field: FieldPath,
    policy: Text,
    /// Only a scalar is shown, since a container or a variable may hold a secret.
    #[serde(skip_serializing_if = "Json::is_null")]
    value: Json,
}

#[derive(Serialize)]
struct NotMatched {
    policy: Text,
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
            registries: args.registries,
        })?,
        None => live::block_on(of_cluster(&args))?,
    };
    match args.output {
        Format::Json => terminal::print_json(&explanations)?,
        Format::Text => {
            let painter = Painter::for_stdout();
            terminal::print(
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
    let images = args.registries.for_command(true)?;
    let cluster = Connection::connect(&args.flags).await?;
    let snapshot = match ClusterSnapshot::read(&cluster, &args.policy, &[], images).await {
        // A workload's author may not be allowed to read policies, and the record still tells much.
        Err(error)
            if args.policy.is_empty()
                && ApiRefusal::code_of(&error) == Some(ApiRefusal::FORBIDDEN) =>
        {
            note(&format!("{error:#}"));
            None
        }
        snapshot => snapshot?,
    };
    let explain = |stored: StoredWorkload| match &snapshot {
        None => {
            Ok(Explanation::of_record(&stored.workload(), stored.namespace()).remark(NO_POLICIES))
        }
        Some(snapshot) => {
            let workload = stored.workload();
            snapshot.facts.resolve(stored.namespace(), |facts| {
                match Exclusion::of(&workload, &snapshot.reach, facts) {
                    Some(exclusion) => Explanation::of_record(&workload, facts.namespace)
                        .remark(why_excluded(exclusion)),
                    None => Explanation::of_stored(&workload, &snapshot.policies, facts),
                }
            })
        }
    };
    if !matches!(selection, Selection::Named(_)) {
        let explanations = cluster.select(&selection, snapshot.as_ref(), explain);
        return explanations.await?.into_iter().collect();
    }
    let mut explanations = Vec::new();
    for named in cluster
        .select(&selection, snapshot.as_ref(), |stored| stored)
        .await?
    {
        explanations.push(match cluster.source_of(&named, snapshot.as_ref()).await? {
            Some(source) => explain(source)?.remark(&format!(
                "{} comes from this workload, perhaps from an earlier version of it.",
                named.title()
            )),
            None => explain(named)?,
        });
    }
    Ok(explanations)
}

/// A file that has been through admission is explained as it is; any other as it would be created.
fn of_files(inputs: &Inputs) -> Result<Vec<Explanation>> {
    let sources = inputs.read()?;
    let documents = manifests::parse(&sources)?;
    let objects = manifests::objects(&documents)?;
    let offline = StandIn::new(inputs, &objects, None)?;
    let mut explanations = Vec::new();
    for object in &objects {
        let Some(kind) = offline.policies.kind_of(&object.value) else {
            continue;
        };
        let Some(workload) = offline::workload(object, kind)? else {
            note(&format!(
                "{}: {}",
                object.place(""),
                Warning::NoTemplate(kind)
            ));
            continue;
        };
        let (namespace, policies) = (offline.namespace_of(object), &offline.policies);
        let has_record = Record::text_in(workload.template()).is_set();
        explanations.push(offline.facts.resolve(namespace, |facts| {
            if has_record && inputs.policy.is_empty() {
                Explanation::of_record(&workload, namespace).remark(NO_POLICIES)
            } else if has_record || object.value.at(&["metadata", "uid"]).is_set() {
                Explanation::of_stored(&Workload::stored(kind, &object.value), policies, facts)
            } else {
                Explanation::of_new(&workload, policies, facts)
            }
        })?);
    }
    ensure!(!explanations.is_empty(), "the input holds no workload");
    Ok(explanations)
}

fn why_excluded(exclusion: Exclusion) -> &'static str {
    match exclusion {
        Exclusion::BeingDeleted => "It is being deleted, so no policy changes it any more.",
        Exclusion::MadeByWorkload => {
            "Another workload made it, and the policies apply to that one."
        }
        Exclusion::NoTemplate => "It has no pod template, so no policy applies.",
        Exclusion::OutOfReach => {
            "The webhook is not registered for this namespace, so no policy applies."
        }
    }
}

impl Explanation {
    fn of_record(workload: &Workload, namespace: &str) -> Explanation {
        let set = record::additions(&workload.editable())
            .into_iter()
            .map(|addition| Set {
                field: addition.path.field(workload.kind),
                policy: addition.policy.name().clone(),
                value: Some(addition.value)
                    .filter(|value| !value.is_object() && !value.is_array())
                    .into(),
            });
        let is_unreadable = Record::read(workload.template()).is_some_and(|record| record.is_err());
        Explanation {
            kind: workload.kind,
            namespace: namespace.into(),
            name: terminal::name_of(&workload.object).into(),
            remarks: Vec::from_iter(
                is_unreadable
                    .then_some("The record is unreadable; the next rollout writes it anew.".into()),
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

    fn remark(mut self, remark: &str) -> Explanation {
        self.remarks.push(remark.into());
        self
    }

    fn of_stored(workload: &Workload, policies: &PolicySet, facts: &Facts) -> Explanation {
        let Assessment {
            changes,
            violations,
            warnings,
            ..
        } = Assessment::of(workload, policies, facts, true);
        Explanation {
            waiting: changes,
            violations,
            ..Explanation::of_record(workload, facts.namespace)
        }
        .with_warnings(warnings)
        .with_mismatches(workload, policies, facts)
    }

    fn of_new(manifest: &Workload, policies: &PolicySet, facts: &Facts) -> Explanation {
        let request = Request {
            explains: true,
            ..Request::create(facts.namespace, manifest.clone())
        };
        let (created, verdict) = admission::admit(request, policies, facts);
        let violations = Breach::all(verdict.violations, When::Rejected);
        Explanation {
            violations,
            ..Explanation::of_record(&created, facts.namespace)
        }
        .with_warnings(verdict.warnings)
        .with_mismatches(&created, policies, facts)
    }

    fn with_warnings(mut self, warnings: Vec<Warning>) -> Explanation {
        for warning in warnings {
            match warning {
                Warning::Note(note) => match note.effect {
                    Effect::Preceded | Effect::StoodBack | Effect::LeftRoot => {
                        self.stood_back.push(note)
                    }
                    Effect::Kept | Effect::Filled | Effect::Withdrawn => self.caveats.push(note),
                },
                other => self.warnings.push(other),
            }
        }
        self
    }

    fn with_mismatches(
        mut self,
        workload: &Workload,
        policies: &PolicySet,
        facts: &Facts,
    ) -> Explanation {
        let author = admission::authors_part(workload);
        facts.budget.renew();
        for policy in policies
            .iter()
            .filter(|policy| policy.reaches(facts.namespace))
        {
            let applies = policy.applicability(Candidate::new(workload, &author), facts);
            let reason = match (applies.defaults, applies.rules) {
                (_, Err(mismatch)) => mismatch.to_string(),
                (_, Ok(())) if applies.rule_scope == RuleScope::EveryKind => {
                    "only its podSecurity and images rules apply, since match.kinds is omitted"
                        .into()
                }
                (Err(mismatch), Ok(())) if policy.rules.is_empty() => mismatch.to_string(),
                (Err(mismatch), Ok(())) if policy.has_defaults() => {
                    format!("{mismatch}; its rules apply all the same")
                }
                _ => continue,
            };
            self.not_matched.push(NotMatched {
                policy: policy.id.name().clone(),
                reason,
            });
        }
        self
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
        let reason = |Note {
                          field,
                          policy,
                          reason,
                          ..
                      }: &Note| format!("{field} (policy {policy}): {reason}");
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
                lines(&self.waiting, PendingChange::to_string),
            ),
            ("Violations", lines(&self.violations, Breach::to_string)),
            ("Warnings", lines(&self.warnings, Warning::to_string)),
        ];
        let mut text = painter.paint(
            HEADING,
            &terminal::title(self.kind, &self.namespace, &self.name),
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
