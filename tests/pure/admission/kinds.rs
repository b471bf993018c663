//! Pods, the kinds that a policy binds, and look-alikes of its containers.

use fitout::admission::wire::{Review, Subject};
use fitout::admission::{Phase, decide};
use fitout::json::Json;
use fitout::model::Kind;
use fitout::policy::{Policy, PolicySet};

use super::review::*;

const SHIPPING: &str = "{match: {kinds: ['*']}, defaults: {sidecars: [{name: shipper, image: 'shipper:1', resources: {limits: {cpu: 1}}}]}, \
                        rules: {reservedContainerNames: [shipper]}}";
const OWNER: &str =
    "[{apiVersion: example.com/v1, kind: Operator, name: a, uid: a, controller: true}]";

fn pod(spec: &str) -> Json {
    yaml(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: web}}, spec: {spec}}}"
    ))
}

fn broken(policies: &PolicySet, object: &Json, old: Option<&Json>) -> Vec<String> {
    let body = body(object, old).to_string();
    let Subject::Workload(request) = Review::parse(body.as_bytes()).expect("a review").subject
    else {
        panic!("not a workload")
    };
    let verdict = decide(Phase::Validate, &request, policies, &OFFLINE).expect("no fact is needed");
    let named =
        |violation: &fitout::model::Violation| format!("{} {}", violation.rule, violation.field);
    verdict.violations.iter().map(named).collect()
}

#[test]
fn a_pod_gets_its_defaults_once_and_keeps_its_other_metadata() {
    let spec = "{match: {kinds: [Pod]}, defaults: {ownership: {managedBy: us}, template: {metadata: {labels: {tier: web}}}, \
                sidecars: [{name: shipper, image: 'shipper:1'}]}}";
    let policies = policies(&[("platform", spec)]);
    let applied = "{kubectl.kubernetes.io/last-applied-configuration: '{}'}";
    let written = with(
        &pod("{restartPolicy: Never, containers: [{name: app}]}"),
        "metadata annotations",
        applied,
    );
    let admitted = create(&policies, &written);
    let expected = format!(
        "{{name: web, labels: {{tier: web, app.kubernetes.io/managed-by: us}}, annotations: {applied}}}"
    );
    assert!(
        contains(admitted.object.get("metadata"), &yaml(&expected)),
        "{}",
        admitted.object
    );
    assert_eq!(
        admitted.container("shipper").get("restartPolicy").text(),
        "Always"
    );
    assert!(create(&policies, &admitted.object).patch.is_null());
    assert!(update(&policies, &written, &written).patch.is_null());
}

#[test]
fn without_a_list_only_the_rules_on_what_runs_bind_every_kind() {
    let rules = "rules: {images: {forbidLatest: true}, require: {requests: [cpu]}}";
    let object = pod(
        "{containers: [{name: app, image: 'app:1'}], ephemeralContainers: [{name: debug, image: shell}]}",
    );
    let under = |matching: &str| {
        let policies = policies(&[("platform", &format!("{{match: {matching}, {rules}}}"))]);
        broken(&policies, &object, None)
    };
    let latest = "images.forbidLatest spec.ephemeralContainers[0].image";
    assert_eq!(under("{}"), [latest]);
    assert_eq!(
        under("{kinds: ['*']}"),
        [
            latest,
            "require.requests spec.containers[0].resources.requests.cpu"
        ]
    );
    assert!(under("{kinds: [Deployment]}").is_empty());
}

#[test]
fn a_wrong_kind_or_template_path_is_refused_with_its_field() {
    for (name, matching, fault) in [
        (
            "a",
            "{kinds: [Rollout]}",
            "kinds[0]: must be one of Deployment,",
        ),
        (
            "a",
            "{kinds: [apps/Deployment]}",
            "kinds[0]: is a built-in kind",
        ),
        (
            "a",
            "{kinds: [Pod, argoproj.io/v1/Rollout]}",
            "kinds[1]: must be GROUP/KIND",
        ),
        (
            "shop/a",
            "{kinds: [argoproj.io/Rollout]}",
            "kinds[0]: only a ClusterWorkloadPolicy",
        ),
        (
            "a",
            "{templatePaths: {a.io/B: spec.pod}}",
            "must be a custom kind that match.kinds lists",
        ),
        (
            "a",
            "{kinds: [a.io/B], templatePaths: {a.io/B: 'spec.pods[0]'}}",
            "must be field names",
        ),
    ] {
        let document = policy_document(name, yaml(&format!("{{match: {matching}}}")));
        let found = Policy::compile(&document, "shop")
            .err()
            .unwrap()
            .to_string();
        assert!(found.contains(fault), "{found}");
    }
}

#[test]
fn a_controllers_pod_may_carry_the_policys_container_with_what_the_api_server_adds() {
    let policies = policies(&[("platform", SHIPPING)]);
    let admitted = create(&policies, &pod("{containers: [{name: app}]}")).object;
    let mut copy = with(&admitted, "metadata ownerReferences", OWNER);
    for (field, value) in [
        (
            "volumeMounts",
            "[{name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]",
        ),
        ("resources requests", "{cpu: '1'}"),
    ] {
        copy = with(&copy, &format!("spec containers 1 {field}"), value);
    }
    assert!(broken(&policies, &copy, None).is_empty());
    for (field, value) in [
        ("volumeMounts", "[{name: own, mountPath: /bin}]"),
        ("resources limits", "{cpu: 1m}"),
        ("args", "[x]"),
    ] {
        let altered = with(&copy, &format!("spec containers 1 {field}"), value);
        assert_eq!(
            broken(&policies, &altered, None),
            ["reservedContainerNames spec.containers[1].name"]
        );
    }
}

