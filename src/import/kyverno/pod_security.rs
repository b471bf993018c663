//! `validate.podSecurity`, as the fixed rule of that name.

use crate::import::portion::Portion;
use crate::import::reason::{Converted, demand, list, only_known, refuse, texts};
use crate::json::Json;
use crate::object;

/// Kyverno's controls: the name, whether it has fields of the pod, whether of containers, and fitout's checks.
const CONTROLS: [(&str, bool, bool, &str); 15] = [
    ("HostProcess", true, true, "windowsHostProcess"),
    ("Host Namespaces", true, false, "hostNamespaces"),
    ("Privileged Containers", false, true, "privileged"),
    (
        "Capabilities",
        false,
        true,
        "capabilities_baseline capabilities_restricted",
    ),
    ("HostPath Volumes", true, false, "hostPathVolumes"),
    ("Host Ports", false, true, "hostPorts"),
    ("AppArmor", true, true, "appArmorProfile"),
    ("SELinux", true, true, "seLinuxOptions"),
    (
        "/proc Mount Type",
        false,
        true,
        "procMount procMount_restricted",
    ),
    (
        "Seccomp",
        true,
        true,
        "seccompProfile_baseline seccompProfile_restricted",
    ),
    ("Sysctls", true, false, "sysctls"),
    ("Volume Types", true, false, "restrictedVolumes"),
    (
        "Privilege Escalation",
        false,
        true,
        "allowPrivilegeEscalation",
    ),
    ("Running as Non-root", true, true, "runAsNonRoot"),
    ("Running as Non-root user", true, true, "runAsUser"),
];

pub fn add(portion: &mut Portion, settings: &Json) -> Converted<()> {
    only_known(settings, "podSecurity", "level version exclude")?;
    let is_restricted = settings.get("level").text() == "restricted";
    *portion.setting(&["rules", "podSecurity"]) =
        object! {"level" => settings.get("level"), "version" => settings.get("version")};
    let exclusions = list(settings, "exclude")?;
    let mut excluded = Vec::new();
    for exclusion in exclusions {
        only_known(exclusion, "podSecurity.exclude", "controlName images")?;
        let images = texts(exclusion, "images")?;
        demand(
            images.is_empty() || images.contains(&"*"),
            "podSecurity.exclude goes by image patterns; write an exception with images",
        )?;
        let control = exclusion.get("controlName").text();
        if CONTROLS.iter().all(|(name, ..)| *name != control) {
            return refuse(format!("the control {control:?} is unknown"));
        }
        excluded.push((control, !images.is_empty()));
    }
    for (control, in_pod, in_containers, checks) in CONTROLS {
        let [for_pod, for_containers] =
            [false, true].map(|by_image| excluded.contains(&(control, by_image)));
        if !for_pod && !for_containers {
            continue;
        }
        demand(
            (for_pod || !in_pod) && (for_containers || !in_containers),
            format!("podSecurity.exclude lifts {control} from only some of its fields"),
        )?;
        // At this level two of Kyverno's controls refuse a host path, and only one of fitout's checks.
        let lifts = |name| excluded.contains(&(name, false));
        demand(
            !is_restricted || !lifts("HostPath Volumes") || lifts("Volume Types"),
            "podSecurity.exclude lifts HostPath Volumes, which Volume Types still refuses",
        )?;
        let checks = checks
            .split(' ')
            .map(|check| format!("podSecurity.{check}"));
        let reason = format!("podSecurity.exclude of {control}");
        portion.add_exception("*", checks.collect(), &reason);
    }
    Ok(())
}
