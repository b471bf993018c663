//! Each rule's settings, on a create.

use fitout::policy::Policy;
use serde_json::{Value, json};
use support::rules::*;

fn pod_security(level: &str, version: Option<&str>) -> Judge {
    Judge::rules(json!({"podSecurity": {"level": level, "version": version}}))
}

#[test]
fn every_violation_is_listed_with_its_field_policy_and_fix() {
    let judge = Judge::rules(json!({
        "reservedContainerNames": ["istio-proxy"],
        "podSecurity": {},
        "images": {"forbidLatest": true},
        "require": {"labels": ["example.com/team"]},
    }));
    let object = with_pod(json!({
        "hostPID": true,
        "initContainers": [container("istio-proxy", json!({"securityContext": {"capabilities": {"add": ["KILL", "NET_RAW"]}}}))],
        "containers": [container("app", json!({"image": "nginx"}))],
    }));
    assert_eq!(
        messages(&judge.create(&object)),
        [
            r#"spec.template.spec.initContainers[0].name: "istio-proxy" is reserved by policy platform; rename the container"#,
            "spec.template.spec.hostPID: true is forbidden by policy platform (podSecurity.hostNamespaces); remove the field",
            r#"spec.template.spec.initContainers[0].securityContext.capabilities.add[1]: "NET_RAW" is forbidden in container "istio-proxy" by policy platform (podSecurity.capabilities_baseline); remove this capability"#,
            r#"spec.template.spec.containers[0].image: "nginx" is forbidden in container "app" by policy platform (images.forbidLatest); use a tag other than latest"#,
            "metadata.labels[example.com/team]: this label is required by policy platform (require.labels); add it, with a value",
        ]
    );
}

#[test]
fn a_flood_of_violations_is_counted_past_the_first_hundred() {
    let containers: Vec<_> = (0..5000)
        .map(|index| container(&format!("c{index}"), json!({})))
        .collect();
    let verdict = Judge::rules(json!({"images": {"requireDigest": true}}))
        .create(&with_pod(json!({"containers": containers})));
    assert_eq!(verdict.violations.len(), 101);
    assert_eq!(
        messages(&verdict)[100],
        "spec.template.spec.containers[100].image: this and 4899 more fields break policy platform too"
    );
}

/// The API server of the differential tests knows the versions up to v1.34.
#[test]
fn the_versions_after_v1_34_relax_what_they_should() {
    let hardened = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "procMount": "Unmasked"});
    let mut root = with_pod(json!({
        "hostUsers": false,
        "securityContext": {"runAsUser": 0, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container("app", json!({"securityContext": hardened}))],
    }));
    let strict = [
        "podSecurity.procMount",
        "podSecurity.runAsNonRoot",
        "podSecurity.runAsUser",
    ];
    assert_eq!(
        broken(&pod_security("restricted", Some("v1.34")).create(&root)),
        strict
    );
    assert_eq!(
        broken(&pod_security("restricted", Some("v1.35")).create(&root)),
        ["podSecurity.procMount_restricted"]
    );
    assert!(
        pod_security("baseline", Some("v1.35"))
            .create(&root)
            .is_allowed()
    );
    root["spec"]["template"]["spec"]["hostUsers"] = true.into();
    assert_eq!(
        broken(&pod_security("restricted", Some("v1.35")).create(&root)),
        strict
    );

    for name in [
        "net.ipv4.tcp_notsent_lowat",
        "net.ipv4.tcp_slow_start_after_idle",
    ] {
        let tuned =
            with_pod(json!({"securityContext": {"sysctls": [{"name": name, "value": "1"}]}}));
        assert_eq!(
            broken(&pod_security("baseline", Some("v1.36")).create(&tuned)),
            ["podSecurity.sysctls"]
        );
        for version in [Some("v1.37"), Some("latest"), None] {
            assert!(
                pod_security("baseline", version)
                    .create(&tuned)
                    .is_allowed(),
                "{version:?}"
            );
        }
    }
}

