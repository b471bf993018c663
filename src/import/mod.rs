//! Other engines' policies as fitout's.
//!
//! Each foreign form turns a rule into a [`Portion`] or into the [`Reason`] why it cannot. Portions that match alike
//! share a policy, and every policy is compiled before it is given out.

mod admission_policy;
mod coverage;
mod fields;
mod fills;
mod foreign_cel;
mod formula;
mod gatekeeper;
mod kyverno;
mod literal;
mod portion;
mod reason;
mod wildcard;

use std::collections::HashSet;

use crate::json::Json;
use crate::model::group_of;
use crate::yaml;
use portion::{Portion, slug, unused_name};
use reason::{Converted, Reason, demand, refuse};

#[derive(Default)]
pub struct Import {
    pub policies: Vec<ImportedPolicy>,
    pub omissions: Vec<Omission>,
}

pub struct ImportedPolicy {
    pub document: Json,
    pub comments: Vec<String>,
}

/// Something that a foreign document does and the policies do not.
#[derive(Debug, thiserror::Error)]
#[error("{source_name}: {description}")]
pub struct Omission {
    /// The document's place in the input.
    pub index: usize,
    source_name: String,
    description: String,
}

/// All of the input, in which a policy finds its bindings, parameters and exceptions.
struct Sources<'a>(&'a [Json]);

/// The outcome for one rule or binding, or for a whole document.
struct Attempt {
    part: Option<String>,
    outcome: Converted<Vec<Portion>>,
}

impl<'a> Sources<'a> {
    fn of_kind<'b>(
        &self,
        group: &'b str,
        kind: &'b str,
    ) -> impl Iterator<Item = &'a Json> + use<'a, 'b> {
        let documents = self.0.iter();
        documents.filter(move |document| type_of(document) == (group, kind))
    }
}

impl Attempt {
    fn whole(outcome: Converted<Vec<Portion>>) -> Vec<Attempt> {
        let part = None;
        vec![Attempt { part, outcome }]
    }

    /// For a document that is converted as a part of another.
    fn dependent(has_other: bool, reason: &str) -> Vec<Attempt> {
        Attempt::whole(demand(has_other, reason).map(|()| Vec::new()))
    }
}

fn name_of(document: &Json) -> &str {
    document.get("metadata").name()
}

fn type_of(document: &Json) -> (&str, &str) {
    let group = group_of(document).unwrap_or_default();
    (group, document.get("kind").text())
}

/// Whether a document is another engine's policy, or belongs to one.
pub fn is_foreign(document: &Json) -> bool {
    match type_of(document) {
        (admission_policy::GROUP, kind) => kind.contains("AdmissionPolicy"),
        (kyverno::GROUP | kyverno::CEL_GROUP, kind) => kind.contains("Policy"),
        (gatekeeper::TEMPLATES | gatekeeper::CONSTRAINTS | gatekeeper::MUTATIONS, _) => true,
        _ => false,
    }
}

fn attempts(document: &Json, sources: &Sources) -> Vec<Attempt> {
    use admission_policy::{BINDING, GROUP as KUBERNETES, POLICY};
    match type_of(document) {
        (KUBERNETES, POLICY) => admission_policy::convert(document, sources),
        (KUBERNETES, BINDING) => {
            let mut policies = sources.of_kind(KUBERNETES, POLICY);
            let has_policy = policies.any(|policy| admission_policy::binds(document, policy));
            Attempt::dependent(has_policy, "the input lacks its policy")
        }
        (kyverno::GROUP, "ClusterPolicy" | "Policy") => kyverno::convert(document, sources),
        (kyverno::CEL_GROUP, "ValidatingPolicy" | "NamespacedValidatingPolicy") => {
            Attempt::whole(kyverno::validating_policy::convert(document, sources))
        }
        (_, "PolicyException") => {
            let mut policies = sources.0.iter();
            let has_policy = policies.any(|policy| kyverno::exceptions::is_for(document, policy));
            Attempt::dependent(has_policy, "the input lacks its policy")
        }
        (gatekeeper::TEMPLATES, _) => {
            let kind = gatekeeper::constraint_kind(document);
            let mut constraints = sources.of_kind(gatekeeper::CONSTRAINTS, kind);
            let has_constraint = constraints.next().is_some();
            Attempt::dependent(has_constraint, "the input has no constraint for it")
        }
        (gatekeeper::CONSTRAINTS, _) => Attempt::whole(gatekeeper::convert(document, sources)),
        (gatekeeper::MUTATIONS, _) => {
            Attempt::whole(gatekeeper::mutation::convert(document, sources))
        }
        (_, kind) if kind.contains("Mutating") => Attempt::whole(refuse(
            "a mutation in CEL may overwrite what an author wrote; write what it fills as defaults",
        )),
        _ => Attempt::whole(refuse("this kind of policy has no counterpart")),
    }
}

