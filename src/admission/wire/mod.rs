//! The AdmissionReview wire format.

mod object;
mod response;

use super::Request;
use crate::json::{Json, Reader, Text, Unparsable};
use crate::model::{Kind, Origin, Workload};
use crate::policy::PolicySet;
use object::{ObjectReader, WireObject};
pub use response::{ReviewOutcome, answer, deny};

const API_VERSION: &str = "admission.k8s.io/v1";
/// The subresource through which `kubectl debug` adds a container to a Pod.
pub const EPHEMERAL_CONTAINERS: &str = "ephemeralcontainers";

pub struct Review<'a> {
    pub uid: Text,
    pub dry_run: bool,
    pub subject: Subject<'a>,
}

pub enum Subject<'a> {
    Workload(Request<'a>),
    /// A policy that is being created or changed.
    Policy {
        namespace: Text,
        object: Json,
        old: Json,
    },
    /// Another kind or subresource, a deletion, or a custom kind without a template: allowed as it is.
    Other,
}

/// A review that cannot be decided. With a uid it gets a denial, and without one a 400.
#[derive(Debug)]
pub struct Malformed {
    pub uid: Option<Text>,
    /// The reason quotes nothing of the body.
    pub reason: String,
}

/// The fields of a review that fitout reads, as far as they were there.
#[derive(Default)]
struct ReviewFields<'a> {
    api_version: Option<Text>,
    review_kind: Option<Text>,
    uid: Option<Text>,
    group: Option<Text>,
    kind: Option<Text>,
    sub_resource: Option<Text>,
    namespace: Option<Text>,
    operation: Option<Text>,
    user: Option<&'a str>,
    object: WireObject<'a>,
    old: WireObject<'a>,
    dry_run: bool,
    field_manager: Option<Text>,
}

