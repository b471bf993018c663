//! A policy as users write it. The doc comments here are the CRDs' descriptions and the policy reference.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Origin;
use super::conditions::NamedExpression;
use super::matching::Match;
use crate::blueprints::BlueprintSettings;
use crate::builders::certificates::Certificates;
use crate::builders::containers::ContainerDefaults;
use crate::builders::feature_gates::FeatureGates;
use crate::builders::jvm::Jvm;
use crate::builders::ownership::Ownership;
use crate::builders::probes::Probes;
use crate::builders::proxy::Proxy;
use crate::builders::restart_on_change::RestartOnChange;
use crate::builders::security::Security;
use crate::builders::{Step, computed, empty_dirs, spread, template};
use crate::expression::Compiler;
use crate::json::{FieldPath, Json, Segment, Text};
use crate::k8s::Invalid;
use crate::rules::{Exception, Rules};

/// Which workloads a policy is for, what it fills in and what it requires.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// Which workloads the policy is for. Omitted: every one of the usual kinds; see kinds.
    #[serde(rename = "match")]
    pub matching: Match,
    /// Enforce (the default) acts. Warn adds, withdraws and denies nothing, and says what would happen.
    pub mode: Mode,
    /// Takes over from another engine: containers with this policy's names, and values that it would fill and that a visible manifest lacks, count as its own earlier additions.
    pub adopt: bool,
    /// CEL expressions that the policy's others can use as variables.NAME. Each can use those before it.
    pub variables: Vec<NamedExpression>,
    /// What to fill in where the author left it out.
    pub defaults: Defaults,
    /// What a workload must satisfy once its defaults are in.
    pub rules: Rules,
    /// Workloads that are free from some of this policy's rules or defaults.
    pub exceptions: Vec<Exception>,
    /// A whole application, for stub workloads that name this policy in fitout.dev/use.
    pub blueprint: BlueprintSettings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Mode {
    #[default]
    Enforce,
    Warn,
}

/// What to fill in where the author left it out. In sidecars, initContainers, volumes, containers and template,
/// {$cel: EXPRESSION} can stand for a value.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Defaults {
    /// Security contexts. A container that asks for root, privilege or added capabilities is left as it is.
    pub security: Option<Security>,
    /// Containers to add, whose names are thereby reserved. restartPolicy: Always makes a native sidecar.
    pub sidecars: Vec<Json>,
    /// Init containers to add, after native sidecars and before the author's.
    pub init_containers: Vec<Json>,
    /// Volumes to add. Every volume that an added container mounts must be here; an author's of the same name stands in only for an emptyDir.
    pub volumes: Vec<Json>,
    /// Certificates in one projected volume, mounted read-only in every container, injected ones too.
    pub certificates: Option<Certificates>,
    /// Defaults for any field of the author's containers.
    pub containers: Vec<ContainerDefaults>,
    /// Defaults for any other field of a PodTemplateSpec.
    pub template: Option<Json>,
    /// A sizeLimit, such as 1Gi, for each of the author's emptyDir volumes that has none. A pod that writes more is evicted.
    #[schemars(with = "Option<serde_json::Value>")]
    pub empty_dir_size_limit: Option<Json>,
    /// HTTP probes. Each goes only on a container of the author's that declares its port.
    pub probes: Option<Probes>,
    /// Heap flags, and resources for a container that has none.
    pub jvm: Option<Jvm>,
    /// Proxy variables in both letter cases, for every container, injected ones too.
    pub proxy: Option<Proxy>,
    /// A variable that lists feature gates, as in Alpha=true,Beta=true.
    pub feature_gates: Option<FeatureGates>,
    /// Node labels to spread pods across where possible, by the workload's own selector.
    pub spread: Vec<String>,
    /// Marks the workload itself, not its pods, as managed.
    pub ownership: Option<Ownership>,
    /// Restarts pods when a ConfigMap or Secret that they read changes. The server needs --restart-on-change.
    pub restart_on_change: Option<RestartOnChange>,
}

/// The checks on load see the defaults without what is computed. This gives the setting of the policy `document`
/// that such a check means.
pub(super) fn original_setting(document: &Json, checked: FieldPath) -> FieldPath {
    // A fragment is a member of `spec.defaults`, or an item of one.
    let is_item = matches!(checked.segments().get(3), Some(Segment::Item { .. }));
    let fragment = FieldPath::from_iter(
        checked
            .segments()
            .iter()
            .take(3 + usize::from(is_item))
            .cloned(),
    );
    let below = checked.below(fragment.clone()).unwrap_or_default();
    let below = computed::original_place(fragment.find(document), &below);
    fragment.join(below)
}

/// A builder, after the name of its setting.
pub type NamedStep = (Text, Step);

impl Defaults {
    /// The names of the settings that are given but are none of [`Defaults::steps`].
    pub(super) fn other_settings(&self) -> impl Iterator<Item = &str> {
        let settings = [
            ("security", self.security.is_some()),
            ("sidecars", !self.sidecars.is_empty()),
            ("initContainers", !self.init_containers.is_empty()),
            ("volumes", !self.volumes.is_empty()),
            ("restartOnChange", self.restart_on_change.is_some()),
        ];
        settings
            .into_iter()
            .filter_map(|(name, is_given)| is_given.then_some(name))
    }

    pub(super) fn injected(&self) -> [&[Json]; 3] {
        [&self.sidecars, &self.init_containers, &self.volumes]
    }

    /// The builders that run between the injected containers and security, in their order.
    pub(super) fn steps(
        &self,
        origin: &Origin,
        compiler: &mut Compiler,
    ) -> Result<Vec<NamedStep>, Invalid> {
        let mut steps = Vec::new();
        let mut add = |setting: &str, step: Option<Result<Step, Invalid>>| {
            // An exception names the whole of a setting that is a list.
            let name = setting.split('[').next().unwrap_or(setting);
            step.transpose()
                .map(|step| steps.extend(step.map(|step| (Text::from(name), step))))
                .map_err(|fault| fault.under(setting))
        };
        add(
            "certificates",
            self.certificates.as_ref().map(Certificates::compile),
        )?;
        // Before `containers`, whose general resources would not fit the heap.
        add("jvm", self.jvm.as_ref().map(Jvm::compile))?;
        for (index, defaults) in self.containers.iter().enumerate() {
            add(
                &format!("containers[{index}]"),
                Some(defaults.compile(compiler)),
            )?;
        }
        add(
            "template",
            self.template
                .as_ref()
                .map(|fragment| template::compile(fragment, compiler)),
        )?;
        add(
            "emptyDirSizeLimit",
            self.empty_dir_size_limit.as_ref().map(empty_dirs::compile),
        )?;
        add("probes", self.probes.as_ref().map(Probes::compile))?;
        add("proxy", self.proxy.as_ref().map(Proxy::compile))?;
        add(
            "featureGates",
            self.feature_gates.as_ref().map(FeatureGates::compile),
        )?;
        add(
            "spread",
            (!self.spread.is_empty()).then(|| spread::compile(&self.spread)),
        )?;
        add(
            "ownership",
            self.ownership
                .as_ref()
                .map(|ownership| ownership.compile(origin)),
        )?;
        Ok(steps)
    }
}
