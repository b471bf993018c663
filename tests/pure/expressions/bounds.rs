//! What an expression may cost, on load and in a review.

use fitout::expression::{Compiler, Evaluation, Failure, InputSet, Wanted};
use fitout::json::Json;
use fitout::model::budget::{Budget, Limit, Share};
use serde_json::json;
use support::expressions::CLUSTER;

fn large_object() -> Json {
    json!({"text": "a".repeat(100_000), "list": Vec::from_iter(0..3000)}).into()
}

fn run(source: &str, budget: &Budget, is_namespaced: bool) -> Result<Json, Failure> {
    let compiled = Compiler::new(CLUSTER).compile(source, Wanted::Field, InputSet::REVIEW);
    let inputs = |_| large_object();
    let share = Share {
        is_namespaced,
        ..CLUSTER
    };
    Evaluation::new(&inputs, budget.of(share)).json(&compiled.expect("it compiles"))
}

fn refusal(source: &str) -> String {
    let compiled = Compiler::new(CLUSTER).compile(source, Wanted::Field, InputSet::REVIEW);
    compiled.expect_err("it fails").message
}

#[test]
fn work_and_memory_are_bounded_whatever_spends_them() {
    let doubled = |step: &str| format!("['ab']{}", format!(".map(x, {step})").repeat(30));
    let shared = doubled("[x, x]");
    let steps = [
        "object.list.all(a, object.list.all(b, true))".into(),
        "object.list.all(a, object.list.all(b, object.nothing)) || true".into(),
        "object.list.all(a, !object.text.contains('b'))".into(),
        "object.list.all(a, object.list == object.list)".into(),
        "sets.contains(object.list, object.list)".into(),
        "object.text.matches('(a|aa){1,500}b')".into(),
        "object.text.findAll('a*b|a')".into(),
        "object.list.exists(n, 'a'.matches(string(n)))".into(),
        "'a'.matches('(?i)' + '[\\\\x{0}-\\\\x{10ffff}]')".into(),
        "'%s'.format([object.list.map(n, object.text)])".into(),
        format!("{shared} == {shared}"),
    ];
    let memory = [
        doubled("x + x"),
        "object.text.replace('a', object.text)".into(),
        "object.list.map(n, '').join(object.text)".into(),
        "object.text.split('')".into(),
        "object.list.map(n, object.list + [n])".into(),
        "object.list.map(n, object)".into(),
        shared.clone(),
    ];
    for (sources, limit) in [(&steps[..], Limit::Steps), (&memory, Limit::Memory)] {
        for source in sources {
            let outcome = run(source, &Budget::default(), true);
            assert_eq!(outcome.err(), Some(Failure::OverBudget(limit)), "{source}");
        }
    }
}

#[test]
fn a_review_has_one_budget_of_which_tenants_cannot_use_the_clusters_share() {
    let budget = Budget::default();
    let costly = "object.list.all(a, [1, 2, 3, 4, 5, 6, 7, 8, 9].all(b, a + b > 0))";
    let passes = (0..10).take_while(|_| run(costly, &budget, true).is_ok());
    assert_eq!(passes.count(), 2);
    let failure = run("true", &budget, true).unwrap_err();
    assert_eq!(
        failure.to_string(),
        "the expressions of this review need more steps than they are allowed"
    );
    assert_eq!(run(costly, &budget, false), Ok(true.into()));
    let warning = Share {
        is_namespaced: true,
        is_enforced: false,
    };
    assert_eq!(budget.of(warning).reached(), None);
}

#[test]
fn an_expression_that_is_too_long_or_deep_is_refused() {
    let too_deep = "the expression nests more than 100 deep, counting the variables that it uses";
    for deep in [
        format!("{}1{}", "[".repeat(1900), "]".repeat(1900)),
        format!("{}1", "1+".repeat(1900)),
        format!("{}1", "true?1:".repeat(900)),
        format!("object{}", ".a".repeat(1900)),
        format!("''{}", ".trim()".repeat(200)),
    ] {
        assert_eq!(refusal(&deep), too_deep);
    }
    assert_eq!(
        refusal(&format!("'{}'", "a".repeat(20_000))),
        "the expression is longer than 16384 bytes"
    );
    assert_eq!(
        refusal(&format!("[{}]", "1,".repeat(2000))),
        "the expression has more than 4000 tokens"
    );
    assert_eq!(
        refusal("''.matches('((a{1000}){1000}){1000}')"),
        "the regular expression is too large"
    );

    let mut compiler = Compiler::new(CLUSTER);
    compiler.declare("v0", "1").unwrap();
    let mut chain = (1..200).map(|n| (format!("v{n}"), format!("variables.v{} + 1", n - 1)));
    let refused = chain.find_map(|(name, source)| compiler.declare(&name, &source).err());
    assert_eq!(refused.unwrap().message, too_deep);
}

#[test]
fn a_policy_is_bounded_as_a_whole() {
    let first_refusal = |source: &dyn Fn(usize) -> String| {
        let mut compiler = Compiler::new(CLUSTER);
        let refused = (0..600).find_map(|n| compiler.declare("v", &source(n)).err());
        refused.unwrap().message
    };
    assert_eq!(
        first_refusal(&|_| "1".into()),
        "the policy has more than 500 expressions"
    );
    assert_eq!(
        first_refusal(&|_| format!("[{}]", "1,".repeat(1900))),
        "the policy's expressions have more than 20000 tokens together"
    );
    assert_eq!(
        first_refusal(&|n| format!("''.matches('{n}(abcd){{1000}}')")),
        "the policy's patterns and constants are too large"
    );
}

#[test]
fn the_deepest_expression_runs_on_a_small_stack() {
    let source = format!("{}true{}", "[1].all(n, ".repeat(98), ")".repeat(98));
    let thread = std::thread::Builder::new().stack_size(1 << 20);
    let running = thread.spawn(move || run(&source, &Budget::default(), true));
    assert_eq!(running.unwrap().join().unwrap(), Ok(true.into()));

    let nested = run(
        &format!("[1]{}", ".map(x, [x])".repeat(40)),
        &Budget::default(),
        true,
    );
    assert_eq!(
        nested.unwrap_err().to_string(),
        "a value nests more than 32 deep"
    );
}
