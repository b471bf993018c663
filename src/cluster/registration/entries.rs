//! The entries of one webhook configuration: the chart's own, and those that the leader derives from it.
//!
//! The leader changes no field that the chart sets. It only adds items to lists that have merge keys, which Helm
//! and Argo CD leave alone.

use std::collections::{BTreeMap, BTreeSet};

use super::demand::Extent;
use crate::admission::Phase;
use crate::admission::wire::EPHEMERAL_CONTAINERS;
use crate::engine::record;
use crate::json::{Json, Text};
use crate::k8s::pod::ContainerList;
use crate::model::Kind;
use crate::model::facts::NAMESPACE_NAME_LABEL;
use crate::{array, object};

/// On a configuration: the failure policy of the leader's entries.
const FAILURE_POLICY: &str = "fitout.dev/failure-policy";
/// Match conditions with this prefix are the chart's or the leader's. Any other is handed down to derived entries.
const CONDITION_PREFIX: &str = "fitout.dev/";
/// The condition that turns the chart's entry off.
const SUPERSEDED: &str = "fitout.dev/superseded";
/// On the object of a probe. Its value is the phase.
pub const PROBE_LABEL: &str = "fitout.dev/probe";

/// Beside the usual kinds, those whose next rollout withdraws the additions of a policy that is gone.
const WITHDRAWN_FROM: [Kind; 2] = [Kind::DAEMON_SET, Kind::CRON_JOB];

/// A stored configuration that has the chart's entry.
pub struct Entries<'a> {
    phase: Phase,
    configuration: &'a Json,
    pub source: &'a Json,
}

impl<'a> Entries<'a> {
    pub fn of(configuration: &'a Json, phase: Phase) -> Option<Self> {
        let source = configuration.get("webhooks").named(&phase.webhook_name());
        source.is_set().then_some(Entries {
            phase,
            configuration,
            source,
        })
    }

