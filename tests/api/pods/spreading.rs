//! Where the scheduler puts pods. One node is the largest, so that it gets every pod that nothing keeps away.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::PodSite;

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
/// Without care, most rolling updates end with a domain left empty.
const UPDATES: u32 = 5;

/// A cluster with a node for each entry, which is its zone if it has one.
struct Nodes {
    site: PodSite,
    zones: &'static [Option<&'static str>],
}

impl Nodes {
    fn start(zones: &'static [Option<&'static str>]) -> Nodes {
        let site = PodSite::start(&[
            (
                "kube-controller-manager",
                &["--controllers=deployment,replicaset"],
            ),
            ("kube-scheduler", &[]),
        ]);
        for (index, zone) in zones.iter().enumerate() {
            let name = index.to_string();
            let mut labels = json!({HOST: name, "kubernetes.io/os": "linux"});
            if let Some(zone) = zone {
                labels[ZONE] = json!(zone);
            }
            let size = if index == 0 { 64 } else { 4 };
            let room =
                json!({"cpu": size.to_string(), "memory": format!("{size}Gi"), "pods": "100"});
            let node = json!({
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": {"name": name, "labels": labels},
                "status": {"capacity": room, "allocatable": room},
            });
            site.create("", &node).json();
            let untainted = json!({"spec": {"taints": null}});
            site.api
                .patch(&format!("/api/v1/nodes/{name}"), &untainted)
                .json();
        }
        Nodes { site, zones }
    }

    /// Asserts that no two pods share a zone, or a node without one, at first and after each rolling update.
    /// Gives the zones and nodes that they were in each time. `annotated` gives the workload with these on its pods.
    fn assert_keeps_apart(&self, annotated: impl Fn(Value) -> Value) -> Vec<BTreeSet<String>> {
        let mut workload = annotated(json!({}));
        let (site, name) = (&self.site, super::name_of(&workload).to_owned());
        workload["metadata"]["namespace"] = json!(site.namespace);
        site.create(&site.namespace, &workload).json();
        let mut history = Vec::new();
        for update in 0..=UPDATES {
            let pods = site.roll_out(&name);
            let nodes = Vec::from_iter(
                pods.iter()
                    .filter_map(|pod| pod["spec"]["nodeName"].as_str()),
            );
            let zone_of = |node: &str| self.zones[node.parse::<usize>().expect("a number")];
            let domains = BTreeSet::from_iter(
                nodes
                    .iter()
                    .map(|node| zone_of(node).unwrap_or(node).to_owned()),
            );
            assert_eq!(
                domains.len(),
                pods.len(),
                "{name} is on {nodes:?} after {update} updates"
            );
            history.push(domains);
            if update < UPDATES {
                let next = annotated(json!({"update": update.to_string()}));
                let patch = json!({"spec": {"template": next["spec"]["template"]}});
                site.api.patch(&site.deployment_path(&name), &patch).json();
            }
        }
        let touch = json!({"metadata": {"annotations": {"touched": "yes"}}});
        let warnings = site
            .api
            .patch(&site.deployment_path(&name), &touch)
            .warnings();
        assert!(!warnings.concat().contains("waiting"), "{warnings:?}");
        history
    }

    fn assert_the_chart_keeps_apart(&self) {
        let version = self.site.api.get("/version").json();
        let flag = format!(
            "--kube-version=1.{}",
            version["minor"].as_str().expect("a version")
        );
        self.assert_keeps_apart(|annotations| {
            let objects = support::chart::render_with(
                &[&flag],
                json!({"replicas": 3, "podAnnotations": annotations}),
            );
            let own = objects
                .into_iter()
                .find(|object| object["kind"] == "Deployment");
            own.expect("the chart has a Deployment")
        });
    }

    fn assert_spread_keeps_apart(&self, name: &str, keys: &[&str]) -> Vec<BTreeSet<String>> {
        self.site.set_policy(
            "platform",
            &json!({"defaults": {"spread": keys}}).to_string(),
        );
        let mut workload = support::deployment(name);
        workload["spec"]["replicas"] = json!(3);
        let requests = json!({"cpu": "200m", "memory": "200Mi"});
        workload["spec"]["template"]["spec"]["containers"][0]["resources"] =
            json!({"requests": requests});
        self.assert_keeps_apart(|annotations| {
            let mut workload = workload.clone();
            workload["spec"]["template"]["metadata"]["annotations"] = annotations;
            workload
        })
    }
}

#[test]
fn each_zone_keeps_a_pod_through_rolling_updates() {
    let nodes = Nodes::start(&[Some("a"), Some("a"), Some("b"), Some("c")]);
    nodes.assert_the_chart_keeps_apart();
    nodes.assert_spread_keeps_apart("zone", &[ZONE]);
    nodes.assert_spread_keeps_apart("both", &[HOST, ZONE]);
}

#[test]
fn pods_keep_apart_on_nodes_without_zones() {
    let nodes = Nodes::start(&[None, None, None]);
    nodes.assert_the_chart_keeps_apart();
    nodes.assert_spread_keeps_apart("both", &[HOST, ZONE]);
    // The scheduler alone keeps them apart, and a constraint that no node can meet must not undo that.
    nodes.assert_spread_keeps_apart("zone", &[ZONE]);
}

#[test]
fn no_zone_is_left_empty_beside_nodes_without_one() {
    let nodes = Nodes::start(&[None, Some("a"), Some("a"), Some("b"), Some("c"), None]);
    for (name, keys) in [("zone", &[ZONE][..]), ("both", &[HOST, ZONE])] {
        for domains in nodes.assert_spread_keeps_apart(name, keys) {
            assert_eq!(Vec::from_iter(domains), ["a", "b", "c"], "{name}");
        }
    }
}

#[test]
fn pods_do_not_crowd_onto_the_only_node_with_a_zone() {
    let nodes = Nodes::start(&[Some("a"), None, None]);
    nodes.assert_spread_keeps_apart("zone", &[ZONE]);
    nodes.assert_spread_keeps_apart("both", &[HOST, ZONE]);
}
