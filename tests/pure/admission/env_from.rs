//! The author's `envFrom` wins over a variable of ours.

use fitout::json::Json;
use fitout::model::facts::{Fact, Need};
use fitout::model::neighbours::{Lookup, Referent};
use support::facts::Given;

use super::fitting::{app, assert_stands_back};
use super::review::*;

const REGION: &str = "{containers: [{fill: {env: [{name: REGION, value: eu}]}}]}";
const UNKNOWN: &str = "env[REGION]: policy platform filled it: it overrides any value of this name from the container's envFrom";

fn with_key(referent: Referent, key: &str) -> Given {
    let found = Lookup::Found(yaml(&format!("{{data: {{{key}: true}}}}")));
    Given::of([(Need::Referent(referent, "own".into()), Fact::Lookup(found))])
}

fn has_region(answer: &Answer) -> bool {
    answer.container("app").get("env").named("REGION").is_set()
}

#[test]
fn a_variable_stands_back_from_a_key_of_its_name_and_from_no_other() {
    for (referent, field) in [
        (Referent::ConfigMap, "configMapRef"),
        (Referent::Secret, "secretRef"),
    ] {
        let reason = format!(r#"gets this variable from {} "own""#, referent.kind());
        for (prefix, key) in [("''", "REGION"), ("RE", "GION")] {
            let object = app(&format!(
                "envFrom: [{{prefix: {prefix}, {field}: {{name: own}}}}]"
            ));
            assert_stands_back(REGION, &object, &with_key(referent, key), &reason);
            let other = send(
                &defaults(REGION),
                &object,
                None,
                &with_key(referent, "OTHER"),
            );
            assert!(has_region(&other) && other.warnings().is_empty());
        }
    }
}

#[test]
fn what_goes_with_a_variable_stands_back_with_it() {
    let object = app("envFrom: [{configMapRef: {name: own}}]");
    let facts = |key| with_key(Referent::ConfigMap, key);
    assert_stands_back(
        "{jvm: {}}",
        &object,
        &facts("JAVA_OPTS"),
        "gets this variable",
    );
    let answer = send(
        &defaults("{proxy: {http: 'http://proxy:1'}}"),
        &object,
        None,
        &facts("http_proxy"),
    );
    let names = Vec::from_iter(
        answer
            .container("app")
            .get("env")
            .items()
            .iter()
            .map(Json::name),
    );
    assert_eq!(names, ["NO_PROXY", "no_proxy"]);
}

#[test]
fn beside_unknown_keys_a_variable_is_warned_of_unless_a_prefix_rules_them_out() {
    let beside = |sources: &str| create(&defaults(REGION), &app(&format!("envFrom: {sources}")));
    let answer = beside("[{secretRef: {name: own}}]");
    answer.assert_warns(UNKNOWN);
    assert!(has_region(&answer));
    let answer = beside("[{prefix: DB_, secretRef: {name: own}}]");
    assert!(has_region(&answer) && answer.warnings().is_empty());
}

#[test]
fn a_key_that_is_added_later_takes_over_at_the_next_rollout() {
    let (policy, object) = (defaults(REGION), app("envFrom: [{secretRef: {name: own}}]"));
    let stored = send(&policy, &object, None, &with_key(Referent::Secret, "OTHER")).object;
    let later = with_key(Referent::Secret, "REGION");
    assert!(has_region(&send(&policy, &stored, Some(&stored), &later)));
    let edited = with(&stored, "spec template spec hostname", "a");
    assert!(!has_region(&send(&policy, &edited, Some(&stored), &later)));
}

#[test]
fn a_review_reads_a_bounded_number_of_sources() {
    let names = || (0..17).map(|number| format!("c{number}"));
    let facts = Given::of(names().map(|name| {
        (
            Need::Referent(Referent::ConfigMap, name.into()),
            Fact::Lookup(Lookup::Found(yaml("{}"))),
        )
    }));
    let sources = Vec::from_iter(names().map(|name| format!("{{configMapRef: {{name: {name}}}}}")));
    let object = app(&format!("envFrom: [{}]", sources.join(", ")));
    send(&defaults(REGION), &object, None, &facts).assert_warns(UNKNOWN);
}