impl Import {
    /// Converts the foreign documents among these. The others may hold parameters.
    pub fn of(documents: &[Json]) -> Import {
        let (mut import, mut names) = (Import::default(), HashSet::new());
        for (index, document) in documents.iter().enumerate() {
            if is_foreign(document) {
                let attempts = attempts(document, &Sources(documents));
                import.add(index, document, attempts, &mut names);
            }
        }
        import
    }

    /// `taken` has the namespace and name of each policy so far.
    fn add(
        &mut self,
        index: usize,
        source: &Json,
        attempts: Vec<Attempt>,
        taken: &mut HashSet<(Option<String>, String)>,
    ) {
        let source_name = format!("{} {}", source.get("kind").text(), name_of(source));
        let namespace = kyverno::namespace_of(source);
        let (portions, mut omitted) = gather(attempts, name_of(source), namespace);
        let mut policies = Vec::new();
        for (position, portion) in portions.iter().enumerate() {
            let wanted = match portions.len() {
                1 => name_of(source).to_owned(),
                // Policies fill in the order of their names, as rules did in theirs.
                _ if portion.has_defaults() => {
                    format!("{}-{position:02}-{}", name_of(source), slug(&portion.name))
                }
                _ => format!("{}-{}", name_of(source), slug(&portion.name)),
            };
            let key = |name: &str| (namespace.map(String::from), name.to_owned());
            let name = unused_name(&wanted, |name| taken.contains(&key(name)));
            taken.insert(key(&name));
            match portion.document(&name, namespace) {
                Ok(document) => policies.push((document, &portion.notes)),
                Err(reason) => omitted.push(format!("left out: {reason}")),
            }
        }
        for (document, notes) in policies {
            let mut comments = vec![format!("Imported from {source_name}.")];
            comments.extend_from_slice(notes);
            comments.extend(
                omitted
                    .iter()
                    .map(|omission| format!("Incomplete: {omission}.")),
            );
            self.policies.push(ImportedPolicy { document, comments });
        }
        let omissions = omitted.into_iter().map(|description| Omission {
            index,
            source_name: source_name.clone(),
            description,
        });
        self.omissions.extend(omissions);
    }

    /// The policies as a stream, each below its comments.
    pub fn to_yaml(&self) -> String {
        let written = self.policies.iter().map(|policy| {
            let comments = policy.comments.iter().map(|text| comment(text));
            String::from_iter(comments) + &yaml::to_string(&policy.document)
        });
        Vec::from_iter(written).join("---\n")
    }
}

/// The portions that load, joined where they match alike, and what is left out.
fn gather(
    attempts: Vec<Attempt>,
    name: &str,
    namespace: Option<&str>,
) -> (Vec<Portion>, Vec<String>) {
    let (mut gathered, mut omitted) = (Vec::<Portion>::new(), Vec::new());
    for Attempt { part, outcome } in attempts {
        let left_out = part.map_or("left out".into(), |part| format!("{part}: left out"));
        // Each is tried alone first, so that one which does not load takes no other with it.
        let outcome = outcome.and_then(|portions| {
            let tried = |portion: Portion| portion.document(name, namespace).map(|_| portion);
            portions
                .into_iter()
                .map(tried)
                .collect::<Converted<Vec<_>>>()
        });
        match outcome {
            Err(reason) => omitted.push(format!("{left_out}: {reason}")),
            Ok(portions) => {
                for portion in portions {
                    let gaps = portion.gaps.iter();
                    omitted.extend(gaps.map(|gap| format!("{left_out} in part: {gap}")));
                    if !gathered.iter_mut().any(|other| other.absorb(&portion)) {
                        gathered.push(portion);
                    }
                }
            }
        }
    }
    omitted.dedup();
    (gathered, omitted)
}

/// One line of comment. YAML has line breaks beyond ASCII's, so nothing but plain characters goes unescaped.
fn comment(text: &str) -> String {
    let mut line = String::from("# ");
    for character in text.chars() {
        if matches!(character, ' '..='~') || character.is_alphanumeric() {
            line.push(character);
        } else {
            line.extend(character.escape_default());
        }
    }
    line + "\n"
}
