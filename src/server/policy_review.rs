//! The review of a policy.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Server;
use crate::json::{Json, printable};
use crate::k8s::Invalid;
use crate::model::{LAST_APPLIED, Origin, remove_annotations};
use crate::object;
use crate::policy::{Policy, Size};

/// For the dry run, well within the webhook's timeout.
const TIME: Duration = Duration::from_secs(3);
/// Other large reviews wait for a large one.
const TIME_WHEN_LARGE: Duration = Duration::from_secs(1);

/// The warnings about an admitted policy, or why it is denied.
pub async fn check(
    server: &Server,
    namespace: &str,
    policy: &Json,
    old: &Json,
    is_large: bool,
) -> Result<Vec<String>, Invalid> {
    // A bad policy that got in can still be labelled, and have its finalizers removed.
    if old.is_set() && old.get("spec") == policy.get("spec") {
        return Ok(Vec::new());
    }
    // The API server checks the metadata itself, and a newer one may have fields that this build lacks.
    let known = ["name", "labels", "annotations"];
    let members = policy.get("metadata").members().iter();
    let mut metadata = Json::object(members.filter(|(key, _)| known.contains(&&**key)).cloned());
    remove_annotations(&mut metadata, &[LAST_APPLIED]);
    let mut document = policy.clone();
    document.set("metadata", metadata);
    let policy = Arc::new(Policy::compile(&document, namespace)?);

    let Some(cluster) = &server.cluster else {
        return Ok(Vec::new());
    };
    cluster.check_room(&policy)?;
    let time = if is_large { TIME_WHEN_LARGE } else { TIME };
    Ok(match cluster.dry_run_within(time, &policy).await {
        Ok(answer) => {
            answer.apply(&policy)?;
            let dropped = answer.dropped_fields.iter();
            let warning = |field| format!("{field}: this cluster drops it, so it has no effect");
            dropped.map(warning).collect()
        }
        Err(why) => vec![format!("the policy is not checked yet: {why}")],
    })
}

pub fn allow(uid: &str, warnings: &[String]) -> Vec<u8> {
    let warnings: Json = warnings
        .iter()
        .map(|text| Json::from(&*printable(text)))
        .collect();
    let warnings = Some(warnings).filter(|warnings| !warnings.is_empty());
    let review = object! {
        "apiVersion" => "admission.k8s.io/v1",
        "kind" => "AdmissionReview",
        "response" => object! {"uid" => uid, "allowed" => true, "warnings" => warnings},
    };
    review.to_string().into_bytes()
}

/// The review of a policy without the parts that make it too heavy to parse: all but a new spec that is within its
/// limit. An HTTP error would count as a pass, since the policy webhook fails open. `None` for any other body.
pub fn lighten(body: &[u8]) -> Option<Lightened> {
    #[derive(Deserialize)]
    struct PolicyReview<'a> {
        #[serde(borrow)]
        request: PolicyRequest<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct PolicyRequest<'a> {
        uid: String,
        kind: Group,
        #[serde(default)]
        name: String,
        #[serde(default)]
        namespace: String,
        #[serde(borrow)]
        object: Object<'a>,
        #[serde(borrow)]
        old_object: Option<Object<'a>>,
    }
    #[derive(Deserialize)]
    struct Group {
        group: String,
        kind: String,
    }
    #[derive(Deserialize)]
    struct Object<'a> {
        #[serde(borrow)]
        spec: Option<&'a RawValue>,
    }
    let PolicyReview { request } = serde_json::from_slice(body).ok()?;
    if request.kind.group != Origin::GROUP {
        return None;
    }
    let spec = request.object.spec.map_or("{}", RawValue::get);
    let old = request.old_object.and_then(|old| old.spec);
    let changed = (old.map(RawValue::get) != Some(spec)).then(|| {
        Size::of_json(spec).check_spec()?;
        let too_deep = |_| Invalid::new("spec", "is nested deeper than 128 levels");
        Ok(object! {
            "apiVersion" => Origin::API_VERSION,
            "kind" => request.kind.kind,
            "metadata" => object! {"name" => request.name},
            "spec" => spec.parse::<Json>().map_err(too_deep)?,
        })
    });
    Some(Lightened {
        uid: request.uid,
        namespace: request.namespace,
        changed,
    })
}

pub struct Lightened {
    pub uid: String,
    namespace: String,
    /// `None` if the spec is as stored.
    changed: Option<Result<Json, Invalid>>,
}

impl Lightened {
    pub async fn check(&self, server: &Server) -> Result<Vec<String>, Invalid> {
        match self.changed.clone().transpose()? {
            Some(policy) => check(server, &self.namespace, &policy, &Json::Null, true).await,
            None => Ok(Vec::new()),
        }
    }
}
