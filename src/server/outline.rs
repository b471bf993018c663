//! A review seen from afar: how large its objects are, and whether they differ. No tree is made for this.
//!
//! An update carries two objects, so a new one is held to less than half of what a review may hold.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::limits::{self, ObjectSize};
use crate::json::{Reader, Text, weight};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outline<'a> {
    pub uid: Text,
    #[serde(borrow)]
    object: &'a RawValue,
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parts<'a> {
    #[serde(borrow)]
    metadata: Option<&'a RawValue>,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MetadataParts<'a> {
    #[serde(borrow)]
    labels: Option<&'a RawValue>,
    #[serde(borrow)]
    annotations: Option<&'a RawValue>,
    #[serde(borrow)]
    managed_fields: Option<&'a RawValue>,
}

fn text(part: Option<&RawValue>) -> &str {
    part.map_or("", RawValue::get)
}

/// The texts that make up one object.
struct ObjectText<'a> {
    whole: &'a str,
    parts: Parts<'a>,
    metadata: MetadataParts<'a>,
}

impl<'a> ObjectText<'a> {
    fn of(object: &'a RawValue) -> Option<Self> {
        let parts: Parts = serde_json::from_str(object.get()).ok()?;
        let metadata = serde_json::from_str(parts.metadata.map_or("{}", RawValue::get)).ok()?;
        Some(ObjectText {
            whole: object.get(),
            parts,
            metadata,
        })
    }

    /// The status and `managedFields` grow without the author's doing, and are not parsed with the rest.
    fn uncounted(&self) -> ObjectSize {
        let texts = [self.parts.status, self.metadata.managed_fields].map(text);
        ObjectSize {
            bytes: texts.iter().map(|text| text.len()).sum(),
            weight: texts.iter().map(|text| weight(text.as_bytes())).sum(),
        }
    }

    fn size(&self) -> ObjectSize {
        let uncounted = self.uncounted();
        ObjectSize {
            bytes: self.whole.len() - uncounted.bytes,
            weight: weight(self.whole.as_bytes()) - uncounted.weight,
        }
    }

    /// The labels, the annotations, and the text around the metadata and the status.
    fn content(&self) -> Vec<&'a str> {
        let offset = |part: &str| part.as_ptr().addr() - self.whole.as_ptr().addr();
        let mut holes = Vec::from_iter(self.parts.metadata.into_iter().chain(self.parts.status));
        holes.sort_by_key(|hole| offset(hole.get()));
        let mut content = vec![text(self.metadata.labels), text(self.metadata.annotations)];
        let mut start = 0;
        for hole in holes.into_iter().map(RawValue::get) {
            content.push(&self.whole[start..offset(hole)]);
            start = offset(hole) + hole.len();
        }
        content.push(&self.whole[start..]);
        content
    }
}

impl<'a> Outline<'a> {
    pub fn of(body: &'a [u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(borrow)]
            request: Outline<'a>,
        }
        Some(serde_json::from_slice::<Envelope>(body).ok()?.request)
    }

    /// Whether this update leaves all as it is that a policy could bear on, as removing a finalizer does.
    pub fn changes_no_content(&self) -> bool {
        let content = |object| Some(ObjectText::of(object)?.content());
        let old = self.old_object.and_then(content);
        old.is_some() && old == content(self.object)
    }

    /// The weight of what will be parsed, given the whole body's; or else the message of a denial.
    pub fn check(&self, body_weight: usize) -> Result<usize, String> {
        let object = ObjectText::of(self.object).ok_or("request.object is not an object")?;
        let old = self.old_object.and_then(ObjectText::of);
        let (size, before) = (object.size(), old.as_ref().map(ObjectText::size));
        // One that was stored before the limits held may stay as large as it is.
        let limit = before.map_or(limits::NEW_OBJECT, |before| ObjectSize {
            bytes: before.bytes.max(limits::UPDATED_OBJECT.bytes),
            weight: before.weight.max(limits::UPDATED_OBJECT.weight),
        });
        let managers = weight(text(object.metadata.managed_fields).as_bytes());
        let uncounted = old
            .iter()
            .chain([&object])
            .map(|one| one.uncounted().weight);
        let parsed = body_weight.saturating_sub(uncounted.sum());
        let (what, amount, limit, unit) = if size.bytes > limit.bytes {
            ("the object has", size.bytes, limit.bytes, "bytes of JSON")
        } else if size.weight > limit.weight {
            ("the object has", size.weight, limit.weight, "JSON values")
        } else if managers > limits::MANAGED_FIELDS_WEIGHT {
            (
                "metadata.managedFields has",
                managers,
                limits::MANAGED_FIELDS_WEIGHT,
                "JSON values",
            )
        } else if parsed > limits::REVIEW_WEIGHT {
            (
                "the object and the stored one have",
                parsed,
                limits::REVIEW_WEIGHT,
                "JSON values",
            )
        } else {
            return Ok(limits::REVIEW_WEIGHT.min(parsed + managers));
        };
        Err(format!(
            "{what} {amount} {unit}, and fitout's limit is {limit}"
        ))
    }
}

/// The namespace of a review, from the start of its body. The API server writes it before the objects.
pub fn namespace_in(start: &[u8]) -> Text {
    let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let mut namespace = None;
    let _cut_off = Reader::new(text).each_member(|reader, key| match key.as_str() {
        "request" => reader.each_member(|reader, key| match key.as_str() {
            "namespace" => reader.string().map(|text| namespace = text),
            _ => reader.skip().map(drop),
        }),
        _ => reader.skip().map(drop),
    });
    namespace.unwrap_or_default()
}
