#![no_main]

//! Any text compiles or is refused, and then runs within a tenant's budget. `fuzz/run` limits time and memory.

use std::sync::LazyLock;

use fitout::expression::{Compiler, Evaluation, InputSet, Wanted};
use fitout::json::Json;
use fitout::model::budget::{Budget, Share};

/// No expression can spell this by chance, so a failure that has it has quoted the object.
const SECRET: &str = "4f1d07c2b9e85a63";

const TENANT: Share = Share {
    is_namespaced: true,
    is_enforced: true,
};

static OBJECT: LazyLock<Json> = LazyLock::new(|| {
    serde_json::json!({
        "kind": SECRET,
        "metadata": {"labels": {"team": SECRET, SECRET: "a"}},
        "spec": {"replicas": 3, "text": "ab".repeat(20_000), "list": Vec::from_iter(0..1000)},
    })
    .into()
});

libfuzzer_sys::fuzz_target!(|source: &str| {
    let compiled = Compiler::new(TENANT).compile(source, Wanted::Field, InputSet::REVIEW);
    let Ok(expression) = compiled else { return };
    let budget = Budget::default();
    let inputs = |_| OBJECT.clone();
    match Evaluation::new(&inputs, budget.of(TENANT)).json(&expression) {
        // An escape takes up to six bytes for one.
        Ok(value) => assert!(value.to_string().len() <= 6 * (2 << 20)),
        Err(failure) => assert!(source.contains(SECRET) || !failure.to_string().contains(SECRET)),
    }
});
