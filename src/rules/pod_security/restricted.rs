//! What the restricted level demands beyond baseline.

use super::{Findings, NamedCheck, Pod, baseline};

pub(super) const CHECKS: &[NamedCheck] = &[
    ("podSecurity.runAsNonRoot", run_as_non_root),
    ("podSecurity.runAsUser", run_as_user),
    ("podSecurity.allowPrivilegeEscalation", privilege_escalation),
    ("podSecurity.capabilities_restricted", capabilities),
    ("podSecurity.seccompProfile_restricted", seccomp),
    ("podSecurity.procMount_restricted", proc_mount),
    ("podSecurity.restrictedVolumes", volumes),
];

/// The baseline check that reports what one of these leaves to it.
pub(super) fn builds_on(check: &str) -> Option<&'static str> {
    match check {
        "podSecurity.capabilities_restricted" => Some("podSecurity.capabilities_baseline"),
        "podSecurity.seccompProfile_restricted" => Some("podSecurity.seccompProfile_baseline"),
        "podSecurity.procMount_restricted" => Some("podSecurity.procMount"),
        "podSecurity.restrictedVolumes" => Some("podSecurity.hostPathVolumes"),
        _ => None,
    }
}

const VOLUME_SOURCES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

fn run_as_non_root(pod: &Pod, report: &mut Findings) {
    if !pod.is_in_user_namespace() {
        pod.for_field("runAsNonRoot", |flag| {
            if !flag.is_true() {
                report.forbid(flag, "set it to true");
            }
        });
        pod.for_missing_field("runAsNonRoot", |flag| {
            report.require(flag, "true", "set it here or on the pod")
        });
    }
}

fn run_as_user(pod: &Pod, report: &mut Findings) {
    if !pod.is_in_user_namespace() {
        pod.for_field("runAsUser", |user| {
            if user.as_i64() == Some(0) {
                report.forbid(user, "run as another user");
            }
        });
    }
}

fn privilege_escalation(pod: &Pod, report: &mut Findings) {
    if !pod.is_windows() {
        pod.for_container_field("allowPrivilegeEscalation", |flag| {
            if !flag.is_false() {
                report.require(flag, "false", "set it to false");
            }
        });
    }
}

fn capabilities(pod: &Pod, report: &mut Findings) {
    if !pod.is_windows() {
        pod.for_container_field("capabilities", |capabilities| {
            if capabilities
                .get("drop")
                .items()
                .iter()
                .all(|name| name.text() != "ALL")
            {
                report.require(&capabilities.child("drop"), "ALL", "add it to the list");
            }
        });
        pod.forbid_added_capabilities(report, |name| {
            baseline::allows_capability(name) && name.text() != "NET_BIND_SERVICE"
        });
    }
}

fn seccomp(pod: &Pod, report: &mut Findings) {
    if !pod.is_windows() {
        pod.for_missing_field("seccompProfile", |profile| {
            report.require(
                &profile.child("type"),
                "RuntimeDefault or Localhost",
                "set it here or on the pod",
            );
        });
    }
}

fn proc_mount(pod: &Pod, report: &mut Findings) {
    if pod.is_in_user_namespace() {
        pod.forbid_unmasked_proc(report);
    }
}

fn volumes(pod: &Pod, report: &mut Findings) {
    for volume in pod.spec.child("volumes").each_item() {
        for (kind, source) in volume.each_member() {
            if source.is_set()
                && !matches!(kind, "name" | "hostPath")
                && !VOLUME_SOURCES.contains(&kind)
            {
                report.add(
                    &source,
                    format_args!("this kind of volume is forbidden"),
                    "use a persistentVolumeClaim",
                );
            }
        }
    }
}
