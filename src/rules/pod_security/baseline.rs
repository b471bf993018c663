//! The baseline level.

use super::{Findings, NamedCheck, Place, Pod};
use crate::json::Json;
use crate::k8s::pod::APPARMOR_ANNOTATION;

pub(super) const CHECKS: &[NamedCheck] = &[
    ("podSecurity.privileged", privileged),
    ("podSecurity.hostNamespaces", host_namespaces),
    ("podSecurity.hostPathVolumes", host_path_volumes),
    ("podSecurity.hostPorts", host_ports),
    ("podSecurity.hostProbesAndHostLifecycle", host_probes),
    ("podSecurity.windowsHostProcess", windows_host_process),
    ("podSecurity.capabilities_baseline", capabilities),
    ("podSecurity.procMount", proc_mount),
    ("podSecurity.appArmorProfile", app_armor),
    ("podSecurity.seccompProfile_baseline", seccomp),
    ("podSecurity.seLinuxOptions", se_linux),
    ("podSecurity.sysctls", sysctls),
];

const CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// The safe sysctls, each with the version from which it is allowed.
const SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_notsent_lowat", 37),
];

const SE_LINUX_TYPES: [(&str, u32); 5] = [
    ("", 0),
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];

fn is_listed(list: &[(&str, u32)], name: &Json, pod: &Pod) -> bool {
    list.iter()
        .any(|&(listed, since)| listed == name.text() && pod.version >= since)
}

fn forbid_true(flag: &Place, report: &mut Findings) {
    if flag.is_true() {
        report.forbid(flag, "remove the field");
    }
}

fn forbid_any(place: &Place, report: &mut Findings) {
    if !place.is_zero() {
        report.forbid(place, "remove the field");
    }
}

fn privileged(pod: &Pod, report: &mut Findings) {
    pod.for_container_field("privileged", |flag| forbid_true(flag, report));
}

fn host_namespaces(pod: &Pod, report: &mut Findings) {
    for field in ["hostNetwork", "hostPID", "hostIPC"] {
        forbid_true(&pod.spec.child(field), report);
    }
}

fn host_path_volumes(pod: &Pod, report: &mut Findings) {
    for volume in pod
        .spec
        .child("volumes")
        .each_item()
        .filter(|volume| volume.get("hostPath").is_set())
    {
        report.forbid(
            &volume.below(&["hostPath", "path"]),
            "use an emptyDir or a persistentVolumeClaim",
        );
    }
}

fn host_ports(pod: &Pod, report: &mut Findings) {
    pod.spec.for_containers(|container| {
        for port in container
            .child("ports")
            .each_item()
            .filter(|port| !port.get("hostPort").is_zero())
        {
            report.forbid(
                &port.child("hostPort"),
                "remove the field, and expose the port with a Service",
            );
        }
    });
}

fn host_probes(pod: &Pod, report: &mut Findings) {
    const HANDLERS: [&[&str]; 5] = [
        &["livenessProbe"],
        &["readinessProbe"],
        &["startupProbe"],
        &["lifecycle", "postStart"],
        &["lifecycle", "preStop"],
    ];
    if pod.version >= 34 {
        pod.spec.for_containers(|container| {
            for handler in HANDLERS
                .iter()
                .map(|keys| container.below(keys))
                .filter(|handler| handler.is_set())
            {
                forbid_any(&handler.below(&["httpGet", "host"]), report);
                forbid_any(&handler.below(&["tcpSocket", "host"]), report);
            }
        });
    }
}

fn windows_host_process(pod: &Pod, report: &mut Findings) {
    pod.for_field("windowsOptions", |options| {
        forbid_true(&options.child("hostProcess"), report)
    });
}

pub(super) fn allows_capability(name: &Json) -> bool {
    CAPABILITIES.contains(&name.text())
}

fn capabilities(pod: &Pod, report: &mut Findings) {
    pod.forbid_added_capabilities(report, |name| !allows_capability(name));
}

fn proc_mount(pod: &Pod, report: &mut Findings) {
    if !pod.is_in_user_namespace() {
        pod.forbid_unmasked_proc(report);
    }
}

fn forbid_unconfined(pod: &Pod, field: &str, report: &mut Findings) {
    pod.for_field(field, |profile| {
        if !matches!(profile.get("type").text(), "RuntimeDefault" | "Localhost") {
            report.forbid(&profile.child("type"), "use RuntimeDefault or Localhost");
        }
    });
}

fn app_armor(pod: &Pod, report: &mut Findings) {
    forbid_unconfined(pod, "appArmorProfile", report);
    for (key, profile) in pod
        .template
        .below(&["metadata", "annotations"])
        .each_member()
    {
        let is_confined = matches!(profile.text(), "" | "runtime/default")
            || profile.text().starts_with("localhost/");
        if key.starts_with(APPARMOR_ANNOTATION) && !is_confined {
            report.forbid(&profile, "use runtime/default or localhost/PROFILE");
        }
    }
}

fn seccomp(pod: &Pod, report: &mut Findings) {
    forbid_unconfined(pod, "seccompProfile", report);
}

fn se_linux(pod: &Pod, report: &mut Findings) {
    pod.for_field("seLinuxOptions", |options| {
        if !is_listed(&SE_LINUX_TYPES, options.get("type"), pod) {
            report.forbid(
                &options.child("type"),
                "remove the field, or use container_t",
            );
        }
        forbid_any(&options.child("user"), report);
        forbid_any(&options.child("role"), report);
    });
}

fn sysctls(pod: &Pod, report: &mut Findings) {
    for sysctl in pod.spec.below(&["securityContext", "sysctls"]).each_item() {
        if !is_listed(&SYSCTLS, sysctl.get("name"), pod) {
            // The whole item is the offending value: setting it to something else is a new violation.
            report.add(
                &sysctl,
                format_args!("{:?} is forbidden", sysctl.name()),
                "remove this sysctl",
            );
        }
    }
}
