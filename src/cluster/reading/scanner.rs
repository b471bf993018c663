//! Walks through an answer's JSON as it arrives, holding one chunk of it.

use std::time::Duration;

use bytes::{Buf, Bytes};
use http_body_util::{BodyExt, Limited};
use kube::Client;
use kube::client::Body;
use kube::core::Status;

use crate::cluster::tasks::call_within;
use crate::json::Text;

/// A longer key is cut off. None that we look for is as long.
const KEY_BYTES: usize = 512;
const STATUS_BYTES: usize = 64 << 10;

pub struct Scanner {
    body: Body,
    chunk: Bytes,
    /// How long the connection may be silent before it counts as dead.
    silence: Duration,
}

/// Takes text up to a limit, and notes whether there was more.
#[derive(Default)]
pub struct Capture {
    pub text: Vec<u8>,
    pub is_cut: bool,
    limit: usize,
}

impl Capture {
    pub fn up_to(limit: usize) -> Capture {
        Capture {
            limit,
            ..Capture::default()
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let room = self.limit - self.text.len();
        self.is_cut |= bytes.len() > room;
        self.text.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }
}

/// How far into a value the scanner is. A count stands for the open brackets, so no depth costs memory.
#[derive(Default)]
struct Progress {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Progress {
    /// Where the value ends, if it does in this chunk.
    fn end_in(&mut self, chunk: &[u8]) -> Option<usize> {
        let mut at = 0;
        while at < chunk.len() {
            if self.is_escaped {
                self.is_escaped = false;
                at += 1;
                continue;
            }
            if self.in_string {
                at += memchr::memchr2(b'"', b'\\', &chunk[at..])?;
            }
            match chunk[at] {
                b'\\' => self.is_escaped = true,
                b'"' if self.in_string && self.depth == 0 => return Some(at + 1),
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' => self.depth += 1,
                // This is what follows a number or a word.
                b'}' | b']' | b',' if self.depth == 0 => return Some(at),
                b'}' | b']' if self.depth == 1 => return Some(at + 1),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
            at += 1;
        }
        None
    }
}

fn malformed() -> kube::Error {
    kube::Error::Service("the API server's answer is cut off or is not JSON".into())
}

impl Scanner {
    /// Sends a request, whose answer must start within `start`.
    pub async fn open(
        client: &Client,
        request: hyper::Request<Vec<u8>>,
        start: Duration,
        silence: Duration,
    ) -> kube::Result<Scanner> {
        let response = call_within(start, client.send(request.map(Body::from))).await?;
        let (code, body) = (response.status(), response.into_body());
        if code.is_success() {
            return Ok(Scanner::new(body, silence));
        }
        let text = tokio::time::timeout(start, Limited::new(body, STATUS_BYTES).collect()).await;
        let text = text.ok().and_then(Result::ok).unwrap_or_default();
        let status = serde_json::from_slice(&text.to_bytes())
            .unwrap_or_else(|_| Status::failure(&code.to_string(), ""));
        Err(kube::Error::Api(status.with_code(code.as_u16()).boxed()))
    }

    pub fn new(body: Body, silence: Duration) -> Scanner {
        Scanner {
            body,
            chunk: Bytes::new(),
            silence,
        }
    }

    /// Returns whether there is more.
    async fn fill(&mut self) -> kube::Result<bool> {
        while self.chunk.is_empty() {
            let next = async { self.body.frame().await.transpose() };
            let Some(frame) = call_within(self.silence, next).await? else {
                return Ok(false);
            };
            self.chunk = frame.into_data().unwrap_or_default();
        }
        Ok(true)
    }

    /// The first byte of what comes next, past any separators. `None` at the end of the answer.
    pub async fn peek(&mut self) -> kube::Result<Option<u8>> {
        while self.fill().await? {
            match self.chunk[0] {
                b' ' | b'\n' | b'\r' | b'\t' | b',' | b':' => self.chunk.advance(1),
                byte => return Ok(Some(byte)),
            }
        }
        Ok(None)
    }

    /// Steps over this bracket, if it comes next.
    pub async fn take(&mut self, bracket: u8) -> kube::Result<bool> {
        let is_next = self.peek().await?.ok_or_else(malformed)? == bracket;
        self.chunk.advance(usize::from(is_next));
        Ok(is_next)
    }

    pub async fn enter_object(&mut self) -> kube::Result<()> {
        self.take(b'{').await?.then_some(()).ok_or_else(malformed)
    }

    /// The next key of the object that was entered. `None` leaves the object.
    pub async fn key(&mut self) -> kube::Result<Option<Text>> {
        if self.take(b'}').await? {
            return Ok(None);
        }
        self.string(KEY_BYTES).await.map(Some)
    }

    /// The next value if it is a string within the limit, or else the empty string.
    pub async fn string(&mut self, limit: usize) -> kube::Result<Text> {
        let mut capture = Capture::up_to(limit);
        self.copy(&mut capture).await?;
        Ok(serde_json::from_slice(&capture.text).unwrap_or_default())
    }

    pub async fn skip(&mut self) -> kube::Result<()> {
        self.copy(&mut Capture::default()).await
    }

    pub async fn copy(&mut self, capture: &mut Capture) -> kube::Result<()> {
        if matches!(self.peek().await?, Some(b'}' | b']')) {
            return Err(malformed());
        }
        let mut progress = Progress::default();
        while self.fill().await? {
            let end = progress.end_in(&self.chunk);
            let length = end.unwrap_or(self.chunk.len());
            capture.push(&self.chunk[..length]);
            self.chunk.advance(length);
            if end.is_some() {
                return Ok(());
            }
        }
        Err(malformed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_ends_in_the_same_place_however_it_is_split() {
        for value in [
            "12",
            "null",
            r#""a\"]\\""#,
            r#"{"a}":[1,{"b":"\\"}]}"#,
            "[]",
        ] {
            let text = format!("{value},1]");
            for split in 0..text.len() {
                let (first, second) = text.as_bytes().split_at(split);
                let mut progress = Progress::default();
                let end = progress.end_in(first);
                let end = end.or_else(|| Some(split + progress.end_in(second)?));
                assert_eq!(end, Some(value.len()), "{value} at {split}");
            }
        }
    }
}
