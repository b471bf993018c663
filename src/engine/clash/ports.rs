//! Ports, which all containers of a pod share.

use std::collections::HashMap;

use super::Search;
use crate::k8s::pod::{self, Container};
use crate::k8s::shape::{self, List};
use crate::model::KeyPath;

impl Search<'_> {
    pub(super) fn ports(&mut self) {
        self.probed_ports();
        let mut touched = self.containers_touched(&["ports", "hostNetwork"]);
        let Some(list) = List::of("ports")
            .filter(|_| touched.any(|container| !container.get("ports").is_empty()))
        else {
            return;
        };
        let mut users: HashMap<String, (Container, String)> = HashMap::new();
        for container in pod::containers(self.pod) {
            for port in container.get("ports").items() {
                let key = list.key(port);
                let place = || KeyPath::in_container(container, &["ports", &key]);
                let host_port = port.get("hostPort").as_i64().filter(|number| *number != 0);
                if self.pod.get("hostNetwork").is_true()
                    && host_port.is_some_and(|n| Some(n) != port.get("containerPort").as_i64())
                {
                    self.report(
                        [place(), KeyPath::in_pod(&["hostNetwork"])],
                        "under hostNetwork a hostPort must equal its containerPort",
                    );
                }
                // A plain init container is gone before the others listen.
                let scope = if container.keeps_running() {
                    ""
                } else {
                    container.name()
                };
                let protocol = port.get("protocol").as_str().unwrap_or("TCP");
                let uses = [
                    Some(format!("port {key}")),
                    port.get("name")
                        .as_str()
                        .map(|name| format!("the port name {name:?}")),
                    host_port.map(|number| format!("host port {number}/{protocol}")),
                ];
                for what in uses.into_iter().flatten() {
                    let (first, first_key) = users
                        .entry(format!("{scope} {what}"))
                        .or_insert((container, key.to_string()));
                    if (first.name(), first_key.as_str()) != (container.name(), &key) {
                        let reason = format!(
                            "containers {:?} and {:?} would both use {what}",
                            first.name(),
                            container.name()
                        );
                        self.report(
                            [
                                KeyPath::in_container(*first, &["ports", first_key]),
                                place(),
                            ],
                            reason,
                        );
                    }
                }
            }
        }
    }

    /// The kubelet resolves a port's name within the container only; a probe on any other name never passes.
    fn probed_ports(&mut self) {
        for container in self.containers_touched(&shape::PROBES) {
            for probe in shape::PROBES {
                let port = ["httpGet", "tcpSocket"]
                    .iter()
                    .find_map(|handler| container.json.at(&[probe, handler, "port"]).as_str());
                if let Some(name) = port.filter(|name| container.get("ports").named(name).is_null())
                {
                    self.report(
                        [KeyPath::in_container(container, &[probe])],
                        format!("the container declares no port {name:?}"),
                    );
                }
            }
        }
    }
}