#[test]
fn a_registry_matches_whole_hosts_and_path_segments() {
    let allowed = [
        "example.com",
        "quay.io/team/",
        "docker.io/library",
        "localhost:5000",
    ];
    let judge = Judge::rules(json!({"images": {"allowedRegistries": allowed}}));
    let passes = |image: &str| {
        judge
            .create(&with_container(json!({"image": image})))
            .is_allowed()
    };
    for image in [
        "example.com/a",
        "EXAMPLE.com/a/b:1",
        "quay.io/team/a",
        "nginx",
        "index.docker.io/nginx",
        "localhost:5000/a",
    ] {
        assert!(passes(image), "{image}");
    }
    for image in [
        "example.com.evil.org/a",
        "evil.example.com/a",
        "example.com:5000/a",
        "evil.org/example.com/a",
        "quay.io/teams/a",
        "quay.io/a",
        "someone/nginx",
        "localhost/a",
        "example.com/../a",
        "example.com@evil.org/a",
    ] {
        assert!(!passes(image), "{image}");
    }
    let volume =
        with_pod(json!({"volumes": [{"name": "data", "image": {"reference": "evil.org/data:1"}}]}));
    assert_eq!(
        judge.create(&volume).violations[0].field.to_string(),
        "spec.template.spec.volumes[0].image.reference"
    );
}

#[test]
fn tags_and_digests_are_told_from_ports() {
    let judge = Judge::rules(json!({"images": {"forbidLatest": true, "requireDigest": true}}));
    let pinned = format!("a.b:1/app@sha256:{}", "0".repeat(64));
    for (image, rules) in [
        (
            "a.b:1/app",
            &["images.forbidLatest", "images.requireDigest"][..],
        ),
        ("a.b:1/app:2", &["images.requireDigest"]),
        (&pinned, &[]),
    ] {
        assert_eq!(
            broken(&judge.create(&with_container(json!({"image": image})))),
            rules,
            "{image}"
        );
    }
    let said =
        messages(&judge.create(&with_container(json!({"image": "https://me:canary@a.b/c"}))))
            .concat();
    assert!(
        said.contains("a valid image reference is required") && !said.contains("canary"),
        "{said}"
    );
}

#[test]
fn what_is_required_is_asked_of_each_container_that_can_have_it() {
    let judge = Judge::rules(json!({"require": {
        "podLabels": ["app", "tier"], "requests": ["cpu"], "limits": ["memory"], "probes": ["readiness"], "containers": ["agent", "app"],
    }}));
    let mut object = with_pod(json!({
        "initContainers": [
            container("agent", json!({"restartPolicy": "Always", "resources": {"limits": {"cpu": 1, "memory": 1}}})),
            container("setup", json!({})),
        ],
        "containers": [container("other", json!({"readinessProbe": {"tcpSocket": {"port": 1}}, "resources": {"requests": {"cpu": 1, "memory": 1}}}))],
    }));
    let fields = |object: &Value| -> Vec<String> {
        judge
            .create(object)
            .violations
            .iter()
            .map(|violation| violation.field.to_string().replace("spec.template.", ""))
            .collect()
    };
    assert_eq!(
        fields(&object),
        [
            "metadata.labels.tier",
            "spec.initContainers[1].resources.requests.cpu",
            "spec.initContainers[1].resources.limits.memory",
            "spec.containers[0].resources.limits.memory",
            "spec.initContainers[0].readinessProbe",
            "spec.containers",
        ]
    );
    object["spec"]["template"]["spec"]["resources"] = json!({"limits": {"cpu": 2, "memory": 2}});
    object["spec"]["template"]["metadata"]["labels"]["tier"] = "".into();
    assert_eq!(
        fields(&object),
        [
            "metadata.labels.tier",
            "spec.initContainers[0].readinessProbe",
            "spec.containers"
        ]
    );
}

