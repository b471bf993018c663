//! Security contexts, host namespaces and operating systems.

use std::collections::HashSet;

use super::Search;
use crate::json::{Json, Text};
use crate::k8s::pod::{self, APPARMOR_ANNOTATION, Container};
use crate::model::path::{KeyPath, METADATA};

const CONTEXT: &str = "securityContext";

impl Search<'_> {
    pub(super) fn security(&mut self) {
        let (pod, annotations) = (
            self.pod,
            self.merged.template.at(&[METADATA, "annotations"]),
        );
        let has_old_profiles = annotations
            .members()
            .iter()
            .any(|(key, _)| key.contains(".security."));
        for container in self.containers_touched(&[CONTEXT, "hostUsers", "annotations"]) {
            self.privileges(container);
            if container.effective(pod, "runAsUser").as_i64() == Some(0)
                && container.effective(pod, "runAsNonRoot").is_true()
            {
                let places = ["runAsNonRoot", "runAsUser"]
                    .map(|field| self.effective_place(container, field));
                self.report(
                    places,
                    format!(
                        "container {:?} would have to be both root and non-root",
                        container.name()
                    ),
                );
            }
            if has_old_profiles {
                self.old_profiles(container, annotations);
            }
        }
        if has_old_profiles {
            let names: HashSet<_> = pod::containers(pod).map(Container::name).collect();
            for (key, _) in annotations.members() {
                if key
                    .strip_prefix(APPARMOR_ANNOTATION)
                    .is_some_and(|name| !names.contains(name))
                {
                    self.report(
                        [KeyPath::pod_annotation(key)],
                        "the pod has no container of that name",
                    );
                }
            }
        }
        if pod.at(&[CONTEXT, "runAsGroup"]).is_set()
            && pod.at(&[CONTEXT, "runAsUser"]).is_null()
            && self.merged.filled.is_some()
        {
            self.report(
                [KeyPath::in_pod(&[CONTEXT, "runAsGroup"])],
                "the runtime makes no sandbox for a pod that has a group and no user",
            );
        }
        self.host_namespaces();
        self.operating_system();
    }

    fn effective_place(&self, container: Container, field: &str) -> KeyPath {
        if container.get(CONTEXT).get(field).is_set() {
            KeyPath::in_container(container, &[CONTEXT, field])
        } else {
            KeyPath::in_pod(&[CONTEXT, field])
        }
    }

    fn privileges(&mut self, container: Container) {
        let context = container.get(CONTEXT);
        let place =
            |steps: &[&str]| KeyPath::in_container(container, &[&[CONTEXT], steps].concat());
        if context.get("allowPrivilegeEscalation").is_false() {
            if context.get("privileged").is_true() {
                let places = [place(&["allowPrivilegeEscalation"]), place(&["privileged"])];
                self.report(
                    places,
                    "a privileged container always allows privilege escalation",
                );
            }
            let added = context.at(&["capabilities", "add"]).items();
            if added
                .iter()
                .any(|name| matches!(name.text(), "SYS_ADMIN" | "CAP_SYS_ADMIN"))
            {
                let places = [
                    place(&["allowPrivilegeEscalation"]),
                    place(&["capabilities", "add"]),
                ];
                self.report(
                    places,
                    "a container with SYS_ADMIN always allows privilege escalation",
                );
            }
        }
        if context.get("procMount").text() == "Unmasked" && !self.pod.get("hostUsers").is_false() {
            self.report(
                [place(&["procMount"]), KeyPath::in_pod(&["hostUsers"])],
                "an unmasked /proc needs hostUsers: false",
            );
        }
    }

    /// The annotations that came before the seccomp and AppArmor fields must agree with them.
    fn old_profiles(&mut self, container: Container, annotations: &Json) {
        let name = container.name();
        let own = |field| {
            (
                container.get(CONTEXT).get(field),
                KeyPath::in_container(container, &[CONTEXT, field]),
            )
        };
        let pairs = [
            (
                "seccomp.security.alpha.kubernetes.io/pod".to_owned(),
                (
                    self.pod.at(&[CONTEXT, "seccompProfile"]),
                    KeyPath::in_pod(&[CONTEXT, "seccompProfile"]),
                ),
            ),
            (
                format!("container.seccomp.security.alpha.kubernetes.io/{name}"),
                own("seccompProfile"),
            ),
            (
                format!("{APPARMOR_ANNOTATION}{name}"),
                (
                    container.effective(self.pod, "appArmorProfile"),
                    self.effective_place(container, "appArmorProfile"),
                ),
            ),
        ];
        for (key, (profile, place)) in pairs {
            let Some(annotated) = self
                .lookups
                .member(annotations, &key)
                .as_str()
                .filter(|_| profile.is_set())
            else {
                continue;
            };
            let agrees = match profile.get("type").text() {
                "RuntimeDefault" => matches!(annotated, "runtime/default" | "docker/default"),
                "Unconfined" => annotated == "unconfined",
                _ => {
                    annotated.strip_prefix("localhost/") == profile.get("localhostProfile").as_str()
                }
            };
            if !agrees {
                self.report(
                    [place, KeyPath::pod_annotation(&key)],
                    format!("the annotation {key} names another profile"),
                );
            }
        }
    }

    fn host_namespaces(&mut self) {
        let pod = self.pod;
        if pod.get("hostUsers").is_false() {
            for field in ["hostNetwork", "hostPID", "hostIPC"]
                .into_iter()
                .filter(|field| pod.get(field).is_true())
            {
                self.report(
                    [KeyPath::in_pod(&["hostUsers"]), KeyPath::in_pod(&[field])],
                    format!("{field} needs the host's users"),
                );
            }
            for container in
                pod::containers(pod).filter(|container| !container.get("volumeDevices").is_empty())
            {
                self.report(
                    [
                        KeyPath::in_pod(&["hostUsers"]),
                        KeyPath::in_container(container, &["volumeDevices"]),
                    ],
                    "block devices need the host's users",
                );
            }
        }
        for sysctl in pod.at(&[CONTEXT, "sysctls"]).items() {
            let host = if sysctl.name().starts_with("net") {
                "hostNetwork"
            } else {
                "hostIPC"
            };
            if pod.get(host).is_true() {
                let places = [
                    KeyPath::in_pod(&[CONTEXT, "sysctls", sysctl.name()]),
                    KeyPath::in_pod(&[host]),
                ];
                self.report(places, format!("this sysctl cannot be set under {host}"));
            }
        }
    }

    fn operating_system(&mut self) {
        let pod = self.pod;
        let windows = pod::is_windows(pod);
        if !windows && pod.get("os").name() != "linux" {
            return;
        }
        let mut marks = vec![KeyPath::in_pod(&["os"])];
        if windows {
            marks.extend(
                ["kubernetes.io/os", "beta.kubernetes.io/os"]
                    .map(|key| KeyPath::in_pod(&["nodeSelector", key])),
            );
        }
        let added: HashSet<_> = self.merged.added.iter().map(|ours| ours.name()).collect();
        for container in pod::containers(pod).filter(|c| windows && added.contains(c.name())) {
            self.report(
                [KeyPath::in_container(container, &["image"])],
                "the pod is for Windows",
            );
        }
        let is_foreign = |(field, _): &&(Text, Json)| match field.as_str() {
            "runAsNonRoot" => false,
            "windowsOptions" => !windows,
            _ => windows,
        };
        let mut foreign: Vec<KeyPath> = Vec::new();
        foreign.extend(
            pod.get(CONTEXT)
                .members()
                .iter()
                .filter(is_foreign)
                .map(|(field, _)| KeyPath::in_pod(&[CONTEXT, field])),
        );
        for container in pod::containers(pod) {
            let fields = container.get(CONTEXT).members().iter().filter(is_foreign);
            foreign.extend(
                fields.map(|(field, _)| KeyPath::in_container(container, &[CONTEXT, field])),
            );
        }
        let linux_only = [
            "hostPID",
            "hostIPC",
            "hostUsers",
            "shareProcessNamespace",
            "resources",
        ];
        foreign.extend(
            linux_only
                .iter()
                .filter(|field| windows && pod.get(field).is_set())
                .map(|field| KeyPath::in_pod(&[field])),
        );
        let reason = if windows {
            "a Windows pod cannot have Linux settings"
        } else {
            "a Linux pod cannot have windowsOptions"
        };
        for place in foreign {
            self.report([marks.clone(), vec![place]].concat(), reason);
        }
    }
}