impl<'a> Review<'a> {
    /// Takes no custom kind for a workload.
    pub fn parse(body: &'a [u8]) -> Result<Review<'a>, Malformed> {
        Review::parse_under(body, &PolicySet::default())
    }

    /// The policies say which custom kinds are workloads, and where their templates are.
    pub fn parse_under(body: &'a [u8], policies: &PolicySet) -> Result<Review<'a>, Malformed> {
        let text = simdutf8::basic::from_utf8(body).map_err(|_| Malformed {
            uid: None,
            reason: "the body is not UTF-8".into(),
        })?;
        let mut fields = ReviewFields::default();
        if fields.read(text, true).is_err() {
            fields = ReviewFields::default();
            fields.read(text, false).map_err(|fault| Malformed {
                uid: uid_in(text),
                reason: fault.to_string(),
            })?;
        }
        let Some(uid) = fields.uid.take().filter(|uid| !uid.is_empty()) else {
            return Err(Malformed {
                uid: None,
                reason: "request.uid is missing".into(),
            });
        };
        let dry_run = fields.dry_run;
        match fields.into_subject(policies) {
            Ok(subject) => Ok(Review {
                uid,
                dry_run,
                subject,
            }),
            Err(reason) => Err(Malformed {
                uid: Some(uid),
                reason: reason.into(),
            }),
        }
    }
}

/// The uid of a review that is JSON, however deep or oddly shaped.
fn uid_in(text: &str) -> Option<Text> {
    #[derive(serde::Deserialize)]
    struct OnlyRequest {
        request: OnlyUid,
    }
    #[derive(serde::Deserialize)]
    struct OnlyUid {
        uid: Text,
    }
    Some(serde_json::from_str::<OnlyRequest>(text).ok()?.request.uid).filter(|uid| !uid.is_empty())
}

impl<'a> ReviewFields<'a> {
    fn read(&mut self, text: &'a str, guesses_ends: bool) -> Result<(), Unparsable> {
        let (mut reader, mut objects) = (
            Reader::new(text),
            ObjectReader {
                guesses_ends,
                caches: None,
            },
        );
        reader.each_member(|reader, key| match key.as_str() {
            "apiVersion" => reader.string().map(|text| self.api_version = text),
            "kind" => reader.string().map(|text| self.review_kind = text),
            "request" => {
                reader.each_member(|reader, key| self.read_request(reader, &key, &mut objects))
            }
            _ => reader.skip().map(drop),
        })?;
        reader.finish()
    }

    fn read_request(
        &mut self,
        reader: &mut Reader<'a>,
        key: &str,
        objects: &mut ObjectReader<'a>,
    ) -> Result<(), Unparsable> {
        match key {
            "uid" => self.uid = reader.string()?,
            "subResource" => self.sub_resource = reader.string()?,
            "namespace" => self.namespace = reader.string()?,
            "operation" => {
                self.operation = reader.string()?;
                objects.caches = self.is_update().then(Default::default);
            }
            "userInfo" => self.user = Some(reader.skip()?),
            "object" => self.object = objects.read(reader)?,
            "oldObject" => self.old = objects.read(reader)?,
            "dryRun" => self.dry_run = reader.tree()?.is_true(),
            "kind" => reader.each_member(|reader, key| match key.as_str() {
                "group" => reader.string().map(|text| self.group = text),
                "kind" => reader.string().map(|text| self.kind = text),
                _ => reader.skip().map(drop),
            })?,
            "options" => reader.each_member(|reader, key| match key.as_str() {
                "fieldManager" => reader.string().map(|text| self.field_manager = text),
                _ => reader.skip().map(drop),
            })?,
            _ => reader.skip().map(drop)?,
        }
        Ok(())
    }

    fn is_update(&self) -> bool {
        self.operation.as_deref() == Some("UPDATE")
    }

    fn into_subject(self, policies: &PolicySet) -> Result<Subject<'a>, &'static str> {
        if self.api_version.as_deref() != Some(API_VERSION)
            || self.review_kind.as_deref() != Some("AdmissionReview")
        {
            return Err("the body is not an AdmissionReview of admission.k8s.io/v1");
        }
        let kind = self.kind.as_deref().ok_or("request.kind is missing")?;
        let writes = match self.operation.as_deref() {
            Some("CREATE" | "UPDATE") => matches!(
                self.sub_resource.as_deref(),
                None | Some("" | EPHEMERAL_CONTAINERS)
            ),
            Some("DELETE" | "CONNECT") => false,
            _ => return Err("request.operation is missing or unknown"),
        };
        let group = self.group.as_deref().unwrap_or_default();
        match policies.kind(group, kind) {
            Some(kind) if writes => self.into_workload(kind),
            None if writes && group == Origin::GROUP => Ok(Subject::Policy {
                namespace: self.namespace.unwrap_or_default(),
                object: self.object.tree,
                old: self.old.tree,
            }),
            _ => Ok(Subject::Other),
        }
    }

    fn into_workload(self, kind: Kind) -> Result<Subject<'a>, &'static str> {
        let is_update = self.is_update();
        let object = self.object.into_workload(kind);
        let mut old = is_update.then(|| self.old.into_workload(kind));
        // A CRD may let anything be stored, and what was stored can still be labelled and deleted.
        if kind.is_custom() {
            let is_kept = |old: &Workload| old.template() == object.template();
            let was_unsound = old.take_if(|old| !old.has_sound_shape());
            if !object.has_template() || was_unsound.as_ref().is_some_and(is_kept) {
                return Ok(Subject::Other);
            }
        }
        if !object.has_template() || !object.has_sound_shape() {
            return Err("request.object has no well-formed pod template");
        }
        if old.as_ref().is_some_and(|old| !old.has_sound_shape()) {
            return Err("request.oldObject has no well-formed pod template");
        }
        Ok(Subject::Workload(Request {
            namespace: self.namespace.unwrap_or_default(),
            object,
            old,
            field_manager: self.field_manager.unwrap_or_default(),
            user: self.user,
            explains: false,
            is_assessment: false,
        }))
    }
}
