//! Listing: a page is a request, and only one of its objects is held at a time.

use std::time::Duration;

use kube::Client;

use super::query::METADATA;
use super::scanner::Scanner;
use super::{ApiObject, Query};
use crate::cluster::tasks::code;
use crate::json::Text;

const PAGE: u32 = 100;
/// A page is as large as kubectl's.
const COMMAND_PAGE: u32 = 500;
/// The page for when the API server takes too long over a whole page, as it may if each object is huge.
const SHORT_PAGE: u32 = 5;
const TIMEOUT: Duration = Duration::from_secs(10);
const TOKEN_BYTES: usize = 16 << 10;

pub struct Pager<'a> {
    client: &'a Client,
    query: Query,
    limit: u32,
    timeout: Duration,
    /// The page that is arriving, inside its list of items.
    page: Option<Scanner>,
    /// Where the next page starts, which is empty for the first. `None` if there is no next.
    token: Option<Text>,
    pub(super) version: Text,
}

impl<'a> Pager<'a> {
    pub fn new(client: &'a Client, query: Query) -> Self {
        Pager {
            client,
            limit: query.patience.map_or(PAGE, |_| COMMAND_PAGE),
            timeout: query.patience.unwrap_or(TIMEOUT),
            query,
            page: None,
            token: Some(Text::new()),
            version: Text::new(),
        }
    }

    /// The API server allows a minute for a page, so the caller must not dwell on its objects.
    pub async fn next(&mut self) -> kube::Result<Option<ApiObject>> {
        loop {
            let page = match self.page.take() {
                Some(mut page) => {
                    if !page.take(b']').await? {
                        let object = ApiObject::read(self.page.insert(page), &self.query);
                        return object.await.map(Some);
                    }
                    page
                }
                None => match self.token.take() {
                    Some(token) => self.open(&token).await?,
                    None => return Ok(None),
                },
            };
            self.page = self.seek_items(page).await?;
        }
    }

    async fn open(&mut self, token: &str) -> kube::Result<Scanner> {
        let mut page = match self.request(token).await {
            Err(error) if self.limit == PAGE && matches!(code(&error), None | Some(504)) => {
                self.limit = SHORT_PAGE;
                self.request(token).await?
            }
            page => page?,
        };
        page.enter_object().await?;
        Ok(page)
    }

    async fn request(&mut self, token: &str) -> kube::Result<Scanner> {
        let request = self.query.list_request(self.limit, token);
        let request = request.map_err(kube::Error::BuildRequest)?;
        Scanner::open(self.client, request, self.timeout, self.timeout).await
    }

    /// Reads on to the items, or else to the page's end. The metadata may come before or after them.
    async fn seek_items(&mut self, mut page: Scanner) -> kube::Result<Option<Scanner>> {
        while let Some(key) = page.key().await? {
            if key == "items" && page.take(b'[').await? {
                return Ok(Some(page));
            } else if key == METADATA && page.take(b'{').await? {
                while let Some(key) = page.key().await? {
                    let value = page.string(TOKEN_BYTES).await?;
                    match key.as_str() {
                        "continue" if !value.is_empty() => self.token = Some(value),
                        "resourceVersion" => self.version = value,
                        _ => {}
                    }
                }
            } else {
                page.skip().await?;
            }
        }
        page.peek().await?;
        Ok(None)
    }
}
