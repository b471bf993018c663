//! Building trees from JSON text with jiter's pull parser. This is the largest part of a review's work.

use std::str::FromStr;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, LinePosition, Peek};
use triomphe::Arc;

use super::{Json, Text};

const DEEPEST: usize = 128;
/// From this many entries on, a node is neither grown by doubling nor copied. The allocator keeps each buffer that
/// it is given back for a while, and together those were four times the node.
const LONG: usize = 4096;

/// What is wrong with a text, and where. It quotes nothing of the text.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unparsable(Box<str>);

type Result<T> = std::result::Result<T, Unparsable>;

pub struct Reader<'t> {
    text: &'t str,
    /// Reads `text` from `base` on.
    parser: Jiter<'t>,
    base: usize,
    depth: usize,
    /// The members and items of the nodes that are still open, so that each node is allocated once.
    members: Vec<(Text, Json)>,
    items: Vec<Json>,
}

/// The objects and lists of one tree, in the order of their text. A later tree that repeats one shares it unread.
#[derive(Default)]
pub struct SubtreeCache<'t> {
    nodes: Vec<CachedSubtree<'t>>,
    /// Once the cache is complete, the node that is expected next.
    next: Option<usize>,
}

#[derive(Default)]
struct CachedSubtree<'t> {
    text: &'t str,
    value: Json,
    /// The index of the first node that is not inside this one.
    after: usize,
}

impl FromStr for Json {
    type Err = Unparsable;

