//! The one way to list objects: a page at a time, as JSON, so that fields newer than this build survive.

use std::time::Duration;

use kube::Client;
use kube::api::ListParams;

use super::tasks;
use crate::json::Json;

pub struct Pager<'a> {
    client: &'a Client,
    collection: kube::core::Request,
    /// The parameters of the next page; `None` after the last.
    next: Option<ListParams>,
    timeout: Duration,
}

impl<'a> Pager<'a> {
    /// One page is all that the server holds in memory.
    const PAGE: u32 = 100;

    /// `collection` is an API path, such as `/api/v1/namespaces`.
    pub fn new(client: &'a Client, collection: &str, labels: Option<&str>) -> Self {
        let params = ListParams {
            label_selector: labels.map(String::from),
            ..ListParams::default()
        };
        Pager {
            client,
            collection: kube::core::Request::new(collection),
            next: Some(params.limit(Self::PAGE)),
            timeout: tasks::CALL,
        }
    }

    /// For a command, which has memory and time to spare: pages as large as kubectl's.
    #[must_use]
    pub fn patient(self, timeout: Duration) -> Self {
        Pager {
            next: self.next.map(|params| params.limit(500)),
            timeout,
            ..self
        }
    }

    /// The items of the next page. They do not say what kind they are.
    pub async fn next_page(&mut self) -> kube::Result<Option<Vec<Json>>> {
        let Some(params) = self.next.take() else {
            return Ok(None);
        };
        let request = self
            .collection
            .list(&params)
            .map_err(kube::Error::BuildRequest)?;
        let text = tasks::call_within(self.timeout, self.client.request_text(request)).await?;
        let page: Json = text
            .parse()
            .map_err(|fault| kube::Error::Service(Box::new(fault)))?;
        let token = page.at(&["metadata", "continue"]).text();
        self.next = (!token.is_empty()).then(|| params.continue_token(token));
        Ok(Some(page.get("items").items().to_vec()))
    }

    /// All items at once, for collections that are known to be small.
    pub async fn all(mut self) -> kube::Result<Vec<Json>> {
        let mut items = Vec::new();
        while let Some(page) = self.next_page().await? {
            items.extend(page);
        }
        Ok(items)
    }
}
