//! Settings that make a fixed rule ask for just what is meant.

use fitout::admission::{Phase, Request, decide};
use fitout::model::facts::{Fact, Need};
use fitout::model::neighbours::Constraints;
use fitout::model::{Kind, Workload};
use fitout::policy::{Policy, PolicySet};
use serde_json::{Value, json};
use support::facts::Given;
use support::rules::*;

fn compile(rules: Value) -> Result<Policy, String> {
    Policy::compile(&policy("platform", json!({"rules": rules})).into(), "")
        .map_err(|fault| fault.to_string())
}

#[test]
fn only_keeps_the_named_checks_and_those_that_they_build_on() {
    let judge = Judge::rules(
        json!({"podSecurity": {"level": "restricted", "only": ["privileged", "restrictedVolumes"]}}),
    );
    let object = with_pod(json!({
        "hostPID": true,
        "containers": [container("app", json!({"securityContext": {"privileged": true}}))],
        "volumes": [{"name": "a", "hostPath": {"path": "/"}}],
    }));
    assert_eq!(
        broken(&judge.create(&object)),
        ["podSecurity.privileged", "podSecurity.hostPathVolumes"]
    );
    let refused = compile(json!({"podSecurity": {"only": ["runAsUser"]}}))
        .err()
        .unwrap();
    assert!(
        refused.starts_with(
            "spec.rules.podSecurity.only[0]: is no check of this level; choose from privileged, "
        ),
        "{refused}"
    );
}

#[test]
fn a_wildcard_stands_for_one_whole_label_of_the_host() {
    let judge = Judge::rules(json!({"images": {"allowedRegistries": ["*.ecr.example.com/shop"]}}));
    for (image, is_allowed) in [
        ("1234.ecr.example.com/shop/app:1", true),
        ("ecr.example.com/shop/app:1", false),
        ("a.b.ecr.example.com/shop/app:1", false),
        ("a.ecr.example.com.evil.org/shop/app:1", false),
        ("a.ecr.example.com:5000/shop/app:1", false),
        ("evil.org/a.ecr.example.com/shop:1", false),
        ("a.ecr.example.com/other:1", false),
    ] {
        assert_eq!(
            judge
                .create(&with_container(json!({"image": image})))
                .is_allowed(),
            is_allowed,
            "{image}"
        );
    }
    for source in ["*", "example.*", "a*.example.com", "example.com/*"] {
        let refused = compile(json!({"images": {"allowedRegistries": [source]}}))
            .err()
            .unwrap();
        assert!(refused.contains("* only for a whole label"), "{refused}");
    }
}

#[test]
fn a_required_annotation_cannot_be_taken_away_by_an_update() {
    let judge = Judge::rules(
        json!({"require": {"annotations": ["example.com/Owner"], "podAnnotations": ["a"]}}),
    );
    let bare = with_pod(json!({}));
    assert_eq!(
        messages(&judge.create(&bare)),
        [
            "metadata.annotations[example.com/Owner]: this annotation is required by policy platform (require.annotations); add it, with a value",
            "spec.template.metadata.annotations.a: this annotation is required by policy platform (require.podAnnotations); add it, with a value",
        ]
    );
    let mut owned = bare.clone();
    owned["metadata"]["annotations"] = json!({"example.com/Owner": "till"});
    assert_eq!(
        broken(&judge.update(&owned, &bare)),
        ["require.annotations"]
    );
    assert!(judge.update(&bare, &bare).is_allowed());
}

#[test]
fn probes_are_not_asked_of_a_cluster_policys_sidecar_but_are_of_a_tenants() {
    let sidecar = json!({"defaults": {"sidecars": [{"name": "shipper", "image": "a:1"}]}});
    let probed = with_container(json!({"readinessProbe": {"tcpSocket": {"port": 80}}}));
    for (kind, expected) in [
        ("ClusterWorkloadPolicy", &[][..]),
        ("WorkloadPolicy", &["require.probes"]),
    ] {
        let mut adder = policy("adder", sidecar.clone());
        adder["kind"] = kind.into();
        let judge = Judge::of([
            adder,
            policy(
                "platform",
                json!({"rules": {"require": {"probes": ["readiness"]}}}),
            ),
        ]);
        assert_eq!(
            broken(&judge.create(&judge.with_defaults(&probed))),
            expected
        );
    }
}

#[test]
fn a_request_that_a_limit_range_supplies_counts() {
    let policies = PolicySet::new(
        [compile(json!({"require": {"requests": ["cpu", "memory"]}}))
            .unwrap()
            .into()],
    );
    let mut constraints = Constraints::default();
    constraints.add(
        &json!({"spec": {"limits": [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]}})
            .into(),
    );
    let facts = Given::of([(Need::Constraints, Fact::Constraints(constraints.into()))]);
    let request = Request::create(
        NAMESPACE,
        Workload::manifest(Kind::DEPLOYMENT, &with_pod(json!({})).into()),
    );
    let verdict = decide(Phase::Validate, &request, &policies, &facts).unwrap();
    let fields = Vec::from_iter(
        verdict
            .violations
            .iter()
            .map(|violation| violation.field.to_string()),
    );
    assert_eq!(
        fields,
        ["spec.template.spec.containers[0].resources.requests.memory"]
    );
}
