//! A control plane of one's own, with a fitout that reads its policies from it.

use serde_json::{Value, json};

use crate::trees::yaml;
use crate::{ControlPlane, Fitout, Output, eventually};

/// Derefs to its [`ControlPlane`].
pub struct LiveSite {
    /// The namespace whose workloads are sent to fitout.
    pub namespace: String,
    pub fitout: Fitout,
    plane: ControlPlane,
}

impl LiveSite {
    /// `flags` are further flags for `fitout serve`.
    pub fn start(flags: &[&str]) -> LiveSite {
        LiveSite::start_with(&[], flags)
    }

    /// Likewise, with further flags for kube-apiserver.
    pub fn start_with(apiserver_flags: &[&str], flags: &[&str]) -> LiveSite {
        let plane = ControlPlane::start(apiserver_flags);
        plane.install_crds();
        let (namespace, fitout) = (
            plane.namespace(),
            Fitout::in_cluster(&plane.kubeconfig, flags),
        );
        // The webhooks end with the control plane.
        std::mem::forget(plane.register(&fitout, &[&namespace]));
        LiveSite {
            namespace,
            fitout,
            plane,
        }
    }

    /// Applies a cluster policy whose spec is this YAML, and waits until fitout has read it. Gives its status.
    pub fn set_policy(&self, name: &str, spec: &str) -> Value {
        let policy = json!({
            "apiVersion": "fitout.dev/v1alpha1",
            "kind": "ClusterWorkloadPolicy",
            "metadata": {"name": name},
            "spec": yaml(spec),
        });
        self.kubectl_with(&["apply", "-f", "-"], policy).ok();
        eventually("the policy's status", || {
            let stored = self.policy(name);
            let is_seen =
                stored["status"]["observedGeneration"] == stored["metadata"]["generation"];
            is_seen.then(|| stored["status"].clone()).ok_or(stored)
        })
    }

    fn policy(&self, name: &str) -> Value {
        self.api
            .get(&format!(
                "/apis/fitout.dev/v1alpha1/clusterworkloadpolicies/{name}"
            ))
            .json()
    }

    /// Waits until a policy's status counts this many workloads as waiting, and as violating.
    #[track_caller]
    pub fn expect_counts(&self, name: &str, waiting: u32, violating: u32) {
        eventually(
            &format!("{name} to count {waiting} waiting and {violating} violating"),
            || {
                let status = self.policy(name)["status"].clone();
                (status["waiting"] == waiting && status["violating"] == violating)
                    .then_some(())
                    .ok_or(status)
            },
        );
    }

    /// kubectl in the site's namespace, with a manifest on standard input.
    pub fn send(&self, verb: &[&str], manifest: &Value) -> Output {
        self.kubectl_with(
            &[verb, &["-n", &self.namespace, "-f", "-"]].concat(),
            manifest,
        )
    }

    /// One of fitout's commands in the site's namespace.
    pub fn command(&self, args: &[&str]) -> Output {
        self.plane
            .fitout(&[args, &["-n", &self.namespace]].concat())
    }
}

impl std::ops::Deref for LiveSite {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}
