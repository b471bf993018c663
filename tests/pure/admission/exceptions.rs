//! Exceptions from defaults.

use fitout::json::Json;
use fitout::model::facts::{Fact, Need};
use fitout::policy::PolicySet;
use support::facts::Given;

use super::review::*;

fn excepting(exception: &str) -> PolicySet {
    let defaults = "{security: {}, sidecars: [{name: shipper, image: 'a:1'}], initContainers: [{name: setup, image: 'a:1'}], \
                    containers: [{fill: {workingDir: /a}}, {fill: {tty: true}}]}";
    policies(&[(
        "platform",
        &format!("{{defaults: {defaults}, exceptions: [{{reason: a test, {exception}}}]}}"),
    )])
}

#[test]
fn an_exception_frees_a_workload_from_the_settings_that_it_names() {
    let policies = excepting(
        "namespaceSelector: {matchLabels: {tier: lab}}, rules: [defaults.sidecars, defaults.containers]",
    );
    let lab = Given::of([(
        Need::NamespaceLabels,
        Fact::NamespaceLabels(yaml("{tier: lab}")),
    )]);
    let freed = send(&policies, &plain(), None, &lab);
    assert_eq!(names(freed.pod().get("containers")), ["app"]);
    assert_eq!(names(freed.pod().get("initContainers")), ["setup"]);
    assert_eq!(
        *freed.container("app"),
        yaml("{name: app, image: 'app:1', securityContext: {allowPrivilegeEscalation: false}}")
    );
    assert_eq!(
        names(create(&policies, &plain()).pod().get("containers")),
        ["app", "shipper"]
    );
}

#[test]
fn when_it_expires_the_defaults_wait_for_the_next_rollout() {
    let policies =
        excepting("namespace: '*', name: web, rules: [defaults], expires: '2030-01-01T00:00:00Z'");
    assert_eq!(create(&policies, &plain()).patch, Json::Null);
    let mut later = Given::default();
    later.surroundings.now = "2031-01-01T00:00:00Z".parse().unwrap();
    let kept = send(&policies, &plain(), Some(&plain()), &later);
    assert!(kept.patch.is_null());
    kept.assert_warns("newer defaults are waiting");
}
