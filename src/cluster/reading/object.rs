//! One object of an answer: the wanted fields, as far as they can be read.

use tracing::warn;

use super::query::{METADATA, Query, ReadBudget, Wanted};
use super::scanner::{Capture, Scanner};
use crate::json::{Json, Text, Unparsable, weight};

/// Its author can make it as deep and as large as they like, and an object is of use without it.
const MANAGED_FIELDS: &str = "managedFields";

#[derive(Debug, Default)]
pub struct ApiObject {
    /// An item of a list may not say what kind it is.
    pub json: Json,
    /// The first wanted field that `json` lacks, other than `managedFields`.
    pub unread: Option<UnreadField>,
}

#[derive(Debug, thiserror::Error)]
#[error("its field {key} {reason}")]
pub struct UnreadField {
    key: Text,
    reason: UnreadReason,
}

#[derive(Debug, thiserror::Error)]
enum UnreadReason {
    #[error("is too long")]
    Long,
    #[error("has too many JSON values")]
    Heavy,
    #[error("cannot be parsed: {0}")]
    Unparsable(#[from] Unparsable),
}

/// The text of a field of the object, or of its metadata.
struct Piece {
    key: Text,
    in_metadata: bool,
    is_unparsed: bool,
    capture: Capture,
}

impl Piece {
    fn is_managed_fields(&self) -> bool {
        self.in_metadata && self.key == MANAGED_FIELDS
    }

    fn is_identity(&self) -> bool {
        self.in_metadata && ApiObject::IDENTITY.contains(&self.key.as_str())
    }

    fn parse(&self, weight_left: &mut usize) -> Result<Json, UnreadReason> {
        let text = String::from_utf8_lossy(&self.capture.text);
        if self.is_unparsed {
            return Ok(Json::from(&*text));
        }
        if self.capture.is_cut {
            return Err(UnreadReason::Long);
        }
        let left = weight_left.checked_sub(weight(&self.capture.text));
        *weight_left = left.ok_or(UnreadReason::Heavy)?;
        Ok(text.parse()?)
    }
}

/// An object whose text is arriving. No tree is made until all is there, so waiting streams hold only text.
struct Pieces {
    read: Vec<Piece>,
    allowance: ReadBudget,
    bytes_left: usize,
}

impl Pieces {
    /// A custom resource may have any number of top-level fields, each of which costs this much beside its text.
    const OVERHEAD: usize = 1024;

    async fn add(
        &mut self,
        scanner: &mut Scanner,
        key: Text,
        in_metadata: bool,
        wanted: Option<&Wanted>,
    ) -> kube::Result<()> {
        let Some(wanted) = wanted else {
            return scanner.skip().await;
        };
        let mut piece = Piece {
            key,
            in_metadata,
            is_unparsed: matches!(wanted, Wanted::Unparsed),
            capture: Capture::default(),
        };
        let is_apart = piece.is_identity() || piece.is_managed_fields();
        piece.capture = Capture::up_to(if is_apart {
            self.allowance.bytes / 4
        } else {
            self.bytes_left
        });
        project(scanner, wanted, &mut piece.capture).await?;
        if piece.capture.is_cut && !piece.is_unparsed {
            piece.capture.text = Vec::new();
        }
        if !is_apart {
            let cost = piece.capture.text.len() + Self::OVERHEAD;
            self.bytes_left = self.bytes_left.saturating_sub(cost);
        }
        // Once nothing fits, one piece that says so is enough.
        let repeats_cut = self.read.last().is_some_and(|last| last.capture.is_cut);
        if is_apart || self.bytes_left > 0 || !repeats_cut {
            self.read.push(piece);
        }
        Ok(())
    }

    fn parse(mut self, collection: &str) -> ApiObject {
        let (mut object, mut weight_left) = (ApiObject::default(), self.allowance.weight);
        let mut unread_managers = None;
        self.read.sort_by_key(Piece::is_managed_fields);
        for piece in self.read {
            let (is_managed_fields, parsed) =
                (piece.is_managed_fields(), piece.parse(&mut weight_left));
            let key = piece.key;
            match parsed {
                Ok(value) if piece.in_metadata => object.json.entry(METADATA).set(&key, value),
                Ok(value) => object.json.set(&key, value),
                Err(reason) if is_managed_fields => {
                    unread_managers = Some(UnreadField { key, reason });
                }
                Err(reason) => drop(object.unread.get_or_insert(UnreadField { key, reason })),
            }
        }
        if let Some(unread) = object.unread.as_ref().or(unread_managers.as_ref()) {
            let (namespace, name) = (object.namespace(), object.name());
            let error = unread.to_string();
            warn!(
                collection,
                namespace, name, error, "cannot read all of an object"
            );
        }
        object
    }
}

/// Copies what is wanted of the next value.
async fn project(
    scanner: &mut Scanner,
    wanted: &Wanted,
    capture: &mut Capture,
) -> kube::Result<()> {
    if matches!(wanted, Wanted::All | Wanted::Unparsed) {
        return scanner.copy(capture).await;
    }
    if !scanner.take(b'[').await? {
        return project_members(scanner, wanted, capture).await;
    }
    let mut separator = "";
    capture.push(b"[");
    while !scanner.take(b']').await? {
        capture.push(std::mem::replace(&mut separator, ",").as_bytes());
        project_members(scanner, wanted, capture).await?;
    }
    capture.push(b"]");
    Ok(())
}

async fn project_members(
    scanner: &mut Scanner,
    wanted: &Wanted,
    capture: &mut Capture,
) -> kube::Result<()> {
    if !scanner.take(b'{').await? {
        return scanner.copy(capture).await;
    }
    let mut separator = "";
    capture.push(b"{");
    while let Some(key) = scanner.key().await? {
        let Some(inner) = wanted.member(&key) else {
            scanner.skip().await?;
            continue;
        };
        let separator = std::mem::replace(&mut separator, ",");
        capture.push(format!("{separator}{}:", Json::from(key)).as_bytes());
        if matches!(wanted, Wanted::Keys) {
            scanner.skip().await?;
            capture.push(b"true");
        } else {
            Box::pin(project(scanner, inner, capture)).await?;
        }
    }
    capture.push(b"}");
    Ok(())
}

impl ApiObject {
    /// These fields of the metadata are always read.
    pub(super) const IDENTITY: [&str; 4] = ["name", "namespace", "uid", "resourceVersion"];

