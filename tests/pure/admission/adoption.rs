//! `adopt: true`: taking over what another engine added, and nothing of the author's.

use fitout::json::Json;
use fitout::model::Kind;
use fitout::policy::PolicySet;

use super::review::*;

const POD: &str = "spec template spec";
const DEFAULTS: &str = "{security: {runAsUser: 2000},
    sidecars: [{name: shipper, image: 'ours:1', volumeMounts: [{name: rules, mountPath: /rules}]}],
    volumes: [{name: rules, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}],
    containers: [{fill: {env: [{name: REGION, value: ours}]}}]}";
/// The pod of `plain` after another engine.
const FOREIGN: &str = "{securityContext: {runAsUser: 1000}, hostname: other,
    containers: [{name: app, image: 'app:1', env: [{name: REGION, value: theirs}]},
                 {name: shipper, image: 'theirs:1', volumeMounts: [{name: rules, mountPath: /rules}]}],
    volumes: [{name: rules, configMap: {name: theirs}}]}";

fn adopting(more: &str) -> PolicySet {
    let spec = format!("{{adopt: true, defaults: {DEFAULTS}, {more}}}");
    policies(&[("platform", &spec)])
}

fn foreign() -> Json {
    with(&applied(&plain()), POD, FOREIGN)
}

/// The sidecar's image, the app's region and the pod's user.
fn outcome(answer: &Answer) -> (&str, &str, Option<i64>) {
    let region = answer.container("app").get("env").named("REGION");
    (
        answer.container("shipper").get("image").text(),
        region.get("value").text(),
        answer.pod().at(&["securityContext", "runAsUser"]).as_i64(),
    )
}

#[test]
fn adopting_starts_no_rollout_and_the_next_one_brings_ours() {
    let (policy, stored) = (adopting(""), foreign());
    for unchanged in [with(&stored, "spec replicas", "3"), stored.clone()] {
        let answer = update(&policy, &unchanged, &stored);
        assert!(answer.patch.is_null(), "{}", answer.patch);
        answer.assert_warns("newer defaults are waiting");
    }
    for answer in [
        update(&policy, &new_image(&stored), &stored),
        create(&policy, &stored),
    ] {
        assert_eq!(outcome(&answer), ("ours:1", "ours", Some(2000)));
        assert_eq!(names(answer.pod().get("containers")), ["app", "shipper"]);
        assert_eq!(answer.pod().get("hostname").text(), "other");
        assert!(create(&policy, &answer.object).patch.is_null());
    }
}

#[test]
fn an_engine_that_overwrites_ours_afterwards_causes_no_rollout() {
    let (policy, manifest) = (adopting(""), applied(&plain()));
    let ours = create(&policy, &manifest).object;
    let stored = with(&ours, POD, &FOREIGN.replace("hostname: other,", ""));
    for unchanged in [&stored, &manifest] {
        assert_eq!(update(&policy, unchanged, &stored).object, stored);
    }
    let answer = update(&policy, &new_image(&stored), &stored);
    assert_eq!(outcome(&answer), ("ours:1", "ours", Some(2000)));
}

#[test]
fn without_a_visible_manifest_only_containers_and_their_volumes_are_adopted() {
    let answer = create(&adopting(""), &deployment(FOREIGN));
    assert_eq!(outcome(&answer), ("ours:1", "theirs", Some(1000)));
}

#[test]
fn what_a_manifest_or_a_patch_set_stays_the_authors() {
    let manifest = with(
        &plain(),
        &format!("{POD} securityContext"),
        "{runAsUser: 1000}",
    );
    let set_env = r#"[{manager: kubectl-set, operation: Update, fieldsV1: {"f:spec": {"f:template": {"f:spec":
        {"f:containers": {'k:{"name":"app"}': {"f:env": {'k:{"name":"REGION"}': {"f:value": {}}}}}}}}}}]"#;
    let stored = with(&applied(&manifest), POD, FOREIGN);
    let stored = with(&stored, "metadata managedFields", set_env);
    let answer = update(&adopting(""), &new_image(&stored), &stored);
    assert_eq!(outcome(&answer), ("ours:1", "theirs", Some(1000)));
}

#[test]
fn an_authors_container_never_runs_in_place_of_ours() {
    let policy = adopting("");
    let native = "{containers: [{name: app, image: 'app:1'}], initContainers: [{name: shipper, image: own, restartPolicy: Always}]}";
    let ours = create(&policy, &applied(&plain())).object;
    for pod in [FOREIGN, native] {
        let own = applied(&deployment(pod));
        let created = create(&policy, &own);
        created.assert_warns(r#"container "shipper" is added by a policy"#);
        let rolled = applied(&new_image(&deployment(pod)));
        for answer in [
            created,
            update(&policy, &rolled, &own),
            update(&policy, &rolled, &ours),
        ] {
            assert_eq!(outcome(&answer).0, "ours:1");
            assert!(answer.pod().get("initContainers").is_null());
            let rules = answer.pod().get("volumes").named("rules");
            assert!(rules.get("downwardAPI").is_set(), "{rules}");
        }
    }
    let stored = foreign();
    let edited = with(&stored, &format!("{POD} containers 1 image"), "own");
    assert_eq!(update(&policy, &edited, &stored).object, stored);
}

#[test]
fn a_pods_only_container_is_not_adopted() {
    let (policy, alone) = (
        adopting(""),
        deployment("{containers: [{name: shipper, image: own}]}"),
    );
    for answer in [create(&policy, &alone), update(&policy, &alone, &foreign())] {
        let denial = answer.denial();
        assert!(denial.contains(r#""shipper" is reserved"#), "{denial}");
    }
}

#[test]
fn stored_data_keeps_its_ids_and_lends_our_container_nothing() {
    let claims = |object: &Json| {
        with(
            object,
            "spec volumeClaimTemplates",
            "[{metadata: {name: data}}]",
        )
    };
    let manifest = claims(&workload(
        Kind::STATEFUL_SET,
        plain().at(&["spec", "template", "spec"]).clone(),
    ));
    let own = "[{name: app, image: 'app:1'},
        {name: shipper, image: own, securityContext: {runAsUser: 0}, volumeMounts: [{name: data, mountPath: /bin}]}]";
    let stored = with(&applied(&manifest), POD, FOREIGN);
    let stored = with(&stored, &format!("{POD} containers"), own);
    let answer = update(&adopting(""), &new_image(&stored), &stored);
    assert_eq!(outcome(&answer), ("ours:1", "ours", Some(1000)));
    let shipper = answer.container("shipper");
    assert_eq!(names(shipper.get("volumeMounts")), ["rules"]);
    assert_ne!(
        shipper.at(&["securityContext", "runAsUser"]).as_i64(),
        Some(0)
    );
}

#[test]
fn an_exception_from_sidecars_leaves_the_container_to_its_author() {
    let policy =
        adopting("exceptions: [{namespace: shop, rules: [defaults.sidecars], reason: own}]");
    assert_eq!(outcome(&create(&policy, &foreign())).0, "theirs:1");
}

#[test]
fn warn_mode_adopts_nothing_and_foresees_no_rejection() {
    let answer = create(&adopting("mode: Warn"), &foreign());
    assert!(answer.patch.is_null());
    answer.assert_warns("containers[shipper]: policy platform (Warn) would set it");
    let warnings = answer.warnings();
    assert!(
        warnings.iter().all(|one| !one.contains("reserved")),
        "{warnings:?}"
    );
}
