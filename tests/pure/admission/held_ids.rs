//! Ids follow the data, and nothing is deleted with a policy that is gone.

use fitout::json::Json;
use fitout::model::Kind;
use fitout::model::facts::{Fact, Need};
use fitout::model::neighbours::{Lookup, Referent};
use fitout::policy::PolicySet;
use support::facts::Given;

use super::review::*;

const CONTEXT: &str = "spec template spec securityContext";
const MOUNT: &str = "volumeMounts: [{name: data, mountPath: /data}]";

fn giving(user: i64) -> PolicySet {
    defaults(&format!("{{security: {{runAsUser: {user}}}}}"))
}

fn database(containers: &str) -> Json {
    deployment(&format!(
        "{{containers: [{containers}], volumes: [{{name: data, persistentVolumeClaim: {{claimName: data}}}}]}}"
    ))
}

fn db() -> Json {
    database(&format!("{{name: db, {MOUNT}}}"))
}

fn user(answer: &Answer, name: &str) -> Option<i64> {
    let container = fitout::k8s::pod::container(answer.pod(), name).expect("the container");
    container.effective(answer.pod(), "runAsUser").as_i64()
}

fn claim(claim: Json) -> Given {
    Given::of([(
        Need::Referent(Referent::Claim, "data".into()),
        Fact::Lookup(Lookup::Found(claim)),
    )])
}

fn noted(note: &str) -> Given {
    claim(
        fitout::object! {"metadata" => fitout::object! {"annotations" => fitout::object! {"fitout.dev/ids" => yaml(note).to_string()}}},
    )
}

#[test]
fn a_workload_made_anew_gets_the_ids_of_its_claims_last_user() {
    let claims = noted(
        "{workload: web, by: platform, pod: {runAsUser: 7, fsGroup: 8, fsGroupChangePolicy: OnRootMismatch}}",
    );
    assert_eq!(
        user(&send(&giving(2000), &db(), None, &claims), "db"),
        Some(7)
    );
    let without_policy = send(&PolicySet::default(), &db(), None, &claims);
    assert_eq!(
        *without_policy.pod().get("securityContext"),
        yaml("{runAsUser: 7, fsGroup: 8, fsGroupChangePolicy: OnRootMismatch}")
    );
    let renamed = noted("{workload: web, by: platform, containers: {postgres: {runAsUser: 7}}}");
    assert_eq!(
        user(&send(&giving(2000), &db(), None, &renamed), "db"),
        Some(7)
    );
}

#[test]
fn only_an_empty_claim_gets_todays_ids() {
    let given = |claims: Given| user(&send(&giving(2000), &db(), None, &claims), "db");
    assert_eq!(given(claim(yaml("{spec: {}}"))), Some(2000));
    assert_eq!(given(claim(yaml("{spec: {volumeName: old}}"))), None);
    assert_eq!(
        given(claim(yaml("{spec: {dataSource: {name: snapshot}}}"))),
        None
    );
    assert_eq!(given(noted("{workload: web}")), None);
}

#[test]
fn ids_return_when_the_author_takes_back_their_own() {
    let first = create(&giving(1000), &db()).object;
    let own = update(
        &giving(2000),
        &with(
            &db(),
            CONTEXT,
            "{runAsUser: 999, runAsGroup: 999, fsGroup: 999}",
        ),
        &first,
    );
    assert_eq!(user(&own, "db"), Some(999));
    for back in [db(), first] {
        let context = update(&giving(2000), &back, &own.object)
            .pod()
            .get("securityContext")
            .clone();
        assert_eq!(
            ["runAsUser", "runAsGroup", "fsGroup"].map(|id| context.get(id).as_i64()),
            [Some(1000); 3]
        );
    }
}

#[test]
fn ids_that_a_replace_lost_come_back_from_the_workloads_own_note_only() {
    let edited = with(&db(), "spec template spec hostname", "a");
    let given = |workload: &str| {
        let claims = noted(&format!(
            "{{workload: {workload}, by: platform, pod: {{runAsUser: 7}}}}"
        ));
        user(&send(&giving(2000), &edited, Some(&db()), &claims), "db")
    };
    assert_eq!([given("web"), given("neighbour")], [Some(7), None]);
}

