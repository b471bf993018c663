//! Exceptions by image and by value.

use fitout::policy::Policy;
use serde_json::{Value, json};
use support::rules::*;

fn spec(mut exception: Value) -> Value {
    json_patch::merge(
        &mut exception,
        &json!({"namespace": "*", "reason": "a test"}),
    );
    let terminal = json!({"name": "dir", "each": "container", "expression": "!has(container.workingDir)", "field": "workingDir"});
    json!({"defaults": {"jvm": {}}, "rules": {"podSecurity": {}, "expressions": [terminal]}, "exceptions": [exception]})
}

fn excepting(exception: Value) -> Judge {
    Judge::of([policy("platform", spec(exception))])
}

fn adding(image: &str, capabilities: &[&str]) -> Value {
    with_container(
        json!({"image": image, "securityContext": {"capabilities": {"add": capabilities}}}),
    )
}

#[test]
fn an_exception_for_an_image_and_a_value_admits_no_other() {
    let judge = excepting(
        json!({"images": ["example.com/vpn"], "values": ["NET_ADMIN"], "rules": ["podSecurity.capabilities_baseline"]}),
    );
    let vpn = adding("example.com/vpn:1", &["NET_ADMIN"]);
    assert!(judge.create(&vpn).is_allowed());
    let more = messages(&judge.create(&adding("example.com/vpn:1", &["NET_ADMIN", "SYS_ADMIN"])));
    assert!(
        more.len() == 1 && more[0].contains("\"SYS_ADMIN\" is forbidden"),
        "{more:?}"
    );

    let other = adding("example.com/vpn-shell:1", &["NET_ADMIN"]);
    for verdict in [judge.create(&other), judge.update(&vpn, &other)] {
        assert_eq!(broken(&verdict), ["podSecurity.capabilities_baseline"]);
    }
}

#[test]
fn a_field_of_the_pod_is_excepted_only_if_every_container_has_the_image() {
    let judge = excepting(json!({"images": ["example.com/app"], "rules": ["podSecurity"]}));
    let alone = with_pod(json!({"hostPID": true, "containers": [container("app", json!({}))]}));
    assert!(judge.create(&alone).is_allowed());
    let mut joined = alone.clone();
    joined["spec"]["template"]["spec"]["initContainers"] =
        json!([container("shell", json!({"image": "busybox"}))]);
    for verdict in [judge.create(&joined), judge.update(&alone, &joined)] {
        assert_eq!(broken(&verdict), ["podSecurity.hostNamespaces"]);
    }
}

#[test]
fn a_value_is_a_port_a_path_a_sysctls_name_or_the_field_of_an_expression() {
    let judge = excepting(
        json!({"values": [80, "/var/log", "net.core.somaxconn"], "rules": ["podSecurity", "expressions"]}),
    );
    let asking = |port: u16, path: &str, sysctl: &str| {
        with_pod(json!({
            "containers": [container("app", json!({"ports": [{"hostPort": port}], "workingDir": path}))],
            "volumes": [{"name": "a", "hostPath": {"path": path}}],
            "securityContext": {"sysctls": [{"name": sysctl, "value": "1"}]},
        }))
    };
    assert!(
        judge
            .create(&asking(80, "/var/log", "net.core.somaxconn"))
            .is_allowed()
    );
    assert_eq!(
        broken(&judge.create(&asking(81, "/var/log/../..", "kernel.msgmax"))),
        [
            "podSecurity.hostPathVolumes",
            "podSecurity.hostPorts",
            "podSecurity.sysctls",
            "expressions.dir"
        ]
    );
}

#[test]
fn an_exception_that_could_not_hold_is_refused() {
    for (exception, fault) in [
        (
            json!({"images": ["example.com/a"], "rules": ["defaults"]}),
            "rules: cannot name defaults beside images or values",
        ),
        (
            json!({"rules": ["defaults.sidecars"]}),
            "rules[0]: is not a rule; choose from defaults.jvm",
        ),
        (
            json!({"values": [["a"]], "rules": ["podSecurity"]}),
            "values[0]: must be a string, a number or a bool",
        ),
        (
            json!({"images": ["example.com/a:1"], "rules": ["podSecurity"]}),
            "images[0]: must be a host",
        ),
    ] {
        let refused = Policy::compile(&policy("platform", spec(exception)).into(), "")
            .err()
            .unwrap();
        assert!(
            refused
                .to_string()
                .starts_with(&format!("spec.exceptions[0].{fault}")),
            "{refused}"
        );
    }
}
