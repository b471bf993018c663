//! A pod of the class Guaranteed keeps it.

use fitout::json::Json;
use support::facts::Given;

use super::fitting::{app, assert_stands_back, namespace, pod};
use super::review::*;

const LOSS: &str = "the pod would lose the class Guaranteed";
const SIZE: &str = "resources: {limits: {cpu: '1', memory: 1Gi}}";

fn sidecar(resources: &str) -> String {
    format!("{{sidecars: [{{name: side, image: 's:1', resources: {resources}}}]}}")
}

/// Its default requests equal its default limits, so that a pod without resources has the class.
fn with_default_limits() -> Given {
    namespace(
        "{}",
        &["{spec: {limits: [{type: Container, default: {cpu: 200m, memory: 64Mi}}]}}"],
    )
}

#[test]
fn an_injected_container_gets_requests_that_equal_its_limits() {
    let equal = yaml("{requests: {cpu: 200m, memory: 64Mi}, limits: {cpu: 200m, memory: 64Mi}}");
    for (resources, facts) in [
        (
            "{requests: {cpu: 10m, memory: 8Mi}, limits: {cpu: 200m, memory: 64Mi}}",
            Given::default(),
        ),
        (
            "{requests: {cpu: 200m, memory: 8Mi}, limits: {memory: 64Mi}}",
            Given::default(),
        ),
        ("{requests: {cpu: 10m, memory: 8Mi}}", with_default_limits()),
    ] {
        let policy = defaults(&sidecar(resources));
        let answer = send(&policy, &app(SIZE), None, &facts);
        assert_eq!(*answer.container("side").get("resources"), equal);
        let again = send(&policy, &answer.object, Some(&answer.object), &facts);
        assert!(again.patch.is_null() && again.warnings().is_empty());

        let burstable = send(
            &policy,
            &app("resources: {requests: {cpu: 1m}}"),
            None,
            &facts,
        );
        assert_eq!(
            *burstable.container("side").get("resources"),
            yaml(resources)
        );
    }
}

#[test]
fn a_default_limit_takes_nothing_from_what_an_injected_container_requests() {
    let policy = defaults(&sidecar("{requests: {memory: 1Gi}}"));
    let answer = send(&policy, &plain(), None, &with_default_limits());
    assert_eq!(
        *answer.container("side").get("resources"),
        yaml("{requests: {memory: 1Gi}, limits: {memory: 1Gi}}")
    );
}

#[test]
fn what_cannot_keep_the_class_stands_back() {
    let none = Given::default();
    for settings in [
        sidecar("{}"),
        sidecar("{requests: {cpu: 10m, memory: 8Mi}}"),
        sidecar("{limits: {memory: 8Mi}}"),
        "{initContainers: [{name: init, image: 's:1'}]}".into(),
        "{template: {spec: {resources: {limits: {cpu: 2, memory: 2Gi}}}}}".into(),
    ] {
        assert_stands_back(&settings, &app(SIZE), &none, LOSS);
    }
    for resources in [
        "{requests: {cpu: 100m}}",
        "{requests: {memory: 8Mi}, limits: {memory: 1Gi}}",
    ] {
        let fill = format!("{{containers: [{{fill: {{resources: {resources}}}}}]}}");
        let answer = send(&defaults(&fill), &plain(), None, &with_default_limits());
        answer.assert_warns(LOSS);
        let ranges = [yaml(
            "{type: Container, default: {cpu: 200m, memory: 64Mi}}",
        )];
        let sized = fitout::k8s::resources::SizedPod {
            spec: answer.pod(),
            ranges: &ranges,
        };
        assert!(sized.is_guaranteed("cpu") && sized.is_guaranteed("memory"));
    }
}

#[test]
fn a_pod_with_only_limits_of_its_own_gets_them_as_its_requests() {
    let answer = create(&defaults(&sidecar("{requests: {cpu: 10m}}")), &pod(SIZE));
    assert_eq!(
        *answer.pod().at(&["resources", "requests"]),
        yaml("{cpu: '1'}")
    );
    assert_eq!(
        *answer.container("side").get("resources"),
        yaml("{requests: {cpu: 10m}}")
    );
}

#[test]
fn the_class_sheds_no_container_that_a_rule_requires() {
    let under = |mode: &str| {
        policies(&[
            ("platform", &format!("{{defaults: {}}}", sidecar("{}"))),
            (
                "rules",
                &format!("{{mode: {mode}, rules: {{require: {{containers: [side]}}}}}}"),
            ),
        ])
    };
    // A stored workload without it breaks the rule already, so its update would not be denied.
    let edited = with(&app(SIZE), "spec template spec hostname", "a");
    let enforced = under("Enforce");
    for answer in [
        create(&enforced, &edited),
        update(&enforced, &edited, &app(SIZE)),
    ] {
        assert_eq!(answer.container("side").get("image").text(), "s:1");
        answer.assert_warns("a rule requires it, so the pod loses the class Guaranteed");
    }
    assert_eq!(create(&under("Warn"), &edited).patch, Json::Null);
}
