//! Admitting manifests without a cluster, by the server's own code.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::documents::InputObject;
use super::facts::CommandFacts;
use super::flag_values::{self, DEFAULT_NAMESPACE};
use super::registries::RegistryFlags;
use super::{manifests, policy_files};
use crate::admission::{self, Request};
use crate::cli::input::sources::{STDIN, SourceText};
use crate::cli::report::terminal::{name_of, note, title};
use crate::json::{Json, Text};
use crate::model::facts::NAMESPACE_NAME_LABEL;
use crate::model::{Kind, Violation, Warning, Workload, group_of};
use crate::object;
use crate::policy::{Policy, PolicySet};

#[derive(clap::Args)]
pub struct Inputs {
    /// A policy file or folder; may be repeated [default: the built-in policy]
    #[arg(long, value_name = "PATH")]
    pub policy: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = DEFAULT_NAMESPACE, value_parser = flag_values::namespace)]
    pub namespace: String,
    /// A label of the namespaces that have no Namespace document in the input; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = flag_values::label, value_delimiter = ',')]
    pub namespace_label: Vec<(Text, Json)>,
    /// Manifest files or folders, or - for standard input [default: standard input]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub registries: RegistryFlags,
}

impl Inputs {
    pub fn read(&self) -> Result<Vec<SourceText>> {
        let is_stdin = |path: &&PathBuf| *path == Path::new(STDIN);
        let readers = self
            .policy
            .iter()
            .chain(&self.paths)
            .filter(is_stdin)
            .count();
        ensure!(
            readers + usize::from(self.paths.is_empty()) <= 1,
            "standard input can be read only once"
        );
        manifests::read(&self.paths)
    }
}

/// What stands in for the cluster.
pub struct StandIn<'a> {
    inputs: &'a Inputs,
    pub policies: PolicySet,
    pub facts: CommandFacts,
}

/// What became of one workload.
pub struct Admitted<'a> {
    pub object: &'a InputObject<'a>,
    pub kind: Kind,
    pub namespace: &'a str,
    /// The whole object, if it changes.
    pub changed: Option<Json>,
    pub violations: Vec<Violation>,
    pub warnings: Vec<Warning>,
}

impl<'a> StandIn<'a> {
    /// `configured` is a policy that came by another way than `--policy`.
    pub fn new(
        inputs: &'a Inputs,
        objects: &[InputObject],
        configured: Option<Policy>,
    ) -> Result<Self> {
        let mut policies = policy_files::load(&inputs.policy, &inputs.namespace)?;
        policies.extend(configured.map(Arc::new));
        if policies.is_empty() {
            policies.push(Arc::new(Policy::built_in()?));
        }
        let mut offline = StandIn {
            inputs,
            policies: PolicySet::new(policies),
            facts: CommandFacts::new()?,
        };
        offline.facts.images = inputs.registries.for_command(false)?;
        offline.note_idle_policies(objects);
        offline.learn_namespaces(objects);
        for object in objects {
            offline
                .facts
                .learn_from(offline.namespace_of(object), &object.value);
        }
        note_misspelt_kinds(objects, "no policy was applied");
        Ok(offline)
    }

