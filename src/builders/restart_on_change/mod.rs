//! The digest of the configuration that a pod reads. A new digest restarts the pods.
//!
//! The annotation is neither the author's nor in the record, so it changes without bringing in waiting defaults.

pub mod digest;
pub mod reloader;

use std::collections::BTreeSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::json::{Json, Text};
use crate::k8s::references::{self, ConfigKind, Reference};
use crate::k8s::{Invalid, names, require};
use reloader::{ObjectMark, Wishes};

pub const ANNOTATION: &str = "fitout.dev/config-digest";
/// Who writes a new digest. Its time in `managedFields` also tells the next leader of the last restart.
pub const FIELD_MANAGER: &str = "fitout-restarts";
/// How many objects `also` may name, and how many each of Reloader's `reload` annotations adds.
const MOST_ADDED: usize = 32;
/// In `only`, it stands for every object that the pod reads.
const ALL: &str = "*";

/// Restarts pods when a ConfigMap or Secret that they read changes. The server needs --restart-on-change.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RestartOnChange {
    /// Names of ConfigMaps and Secrets whose changes restart nothing.
    pub ignore: Vec<String>,
    /// Of the ConfigMaps and Secrets that the pod reads, the names of those that count, or "*". Omitted: all, or with reloaderAnnotations none.
    pub only: Vec<String>,
    /// Up to 32 objects that count whole, whether or not the pod reads them.
    pub also: Vec<ConfigObject>,
    /// Lets Stakater Reloader's annotations on workloads, ConfigMaps and Secrets choose what counts.
    pub reloader_annotations: bool,
    /// The least time between two restarts of one workload, such as 90s or 5m; 30s by default.
    pub min_interval: Option<String>,
}

/// A ConfigMap or a Secret in the workload's namespace.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ConfigObject {
    /// The name of a ConfigMap.
    pub config_map: Option<String>,
    /// The name of a Secret.
    pub secret: Option<String>,
}

impl ConfigObject {
    fn compile(&self) -> Result<Reference, Invalid> {
        let (kind, field, name) = match (&self.config_map, &self.secret) {
            (Some(name), None) => (ConfigKind::ConfigMap, "configMap", name),
            (None, Some(name)) => (ConfigKind::Secret, "secret", name),
            _ => return Err(Invalid::new("", "needs either configMap or secret")),
        };
        names::require_object_name(name, field)?;
        Ok(whole(kind, name))
    }
}

fn whole(kind: ConfigKind, name: &str) -> Reference {
    Reference {
        kind,
        name: name.into(),
        keys: None,
    }
}

#[derive(Clone, Debug)]
pub struct Restarts {
    ignore: BTreeSet<String>,
    only: BTreeSet<String>,
    also: BTreeSet<Reference>,
    heeds_reloader: bool,
    pub min_interval: Duration,
}

impl RestartOnChange {
    pub fn compile(&self) -> Result<Restarts, Invalid> {
        for (index, name) in self.ignore.iter().enumerate() {
            names::require_object_name(name, format!("ignore[{index}]"))?;
        }
        for (index, name) in self
            .only
            .iter()
            .enumerate()
            .filter(|(_, name)| *name != ALL)
        {
            names::require_object_name(name, format!("only[{index}]"))?;
        }
        let rule = format!("can name at most {MOST_ADDED} objects");
        require(self.also.len() <= MOST_ADDED, "also", rule)?;
        let also = self.also.iter().enumerate().map(|(index, object)| {
            let reference = object.compile();
            reference.map_err(|fault| fault.under(index).under("also"))
        });
        let mut only = BTreeSet::from_iter(self.only.iter().cloned());
        if only.is_empty() && !self.reloader_annotations {
            only.insert(ALL.into());
        }
        let interval = self
            .min_interval
            .as_deref()
            .unwrap_or("30s")
            .parse::<jiff::SignedDuration>()
            .ok();
        let min_interval = interval.and_then(|interval| interval.try_into().ok());
        let min_interval = min_interval
            .ok_or_else(|| Invalid::new("minInterval", "must be a duration such as 90s or 5m"))?;
        Ok(Restarts {
            ignore: self.ignore.iter().cloned().collect(),
            only,
            also: also.collect::<Result<_, _>>()?,
            heeds_reloader: self.reloader_annotations,
            min_interval,
        })
    }
}

