//! What a container's manifest shows that it needs.

use std::collections::HashSet;
use std::fmt;

use crate::json::{Json, Text};
use crate::k8s::pod::{self, Container};
use crate::k8s::shape;
use crate::model::path::SECURITY_CONTEXT;

/// Files of the node that everyone may read.
const PUBLIC_HOST_PATHS: [&str; 4] = [
    "/etc/localtime",
    "/etc/timezone",
    "/usr/share/",
    "/etc/ssl/certs",
];

/// What a container asks for that hardening would take from it.
#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    Root,
    Privilege,
    Capabilities,
}

impl fmt::Display for Asked {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Asked::Root => "root",
            Asked::Privilege => "privilege",
            Asked::Capabilities => "added capabilities",
        })
    }
}

pub fn asked_for(pod: &Json, container: Container) -> Option<Asked> {
    let context = container.get(SECURITY_CONTEXT);
    let added = context.at(&["capabilities", "add"]).items();
    let is_root = match container.effective(pod, "runAsUser").as_i64() {
        Some(user) => user == 0,
        None => container.effective(pod, "runAsNonRoot").is_false(),
    };
    if is_root {
        Some(Asked::Root)
    } else if context.get("privileged").is_true() {
        Some(Asked::Privilege)
    } else if added.iter().any(|name| name.text() != "NET_BIND_SERVICE") {
        Some(Asked::Capabilities)
    } else {
        None
    }
}

/// The few volumes of a pod that not every user can use, by name.
pub struct Volumes<'a> {
    /// No fsGroup changes who owns these.
    foreign: HashSet<&'a str>,
    /// These have a file that only its owner, who is root, may read.
    private: HashSet<&'a str>,
}

impl<'a> Volumes<'a> {
    pub fn of(pod: &'a Json) -> Self {
        let names = |is_one: fn(&Json) -> bool| {
            pod.get("volumes")
                .items()
                .iter()
                .filter(|volume| is_one(volume))
                .map(Json::name)
                .collect()
        };
        Volumes {
            foreign: names(is_foreign),
            private: names(is_private),
        }
    }

    pub fn has_private_file(&self, container: Container) -> bool {
        mounts_one_of(container, &self.private)
    }
}

fn mounts_one_of(container: Container, names: &HashSet<&str>) -> bool {
    !names.is_empty()
        && container
            .get("volumeMounts")
            .items()
            .iter()
            .any(|mount| names.contains(mount.name()))
}

fn is_foreign(volume: &Json) -> bool {
    match volume.at(&["hostPath", "path"]).as_str() {
        Some(path) => !PUBLIC_HOST_PATHS
            .iter()
            .any(|public| path.starts_with(public)),
        None => volume.get("nfs").is_set() && pod::is_writable(volume),
    }
}

fn is_private(node: &Json) -> bool {
    let hides = |(field, value): &(Text, Json)| match field.as_str() {
        "defaultMode" | "mode" => value.as_i64().is_some_and(|mode| mode & 0o004 == 0),
        _ => is_private(value),
    };
    node.members().iter().any(hides) || node.items().iter().any(is_private)
}

/// How the container shows that it needs root without asking for it, worded to follow "the container".
pub fn sign_of_root(pod: &Json, container: Container, volumes: &Volumes) -> Option<&'static str> {
    let is_roots = |path: &Json| {
        path.text()
            .strip_prefix("/root")
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let mut mounts = container.get("volumeMounts").items().iter();
    if mounts_one_of(container, &volumes.foreign) {
        Some("mounts a folder of the node or an NFS share, which may be root's")
    } else if is_roots(container.get("workingDir"))
        || mounts.any(|mount| is_roots(mount.get("mountPath")))
    {
        Some("works in root's home folder")
    } else if pod.get("hostNetwork").is_true() && has_low_port(container) {
        Some("listens on a port of the node below 1024")
    } else if pod.get("hostPID").is_true() {
        Some("sees the node's processes")
    } else if command_lines(container).flat_map(programs).any(is_for_root) {
        Some("runs a command that needs root")
    } else {
        None
    }
}

fn is_for_root(program: &str) -> bool {
    matches!(
        program,
        "adduser"
            | "apk"
            | "apt"
            | "apt-get"
            | "chown"
            | "chroot"
            | "dnf"
            | "gosu"
            | "groupadd"
            | "iptables"
            | "microdnf"
            | "modprobe"
            | "runuser"
            | "setpriv"
            | "su"
            | "su-exec"
            | "sudo"
            | "sysctl"
            | "update-ca-certificates"
            | "useradd"
            | "yum"
    )
}

pub fn runs_sudo(container: Container) -> bool {
    command_lines(container)
        .any(|line| line.contains("sudo") && programs(line).any(|program| program == "sudo"))
}

/// Whether the container declares or probes a port that only root may listen on.
pub fn has_low_port(container: Container) -> bool {
    let declared = container
        .get("ports")
        .items()
        .iter()
        .map(|port| port.get("containerPort"));
    let probes = shape::PROBES.iter().map(|probe| container.get(probe));
    let probed = probes
        .flat_map(Json::members)
        .map(|(_, handler)| handler.get("port"));
    declared.chain(probed).any(|port| {
        port.as_i64()
            .is_some_and(|number| (1..1024).contains(&number))
    })
}

/// The container's command, arguments and start hook.
fn command_lines(container: Container<'_>) -> impl Iterator<Item = &str> {
    let hook = container
        .json
        .at(&["lifecycle", "postStart", "exec", "command"]);
    let [command, args] = [container.get("command"), container.get("args")].map(Json::items);
    (command.iter().chain(args).chain(hook.items())).map(Json::text)
}

/// Every word of a line that could name a program.
fn programs(line: &str) -> impl Iterator<Item = &str> {
    let is_break = |character: char| {
        character.is_ascii_whitespace() || matches!(character, ';' | '&' | '|' | '(' | '`')
    };
    line.split(is_break)
        .map(|word| match word.rsplit_once('/') {
            Some((folder, program)) if folder.ends_with("bin") => program,
            _ => word,
        })
}
