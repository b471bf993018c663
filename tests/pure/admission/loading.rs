//! Policies that are refused when loaded.

use fitout::policy::Policy;

use super::review::*;

fn fault(spec: &str) -> String {
    match Policy::compile(&policy_document("platform", yaml(spec)), "shop") {
        Ok(_) => panic!("accepted: {spec}"),
        Err(fault) => fault.to_string(),
    }
}

#[test]
fn a_refusal_names_the_field_and_the_cause() {
    let side = |fields: &str| format!("sidecars: [{{name: side, image: 's:1', {fields}}}]");
    let fill = |fields: &str| format!("containers: [{{fill: {{{fields}}}}}]");
    for (defaults, expected) in [
        ("securty: {}".into(), "securty: unknown field"),
        (
            "security: {runAsUser: 0}".into(),
            "security.runAsUser: must be from 1",
        ),
        (
            "security: {profile: Strict}".into(),
            "security.profile: unknown variant",
        ),
        (
            "sidecars: [{name: side}]".into(),
            "sidecars[0].image: is required",
        ),
        (
            "sidecars: [{name: Side, image: s}]".into(),
            "sidecars[0].name: must be 1 to 63 lower-case",
        ),
        (
            "sidecars: [{name: a, image: 'not an image'}]".into(),
            "sidecars[0].image: not an image reference",
        ),
        (
            "sidecars: [7]".into(),
            "sidecars[0]: expected Container, found integer",
        ),
        (
            side("imagePulPolicy: Never"),
            "sidecars[0].imagePulPolicy: unknown field",
        ),
        (side("argz: []"), "sidecars[0].argz: unknown field"),
        (
            side("env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name, typo: 1}}}]"),
            "sidecars[0].env[0].valueFrom.fieldRef.typo: unknown field",
        ),
        (
            side("volumeMounts: [{name: gone, mountPath: /x}]"),
            "sidecars[0].volumeMounts[0]: there is no volume \"gone\"",
        ),
        (
            side("resources: {limits: {memory: 1GB}}"),
            "sidecars[0].resources.limits.memory: not a quantity",
        ),
        (
            side("resources: {limits: {cpu: 1}, requests: {cpu: 2}}"),
            "sidecars[0].resources.limits.cpu: the cpu request would exceed",
        ),
        (
            side("ports: [{containerPort: 70000}]"),
            "sidecars[0].ports[0].containerPort: must be from 1 to 65535",
        ),
        (
            side("livenessProbe: {periodSeconds: 3}"),
            "sidecars[0].livenessProbe: needs exactly one handler",
        ),
        (
            side("") + ", initContainers: [{name: side, image: s}]",
            "initContainers[0].name: another container has this name",
        ),
        (
            "initContainers: [{name: i, image: s, livenessProbe: {exec: {command: [x]}}}]".into(),
            "initContainers[0].livenessProbe: an init container cannot",
        ),
        (
            "volumes: [{name: a, emptyDir: {}, secret: {secretName: s}}]".into(),
            "volumes[0]: needs exactly one source",
        ),
        (
            fill("name: x"),
            "containers[0].fill.name: cannot be a default",
        ),
        (
            fill("env: [{name: A}, {name: A}]"),
            "containers[0].fill.env[1]: \"A\" is listed twice",
        ),
        (
            fill("resources: {limits: {cpu: 1}, requests: {cpu: 2}}"),
            "containers[0].fill.resources.limits.cpu: the cpu request would exceed",
        ),
        (
            fill("resources: {limits: {memroy: 1}}"),
            "containers[0].fill.resources.limits.memroy: not a resource",
        ),
        (
            "template: {spec: {containers: []}}".into(),
            "template.spec.containers: cannot be set here",
        ),
        (
            "template: {spec: {hostPID: true, shareProcessNamespace: true}}".into(),
            "template.spec.shareProcessNamespace: hostPID and",
        ),
        (
            "template: {metadata: {labels: {a: 'not a value'}}}".into(),
            "template.metadata.labels.a: must be a label value",
        ),
        (
            "template: {metadata: {annotations: {fitout.dev/applied: x}}}".into(),
            "template.metadata.annotations.fitout.dev/applied: the prefix",
        ),
        (
            "certificates: {}".into(),
            "certificates: names no certificate",
        ),
        (
            "certificates: {authorities: [{key: a}]}".into(),
            "certificates.authorities[0]: needs either secret or configMap",
        ),
        (
            "jvm: {heap: 256m}".into(),
            "jvm.heap: must be at least 16Mi",
        ),
        ("proxy: {http: proxy}".into(), "proxy.http: must be a URL"),
        (
            "featureGates: {enabled: ['A=false,B']}".into(),
            "featureGates.enabled[0]: a gate's name",
        ),
        (
            "probes: {readiness: {port: 0}}".into(),
            "probes.readiness.port: must be from 1",
        ),
        (
            "restartOnChange: {minInterval: soon}".into(),
            "restartOnChange.minInterval: must be a duration",
        ),
    ] {
        let fault = fault(&format!("{{defaults: {{{defaults}}}}}"));
        assert!(
            fault.starts_with(&format!("spec.defaults.{expected}")),
            "{defaults}: {fault}"
        );
    }
    assert!(
        fault("{match: {selector: {matchExpressions: [{key: a, operator: In}]}}}")
            .contains("matchExpressions[0].values: In and NotIn need")
    );
}

#[test]
fn a_key_with_nothing_after_it_counts_as_left_out_unless_it_is_misspelt() {
    let policy = policies(&[(
        "platform",
        "{match: null, defaults: {sidecars: null, security: {profile: null}}}",
    )]);
    assert_eq!(
        create(&policy, &plain()).patch,
        create(&defaults("{security: {}}"), &plain()).patch
    );
    assert!(
        fault("{defaults: {sidcars: null}}").starts_with("spec.defaults.sidcars: unknown field")
    );
}

#[test]
fn a_refusal_never_quotes_a_value_that_could_be_secret() {
    for defaults in [
        "{containers: [{fill: {env: [{name: PIN, value: 424242}]}}]}",
        "{containers: [{fill: {env: 'PIN=424242'}}]}",
        "{sidecars: [{name: s, image: s, env: ['PIN=424242, expected x']}]}",
        "{proxy: {http: 'ftp://user:424242@proxy'}}",
        "{proxy: 'http://user:424242@proxy'}",
    ] {
        let fault = fault(&format!("{{defaults: {defaults}}}"));
        assert!(
            fault.starts_with("spec.defaults.") && !fault.contains("424242"),
            "{fault}"
        );
    }
}