/// The annotation of a pod template, or null.
pub fn digest_in(template: &Json) -> &Json {
    template.at(&["metadata", "annotations", ANNOTATION])
}

/// Whether a change of an object restarts a workload. With Reloader's annotations, the object has a say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Heed {
    Never,
    IfMatching,
    UnlessIgnored,
    Always,
}

impl Heed {
    pub fn holds_for(self, mark: ObjectMark) -> bool {
        match self {
            Heed::Never => false,
            Heed::IfMatching => mark == ObjectMark::Matching,
            Heed::UnlessIgnored => mark != ObjectMark::Ignored,
            Heed::Always => true,
        }
    }
}

/// The objects in one workload's digest.
pub struct Coverage {
    read: Vec<Reference>,
    /// Those that count though the pod does not read them whole.
    pub added: Vec<Reference>,
    heeds: Vec<Heed>,
}

impl Restarts {
    /// Whether a digest may cover more than the pod reads.
    pub fn may_add_objects(&self) -> bool {
        self.heeds_reloader || !self.also.is_empty()
    }

    /// `annotations` are the workload's own.
    pub fn coverage(&self, annotations: &Json, template: &Json) -> Coverage {
        let on_template = template.at(&["metadata", "annotations"]);
        let kinds = [ConfigKind::ConfigMap, ConfigKind::Secret];
        let mut wishes = self
            .heeds_reloader
            .then(|| kinds.map(|kind| Wishes::of(kind, annotations, on_template)));
        let mut named = self.also.clone();
        for (kind, wishes) in kinds.into_iter().zip(wishes.iter().flatten()) {
            named.extend(wishes.named.iter().map(|name| whole(kind, name)));
        }
        let mut heed = |reference: &Reference| {
            let name = reference.name.as_str();
            let is_listed = self.only.contains(ALL)
                || self.only.contains(name)
                || self.also.contains(reference);
            match &mut wishes {
                _ if self.ignore.contains(name) => Heed::Never,
                Some(wishes) => wishes[reference.kind as usize].heed(name, is_listed),
                None if is_listed => Heed::Always,
                None => Heed::Never,
            }
        };
        let read = references::of(template.get("spec"));
        let (mut heeds, mut added) = (Vec::from_iter(read.iter().map(&mut heed)), Vec::new());
        for reference in named {
            if read.binary_search(&reference).is_err()
                && let heed = heed(&reference)
                && heed != Heed::Never
            {
                heeds.push(heed);
                added.push(reference);
            }
        }
        Coverage { read, added, heeds }
    }
}

impl Coverage {
    /// The objects that the pod reads, and then the added ones.
    pub fn objects(&self) -> impl Iterator<Item = (&Reference, Heed)> {
        let references = self.read.iter().chain(&self.added);
        references.zip(self.heeds.iter().copied())
    }

    pub fn heeds_any(&self) -> bool {
        self.heeds.iter().any(|heed| *heed != Heed::Never)
    }

