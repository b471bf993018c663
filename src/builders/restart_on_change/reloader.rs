//! What Stakater Reloader's annotations ask for, in the order of precedence that Reloader gives them.

use std::collections::HashSet;

use regex_automata::nfa::thompson::pikevm::{Cache, PikeVM};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::syntax;

use super::{Heed, MOST_ADDED};
use crate::json::Json;
use crate::k8s::names;
use crate::k8s::references::ConfigKind;

const AUTO: &str = "reloader.stakater.com/auto";
const SEARCH: &str = "reloader.stakater.com/search";
const MATCH: &str = "reloader.stakater.com/match";
const IGNORE: &str = "reloader.stakater.com/ignore";
/// Each kind's own `auto`, `reload` and `exclude`.
const OF_CONFIG_MAPS: [&str; 3] = [
    "configmap.reloader.stakater.com/auto",
    "configmap.reloader.stakater.com/reload",
    "configmaps.exclude.reloader.stakater.com/reload",
];
const OF_SECRETS: [&str; 3] = [
    "secret.reloader.stakater.com/auto",
    "secret.reloader.stakater.com/reload",
    "secrets.exclude.reloader.stakater.com/reload",
];
/// The annotations that count on a ConfigMap or Secret.
pub const ON_OBJECTS: [&str; 2] = [MATCH, IGNORE];

// A search costs at most the matcher's size times the name's length, so these three bound a workload's cost.
const PATTERN_BYTES: usize = 1 << 10;
const MATCHER_BYTES: usize = 16 << 10;
const MOST_SEARCHES: usize = 64;

/// The annotations that count on a workload.
pub fn on_workloads() -> Vec<&'static str> {
    [&[AUTO, SEARCH][..], &OF_CONFIG_MAPS, &OF_SECRETS].concat()
}

/// What a ConfigMap or Secret says of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ObjectMark {
    #[default]
    Plain,
    Matching,
    Ignored,
}

impl ObjectMark {
    pub fn of(annotations: &Json) -> ObjectMark {
        if annotations.get(IGNORE).text() == "true" {
            ObjectMark::Ignored
        } else if annotations.get(MATCH).text() == "true" {
            ObjectMark::Matching
        } else {
            ObjectMark::Plain
        }
    }
}

/// What one workload's annotations say of one kind of object.
pub(super) struct Wishes<'a> {
    excluded: HashSet<&'a str>,
    /// `None` if neither `auto` annotation has a value.
    is_automatic: Option<bool>,
    searches: bool,
    /// The objects that `reload` names outright. The pod need not read them.
    pub named: Vec<&'a str>,
    patterns: Patterns,
}

fn entries(list: &Json) -> impl Iterator<Item = &str> {
    let entries = list.text().split(',').map(str::trim);
    entries.filter(|entry| !entry.is_empty())
}

impl<'a> Wishes<'a> {
    pub fn of(kind: ConfigKind, on_workload: &'a Json, on_template: &'a Json) -> Wishes<'a> {
        let [auto, reload, exclude] = match kind {
            ConfigKind::ConfigMap => OF_CONFIG_MAPS,
            ConfigKind::Secret => OF_SECRETS,
        };
        let has_own = [AUTO, SEARCH, auto, reload].map(|key| on_workload.get(key).is_set());
        let annotations = if has_own.contains(&true) {
            on_workload
        } else {
            on_template
        };
        let autos = [AUTO, auto].map(|key| annotations.get(key).text());
        let is_true = |value: &&str| matches!(*value, "1" | "t" | "T" | "true" | "True" | "TRUE");
        let (mut named, mut patterns): (Vec<_>, Vec<_>) =
            entries(annotations.get(reload)).partition(|entry| names::is_dns_subdomain(entry));
        // A name is a pattern too, and as one it still finds what the pod reads.
        patterns.extend(named.split_off(named.len().min(MOST_ADDED)));
        Wishes {
            excluded: entries(on_workload.get(exclude)).collect(),
            is_automatic: (autos != ["", ""]).then(|| autos.iter().any(is_true)),
            searches: annotations.get(SEARCH).text() == "true",
            named,
            patterns: Patterns::new(&patterns),
        }
    }

    /// `is_listed` says whether the policy's `only` or `also` has the object.
    pub fn heed(&mut self, name: &str, is_listed: bool) -> Heed {
        if self.excluded.contains(name) {
            Heed::Never
        } else if self.is_automatic.unwrap_or(is_listed)
            || self.named.contains(&name)
            || self.patterns.matches(name)
        {
            Heed::UnlessIgnored
        } else if self.searches {
            Heed::IfMatching
        } else {
            Heed::Never
        }
    }
}

enum Patterns {
    None,
    Usable {
        matcher: PikeVM,
        cache: Box<Cache>,
        searches_left: usize,
    },
    /// They are invalid or too costly, and match every name: a restart too many harms less than a stale Secret.
    Unusable,
}

impl Patterns {
    fn new(sources: &[&str]) -> Patterns {
        if sources.is_empty() {
            return Patterns::None;
        }
        if sources.iter().map(|source| source.len()).sum::<usize>() > PATTERN_BYTES {
            return Patterns::Unusable;
        }
        let anchored = Vec::from_iter(sources.iter().map(|source| format!("^{source}$")));
        let limits = thompson::Config::new()
            .utf8(false)
            .nfa_size_limit(Some(MATCHER_BYTES))
            .which_captures(WhichCaptures::Implicit);
        // Names are ASCII, and Unicode's classes are large.
        let ascii = syntax::Config::new().unicode(false).utf8(false);
        let mut builder = PikeVM::builder();
        match builder.syntax(ascii).thompson(limits).build_many(&anchored) {
            Ok(matcher) => Patterns::Usable {
                cache: Box::new(Cache::new(&matcher)),
                matcher,
                searches_left: MOST_SEARCHES,
            },
            Err(_) => Patterns::Unusable,
        }
    }

    fn matches(&mut self, name: &str) -> bool {
        match self {
            Patterns::None => false,
            Patterns::Usable {
                matcher,
                cache,
                searches_left: left @ 1..,
            } => {
                *left -= 1;
                // Admission sees names that the API server has not checked yet.
                names::is_dns_subdomain(name) && matcher.is_match(cache, name)
            }
            Patterns::Usable { .. } | Patterns::Unusable => true,
        }
    }
}
