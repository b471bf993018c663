//! The one way to get, list and watch. Whatever a tenant has stored, it takes bounded memory and fails for no other.
//!
//! An answer is read as it arrives. Of one object at a time, only the text of the wanted fields is held, and each
//! top-level field and each field of `metadata` is parsed on its own.

mod object;
mod pager;
mod query;
mod scanner;
mod watcher;

pub use object::ApiObject;
pub use pager::Pager;
pub use query::Query;
pub use watcher::Change;
