//! Policies from files.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

use super::documents::{self, InputObject};
use super::sources::SourceText;
use crate::import;
use crate::json::{Json, Text};
use crate::model::{Origin, PolicyKey};
use crate::policy::{Policy, Size};

/// The policies in these files and folders. A `WorkloadPolicy` that names no namespace gets the given one.
///
/// Other Kubernetes objects may stand beside them. A path that holds no policy at all is an error, since it is
/// mistyped or half written.
pub fn load(paths: &[PathBuf], default_namespace: &str) -> Result<Vec<Arc<Policy>>> {
    load_with_uids(paths, default_namespace, &|_| None)
}

/// As [`load`], for a server. A folder without files is no error there, since policies may yet arrive in it.
pub fn load_followed(paths: &[PathBuf], default_namespace: &str) -> Result<Vec<Arc<Policy>>> {
    read(paths, default_namespace, &|_| None, true)
}

/// As [`load`], for policies that stand in for a cluster's and so take their uids.
pub fn load_with_uids(
    paths: &[PathBuf],
    default_namespace: &str,
    uid: &dyn Fn(&Origin) -> Option<Text>,
) -> Result<Vec<Arc<Policy>>> {
    read(paths, default_namespace, uid, false)
}

fn read(
    paths: &[PathBuf],
    default_namespace: &str,
    uid: &dyn Fn(&Origin) -> Option<Text>,
    allows_empty_folders: bool,
) -> Result<Vec<Arc<Policy>>> {
    let mut loaded = Loaded {
        default_namespace,
        uid,
        policies: Vec::new(),
        files: HashMap::new(),
        sizes: HashMap::new(),
    };
    for path in paths {
        let (sources, before) = (SourceText::read(path)?, loaded.policies.len());
        for source in &sources {
            for part in documents::split(source)? {
                for object in &part.parse()?.objects()? {
                    ensure!(
                        !import::is_foreign(&object.value),
                        "{}: this {} is for another engine; convert it with fitout import",
                        object.place("kind"),
                        object.kind()
                    );
                    if is_policy(&object.value) {
                        loaded.add(object)?;
                    }
                }
            }
        }
        ensure!(
            allows_empty_folders && sources.is_empty() || loaded.policies.len() > before,
            "{} holds no {} or {}",
            path.display(),
            Origin::CLUSTER_KIND,
            Origin::NAMESPACED_KIND
        );
    }
    Ok(loaded.policies)
}

/// Either its group or its kind will do, so that a slip in the other is reported.
pub fn is_policy(object: &Json) -> bool {
    Policy::is_one(object)
        || [Origin::CLUSTER_KIND, Origin::NAMESPACED_KIND].contains(&object.get("kind").text())
}

struct Loaded<'a> {
    default_namespace: &'a str,
    uid: &'a dyn Fn(&Origin) -> Option<Text>,
    policies: Vec<Arc<Policy>>,
    /// The file that each policy is in.
    files: HashMap<PolicyKey, String>,
    /// The size of each namespace's policies so far.
    sizes: HashMap<Text, Size>,
}

impl Loaded<'_> {
    fn add(&mut self, object: &InputObject) -> Result<()> {
        object.require_distinct_keys()?;
        let compile = |document: &Json| {
            Policy::compile(document, self.default_namespace)
                .map_err(|fault| anyhow!("{}: {fault}", object.place_of(&fault)))
        };
        let mut policy = compile(&object.value)?;
        if let Some(uid) = (self.uid)(&policy.origin) {
            let mut document = object.value.clone();
            document.entry("metadata").set("uid", uid);
            policy = compile(&document)?;
        }
        let key = policy.origin.key();
        if let Some(first) = self
            .files
            .insert(key, object.document.part.source.name.clone())
        {
            let place = object.place("metadata.name");
            bail!(
                "{place}: metadata.name: {} {} is also defined in {first}",
                object.kind(),
                policy.name()
            );
        }
        if let Some(namespace) = &policy.origin.namespace {
            let size = self.sizes.entry(namespace.clone()).or_default();
            *size = *size + Size::EMPTY_POLICY + policy.size;
            size.check_namespace()
                .map_err(|fault| anyhow!("{}: {fault}", object.place("spec")))?;
        }
        self.policies.push(Arc::new(policy));
        Ok(())
    }
}
