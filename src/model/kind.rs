//! The kinds of workload. Each is one row of data: its names, where its pod template is, and how it behaves.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::json::{FieldPath, Json};
use crate::k8s::api_path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind(&'static KindSpec);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
}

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
        ..DEPLOYMENT
    });

    pub const ALL: [Kind; 5] = [
        Kind::DEPLOYMENT,
        Kind::STATEFUL_SET,
        Kind::DAEMON_SET,
        Kind::CRON_JOB,
        Kind::JOB,
    ];

    pub fn find(group: &str, kind: &str) -> Option<Kind> {
        Kind::ALL
            .into_iter()
            .find(|known| known.name() == kind && known.group() == group)
    }

    /// The kind that a manifest's `apiVersion` and `kind` name, if it is a workload.
    pub fn of(manifest: &Json) -> Option<Kind> {
        let (group, _) = manifest.get("apiVersion").text().split_once('/')?;
        Kind::find(group, manifest.get("kind").text())
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    pub fn group(self) -> &'static str {
        self.0.group
    }

    pub fn version(self) -> &'static str {
        self.0.version
    }

    pub fn api_version(self) -> String {
        format!("{}/{}", self.group(), self.version())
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

    /// The keys that lead from the object to its pod template.
    pub fn template_keys(self) -> &'static [&'static str] {
        self.0.template_keys
    }

    pub fn template_field(self) -> FieldPath {
        FieldPath::of_members(self.template_keys())
    }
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

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Kind, D::Error> {
        const NAMES: [&str; 5] = ["Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job"];
        let name = String::deserialize(deserializer)?;
        let found = Kind::ALL.into_iter().find(|kind| kind.name() == name);
        found.ok_or_else(|| serde::de::Error::unknown_variant(&name, &NAMES))
    }
}

impl JsonSchema for Kind {
    fn schema_name() -> Cow<'static, str> {
        "Kind".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "enum": Kind::ALL.map(Kind::name)})
    }
}