    pub fn namespace_of<'o>(&self, object: &'o InputObject) -> &'o str
    where
        'a: 'o,
    {
        let own = object.value.at(&["metadata", "namespace"]).text();
        if own.is_empty() {
            &self.inputs.namespace
        } else {
            own
        }
    }

    fn note_idle_policies(&self, objects: &[InputObject]) {
        for object in objects
            .iter()
            .filter(|object| policy_files::is_policy(&object.value))
        {
            let name = object.value.get("metadata").name();
            if self
                .policies
                .named(self.namespace_of(object), name)
                .next()
                .is_none()
            {
                note(&format!(
                    "{}: policy {name} is not in force; name its file with --policy",
                    object.place("")
                ));
            }
        }
    }

    fn learn_namespaces(&mut self, objects: &[InputObject]) {
        let is_namespace = |object: &&InputObject| {
            object.kind() == "Namespace" && object.value.get("apiVersion").text() == "v1"
        };
        for object in objects.iter().filter(is_namespace) {
            self.facts.add_namespace(object.value.get("metadata"));
        }
        let workloads = objects
            .iter()
            .filter(|object| self.policies.kind_of(&object.value).is_some());
        let mut unknown: BTreeSet<_> = workloads.map(|object| self.namespace_of(object)).collect();
        unknown.retain(|name| !self.facts.has_namespace(name));
        let given = Json::object(
            self.inputs
                .namespace_label
                .iter()
                .cloned()
                .collect::<HashMap<_, _>>(),
        );
        for name in &unknown {
            self.facts
                .add_namespace(&object! {"name" => *name, "labels" => &given});
        }
        let selective = self.policies.iter().find(|policy| {
            policy
                .matching
                .namespace_selector
                .keys()
                .any(|key| key != NAMESPACE_NAME_LABEL)
        });
        if let Some(policy) = selective.filter(|_| given.is_empty()) {
            for name in unknown {
                note(&format!(
                    "policy {} selects by namespace labels, and those of {name} are not known; \
                     add its Namespace to the input or use --namespace-label",
                    policy.name()
                ));
            }
        }
    }

    /// The workloads among the objects, in their order.
    pub fn admit_all<'o>(&'o self, objects: &'o [InputObject]) -> Result<Vec<Admitted<'o>>> {
        let admit = |object: &'o InputObject| {
            let named = self.policies.kind_of(&object.value);
            Some(self.admit(object, named.or_else(|| apparent_kind(&object.value))?))
        };
        manifests::in_order(objects.par_iter().filter_map(admit))
    }

    fn admit<'o>(&'o self, object: &'o InputObject, kind: Kind) -> Result<Admitted<'o>> {
        let namespace = self.namespace_of(object);
        let mut outcome = Admitted {
            object,
            kind,
            namespace,
            changed: None,
            violations: Vec::new(),
            warnings: Vec::new(),
        };
        if self.policies.kind_of(&object.value).is_none() {
            outcome.warnings.push(Warning::KindNotNamed(kind));
            return Ok(outcome);
        }
        let Some(workload) = workload(object, kind)? else {
            // A custom kind may well refer to another workload's template.
            if !kind.is_custom() {
                outcome.warnings.push(Warning::NoTemplate(kind));
            }
            return Ok(outcome);
        };
        let (admitted, verdict) = self.facts.resolve(namespace, |facts| {
            admission::admit(
                Request::create(namespace, workload.clone()),
                &self.policies,
                facts,
            )
        })?;
        let changed = verdict.admitted.is_some().then_some(admitted.object);
        Ok(Admitted {
            changed,
            violations: verdict.violations,
            warnings: verdict.warnings,
            ..outcome
        })
    }
}

/// The kind of an object that is built in, or that has containers where most custom kinds keep them.
pub fn apparent_kind(object: &Json) -> Option<Kind> {
    let (group, keys) = (group_of(object)?, Kind::USUAL_TEMPLATE_KEYS);
    let is_custom = group.contains('.') && object.at(keys).at(&["spec", "containers"]).is_array();
    if is_custom {
        Some(Kind::custom(group, object.get("kind").text(), keys))
    } else {
        Kind::of(object)
    }
}

pub fn note_misspelt_kinds(objects: &[InputObject], consequence: &str) {
    for object in objects.iter().filter(|object| is_misspelt(&object.value)) {
        let (place, api_version) = (object.place("kind"), object.value.get("apiVersion").text());
        note(&format!(
            "{place}: {api_version} has no kind {:?}, so {consequence}",
            object.kind()
        ));
    }
}

/// Whether it looks like a workload or a list of a built-in group, but is none. Every other group has a dot.
fn is_misspelt(object: &Json) -> bool {
    let spec = object.get("spec");
    let holds_pods = spec.get("template").is_set()
        || spec.get("jobTemplate").is_set()
        || object.get("items").is_array();
    holds_pods && !object.get("apiVersion").text().contains('.') && Kind::of(object).is_none()
}

/// `None` if it has no pod template, as a patch may not.
pub fn workload(object: &InputObject, kind: Kind) -> Result<Option<Workload<'static>>> {
    let workload = Workload::manifest(kind, &object.value);
    if !workload.has_template() {
        return Ok(None);
    }
    if !workload.has_sound_shape() {
        let field = kind.template_field();
        bail!(
            "{}: {field}: metadata and spec must be mappings, and containers, initContainers and volumes \
             lists of mappings",
            object.place(field.clone())
        );
    }
    Ok(Some(workload))
}

impl Admitted<'_> {
    pub fn is_allowed(&self) -> bool {
        self.violations.is_empty()
    }

    pub fn title(&self) -> String {
        title(self.kind, self.namespace, name_of(&self.object.value))
    }
}

pub fn status(outcomes: &[Admitted]) -> ExitCode {
    crate::cli::status(outcomes.iter().all(Admitted::is_allowed))
}
