//! Deciding one request. No I/O, clock or async from here down.

mod authorship;
mod build;
mod mutate;
mod validate;
mod verdict;
pub mod wire;

use crate::json::Text;
use crate::model::Workload;
use crate::model::facts::{Facts, Need};
use crate::policy::PolicySet;
pub use authorship::authors_part;
pub use mutate::{defaulting_policies, mutate};
pub use validate::validate;
pub use verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Mutate,
    Validate,
}

/// A create, or with `old` an update.
pub struct Request<'a> {
    pub namespace: Text,
    pub object: Workload<'a>,
    pub old: Option<Workload<'a>>,
    pub field_manager: Text,
    /// The review's `userInfo`, unparsed.
    pub user: Option<&'a str>,
    /// Also note the defaults that the author or another policy got to first.
    pub explains: bool,
}

impl<'a> Request<'a> {
    pub fn create(namespace: &str, object: Workload<'a>) -> Self {
        Request {
            namespace: namespace.into(),
            object,
            old: None,
            field_manager: Text::default(),
            user: None,
            explains: false,
        }
    }

    /// An update that changes nothing. Its verdict shows what is waiting for a stored workload.
    pub fn unchanged(namespace: &str, stored: Workload<'a>) -> Self {
        Request {
            old: Some(stored.clone()),
            ..Request::create(namespace, stored)
        }
    }
}

/// The verdict, or the first fact that is still needed for it.
pub fn decide(
    phase: Phase,
    request: &Request,
    policies: &PolicySet,
    facts: &dyn Facts,
) -> Result<Verdict, Need> {
    match phase {
        Phase::Mutate => mutate(request, policies, facts),
        Phase::Validate => validate(request, policies, facts),
    }
}
