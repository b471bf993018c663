//! Which nodes a rack's pods run on, and in which network.

use super::{Nodes, names};
use crate::blueprints::assembly::Assembly;
use crate::blueprints::settings::{Map, check_labels, overlay};
use crate::json::Json;
use crate::k8s::Invalid;
use crate::{array, object};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn is_in(key: &str, value: &str) -> Json {
    object! {"key" => key, "operator" => "In", "values" => array![value]}
}

impl Nodes<'_> {
    pub(super) fn place(&self, assembly: &mut Assembly) -> Result<(), Invalid> {
        let (template, datacenter) = (&self.template, self.datacenter);
        assembly.pod.set("hostNetwork", datacenter.host_network);
        assembly.pod.set(
            "dnsPolicy",
            if datacenter.host_network {
                "ClusterFirstWithHostNet"
            } else {
                "ClusterFirst"
            },
        );
        if template.node_selector.is_empty() {
            assembly.set_on_pod(
                "datacenter.nodeSelector",
                "nodeSelector",
                &datacenter.node_selector,
            )?;
        } else {
            assembly.set_on_pod("nodeSelector", "nodeSelector", &template.node_selector)?;
        }
        assembly.set_on_pod("tolerations", "tolerations", &template.tolerations)?;
        let usual = object! {"nodeAffinity" => self.node_affinity()?, "podAntiAffinity" => self.anti_affinity()};
        assembly.set_on_pod(
            "affinity",
            "affinity",
            template.affinity.clone().unwrap_or(usual),
        )
    }

    fn node_affinity(&self) -> Result<Option<Json>, Invalid> {
        let (common, own) = (
            &self.datacenter.node_affinity_labels,
            &self.rack.node_affinity_labels,
        );
        let index = self
            .datacenter
            .racks
            .iter()
            .take_while(|rack| rack.name != self.rack.name)
            .count();
        check_labels("datacenter.nodeAffinityLabels", common, &Map::new())?;
        check_labels(
            &format!("datacenter.racks[{index}].nodeAffinityLabels"),
            own,
            &Map::new(),
        )?;
        let expressions: Json = overlay([common, own])
            .iter()
            .map(|(key, value)| is_in(key, value))
            .collect();
        let terms = array![object! {"matchExpressions" => &expressions}];
        Ok((!expressions.is_empty())
            .then(|| object! {REQUIRED => object! {"nodeSelectorTerms" => terms}}))
    }

    /// Away from the rack's Cassandra pods, by the labels that those really carry.
    fn anti_affinity(&self) -> Json {
        let datacenter = self.datacenter;
        let labels = [
            ("cluster", datacenter.cluster_name.as_str()),
            ("datacenter", datacenter.cassandra_name()),
            ("rack", &self.rack.name),
        ];
        let expression = |(key, name)| {
            is_in(
                &format!("cassandra.datastax.com/{key}"),
                &names::label_value(name),
            )
        };
        let term = object! {
            "labelSelector" => object! {"matchExpressions" => labels.into_iter().map(expression).collect::<Json>()},
            "namespaces" => array![self.namespace],
            "topologyKey" => "kubernetes.io/hostname",
        };
        if self.template.allow_stargate_on_data_nodes {
            let preferred = object! {"weight" => 100, "podAffinityTerm" => term};
            object! {"preferredDuringSchedulingIgnoredDuringExecution" => array![preferred]}
        } else {
            object! {REQUIRED => array![term]}
        }
    }
}