    fn from_str(text: &str) -> Result<Json> {
        let mut reader = Reader::new(text);
        reader
            .tree()
            .and_then(|tree| reader.finish().map(|()| tree))
    }
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str) -> Self {
        let (members, items) = (Vec::with_capacity(64), Vec::with_capacity(16));
        Reader {
            text,
            parser: Jiter::new(text.as_bytes()),
            base: 0,
            depth: 0,
            members,
            items,
        }
    }

    /// Fails if anything but white space is left.
    pub fn finish(mut self) -> Result<()> {
        self.parser.finish().map_err(|error| self.explain(error))
    }

    pub fn tree(&mut self) -> Result<Json> {
        let start = self.peek()?;
        self.value(start, None)
    }

    /// The first call fills the cache, and later ones draw on it.
    pub fn tree_like(&mut self, cache: &mut SubtreeCache<'t>) -> Result<Json> {
        cache.next = (!cache.nodes.is_empty()).then_some(0);
        let start = self.peek()?;
        self.value(start, Some(cache))
    }

    /// A string, or null.
    pub fn string(&mut self) -> Result<Option<Text>> {
        match self.peek()? {
            Peek::Null => self.skip().map(|_| None),
            _ => self
                .parser
                .next_str()
                .map(|text| Some(text.into()))
                .map_err(|error| self.explain(error)),
        }
    }

    /// Calls `read` with each key of an object, to read its value. Null has no keys.
    #[inline]
    pub fn each_member(
        &mut self,
        mut read: impl FnMut(&mut Self, Text) -> Result<()>,
    ) -> Result<()> {
        if self.peek()? == Peek::Null {
            return self.skip().map(drop);
        }
        let mut next = self.parser.next_object().map(|key| key.map(Text::from));
        while let Some(key) = next.map_err(|error| self.explain(error))? {
            read(self, key)?;
            next = self.parser.next_key().map(|key| key.map(Text::from));
        }
        Ok(())
    }

    /// An object of the values that `read` gives for its keys, or any other value as it is.
    #[inline]
    pub fn object(
        &mut self,
        mut read: impl FnMut(&mut Self, &str) -> Result<Option<Json>>,
    ) -> Result<Json> {
        if self.peek()? != Peek::Object {
            return self.tree();
        }
        let first = self.members.len();
        self.each_member(|reader, key| {
            if let Some(value) = read(reader, &key)? {
                let at = reader.position();
                push(&mut reader.members, (key, value), reader.text, at);
            }
            Ok(())
        })?;
        Ok(Json::with_members(close(&mut self.members, first)))
    }

    /// Checks a value and gives its text.
    pub fn skip(&mut self) -> Result<&'t str> {
        let (start, at) = (self.peek()?, self.position());
        self.parser
            .known_skip(start)
            .map_err(|error| self.explain(error))?;
        Ok(&self.text[at..self.position()])
    }

    /// Like [`Reader::skip`], but takes the word of `length` for the value's extent if it has one.
    pub fn skip_by(&mut self, length: impl FnOnce(&[u8]) -> Option<usize>) -> Result<&'t str> {
        self.peek()?;
        let rest = &self.text[self.position()..];
        match length(rest.as_bytes()).and_then(|length| rest.get(..length)) {
            Some(value) => {
                self.advance(value.len());
                Ok(value)
            }
            None => self.skip(),
        }
    }

    #[inline]
    fn value(&mut self, start: Peek, cache: Option<&mut SubtreeCache<'t>>) -> Result<Json> {
        let value = match start {
            Peek::Object | Peek::Array => return self.shared_node(start, cache),
            Peek::String => self.parser.known_str().map(Json::from),
            Peek::Null => self.parser.known_null().map(|()| Json::Null),
            Peek::True | Peek::False => self.parser.known_bool(start).map(Json::Bool),
            // As serde_json reads them, which also writes them.
            _ => {
                let number = self.skip()?.parse();
                return number
                    .map(Json::Number)
                    .map_err(|_| self.fault(JsonErrorType::NumberOutOfRange));
            }
        };
        value.map_err(|error| self.explain(error))
    }

    fn shared_node(&mut self, start: Peek, cache: Option<&mut SubtreeCache<'t>>) -> Result<Json> {
        let Some(cache) = cache else {
            return self.node(start, None);
        };
        let at = self.position();
        let Some(index) = cache.next else {
            let index = cache.nodes.len();
            cache.nodes.push(CachedSubtree::default());
            let value = self.node(start, Some(cache))?;
            let text = &self.text[at..self.position()];
            cache.nodes[index] = CachedSubtree {
                text,
                value: value.clone(),
                after: cache.nodes.len(),
            };
            return Ok(value);
        };
        let Some(seen) = cache.nodes.get(index) else {
            return self.node(start, None);
        };
        let after = seen.after;
        let value = if self.text[at..].starts_with(seen.text) {
            self.advance(seen.text.len());
            seen.value.clone()
        } else {
            cache.next = Some(index + 1);
            self.node(start, Some(cache))?
        };
        cache.next = Some(after);
        Ok(value)
    }

    fn node(&mut self, start: Peek, mut cache: Option<&mut SubtreeCache<'t>>) -> Result<Json> {
        if self.depth == DEEPEST {
            return Err(self.fault(JsonErrorType::RecursionLimitExceeded));
        }
        self.depth += 1;
        let node = if start == Peek::Object {
            self.object(|reader, _| {
                let start = reader.peek()?;
                reader.value(start, cache.as_deref_mut()).map(Some)
            })?
        } else {
            let (first, mut next) = (self.items.len(), self.parser.known_array());
            while let Some(start) = next.map_err(|error| self.explain(error))? {
                let item = self.value(start, cache.as_deref_mut())?;
                let at = self.position();
                push(&mut self.items, item, self.text, at);
                next = self.parser.array_step();
            }
            Json::Array(Arc::new(close(&mut self.items, first)))
        };
        self.depth -= 1;
        Ok(node)
    }

    #[inline]
    fn peek(&mut self) -> Result<Peek> {
        self.parser.peek().map_err(|error| self.explain(error))
    }

    fn position(&self) -> usize {
        self.base + self.parser.current_index()
    }

    /// jiter keeps no state between values, so a new one can go on anywhere.
    fn advance(&mut self, length: usize) {
        self.base = self.position() + length;
        let tape = std::mem::replace(&mut self.parser, Jiter::new(&[])).into_tape();
        self.parser = Jiter::with_tape(&self.text.as_bytes()[self.base..], tape);
    }

    fn fault(&self, kind: JsonErrorType) -> Unparsable {
        let index = self.parser.current_index();
        self.explain(JiterError {
            error_type: JiterErrorType::JsonError(kind),
            index,
        })
    }

    #[cold]
    fn explain(&self, error: JiterError) -> Unparsable {
        let what = match error.error_type {
            JiterErrorType::WrongType { .. } => "a field has the wrong type".into(),
            JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                format!("nested deeper than {DEEPEST} levels")
            }
            JiterErrorType::JsonError(kind) => kind.to_string(),
        };
        Unparsable(
            format!(
                "{what} at {}",
                LinePosition::find(self.text.as_bytes(), self.base + error.index)
            )
            .into(),
        )
    }
}

