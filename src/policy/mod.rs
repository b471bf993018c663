//! Policies: their spec, compiled once, and matching.

mod conditions;
mod kinds;
pub mod matching;
mod own_rules;
mod set;
mod size;
mod soundness;
pub mod spec;
mod stored;
mod trial;

use serde::Deserialize;

use crate::blueprints::Application;
use crate::builders::injection::Injection;
use crate::builders::restart_on_change::{RestartOnChange, Restarts};
use crate::builders::security::Security;
use crate::builders::sidecars::Injected;
use crate::engine::draft::Rank;
use crate::expression::{Compiler, InputSet};
use crate::json::{FieldPath, Json, Text};
use crate::k8s::{Invalid, fragment, names, require};
use crate::model::budget::Share;
use crate::model::{Origin, PolicyId, RuleId, owners};
use crate::rules::{DEFAULTS_GROUP, RuleSet};
use crate::{array, object};
use conditions::Conditions;
pub use conditions::FailedCondition;
use matching::Match;
pub use spec::{Mode, NamedStep, Spec};

pub use set::PolicySet;
pub use size::Size;
pub use stored::{DryRun, OVER_LIMIT, StoredPolicy};
pub use trial::Trial;

pub struct Policy {
    pub id: PolicyId,
    pub origin: Origin,
    pub matching: Match,
    conditions: Conditions,
    pub mode: Mode,
    /// Whether it takes over what another engine added.
    pub adopts: bool,
    /// The share of a review's budget that its expressions draw on.
    pub(crate) share: Share,
    pub(crate) has_expressions: bool,
    pub blueprint: Option<Application>,
    /// The names of its sidecars and init containers.
    pub injected: Vec<Text>,
    pub(crate) injection: Option<Injection>,
    pub(crate) steps: Vec<NamedStep>,
    pub(crate) security: Option<NamedStep>,
    /// Whether its `security` names a user.
    pub(crate) gives_user: bool,
    pub restarts: Option<Restarts>,
    pub rules: RuleSet,
    /// The spec as JSON.
    pub spec: String,
    /// What it keeps in memory: its spec, labels and annotations, its compiled expressions and what its blueprint makes.
    pub size: Size,
    /// Whether it has anything for the API server to judge.
    pub has_trials: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct PolicyDocument {
    api_version: String,
    kind: String,
    metadata: k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta,
    spec: Option<Spec>,
    #[serde(default, rename = "status")]
    _status: Json,
}

fn decode(document: &Json) -> Result<PolicyDocument, Invalid> {
    // Nulls are dropped only at the second try, so that a misspelt key with nothing after it is still an error.
    match fragment::try_decode(document) {
        Err(undecodable) if undecodable.is_null => {
            fragment::decode(&fragment::without_nulls(document))
        }
        decoded => decoded.map_err(|undecodable| undecodable.fault),
    }
}

impl Policy {
    /// Whether a document claims to be a policy.
    pub fn is_one(document: &Json) -> bool {
        owners::is_policy(document)
    }

    /// Checks and compiles a policy document. A `WorkloadPolicy` that names no namespace gets the given one.
    pub fn compile(document: &Json, default_namespace: &str) -> Result<Policy, Invalid> {
        let kinds = [Origin::CLUSTER_KIND, Origin::NAMESPACED_KIND];
        require(
            kinds.contains(&document.get("kind").text()),
            "kind",
            format!("must be {}", kinds.join(" or ")),
        )?;
        let text = document.get("spec").to_string();
        Size::of_json(&text).check_spec()?;
        let PolicyDocument {
            api_version,
            kind,
            metadata,
            spec,
            ..
        } = decode(document)?;
        require(
            api_version == Origin::API_VERSION,
            "apiVersion",
            format!("must be {}", Origin::API_VERSION),
        )?;
        let name = metadata.name.unwrap_or_default();
        names::require_object_name(&name, "metadata.name")?;
        // An unset Helm value gives an empty one.
        let written = metadata
            .namespace
            .as_deref()
            .filter(|namespace| !namespace.is_empty());
        if let Some(namespace) = written {
            names::require_dns_label(namespace, "metadata.namespace")?;
        }
        let namespace = written.unwrap_or(default_namespace);
        let origin = Origin {
            name: name.into(),
            namespace: (kind == Origin::NAMESPACED_KIND).then(|| namespace.into()),
            uid: metadata
                .uid
                .filter(|_| metadata.deletion_timestamp.is_none())
                .map(Text::from),
            labels: metadata.labels.into(),
            annotations: metadata.annotations.into(),
        };
        Policy::from_spec(spec.unwrap_or_default(), text, origin)
    }

    /// The policy in force when no other is given.
    pub fn built_in() -> Result<Policy, Invalid> {
        let document = object! {
            "apiVersion" => Origin::API_VERSION,
            "kind" => Origin::CLUSTER_KIND,
            "metadata" => object! {"name" => "built-in"},
            "spec" => object! {"defaults" => object! {"security" => object! {}}},
        };
        Policy::compile(&document, "")
    }