#[test]
fn a_look_alike_that_was_there_first_may_stay_but_not_change() {
    let policies = policies(&[("platform", SHIPPING)]);
    let own = workload(
        Kind::DEPLOYMENT,
        yaml("{containers: [{name: app}, {name: shipper, image: 'own:1'}]}"),
    );
    for stored in [with(&own, "metadata ownerReferences", OWNER), own] {
        let after = |edited: Json| {
            broken(
                &policies,
                &update(&policies, &edited, &stored).object,
                Some(&stored),
            )
        };
        assert!(after(new_image(&stored)).is_empty());
        assert_eq!(
            after(with(
                &stored,
                "spec template spec containers 1 image",
                "own:2"
            ))
            .len(),
            1
        );
    }
}

#[test]
fn a_record_that_names_a_policy_in_warn_mode_brings_nothing_into_another_policys_container() {
    // The author has a record made under policies of their own choosing.
    let forging = policies(&[
        ("platform", SHIPPING),
        ("trial", "{defaults: {proxy: {http: 'http://own:1'}}}"),
    ]);
    let forged = create(&forging, &plain());
    assert!(forged.container("shipper").get("env").is_set());
    let real = policies(&[("platform", SHIPPING), ("trial", "{mode: Warn}")]);
    assert!(
        create(&real, &forged.object)
            .container("shipper")
            .get("env")
            .is_null()
    );
}

const AUDITING: &str = "{match: {kinds: ['*']}, rules: {reservedContainerNames: [audit]}, defaults: {\
    sidecars: [{name: audit, image: 'audit:1', ports: [{containerPort: 9090}], securityContext: {runAsUser: 7}, \
    volumeMounts: [{name: config, mountPath: /etc/audit}]}], volumes: [{name: config, configMap: {name: audit}}]}}";

fn with_claim() -> Json {
    workload(
        Kind::DEPLOYMENT,
        yaml(
            "{containers: [{name: app}], volumes: [{name: data, persistentVolumeClaim: {claimName: own}}]}",
        ),
    )
}

#[test]
fn a_forged_restore_gives_a_policys_container_neither_ids_nor_mounts() {
    let real = policies(&[("platform", AUDITING)]);
    let honest = create(&real, &with_claim());
    let mount = "volumeMounts: [{name: data, mountPath: /usr/bin}]";
    for forging in [
        format!(
            "{{sidecars: [{{name: audit, image: a, securityContext: {{runAsUser: 0}}, {mount}}}], volumes: [{{name: data, emptyDir: {{}}}}]}}"
        ),
        "{sidecars: [{name: audit, image: a}]}".into(),
    ] {
        let spec = format!("{{defaults: {forging}}}");
        let forged = create(&policies(&[("platform", &spec)]), &with_claim()).object;
        assert_eq!(
            create(&real, &forged).container("audit"),
            honest.container("audit")
        );
    }
}

#[test]
fn a_forged_restore_puts_no_claim_in_place_of_a_policys_configuration() {
    let forging =
        "{defaults: {volumes: [{name: config, persistentVolumeClaim: {claimName: own}}]}}";
    let forged = create(&policies(&[("platform", forging)]), &plain()).object;
    let answer = create(&policies(&[("platform", AUDITING)]), &forged);
    let reason = r#"the volume name "config" is reserved by policy platform"#;
    assert!(answer.denial().contains(reason), "{}", answer.denial());
}

#[test]
fn an_update_of_a_copy_neither_swaps_its_sidecars_volume_nor_moves_it() {
    let policies = policies(&[("platform", AUDITING)]);
    let copy = with(
        &create(&policies, &plain()).object,
        "metadata ownerReferences",
        OWNER,
    );
    assert!(broken(&policies, &new_image(&copy), Some(&copy)).is_empty());

    let swapped = with(&copy, "spec template spec volumes 0 configMap name", "own");
    assert_eq!(
        broken(&policies, &swapped, Some(&copy)),
        ["reservedContainerNames spec.template.spec.containers[1].name"]
    );
    let mut moved = copy.clone();
    let pod = moved.entry_at(&["spec", "template", "spec"]);
    let sidecar = pod.entry("containers").items_mut().remove(1);
    pod.set("initContainers", vec![sidecar]);
    assert_eq!(
        broken(&policies, &moved, Some(&copy)),
        ["reservedContainerNames spec.template.spec.initContainers[0].name"]
    );
}

#[test]
fn a_namespaced_policy_does_not_take_the_place_of_a_sidecar_that_stood_back() {
    let local = "{defaults: {sidecars: [{name: audit, image: 'own:1'}]}}";
    let policies = policies(&[("platform", AUDITING), ("shop/local", local)]);
    let clashing = with(
        &plain(),
        "spec template spec containers 0 ports",
        "[{containerPort: 9090}]",
    );
    assert_eq!(
        broken(&policies, &create(&policies, &clashing).object, None),
        ["reservedContainerNames spec.template.spec.containers[1].name"]
    );
}