    /// The annotation for a new template.
    pub fn digest(&self, content_digest: impl Fn(&Reference) -> Option<Text>) -> String {
        let part = |(reference, heed)| match heed {
            Heed::Never => digest::IGNORED.into(),
            _ => content_digest(reference).unwrap_or_else(|| digest::UNSEEN.into()),
        };
        digest::write(&Vec::from_iter(self.objects().map(part)), &self.added)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::draft::testing::tree;
    use crate::k8s::fragment;

    fn compile(settings: &str) -> Result<Restarts, Invalid> {
        fragment::decode::<RestartOnChange>(&tree(settings))?.compile()
    }

    /// The pod reads the ConfigMaps `app` and `app-2`, and the Secret `db`.
    fn coverage(settings: &str, on_workload: &str, on_template: &str) -> Coverage {
        let sources =
            "[{configMapRef: {name: app}}, {configMapRef: {name: app-2}}, {secretRef: {name: db}}]";
        let template = format!(
            "{{metadata: {{annotations: {{{on_template}}}}}, spec: {{containers: [{{envFrom: {sources}}}]}}}}"
        );
        let annotations = tree(&format!("{{{on_workload}}}"));
        let restarts = compile(settings).unwrap();
        restarts.coverage(&annotations, &tree(&template))
    }

    /// The names that count. A question mark follows those that must be marked as matching.
    fn heeded(coverage: &Coverage) -> String {
        let names = coverage.objects().filter_map(|(one, heed)| match heed {
            Heed::Never => None,
            Heed::IfMatching => Some(format!("{}?", one.name)),
            _ => Some(one.name.to_string()),
        });
        Vec::from_iter(names).join(" ")
    }

    #[test]
    fn only_narrows_also_widens_and_ignore_beats_both() {
        for (settings, expected) in [
            ("{}", "app app-2 db"),
            ("{only: [db, unread]}", "db"),
            (
                "{only: [db], also: [{secret: unread}, {configMap: app}]}",
                "app db unread",
            ),
            (
                "{only: [db, app], also: [{secret: unread}], ignore: [db, unread]}",
                "app",
            ),
        ] {
            let ignored = "reloader.stakater.com/auto: 'false'";
            assert_eq!(
                heeded(&coverage(settings, ignored, "")),
                expected,
                "{settings}"
            );
        }
    }

    #[test]
    fn reloaders_annotations_have_reloaders_precedence() {
        let (auto, off) = ("@/auto: 'true'", "@/auto: 'false'");
        for (only, on_workload, on_template, expected) in [
            ("", "", "", ""),
            ("db", "", "", "db"),
            ("'*'", "", "", "app app-2 db"),
            ("'*'", off, "", ""),
            ("", auto, "", "app app-2 db"),
            ("", "", auto, "app app-2 db"),
            ("", off, auto, ""),
            ("", "secret.@/auto: 'true'", "", "db"),
            (
                "",
                "@/auto: 'false', configmap.@/auto: 'true'",
                "",
                "app app-2",
            ),
            ("", "@/search: 'true'", "", "app? app-2? db?"),
            ("", "@/search: 'true', @/auto: 'true'", "", "app app-2 db"),
            (
                "",
                "@/search: 'true', secret.@/reload: db",
                "",
                "app? app-2? db",
            ),
            ("", "configmap.@/reload: 'app, unread'", "", "app unread"),
            ("", r"configmap.@/reload: 'app-\d+,d.*'", "", "app-2"),
            (
                "",
                "@/auto: 'true', configmaps.exclude.@/reload: 'app,db'",
                "",
                "app-2 db",
            ),
            (
                "",
                "secret.@/reload: db, secrets.exclude.@/reload: db",
                "",
                "",
            ),
            ("", "configmap.@/reload: '('", "", "app app-2"),
            (
                "",
                "configmap.@/reload: '((x{999}){999}){999}'",
                "",
                "app app-2",
            ),
        ] {
            let settings = format!("{{reloaderAnnotations: true, only: [{only}]}}");
            let [own, pods] =
                [on_workload, on_template].map(|text| text.replace('@', "reloader.stakater.com"));
            assert_eq!(
                heeded(&coverage(&settings, &own, &pods)),
                expected,
                "{own}; {pods}"
            );
        }
    }

    #[test]
    fn an_annotation_adds_a_bounded_number_of_objects() {
        let names = Vec::from_iter((0..5000).map(|number| format!("s{number}"))).join(",");
        let annotation = format!("secret.reloader.stakater.com/reload: '{names}'");
        let coverage = coverage("{reloaderAnnotations: true}", &annotation, "");
        assert_eq!(coverage.added.len(), MOST_ADDED);
    }

    #[test]
    fn the_digest_names_the_added_objects() {
        let coverage = coverage("{only: [app, db], also: [{secret: a.b}]}", "", "");
        let text = coverage.digest(|one| (one.name != "db").then(|| "01".into()));
        assert_eq!(text, "01.x.-,Secret/a.b=01");
        assert_eq!(Vec::from_iter(digest::read_parts(&text)), ["01", "x", "-"]);
        assert_eq!(digest::added_part(&text, &coverage.added[0]), Some("01"));
    }

    #[test]
    fn bad_settings_are_refused_by_name() {
        for (settings, start) in [
            ("{only: [A]}", "only[0]: "),
            ("{also: [{secret: a/b}]}", "also[0].secret: "),
            (
                "{also: [{secret: a, configMap: a}]}",
                "also[0]: needs either",
            ),
        ] {
            let fault = compile(settings).unwrap_err().to_string();
            assert!(fault.starts_with(start), "{fault}");
        }
    }
}