    fn from_spec(spec: Spec, text: String, origin: Origin) -> Result<Policy, Invalid> {
        Policy::from_settings(spec, text, origin).map_err(|fault| fault.under("spec"))
    }

    fn from_settings(spec: Spec, text: String, origin: Origin) -> Result<Policy, Invalid> {
        let Spec {
            mut matching,
            mode,
            adopt,
            variables,
            defaults,
            rules,
            exceptions,
            blueprint,
        } = spec;
        let under = |setting: &'static str| move |fault: Invalid| fault.under(setting);
        matching.compile(&origin).map_err(under("match"))?;
        let blueprint = blueprint
            .compile(&origin)
            .map_err(|fault| fault.under("blueprint"))?;
        matching.on_request |= blueprint.is_some();
        let share = Share {
            is_namespaced: origin.namespace.is_some(),
            is_enforced: mode == Mode::Enforce,
        };
        let compiler = &mut Compiler::new(share);
        conditions::declare_variables(&variables, compiler).map_err(under("variables"))?;

        let injected = Injected::prepare(
            &defaults.sidecars,
            &defaults.init_containers,
            &defaults.volumes,
        );
        let injected = injected.map_err(under("defaults"))?;
        let steps = defaults
            .steps(&origin, compiler)
            .map_err(under("defaults"))?;
        soundness::check(&defaults, &injected).map_err(|fault| {
            let document = object! {"spec" => text.parse::<Json>().ok()};
            let field = spec::original_setting(
                &document,
                FieldPath::from("spec.defaults").join(fault.field),
            );
            Invalid::new(field.below("spec").unwrap_or(field), fault.message)
        })?;
        let security = defaults
            .security
            .as_ref()
            .map(Security::compile)
            .transpose();
        let restarts = defaults
            .restart_on_change
            .as_ref()
            .map(RestartOnChange::compile)
            .transpose();
        let settings = defaults
            .other_settings()
            .chain(steps.iter().map(|(name, _)| name.as_str()));
        let mut exceptable =
            Vec::from_iter(settings.map(|name| RuleId::in_group(DEFAULTS_GROUP, name)));
        exceptable.dedup();
        exceptable.extend((!matching.conditions.is_empty()).then_some(RuleId::CONDITIONS));
        let rules = RuleSet::compile(&rules, &exceptions, &exceptable, &origin, compiler)?;
        if mode == Mode::Enforce {
            own_rules::check(&defaults, &injected, &rules, &exceptions, &matching)
                .map_err(under("defaults"))?;
        }
        let marks = array![&origin.labels, &origin.annotations].to_string();
        let made = Size::of_bytes(blueprint.as_ref().map_or(0, Application::bytes));
        let names: Vec<Text> = injected.names().map(Text::from).collect();
        let injects = !names.is_empty() || !injected.volumes.is_empty();
        let injection =
            injects.then(|| Injection::compile(injected, defaults.injected(), compiler));
        let mut policy = Policy {
            id: origin.key().id(),
            injection: injection.transpose().map_err(under("defaults"))?,
            injected: names,
            gives_user: defaults
                .security
                .as_ref()
                .is_some_and(|security| security.run_as_user.is_some()),
            steps,
            security: security
                .map_err(under("defaults.security"))?
                .map(|step| ("security".into(), step)),
            restarts: restarts.map_err(under("defaults.restartOnChange"))?,
            rules,
            size: Size::of_json(&text) + Size::of_json(&marks) + made,
            spec: text,
            has_trials: blueprint.is_some() || trial::has_fragments(&defaults),
            origin,
            matching,
            conditions: Conditions::default(),
            mode,
            adopts: adopt,
            share,
            has_expressions: false,
            blueprint,
        };
        let allowed = if policy.has_defaults() {
            InputSet::WORKLOAD
        } else {
            InputSet::REVIEW
        };
        policy.conditions = Conditions::compile(&policy.matching.conditions, allowed, compiler)
            .map_err(under("match.conditions"))?;
        policy.has_expressions = !compiler.is_unused();
        policy.size = policy.size + Size::of_bytes(compiler.bytes());
        Ok(policy)
    }

    pub fn name(&self) -> &str {
        &self.origin.name
    }

    pub fn is_enforced(&self) -> bool {
        self.mode == Mode::Enforce
    }

    /// Whether it has anything to add to a workload.
    pub fn has_defaults(&self) -> bool {
        let builds = self.injection.is_some() || !self.steps.is_empty() || self.security.is_some();
        builds || self.blueprint.is_some() || self.restarts.is_some()
    }

    pub fn rank(&self) -> Rank {
        if self.origin.namespace.is_some() {
            Rank::Namespaced
        } else {
            Rank::Cluster
        }
    }
}
