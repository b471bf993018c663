//! `fitout test`: a policy's own test cases, for CI.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::admission::{self, Request, Verdict};
use crate::cli::input::facts::CommandFacts;
use crate::cli::input::manifests;
use crate::cli::input::policy_tests::{self, Expectation, TestCase};
use crate::cli::report::terminal::{self, BAD, Painter, count};
use crate::json::{FieldPath, Json, Segment, printable};

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders that hold PolicyTest documents
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut cases = Vec::new();
    for path in &args.paths {
        let sources = manifests::read(std::slice::from_ref(path))?;
        let mut documents = manifests::parse(&sources)?;
        documents.retain(|document| policy_tests::is_test(&document.value));
        ensure!(
            !documents.is_empty(),
            "{} holds no {}",
            path.display(),
            policy_tests::KIND
        );
        for test in manifests::objects(&documents)? {
            cases.extend(policy_tests::cases(&test)?);
        }
    }
    let outcomes = manifests::in_order(cases.par_iter().map(surprises))?;
    let (painter, mut text) = (Painter::for_stdout(), String::new());
    for (case, surprises) in cases.iter().zip(&outcomes) {
        let (place, name) = (printable(&case.place), printable(&case.name));
        for surprise in surprises {
            text += &format!(
                "{place}: {}: {name}: {}\n",
                painter.paint(BAD, "failed"),
                printable(surprise)
            );
        }
    }
    let failed = outcomes
        .iter()
        .filter(|surprises| !surprises.is_empty())
        .count();
    terminal::print(&format!(
        "{text}{} run: {failed} failed\n",
        count(cases.len(), "case")
    ))?;
    Ok(crate::cli::status(failed == 0))
}

/// Each way in which the outcome is not the expected one.
fn surprises(case: &TestCase) -> Result<Vec<String>> {
    let (namespace, mut facts) = (case.namespace.name(), CommandFacts::new()?);
    facts.add_namespace(&case.namespace);
    for object in &case.context {
        facts.learn_from(namespace, object);
    }
    let (admitted, verdict) = facts.resolve(namespace, |facts| {
        // The stored version gets its defaults, but may break the rules, as one that is older than they are does.
        let old = case.stored.as_ref().map(|stored| {
            admission::admit(
                Request::create(namespace, stored.clone()),
                &case.policies,
                facts,
            )
            .0
        });
        let request = Request {
            old,
            user: case.user.as_deref(),
            ..Request::create(namespace, case.workload.clone())
        };
        let (admitted, verdict) = admission::admit(request, &case.policies, facts);
        (admitted.object, verdict)
    })?;
    Ok(compare(&case.expect, &admitted, &verdict))
}

fn compare(expect: &Expectation, admitted: &Json, verdict: &Verdict) -> Vec<String> {
    let violations = Vec::from_iter(verdict.violations.iter().map(ToString::to_string));
    match (expect.allowed, verdict.is_allowed()) {
        (true, false) => return vec![format!("it is rejected: {}", violations.join("; "))],
        (false, true) => return vec!["it is allowed".into()],
        _ => {}
    }
    let mut surprises = Vec::new();
    let broken = BTreeSet::from_iter(
        verdict
            .violations
            .iter()
            .map(|violation| violation.rule.as_str()),
    );
    if let Some(expected) = &expect.violations
        && broken != expected.iter().map(String::as_str).collect()
    {
        let broken = Vec::from_iter(broken).join(", ");
        surprises.push(format!(
            "it breaks [{broken}], not [{}]",
            expected.join(", ")
        ));
    }
    let mut said = violations;
    said.extend(verdict.warnings.iter().map(ToString::to_string));
    for part in &expect.messages {
        if !said.iter().any(|message| message.contains(part)) {
            surprises.push(format!("no message has {part:?}; they are {said:?}"));
        }
    }
    if let Some(fields) = &expect.fields {
        compare_fields(fields, admitted, FieldPath::default(), &mut surprises);
    }
    surprises
}

/// An object may have more members than are expected, and a list of objects more items. Null stands for absence.
fn compare_fields(expected: &Json, found: &Json, at: FieldPath, surprises: &mut Vec<String>) {
    let items = expected.items();
    if !expected.members().is_empty() && (found.is_object() || found.is_null()) {
        for (key, member) in expected.members() {
            compare_fields(
                member,
                found.get(key),
                at.clone().join(Segment::member(key)),
                surprises,
            );
        }
    } else if !items.is_empty() && items.iter().all(Json::is_object) {
        for item in items {
            compare_item(item, found, &at, surprises);
        }
    } else if expected != found {
        let shown = |value: &Json| {
            if value.is_null() {
                "absent".into()
            } else {
                value.to_string()
            }
        };
        surprises.push(format!("{at} is {}, not {}", shown(found), shown(expected)));
    }
}

/// An item with a name is compared with the one of that name. Any other must be part of some item.
fn compare_item(expected: &Json, list: &Json, at: &FieldPath, surprises: &mut Vec<String>) {
    let Some(name) = expected.get("name").as_str() else {
        let fits = |found| {
            let mut differences = Vec::new();
            compare_fields(expected, found, FieldPath::default(), &mut differences);
            differences.is_empty()
        };
        if !list.items().iter().any(fits) {
            surprises.push(format!("{at} has no item with {expected}"));
        }
        return;
    };
    let at = at.clone().join(Segment::Key(name.into()));
    match list.named(name) {
        Json::Null => surprises.push(format!("{at} is absent")),
        found => compare_fields(expected, found, at, surprises),
    }
}