#[test]
fn a_container_that_is_renamed_beside_a_new_one_keeps_its_ids() {
    let root = "{name: root, securityContext: {runAsUser: 0}}";
    let stored = create(
        &giving(1000),
        &database(&format!("{root}, {{name: db, {MOUNT}}}")),
    )
    .object;
    let renamed = database(&format!(
        "{root}, {{name: exporter}}, {{name: postgres, {MOUNT}}}"
    ));
    assert_eq!(
        user(&update(&giving(2000), &renamed, &stored), "postgres"),
        Some(1000)
    );
}

#[test]
fn a_new_value_of_the_annotation_lets_go_once() {
    let asking = |object: &Json| {
        with(
            object,
            "spec template metadata annotations fitout.dev/new-ids",
            "moved",
        )
    };
    let stored = create(&giving(1000), &db()).object;
    let released = update(&giving(2000), &asking(&stored), &stored);
    assert_eq!(user(&released, "db"), Some(2000));
    let later = with(&released.object, "spec template spec hostname", "a");
    assert_eq!(
        user(&update(&giving(3000), &later, &released.object), "db"),
        Some(2000)
    );
    let anew = |note| {
        user(
            &send(&giving(3000), &asking(&db()), None, &noted(note)),
            "db",
        )
    };
    assert_eq!(
        anew("{workload: web, by: platform, pod: {runAsUser: 1000}}"),
        Some(3000)
    );
    assert_eq!(
        anew("{workload: web, newIds: moved, by: platform, pod: {runAsUser: 2000}}"),
        Some(2000)
    );
}

#[test]
fn an_export_brings_back_no_reference_to_a_policy_that_is_gone() {
    const OWNING: &str = "defaults: {ownership: {deleteWithPolicy: true}}";
    let export = create(
        &policies(&[("platform", &format!("{{{OWNING}}}"))]),
        &plain(),
    )
    .object;
    let orphaned = with(&export, "metadata ownerReferences", "null");
    let owners = |answer: Answer| answer.object.at(&["metadata", "ownerReferences"]).clone();
    assert_eq!(
        owners(update(&PolicySet::default(), &export, &orphaned)),
        Json::Null
    );
    assert!(
        owners(update(&PolicySet::default(), &export, &export)).is_set(),
        "the deletion under way goes on"
    );

    let mut successor = policy_document("platform", yaml(&format!("{{mode: Warn, {OWNING}}}")));
    successor.entry("metadata").set("uid", "another");
    let warning = PolicySet::new([fitout::policy::Policy::compile(&successor, "")
        .unwrap()
        .into()]);
    assert_eq!(owners(create(&warning, &export)), Json::Null);
}

#[test]
fn what_a_controller_copies_stays() {
    let policy = defaults("{security: {runAsUser: 1000}, sidecars: [{name: side, image: 's:1'}]}");
    let owner = "[{apiVersion: a/v1, kind: Canary, name: a, uid: a, controller: true}]";
    let copy = with(
        &create(&policy, &plain()).object,
        "metadata ownerReferences",
        owner,
    );
    let next = with(&copy, "spec template spec hostname", "a");
    assert_eq!(update(&policy, &next, &copy).patch, Json::Null);
    let other = policies(&[(
        "other",
        "{match: {includeOperatorOwned: true}, defaults: {featureGates: {}}}",
    )]);
    let answer = update(&other, &next, &copy);
    assert_eq!(
        (
            user(&answer, "side"),
            answer.container("app").get("env").items().len()
        ),
        (Some(1000), 1)
    );
}

#[test]
fn a_suspended_job_that_moves_keeps_our_additions() {
    let spec = |value| {
        format!(
            "{{match: {{kinds: [Job]}}, defaults: {{security: {{runAsUser: 5}}, template: {{spec: {{nodeSelector: {{pool: {value}}}}}}}}}}}"
        )
    };
    let job = |zone| {
        workload(
            Kind::JOB,
            yaml(&format!(
                "{{containers: [{{name: app}}], nodeSelector: {{zone: {zone}}}}}"
            )),
        )
    };
    let stored = create(&policies(&[("platform", &spec("old"))]), &job("a"));
    let moved = with(
        &stored.object,
        "spec template spec nodeSelector",
        "{zone: b}",
    );
    let answer = update(
        &policies(&[("platform", &spec("new"))]),
        &moved,
        &stored.object,
    );
    assert_eq!(
        *answer.pod(),
        with(stored.pod(), "nodeSelector", "{zone: b, pool: old}")
    );
}
