//! `PolicyTest` documents: workloads, with what some policies are expected to make of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;

use super::documents::InputObject;
use super::flag_values::DEFAULT_NAMESPACE;
use super::sources::SourceText;
use super::{manifests, policy_files};
use crate::json::{FieldPath, Json};
use crate::k8s::{Invalid, fragment, require};
use crate::model::{Workload, group_of};
use crate::object;
use crate::policy::PolicySet;

pub const KIND: &str = "PolicyTest";
/// The group is not that of policies, so that tests may stand in a folder that `--policy` names.
const GROUP: &str = "test.fitout.dev";
const VERSION: &str = "v1alpha1";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct TestDocument {
    api_version: String,
    kind: String,
    policies: Vec<PathBuf>,
    workload: Option<Json>,
    #[serde(default)]
    context: Vec<Json>,
    cases: Vec<WrittenCase>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCase {
    name: String,
    workload: Option<Json>,
    patch: Option<Json>,
    stored: Option<Json>,
    user: Option<Json>,
    context: Option<Vec<Json>>,
    expect: Expectation,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub allowed: bool,
    /// All of the rules that deny.
    pub violations: Option<Vec<String>>,
    /// Each is part of some violation or warning.
    #[serde(default)]
    pub messages: Vec<String>,
    /// A part of the admitted workload.
    pub fields: Option<Json>,
}

pub struct TestCase {
    pub name: String,
    /// Its `file:line`.
    pub place: String,
    pub policies: Arc<PolicySet>,
    pub workload: Workload<'static>,
    /// The manifest of the stored version, if the case is an update.
    pub stored: Option<Workload<'static>>,
    pub user: Option<String>,
    /// The `metadata` of the workload's namespace.
    pub namespace: Json,
    /// The LimitRanges and the like.
    pub context: Vec<Json>,
    pub expect: Expectation,
}

/// Either its group or its kind will do, so that a slip in the other is reported.
pub fn is_test(document: &Json) -> bool {
    group_of(document) == Some(GROUP) || document.get("kind").text() == KIND
}

pub fn cases(test: &InputObject) -> Result<Vec<TestCase>> {
    test.require_distinct_keys()?;
    let located = |fault: Invalid| anyhow!("{}: {fault}", test.place_of(&fault));
    let document = decode(&test.value).map_err(located)?;
    let file = Path::new(&test.document.part.source.name);
    let folder = file.parent().unwrap_or(file);
    let paths = Vec::from_iter(document.policies.iter().map(|path| folder.join(path)));
    let policies =
        policy_files::load(&paths, DEFAULT_NAMESPACE).with_context(|| test.place("policies"))?;
    let policies = Arc::new(PolicySet::new(policies));

    let read = |written: Json, field: FieldPath| {
        manifest(written, folder).with_context(|| test.place(field))
    };
    let usual = document
        .workload
        .map(|written| read(written, "workload".into()))
        .transpose()?;
    let case = |(index, case): (usize, WrittenCase)| {
        let at = FieldPath::from("cases").join(index);
        let own = case
            .workload
            .map(|written| read(written, at.clone().join("workload")))
            .transpose()?;
        let Some(base) = own.as_ref().or(usual.as_ref()) else {
            return Err(located(Invalid::new(
                at,
                "has no workload, and neither has the test",
            )));
        };
        let patched = |patch: Option<&Json>| {
            workload(base, patch, &policies).map_err(|fault| located(fault.under(at.clone())))
        };
        let workload = patched(case.patch.as_ref())?;
        let context = case.context.unwrap_or_else(|| document.context.clone());
        Ok(TestCase {
            namespace: namespace(&workload, &context)
                .map_err(|fault| located(fault.under(at.clone())))?,
            name: case.name,
            place: test.place(at.clone()),
            policies: policies.clone(),
            workload,
            stored: case.stored.map(|patch| patched(Some(&patch))).transpose()?,
            user: case.user.map(|user| user.to_string()),
            context,
            expect: case.expect,
        })
    };
    document.cases.into_iter().enumerate().map(case).collect()
}

fn decode(value: &Json) -> Result<TestDocument, Invalid> {
    let document: TestDocument = fragment::decode(value)?;
    let api_version = format!("{GROUP}/{VERSION}");
    require(
        document.api_version == api_version,
        "apiVersion",
        format!("must be {api_version}"),
    )?;
    require(document.kind == KIND, "kind", format!("must be {KIND}"))?;
    require(
        !document.policies.is_empty(),
        "policies",
        "must name a file or a folder",
    )?;
    require(!document.cases.is_empty(), "cases", "must not be empty")?;
    Ok(document)
}

/// A workload that is written out, or the one object in the file that a string names.
fn manifest(written: Json, folder: &Path) -> Result<Json> {
    let Some(path) = written.as_str() else {
        return Ok(written);
    };
    let sources = SourceText::read(&folder.join(path))?;
    let documents = manifests::parse(&sources)?;
    match &manifests::objects(&documents)?[..] {
        [only] => Ok(only.value.clone()),
        others => bail!("{path} must hold one object, and holds {}", others.len()),
    }
}

fn workload(
    base: &Json,
    patch: Option<&Json>,
    policies: &PolicySet,
) -> Result<Workload<'static>, Invalid> {
    let mut object = base.to_value();
    if let Some(patch) = patch {
        json_patch::merge(&mut object, &patch.to_value());
    }
    let object = Json::from(object);
    let workload = policies
        .kind_of(&object)
        .map(|kind| Workload::manifest(kind, &object));
    let workload = workload.ok_or_else(|| {
        Invalid::new(
            "",
            "its workload is of no kind that is built in or that a policy lists",
        )
    })?;
    require(
        workload.has_template() && workload.has_sound_shape(),
        "",
        "its workload has no well-formed pod template",
    )?;
    Ok(workload)
}

fn namespace(workload: &Workload, context: &[Json]) -> Result<Json, Invalid> {
    let own = workload.object.at(&["metadata", "namespace"]).as_str();
    let own = own
        .filter(|own| !own.is_empty())
        .unwrap_or(DEFAULT_NAMESPACE);
    let Some(given) = context
        .iter()
        .find(|object| object.get("kind").text() == "Namespace")
    else {
        return Ok(object! {"name" => own});
    };
    let name = given.get("metadata").name();
    require(
        name == own,
        "",
        format!("its context has the Namespace {name:?}, but its workload is in {own:?}"),
    )?;
    Ok(given.get("metadata").clone())
}
