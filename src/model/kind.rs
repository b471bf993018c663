//! The kinds of workload. Each is one row of data: its names, where its pod template is, and how it behaves.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::{Serialize, Serializer};

use crate::json::{FieldPath, Json};
use crate::k8s::api_path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind(&'static KindSpec);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct KindSpec {
    /// Lists of kinds are sorted by this.
    position: u8,
    name: &'static str,
    group: &'static str,
    version: &'static str,
    plural: &'static str,
    /// kubectl's abbreviation.
    short_name: &'static str,
    template_keys: &'static [&'static str],
    runs_to_completion: bool,
    has_fixed_template: bool,
    /// The built-in kinds whose controllers make objects of this one.
    makers: &'static [&'static str],
    /// The users as which they do so. Only the control plane can act as one of these.
    controllers: &'static [&'static str],
}

/// The user of every controller, where they have no service accounts of their own.
const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";
const CUSTOM_POSITION: u8 = u8::MAX;

const DEPLOYMENT: KindSpec = KindSpec {
    position: 0,
    name: "Deployment",
    group: "apps",
    version: "v1",
    plural: "deployments",
    short_name: "deploy",
    template_keys: &["spec", "template"],
    runs_to_completion: false,
    has_fixed_template: false,
    makers: &[],
    // Its own controller is judged like anyone: an annotation makes it copy in a ReplicaSet's template.
    controllers: &[],
};

impl Kind {
    pub const DEPLOYMENT: Kind = Kind(&DEPLOYMENT);
    pub const STATEFUL_SET: Kind = Kind(&KindSpec {
        position: 1,
        name: "StatefulSet",
        plural: "statefulsets",
        short_name: "sts",
        ..DEPLOYMENT
    });
    pub const DAEMON_SET: Kind = Kind(&KindSpec {
        position: 2,
        name: "DaemonSet",
        plural: "daemonsets",
        short_name: "ds",
        ..DEPLOYMENT
    });
    pub const CRON_JOB: Kind = Kind(&KindSpec {
        position: 3,
        name: "CronJob",
        group: "batch",
        plural: "cronjobs",
        short_name: "cj",
        template_keys: &["spec", "jobTemplate", "spec", "template"],
        runs_to_completion: true,
        ..DEPLOYMENT
    });
    pub const JOB: Kind = Kind(&KindSpec {
        position: 4,
        name: "Job",
        group: "batch",
        plural: "jobs",
        short_name: "job",
        runs_to_completion: true,
        has_fixed_template: true,
        makers: &["CronJob"],
        controllers: &[
            CONTROLLER_MANAGER,
            "system:serviceaccount:kube-system:cronjob-controller",
        ],
        ..DEPLOYMENT
    });
    pub const REPLICA_SET: Kind = Kind(&KindSpec {
        position: 5,
        name: "ReplicaSet",
        plural: "replicasets",
        short_name: "rs",
        makers: &["Deployment"],
        controllers: &[
            CONTROLLER_MANAGER,
            "system:serviceaccount:kube-system:deployment-controller",
        ],
        ..DEPLOYMENT
    });
    pub const REPLICATION_CONTROLLER: Kind = Kind(&KindSpec {
        position: 6,
        name: "ReplicationController",
        group: "",
        plural: "replicationcontrollers",
        short_name: "rc",
        ..DEPLOYMENT
    });
    pub const POD: Kind = Kind(&KindSpec {
        position: 7,
        name: "Pod",
        group: "",
        plural: "pods",
        short_name: "po",
        template_keys: &[],
        has_fixed_template: true,
        makers: &[
            "ReplicaSet",
            "ReplicationController",
            "StatefulSet",
            "DaemonSet",
            "Job",
        ],
        controllers: &[
            CONTROLLER_MANAGER,
            "system:serviceaccount:kube-system:replicaset-controller",
            "system:serviceaccount:kube-system:replication-controller",
            "system:serviceaccount:kube-system:statefulset-controller",
            "system:serviceaccount:kube-system:daemon-set-controller",
            "system:serviceaccount:kube-system:job-controller",
        ],
        ..DEPLOYMENT
    });

    /// Every kind of Kubernetes' own that runs containers.
    pub const BUILT_IN: [Kind; 8] = [
        Kind::DEPLOYMENT,
        Kind::STATEFUL_SET,
        Kind::DAEMON_SET,
        Kind::CRON_JOB,
        Kind::JOB,
        Kind::REPLICA_SET,
        Kind::REPLICATION_CONTROLLER,
        Kind::POD,
    ];
    /// The kinds of a policy that lists none.
    pub const USUAL: [Kind; 2] = [Kind::DEPLOYMENT, Kind::STATEFUL_SET];
    /// Where a custom kind has its pod template, unless a policy says otherwise.
    pub const USUAL_TEMPLATE_KEYS: &[&str] = DEPLOYMENT.template_keys;

    /// The built-in kind of this group and name.
    pub fn find(group: &str, kind: &str) -> Option<Kind> {
        Kind::BUILT_IN
            .into_iter()
            .find(|known| known.is(group, kind))
    }