#[test]
fn warn_mode_denies_nothing() {
    let judge = Judge::of([policy(
        "trial",
        json!({"mode": "Warn", "rules": {"podSecurity": {}}}),
    )]);
    let verdict = judge.create(&with_pod(json!({"hostIPC": true})));
    assert!(verdict.is_allowed());
    assert!(
        verdict.warnings[0]
            .to_string()
            .ends_with("(podSecurity.hostNamespaces); remove the field (Warn mode)"),
        "{verdict:?}"
    );
}

#[test]
fn a_violation_in_a_policys_defaults_names_that_policy_and_the_record_decides_nothing() {
    let judge = Judge::of([
        policy(
            "logging",
            json!({"defaults": {"sidecars": [{"name": "shipper", "image": "shipper"}]}}),
        ),
        policy(
            "platform",
            json!({"rules": {"images": {"forbidLatest": true}}}),
        ),
    ]);
    let mut object = judge.with_defaults(&with_pod(json!({})));
    let start = r#"spec.template.spec.containers[1].image: "shipper" is forbidden in container "shipper" by policy platform (images.forbidLatest)"#;
    assert_eq!(
        messages(&judge.create(&object)),
        [format!(
            "{start}; it comes from the defaults of policy logging, so change those"
        )]
    );
    object["spec"]["template"]["metadata"]["annotations"]["fitout.dev/applied"] = "garbled".into();
    assert_eq!(
        messages(&judge.create(&object)),
        [format!("{start}; use a tag other than latest")]
    );
}

#[test]
fn only_a_policy_that_really_injects_a_reserved_name_frees_it() {
    let reserving = policy(
        "platform",
        json!({"rules": {"reservedContainerNames": ["proxy"]}}),
    );
    let injecting = policy(
        "mesh",
        json!({"defaults": {"sidecars": [container("proxy", json!({}))]}}),
    );
    let judge = Judge::of([reserving.clone(), injecting.clone()]);
    let object = judge.with_defaults(&with_pod(json!({})));
    assert!(judge.create(&object).is_allowed());

    let mut owned = object.clone();
    owned["metadata"]["ownerReferences"] = json!([{"apiVersion": "a.b/v1", "kind": "App", "name": "a", "uid": "1", "controller": true}]);
    assert!(judge.create(&owned).is_allowed(), "a faithful copy passes");
    let mut altered = owned.clone();
    altered["spec"]["template"]["spec"]["containers"][1]["args"] = json!(["own"]);
    assert_eq!(broken(&judge.create(&altered)), ["reservedContainerNames"]);
    assert!(
        judge.update(&object, &owned).is_allowed(),
        "adoption changes no template"
    );

    for change in [
        json!({"kind": "WorkloadPolicy"}),
        json!({"spec": {"mode": "Warn"}}),
        json!({"spec": {"match": {"onRequest": true}}}),
    ] {
        let mut injecting = injecting.clone();
        json_patch::merge(&mut injecting, &change);
        assert_eq!(
            broken(&Judge::of([reserving.clone(), injecting]).create(&object)),
            ["reservedContainerNames"],
            "{change}"
        );
    }
}

fn excepting(exception: Value) -> Judge {
    let mut whole = json!({"namespace": NAMESPACE, "name": "web", "rules": ["podSecurity.hostPorts"], "reason": "old"});
    json_patch::merge(&mut whole, &exception);
    let defaults = json!({"security": {"profile": "Restricted", "runAsUser": 1000}});
    Judge::of([policy(
        "platform",
        json!({"defaults": defaults, "rules": {"podSecurity": {"level": "restricted"}}, "exceptions": [whole]}),
    )])
}

