//! Kyverno's, Gatekeeper's and Kubescape's public policies, on their own test cases.

use std::collections::BTreeMap;

use fitout::json::Json;
use support::imports::{Imported, library};

fn is_mutation(line: &Json) -> bool {
    line.get("form").text().to_lowercase().contains("mutat")
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_policies_import_and_give_their_own_projects_verdicts() {
    // A Gatekeeper template has a line for each constraint.
    let mut is_exact = BTreeMap::<String, bool>::new();
    let (mut cases, mut wrong) = (0, Vec::new());
    for line in library().iter().filter(|line| !is_mutation(line)) {
        let (path, imported) = (
            line.get("path").text(),
            Imported::of(line.get("policy").items()),
        );
        *is_exact.entry(path.into()).or_insert(true) &= imported.omissions.is_empty();
        if let Some(omission) = imported.omissions.first() {
            println!("{path}: {omission}");
            continue;
        }
        for case in line.get("cases").items() {
            let (object, expected) = (case.get("object"), case.get("expect").text());
            let violations = imported.violations(object);
            cases += 1;
            if violations.is_empty() == (expected == "fail") {
                wrong.push(format!("{path} {expected} {object}: {violations:?}"));
            }
        }
    }
    let exact = is_exact.values().filter(|is| **is).count();
    println!(
        "{exact} of {} policies import exactly, with {cases} cases",
        is_exact.len()
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(exact >= 185);
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_mutations_that_import_give_their_own_projects_objects() {
    let mut compared = Vec::new();
    for line in library().iter().filter(|line| is_mutation(line)) {
        let imported = Imported::of(line.get("policy").items());
        if !imported.omissions.is_empty() {
            continue;
        }
        for case in line.get("cases").items() {
            let (object, patched) = (case.get("object"), case.get("patched"));
            let wanted = if patched.is_set() { patched } else { object };
            assert_eq!(imported.filled(object).to_value(), wanted.to_value());
        }
        compared.push(line.get("path").text().to_owned());
    }
    println!("{compared:#?}");
    assert!(compared.len() >= 3);
}