/// Adds an entry to the open nodes. `text` has been read up to `at`.
#[inline(always)]
fn push<T>(open: &mut Vec<T>, entry: T, text: &str, at: usize) {
    if open.len() == open.capacity() && open.len() >= LONG {
        open.reserve_exact(most_entries(&text[at..]));
    }
    open.push(entry);
}

/// Each entry follows a comma, or is the first of a node that is open with it.
#[cold]
fn most_entries(rest: &str) -> usize {
    memchr::memchr_iter(b',', rest.as_bytes()).count() + DEEPEST
}

/// Takes out the entries of the innermost node, which start at `first`.
#[inline(always)]
fn close<T>(open: &mut Vec<T>, first: usize) -> Vec<T> {
    if open.len() - first < LONG {
        open.split_off(first)
    } else {
        close_without_copy(open, first)
    }
}

#[cold]
fn close_without_copy<T>(open: &mut Vec<T>, first: usize) -> Vec<T> {
    let outer = open.drain(..first).collect();
    let mut own = std::mem::replace(open, outer);
    own.shrink_to_fit();
    own
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_nodes_are_read_whole_wherever_they_stand() {
        let entries =
            |entry: fn(usize) -> String| Vec::from_iter((0..2 * LONG).map(entry)).join(",");
        let items = entries(|number| number.to_string());
        let members = entries(|number| format!(r#""{number}":[{number}]"#));
        let text =
            format!(r#"[1,[{items}],{items},[{items}],{{"a":2,"b":{{{members}}},{members}}},3]"#);
        assert_eq!(text.parse::<Json>().unwrap().to_string(), text);
    }

    #[test]
    fn the_cache_never_changes_what_is_read() {
        let texts = [
            "null",
            "[]",
            "{}",
            "-1",
            "1.5",
            "18446744073709551615",
            "true",
            r#""é\n""#,
            "[null]",
            "[1,2]",
            "[1,2,3]",
            "[[1,2],[]]",
            r#"{"a":null}"#,
            r#"{"a":1,"b":[1,2]}"#,
            r#"{"a":2,"b":[1,2],"c":{}}"#,
            r#"{"x":{"y":[[]]},"b":[1,2],"c":{}}"#,
            r#"{"b":[1,2],"a":1}"#,
        ];
        for first in texts {
            for second in texts {
                let both = format!("{first} {second}");
                let (mut reader, mut cache) = (Reader::new(&both), SubtreeCache::default());
                assert_eq!(
                    [(); 2].map(|()| reader.tree_like(&mut cache).unwrap().to_string()),
                    [first, second]
                );
                reader.finish().unwrap();
            }
        }
    }

    #[test]
    fn a_fault_is_placed_in_the_whole_text_and_quotes_none_of_it() {
        let (mut reader, mut cache) = (
            Reader::new("[[1],2]\n[[1],secret]"),
            SubtreeCache::default(),
        );
        reader.tree_like(&mut cache).unwrap();
        assert_eq!(
            reader.tree_like(&mut cache).unwrap_err().to_string(),
            "expected value at line 2 column 6"
        );
        assert!(
            "1e999"
                .parse::<Json>()
                .unwrap_err()
                .to_string()
                .starts_with("number out of range")
        );
    }
}