    /// The built-in kind that a manifest's `apiVersion` and `kind` name.
    pub fn of(manifest: &Json) -> Option<Kind> {
        Kind::find(group_of(manifest)?, manifest.get("kind").text())
    }

    /// A kind that a CRD defines. It has no version or plural until [`Kind::served_as`] gives them.
    ///
    /// Its row is never freed, so the names must not come from a tenant.
    pub fn custom(group: &str, name: &str, template_keys: &[&str]) -> Kind {
        static PATHS: Interner<[&str]> = Interner::new();
        let keys: Vec<_> = template_keys.iter().map(|key| intern_text(key)).collect();
        intern_kind(KindSpec {
            position: CUSTOM_POSITION,
            name: intern_text(name),
            group: intern_text(group),
            version: "",
            plural: "",
            short_name: "",
            template_keys: PATHS.intern(&keys, |keys| keys.into()),
            ..DEPLOYMENT
        })
    }

    /// The same custom kind, with the names under which a cluster serves it.
    #[must_use]
    pub fn served_as(self, version: &str, plural: &str) -> Kind {
        intern_kind(KindSpec {
            version: intern_text(version),
            plural: intern_text(plural),
            ..*self.0
        })
    }

    pub fn is(self, group: &str, name: &str) -> bool {
        self.name() == name && self.group() == group
    }

    /// Whether both name one kind, wherever each takes its template to be and however it is served.
    pub fn is_same_as(self, other: Kind) -> bool {
        self.is(other.group(), other.name())
    }

    /// Whether a CRD defines it. The API server then gives its template no defaults.
    pub fn is_custom(self) -> bool {
        self.0.position == CUSTOM_POSITION
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The name by which a policy lists it, such as `Job` or `argoproj.io/Rollout`.
    pub fn listed_name(self) -> String {
        if self.is_custom() {
            format!("{}/{}", self.group(), self.name())
        } else {
            self.name().into()
        }
    }

    pub fn group(self) -> &'static str {
        self.0.group
    }

    pub fn version(self) -> &'static str {
        self.0.version
    }

    pub fn api_version(self) -> String {
        match self.group() {
            "" => self.version().into(),
            group => format!("{group}/{}", self.version()),
        }
    }

    pub fn plural(self) -> &'static str {
        self.0.plural
    }

    pub fn short_name(self) -> &'static str {
        self.0.short_name
    }

    /// The API path of its objects in one namespace, or in all.
    pub fn collection(self, namespace: Option<&str>) -> String {
        api_path::collection(&self.api_version(), namespace, self.plural())
    }

    pub fn runs_to_completion(self) -> bool {
        self.0.runs_to_completion
    }

    /// Whether the API server refuses most changes to the pod template of a stored one.
    pub fn has_fixed_template(self) -> bool {
        self.0.has_fixed_template
    }

    /// Whether the object is a pod, and so its own template.
    pub fn is_pod(self) -> bool {
        self.template_keys().is_empty()
    }

    /// Whether Kubernetes makes objects of this kind from those of `owner`.
    pub fn is_made_by(self, owner: Kind) -> bool {
        !owner.is_custom() && self.0.makers.contains(&owner.name())
    }

    /// The users as which Kubernetes makes objects of this kind from a stored workload.
    pub fn controllers(self) -> &'static [&'static str] {
        self.0.controllers
    }

    /// The keys that lead from the object to its pod template.
    pub fn template_keys(self) -> &'static [&'static str] {
        self.0.template_keys
    }

    pub fn template_field(self) -> FieldPath {
        if self.is_pod() {
            FieldPath::of_members(&["spec"])
        } else {
            FieldPath::of_members(self.template_keys())
        }
    }
}

/// The API group in the `apiVersion` of a manifest or an owner reference. The core group is the empty text.
pub fn group_of(object: &Json) -> Option<&str> {
    match object.get("apiVersion").text() {
        "v1" => Some(""),
        other => Some(other.split_once('/')?.0),
    }
}

/// Keeps one copy of each value for as long as the program runs, so that reloading a policy takes no more memory.
struct Interner<T: ?Sized + 'static>(Mutex<BTreeSet<&'static T>>);

impl<T: ?Sized + Ord> Interner<T> {
    const fn new() -> Self {
        Interner(Mutex::new(BTreeSet::new()))
    }

    fn intern(&self, value: &T, copy: fn(&T) -> Box<T>) -> &'static T {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(same) = known.get(value) {
            return same;
        }
        let kept = Box::leak(copy(value));
        known.insert(kept);
        kept
    }
}

fn intern_text(text: &str) -> &'static str {
    static TEXTS: Interner<str> = Interner::new();
    TEXTS.intern(text, |text| text.into())
}

fn intern_kind(spec: KindSpec) -> Kind {
    static ROWS: Interner<KindSpec> = Interner::new();
    Kind(ROWS.intern(&spec, |spec| Box::new(*spec)))
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn naming_a_custom_kind_again_makes_no_new_row() {
        let [first, second] =
            [(); 2].map(|()| Kind::custom("example.com", "Worker", &["spec", "pod"]));
        assert!(std::ptr::eq(first.0, second.0));
        assert!(first.served_as("v2", "workers").is_same_as(second));
    }
}