#[test]
fn an_exception_frees_just_its_workload_from_just_its_rules_until_it_expires() {
    let object = with_container(json!({"ports": [{"containerPort": 80, "hostPort": 80}]}));
    let verdict = |exception| {
        let judge = excepting(exception);
        judge.create(&judge.with_defaults(&object))
    };
    for exception in [
        json!({}),
        json!({"name": null}),
        json!({"rules": ["podSecurity"]}),
        json!({"expires": "2028-01-01T00:00:01Z"}),
    ] {
        let verdict = verdict(exception);
        assert!(
            verdict.is_allowed() && verdict.warnings.is_empty(),
            "{verdict:?}"
        );
    }
    for exception in [
        json!({"name": "other"}),
        json!({"namespace": "other"}),
        json!({"rules": ["podSecurity.privileged", "images"]}),
    ] {
        assert_eq!(broken(&verdict(exception)), ["podSecurity.hostPorts"]);
    }
    assert!(
        messages(&verdict(json!({"expires": NOW})))[0]
            .contains(&format!("whose exception expired at {NOW};"))
    );
}

#[test]
fn an_exception_from_a_restricted_check_leaves_baseline_in_force() {
    let judge = excepting(json!({"rules": ["podSecurity.restrictedVolumes"]}));
    let volumes = json!([{"name": "a", "nfs": {"server": "s", "path": "/"}}, {"name": "b", "hostPath": {"path": "/"}}]);
    let object = judge.with_defaults(&with_pod(json!({"volumes": volumes})));
    assert_eq!(
        broken(&judge.create(&object)),
        ["podSecurity.hostPathVolumes"]
    );
}

#[test]
fn bad_settings_are_refused_by_field() {
    let rules = |rules: Value| policy("p", json!({"rules": rules}));
    let exception = |change: Value| {
        let mut exception = json!({"namespace": "a", "rules": ["images"], "reason": "r"});
        json_patch::merge(&mut exception, &change);
        policy("p", json!({"exceptions": [exception]}))
    };
    let mut namespaced = exception(json!({}));
    namespaced["kind"] = "WorkloadPolicy".into();
    let mut cases = vec![
        (
            rules(json!({"podSecurity": {"version": "v1.38"}})),
            "rules.podSecurity.version: must be latest, or from v1.25 to v1.37",
        ),
        (
            rules(json!({"podSecurity": {"level": "strict"}})),
            "rules.podSecurity.level: ",
        ),
        (
            rules(json!({"reservedContainerNames": ["A"]})),
            "rules.reservedContainerNames[0]: must be 1 to 63",
        ),
        (
            rules(json!({"require": {"labels": ["a b"]}})),
            "rules.require.labels[0]: must be a label key",
        ),
        (
            rules(json!({"require": {"requests": ["cpu", "mem"]}})),
            "rules.require.requests[1]: must be cpu, memory",
        ),
        (
            rules(json!({"require": {"probes": ["ready"]}})),
            "rules.require.probes[0]: ",
        ),
        (
            exception(json!({"namespace": null})),
            "exceptions[0].namespace: is required in a cluster policy",
        ),
        (
            namespaced,
            "exceptions[0].namespace: must be the policy's own",
        ),
        (
            exception(json!({"reason": " "})),
            "exceptions[0].reason: is required",
        ),
        (
            exception(json!({"rules": []})),
            "exceptions[0].rules: is required",
        ),
        (
            exception(json!({"rules": ["images.latest"]})),
            "exceptions[0].rules[0]: is not a rule; choose from images.allowedRegistries, ",
        ),
        (
            exception(json!({"rules": ["all"]})),
            "exceptions[0].rules[0]: is not a rule; choose from reservedContainerNames, podSecurity, images, require",
        ),
        (
            exception(json!({"expires": "2030-01-01"})),
            "exceptions[0].expires: must be a time such as",
        ),
    ];
    for registry in [
        "https://example.com",
        "a*.example.com",
        "team",
        "example.com/app:1",
        "",
    ] {
        cases.push((
            rules(json!({"images": {"allowedRegistries": [registry]}})),
            "rules.images.allowedRegistries[0]: must be a host",
        ));
    }
    for (document, message) in cases {
        let fault = Policy::compile(&document.into(), NAMESPACE)
            .err()
            .expect(message)
            .to_string();
        assert!(fault.starts_with(&format!("spec.{message}")), "{fault}");
    }
}