    /// It fails only if the connection does.
    pub(super) async fn read(scanner: &mut Scanner, query: &Query) -> kube::Result<ApiObject> {
        let mut pieces = Pieces {
            read: Vec::new(),
            allowance: query.allowance,
            bytes_left: query.allowance.bytes,
        };
        scanner.enter_object().await?;
        while let Some(key) = scanner.key().await? {
            let wanted = query.wanted.member(&key);
            if key == METADATA && scanner.take(b'{').await? {
                while let Some(key) = scanner.key().await? {
                    let wanted = wanted.and_then(|metadata| metadata.member(&key));
                    pieces.add(scanner, key, true, wanted).await?;
                }
            } else {
                pieces.add(scanner, key, false, wanted).await?;
            }
        }
        // Reviews share this thread.
        tokio::task::yield_now().await;
        Ok(pieces.parse(&query.collection))
    }

    pub fn name(&self) -> &str {
        self.json.get(METADATA).name()
    }

    /// It is empty for an object of the whole cluster.
    pub fn namespace(&self) -> &str {
        self.json.at(&[METADATA, "namespace"]).text()
    }

    pub fn version(&self) -> &str {
        self.json.at(&[METADATA, "resourceVersion"]).text()
    }

    /// The wanted fields, if all were read.
    pub fn complete(self) -> Result<Json, UnreadField> {
        self.unread.map_or(Ok(self.json), Err)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    async fn read(query: Query, text: String) -> (String, Option<String>) {
        let mut scanner = Scanner::new(text.into_bytes().into(), Duration::from_secs(60));
        let object = ApiObject::read(&mut scanner, &query).await.unwrap();
        assert_eq!(scanner.peek().await.unwrap(), None);
        let unread = object.unread.map(|unread| unread.to_string());
        (object.json.to_string(), unread)
    }

    #[tokio::test]
    async fn only_the_wanted_fields_are_kept_through_lists_too() {
        let query = Query::of("/pods")
            .keep(&["spec", "containers", "env"])
            .keep_unparsed("status");
        let text = r#"{"kind": "Pod", "metadata": {"labels": {"a": "b"}, "name": "web"},
            "spec": {"containers": [{"args": ["]"], "env": [1]}, {"name": "b"}, null], "x": 1}, "status": {"a":1}}"#;
        let kept = r#"{"metadata":{"name":"web"},"spec":{"containers":[{"env":[1]},{},null]},"status":"{\"a\":1}"}"#;
        assert_eq!(read(query, text.into()).await, (kept.into(), None));
    }

    #[tokio::test]
    async fn the_keys_of_a_map_are_kept_without_their_values() {
        let query = Query::of("/secrets").at_most(2048).keep_keys("data");
        let text = format!(r#"{{"data": {{"A": "{}", "B": ""}}}}"#, "x".repeat(4096));
        assert_eq!(
            read(query, text).await,
            (r#"{"data":{"A":true,"B":true}}"#.into(), None)
        );
    }

    #[tokio::test]
    async fn a_field_that_cannot_be_read_costs_only_itself() {
        let deep = "[".repeat(200) + &"]".repeat(200);
        let cases = [
            (deep, "cannot be parsed: nested deeper than 128 levels"),
            (r#""\ud800""#.into(), "cannot be parsed"),
            (format!("\"{}\"", "x".repeat(5 << 20)), "is too long"),
            (
                format!("[{}0]", "0,".repeat(300_000)),
                "has too many JSON values",
            ),
        ];
        let rest = r#"{"metadata":{"name":"web"},"status":1}"#;
        for (value, reason) in cases {
            let whole = || Query::of("/pods").keep(&[]);
            let text = format!(r#"{{"data":{value},"metadata":{{"name":"web"}},"status":1}}"#);
            let (kept, unread) = read(whole(), text).await;
            assert_eq!(kept, rest);
            assert!(
                unread
                    .unwrap()
                    .starts_with(&format!("its field data {reason}"))
            );
            let text =
                format!(r#"{{"metadata":{{"managedFields":{value},"name":"web"}},"status":1}}"#);
            assert_eq!(read(whole(), text).await, (rest.into(), None));
        }
    }
}