    pub fn stored(&self) -> &'a Json {
        self.configuration.get("webhooks")
    }

    /// Whether the API server has been seen to reach a replica through this configuration.
    pub fn is_proven(&self) -> bool {
        let conditions = self.source.get("matchConditions");
        conditions.named(SUPERSEDED).is_set() && !self.has_probe()
    }

    pub fn has_probe(&self) -> bool {
        self.stored().named(&self.probe_name()).is_set()
    }

    /// The resource that a kind is registered under today.
    pub fn plural_of(&self, kind: Kind) -> Option<&'a str> {
        let entry = self.stored().named(&self.name_for(kind));
        let rule = entry.get("rules").items().first()?;
        rule.get("resources").items().first()?.as_str()
    }

    /// The whole list as it should be. `probed_in` is our namespace while the API server has not been seen to
    /// reach us: until then our entries fail as the chart's does, which on a first install is open.
    pub fn wanted(&self, demand: &BTreeMap<Kind, Extent>, probed_in: Option<&str>) -> Json {
        let suffix = format!(".{}", self.source.name());
        let others = self.stored().items().iter();
        let mut entries: Vec<Json> = others
            .filter(|entry| !entry.name().ends_with(&suffix))
            .cloned()
            .collect();
        for entry in &mut entries {
            if entry.name() == self.source.name()
                && entry.get("matchConditions").named(SUPERSEDED).is_null()
            {
                let conditions = entry.entry("matchConditions").items_mut();
                conditions.push(condition(SUPERSEDED, "false"));
            }
        }
        let demanded = demand
            .iter()
            .map(|(kind, extent)| self.for_kind(*kind, extent));
        let withdrawing = WITHDRAWN_FROM
            .into_iter()
            .filter(|_| self.phase == Phase::Mutate)
            .filter_map(|kind| self.for_leftovers(kind, demand.get(&kind)));
        for mut entry in demanded.chain(withdrawing) {
            if probed_in.is_some() {
                entry.set("failurePolicy", self.source.get("failurePolicy"));
            }
            entries.push(entry);
        }
        entries.extend(probed_in.map(|namespace| self.probe(namespace)));
        Json::array(entries)
    }

    fn name_for(&self, kind: Kind) -> String {
        let (name, source) = (kind.name().to_ascii_lowercase(), self.source.name());
        if kind.is_custom() {
            format!("{name}.{}.{source}", kind.group())
        } else {
            format!("{name}.{source}")
        }
    }

    fn probe_name(&self) -> String {
        format!("probe.{}", self.source.name())
    }

    fn for_kind(&self, kind: Kind, extent: &Extent) -> Json {
        let mut entry = self.source.clone();
        entry.set("name", self.name_for(kind));
        let annotations = self.configuration.at(&["metadata", "annotations"]);
        if let Some(policy) = annotations.get(FAILURE_POLICY).as_str() {
            entry.set("failurePolicy", policy);
        }
        entry.set("rules", array![self.rule(kind)]);

        let inherited = self.source.get("matchConditions").items().iter();
        let mut conditions: Vec<Json> = inherited
            .filter(|condition| !condition.name().starts_with(CONDITION_PREFIX))
            .cloned()
            .collect();
        conditions.extend(self.conditions(kind));
        entry.set(
            "matchConditions",
            (!conditions.is_empty()).then(|| Json::array(conditions)),
        );

        if let Extent::Within(namespaces) = extent {
            narrow(&mut entry, "In", namespaces);
        }
        entry
    }

    /// An entry for updates to objects that carry our additions, wherever no policy has defaults for their kind.
    fn for_leftovers(&self, kind: Kind, demanded: Option<&Extent>) -> Option<Json> {
        let mut entry = self.for_kind(kind, &Extent::Everywhere);
        match demanded {
            Some(Extent::Everywhere) => return None,
            Some(Extent::Within(namespaces)) => narrow(&mut entry, "NotIn", namespaces),
            None => {}
        }
        entry.set("name", format!("recorded.{}", self.name_for(kind)));
        let updates = rule(kind.group(), array!["UPDATE"], array![kind.plural()]);
        entry.set("rules", array![updates]);
        let annotations = format!("oldObject.{}.?metadata.?annotations", kind.template_field());
        entry.entry("matchConditions").items_mut().push(condition(
            "fitout.dev/has-a-record",
            &format!("'{}' in {annotations}.orValue({{}})", record::ANNOTATION),
        ));
        Some(entry)
    }

    fn rule(&self, kind: Kind) -> Json {
        let both = array!["CREATE", "UPDATE"];
        let (operations, resources) = match (kind.is_pod(), self.phase) {
            (false, _) => (both, array![kind.plural()]),
            (true, Phase::Mutate) => (array!["CREATE"], array![kind.plural()]),
            (true, Phase::Validate) => {
                let debugging = format!("{}/{EPHEMERAL_CONTAINERS}", kind.plural());
                (both, array![kind.plural(), debugging])
            }
        };
        rule(kind.group(), operations, resources)
    }

    fn conditions(&self, kind: Kind) -> Vec<Json> {
        let mut conditions = Vec::new();
        if !kind.controllers().is_empty() {
            let users = Json::array(kind.controllers().iter().map(|user| Json::from(*user)));
            conditions.push(condition(
                "fitout.dev/not-from-a-controller",
                &format!("!(request.userInfo.username in {users})"),
            ));
        }
        if kind.is_pod() {
            conditions.push(condition(
                "fitout.dev/not-a-mirror-pod",
                "!('system:nodes' in request.userInfo.?groups.orValue([]) && \
                 'kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))",
            ));
        }
        if kind.is_pod() && self.phase == Phase::Validate {
            let changes = ContainerList::OF_POD.map(ContainerList::field).map(|list| {
                format!("object.spec.?{list}.orValue([]) != oldObject.spec.?{list}.orValue([])")
            });
            conditions.push(condition(
                "fitout.dev/changes-a-container",
                &format!("request.operation == 'CREATE' || {}", changes.join(" || ")),
            ));
        }
        conditions
    }

    /// An entry for nothing but a labelled Lease in our own namespace, which we have the right to create.
    fn probe(&self, namespace: &str) -> Json {
        let selecting = |key: &str, value: &str| object! {"matchLabels" => object! {key => value}};
        let mut entry = self.source.clone();
        entry.remove("matchConditions");
        entry.set("name", self.probe_name());
        entry.set("failurePolicy", "Fail");
        let leases = rule("coordination.k8s.io", array!["CREATE"], array!["leases"]);
        entry.set("rules", array![leases]);
        entry.set(
            "namespaceSelector",
            selecting(NAMESPACE_NAME_LABEL, namespace),
        );
        entry.set("objectSelector", selecting(PROBE_LABEL, self.phase.name()));
        entry
    }
}

fn narrow(entry: &mut Json, operator: &str, namespaces: &BTreeSet<Text>) {
    let names = Json::array(namespaces.iter().map(Json::from));
    let requirement =
        object! {"key" => NAMESPACE_NAME_LABEL, "operator" => operator, "values" => names};
    // It goes first, since AKS appends a requirement of its own to every entry.
    entry
        .entry_at(&["namespaceSelector", "matchExpressions"])
        .items_mut()
        .insert(0, requirement);
}

fn rule(group: &str, operations: Json, resources: Json) -> Json {
    object! {
        "apiGroups" => array![group],
        "apiVersions" => array!["*"],
        "operations" => operations,
        "resources" => resources,
        "scope" => "Namespaced",
    }
}

fn condition(name: &str, expression: &str) -> Json {
    object! {"name" => name, "expression" => expression}
}
