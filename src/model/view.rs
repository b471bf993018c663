//! A workload as expressions see it: the same in a review, in a file and when it is read back from a cluster.

use std::cell::OnceCell;

use super::path::METADATA;
use super::{LAST_APPLIED, Workload, remove_annotations, remove_server_metadata};
use crate::json::Json;
use crate::k8s::{pod, workload_defaults};
use crate::object;

/// A view computes nothing until an expression reads it.
pub struct View<'a> {
    workload: &'a Workload<'a>,
    namespace: &'a str,
    /// The editable that stands in for the workload's own.
    author: Option<&'a Json>,
    object: OnceCell<Json>,
    pod: OnceCell<Json>,
    containers: OnceCell<Json>,
}

impl<'a> View<'a> {
    pub fn whole(workload: &'a Workload<'a>, namespace: &'a str) -> Self {
        View {
            workload,
            namespace,
            author: None,
            object: OnceCell::new(),
            pod: OnceCell::new(),
            containers: OnceCell::new(),
        }
    }

    /// The author's part. It has neither our additions nor any bookkeeping, so what is computed from it comes out
    /// the same on every pass (promise 4).
    pub fn authored(workload: &'a Workload<'a>, author: &'a Json, namespace: &'a str) -> Self {
        View {
            author: Some(author),
            ..View::whole(workload, namespace)
        }
    }

    pub fn workload(&self) -> &'a Workload<'a> {
        self.workload
    }

    pub fn object(&self) -> &Json {
        self.object.get_or_init(|| {
            let kind = self.workload.kind;
            let mut object = match self.author {
                Some(author) => {
                    let object = self.workload.with_editable(author).object;
                    without_generated_name(without_bookkeeping(object))
                }
                None => self.workload.object.clone(),
            };
            object.remove("status");
            // The items of a list do not say what they are.
            if object.get("kind").is_null() {
                object.set("kind", kind.name());
                object.set("apiVersion", kind.api_version());
            }
            let metadata = object.entry(METADATA);
            metadata.remove("managedFields");
            metadata.set("namespace", self.namespace);
            remove_annotations(metadata, &[LAST_APPLIED]);
            // All that has been through an API server has a scheduler. A rendered file counts as stored, but has not.
            let is_from_file = self.workload.sources.is_manifest
                || self.workload.pod().get("schedulerName").is_null();
            let may_lack_defaults = self.author.is_some() || is_from_file;
            if may_lack_defaults && !kind.is_custom() {
                workload_defaults::complete(kind.name(), kind.template_keys(), &mut object);
            }
            object
        })
    }

    /// The pod template as a Pod that has the workload's name.
    pub fn pod(&self) -> &Json {
        let kind = self.workload.kind;
        if kind.is_pod() {
            return self.object();
        }
        self.pod.get_or_init(|| {
            let mut template = self.object().at(kind.template_keys()).clone();
            if kind.is_custom() {
                workload_defaults::complete_template(&mut template);
            }
            let mut metadata = template.get(METADATA).clone();
            metadata.set("name", self.object().at(&[METADATA, "name"]));
            metadata.set("namespace", self.namespace);
            object! {"apiVersion" => "v1", "kind" => "Pod", METADATA => metadata, "spec" => template.get("spec")}
        })
    }

    /// The pod's containers, of every list.
    pub fn containers(&self) -> &Json {
        self.containers.get_or_init(|| {
            let containers = pod::containers(self.pod().get("spec"));
            containers.map(|container| container.json).collect()
        })
    }

    /// Whether an update from `old` at most takes finalizers and owners away, as a deletion needs (promise 7).
    pub fn only_releases(&self, old: &View) -> bool {
        let gains_nothing = |list: &str| {
            let [now, before] = [self, old].map(|view| view.object().at(&[METADATA, list]).items());
            let mut before = before.iter();
            now.iter().all(|item| before.any(|earlier| earlier == item))
        };
        let content = |view: &View| {
            let mut object = without_bookkeeping(view.object().clone());
            object.entry(METADATA).remove("ownerReferences");
            object
        };
        gains_nothing("finalizers")
            && gains_nothing("ownerReferences")
            && content(self) == content(old)
    }
}

/// The API server makes up a name only after the defaults are in, so its prefix stands for it.
fn without_generated_name(mut object: Json) -> Json {
    let metadata = object.entry(METADATA);
    let prefix = metadata.get("generateName").clone();
    if !prefix.is_zero()
        && (metadata.name().is_empty() || metadata.name().starts_with(prefix.text()))
    {
        metadata.set("name", prefix);
    }
    object
}

/// Takes out the metadata that changes with no say of the author's, or is not there yet when defaults are made.
fn without_bookkeeping(mut object: Json) -> Json {
    let metadata = object.entry(METADATA);
    remove_server_metadata(metadata);
    metadata.remove("finalizers");
    object
}

/// What a rule's expression may know of the request.
pub struct Occasion<'a> {
    /// The stored version, on an update. An assessment has none.
    pub old: Option<View<'a>>,
    /// The review's `userInfo`, unparsed. A file has none.
    pub user: Option<&'a str>,
    /// Whether nobody is asking. The stored workload is then judged as if it were being created.
    pub is_assessment: bool,
}
