//! Which objects to read, and which of their fields.

use std::time::Duration;

use kube::Client;
use kube::api::{GetParams, ListParams, WatchParams};
use kube::core::Request;

use super::ApiObject;
use super::scanner::Scanner;
use crate::cluster::tasks::{CALL, code};
use crate::json::Text;

pub(super) const METADATA: &str = "metadata";

/// What is wanted of a value. Of a list, it is wanted of each item.
#[derive(Clone, Debug)]
pub(super) enum Wanted {
    All,
    /// Its JSON text as a string, which is cut off at the limit.
    Unparsed,
    Members(Vec<(Text, Wanted)>),
    /// Its keys, each with `true` in place of its value.
    Keys,
}

impl Wanted {
    pub(super) fn member(&self, key: &str) -> Option<&Wanted> {
        match self {
            Wanted::Members(members) => members
                .iter()
                .find_map(|(name, wanted)| (name == key).then_some(wanted)),
            Wanted::All | Wanted::Unparsed | Wanted::Keys => Some(self),
        }
    }

    fn add(&mut self, keys: &[&str], leaf: Wanted) {
        let Some((key, rest)) = keys.split_first() else {
            *self = leaf;
            return;
        };
        if let Wanted::Members(members) = self {
            let index = members.iter().position(|(name, _)| name == key);
            let index = index.unwrap_or_else(|| {
                members.push(((*key).into(), Wanted::Members(Vec::new())));
                members.len() - 1
            });
            members[index].1.add(rest, leaf);
        }
    }
}

/// How much of one object is kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct ReadBudget {
    pub bytes: usize,
    /// The weight is that of [`crate::json::weight`].
    pub weight: usize,
}

impl ReadBudget {
    /// This is enough for any workload that the webhook admits.
    const SERVER: ReadBudget = ReadBudget {
        bytes: 4 << 20,
        weight: 250_000,
    };
    /// This is more than an API server stores.
    const COMMAND: ReadBudget = ReadBudget {
        bytes: 64 << 20,
        weight: 8_000_000,
    };
}

#[derive(Clone, Debug)]
pub struct Query {
    pub(super) collection: String,
    labels: Option<String>,
    fields: Option<String>,
    pub(super) wanted: Wanted,
    pub(super) allowance: ReadBudget,
    pub(super) patience: Option<Duration>,
}

impl Query {
    /// What identifies each object of a collection, such as `/api/v1/namespaces`. `keep` asks for more.
    pub fn of(collection: impl Into<String>) -> Query {
        let query = Query {
            collection: collection.into(),
            labels: None,
            fields: None,
            wanted: Wanted::Members(Vec::new()),
            allowance: ReadBudget::SERVER,
            patience: None,
        };
        query.keep_each(&[METADATA], &ApiObject::IDENTITY)
    }

    /// Keeps the field at these keys, which lead through lists. No keys keep the whole object.
    #[must_use]
    pub fn keep(mut self, keys: &[&str]) -> Query {
        self.wanted.add(keys, Wanted::All);
        self
    }

    /// Keeps several fields of one parent.
    #[must_use]
    pub fn keep_each(self, parent: &[&str], keys: &[&str]) -> Query {
        keys.iter()
            .fold(self, |query, key| query.keep(&[parent, &[key]].concat()))
    }

    /// Keeps a top-level field as a string of its JSON text, for a caller with limits of its own.
    #[must_use]
    pub fn keep_unparsed(mut self, key: &str) -> Query {
        self.wanted.add(&[key], Wanted::Unparsed);
        self
    }

    /// Keeps the keys of a top-level map. Its values are stepped over, and never held.
    #[must_use]
    pub fn keep_keys(mut self, key: &str) -> Query {
        self.wanted.add(&[key], Wanted::Keys);
        self
    }

    #[must_use]
    pub fn labelled(mut self, selector: Option<&str>) -> Query {
        self.labels = selector.map(String::from);
        self
    }

    /// Lists and watches only the object of this name.
    #[must_use]
    pub fn named(mut self, name: &str) -> Query {
        self.fields = Some(format!("metadata.name={name}"));
        self
    }

    /// For objects of which many are held at once.
    #[must_use]
    pub fn at_most(mut self, bytes: usize) -> Query {
        self.allowance.bytes = bytes;
        self
    }

    /// The same query for a command, which has memory and time to spare.
    #[must_use]
    pub fn patient(mut self, timeout: Duration) -> Query {
        (self.allowance, self.patience) = (ReadBudget::COMMAND, Some(timeout));
        self
    }

    /// `None` if there is no such object.
    pub async fn get(&self, client: &Client, name: &str) -> kube::Result<Option<ApiObject>> {
        let request = if self.is_for_metadata() {
            self.requests().get_metadata(name, &GetParams::default())
        } else {
            self.requests().get(name, &GetParams::default())
        };
        match self.send(client, request).await {
            Err(error) if code(&error) == Some(404) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// Sends one of [`Query::requests`], and reads the one object of its answer.
    pub async fn send(&self, client: &Client, request: BuiltRequest) -> kube::Result<ApiObject> {
        let request = request.map_err(kube::Error::BuildRequest)?;
        let timeout = self.patience.unwrap_or(CALL);
        let mut scanner = Scanner::open(client, request, timeout, timeout).await?;
        let object = ApiObject::read(&mut scanner, self).await?;
        // Only a connection whose answer was read to its end is used again.
        scanner.peek().await?;
        Ok(object)
    }

    pub fn requests(&self) -> Request {
        Request::new(&self.collection)
    }

    /// The API server can leave out all else, such as a Secret's data.
    fn is_for_metadata(&self) -> bool {
        matches!(&self.wanted, Wanted::Members(members) if members.len() == 1)
    }

    pub(super) fn list_request(&self, limit: u32, token: &str) -> BuiltRequest {
        let params = ListParams {
            label_selector: self.labels.clone(),
            field_selector: self.fields.clone(),
            limit: Some(limit),
            continue_token: (!token.is_empty()).then(|| token.into()),
            ..ListParams::default()
        };
        if self.is_for_metadata() {
            self.requests().list_metadata(&params)
        } else {
            self.requests().list(&params)
        }
    }

    pub(super) fn watch_request(&self, seconds: u32, version: &str) -> BuiltRequest {
        let params = WatchParams {
            label_selector: self.labels.clone(),
            field_selector: self.fields.clone(),
            timeout: Some(seconds),
            ..WatchParams::default()
        };
        if self.is_for_metadata() {
            self.requests().watch_metadata(&params, version)
        } else {
            self.requests().watch(&params, version)
        }
    }
}

type BuiltRequest = Result<hyper::Request<Vec<u8>>, kube::core::request::Error>;
