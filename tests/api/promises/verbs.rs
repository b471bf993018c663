//! Each kubectl verb, across a policy's change and its removal.

use fitout::json::Json;

use super::stage::*;

const WAITING: &str = "newer defaults are waiting";

fn with_image(tag: usize) -> Json {
    with(&web(), &format!("{APP} image"), &format!("app:{tag}"))
}

/// Creates with `verbs[0]`, then sends manifests with each later verb in turn.
fn manifests_keep_the_promises(verbs: &[&str]) {
    let stage = Stage::new(&version(1));
    stage.kubectl(verbs[0], web());
    assert_eq!(names(stage.pod().get("containers")), ["app", "shipper"]);
    let mut later = verbs[1..].iter().cycle();
    let mut send = |manifest: &Json| stage.kubectl(later.next().expect("a cycle"), manifest);
    for (round, policies) in [version(2), version(3), String::new()].iter().enumerate() {
        let before = stage.template();
        stage.fitout.set_policies(policies);
        let (same, changed) = (with_image(round + 1), with_image(round + 2));
        send(&same);
        assert!(send(&with(&same, "spec minReadySeconds", "5")).contains(WAITING));
        assert_eq!(stage.template(), before, "round {round}");

        assert!(!send(&changed).contains(WAITING));
        assert_eq!(stage.template(), stage.fresh(&changed), "round {round}");
    }
    assert_eq!(names(stage.pod().get("containers")), ["app"]);
    assert!(stage.template().at(&["metadata", "annotations"]).is_null());
}

#[test]
fn client_side_apply() {
    manifests_keep_the_promises(&[APPLY, APPLY]);
}

#[test]
fn server_side_apply() {
    manifests_keep_the_promises(&[SERVER_SIDE, SERVER_SIDE]);
}

#[test]
fn moving_between_the_two_applies() {
    manifests_keep_the_promises(&[APPLY, SERVER_SIDE, APPLY]);
}

#[test]
fn create_then_replace() {
    manifests_keep_the_promises(&["create -f -", "replace -f -"]);
}

#[test]
fn create_then_apply() {
    manifests_keep_the_promises(&["create -f -", APPLY]);
}

#[test]
fn applying_again_leaves_the_generation_alone_and_a_second_manager_meets_no_conflict() {
    let stage = Stage::new(&version(1));
    for apply in APPLIES {
        let manifest = with(
            &web(),
            &format!("{POD} tolerations"),
            "[{key: mine, operator: Exists}]",
        );
        stage.kubectl(apply, &manifest);
        let generation = || {
            stage
                .get("deployments")
                .at(&["metadata", "generation"])
                .clone()
        };
        let before = generation();
        stage.kubectl(apply, &manifest);
        assert_eq!(generation(), before);
        stage.delete();
    }
    stage.kubectl(SERVER_SIDE, web());
    stage.kubectl("apply --server-side --field-manager=other -f -", web());
}

#[test]
fn imperative_verbs_roll_out_only_when_they_change_the_template() {
    let stage = Stage::new(&version(1));
    stage.kubectl(
        "create -f -",
        with(&web(), "metadata finalizers", "[example.com/hold]"),
    );
    let changes = [
        "set image deployment/web app=app:2",
        "set resources deployment/web -c app --limits=cpu=1",
        "set env deployment/web OWN=1",
        r#"patch deployment/web -p {"spec":{"template":{"spec":{"hostname":"a"}}}}"#,
        "rollout restart deployment/web",
    ];
    for (number, change) in (2..).zip(changes) {
        let before = stage.template();
        stage.fitout.set_policies(&version(number));
        stage.kubectl(&format!("scale deployment/web --replicas={number}"), "");
        assert!(
            stage
                .kubectl(&format!("annotate deployment/web round{number}=yes"), "")
                .contains(WAITING)
        );
        assert_eq!(stage.template(), before, "before {change}");
        stage.kubectl(change, "");
        assert_eq!(
            stage
                .pod()
                .get("containers")
                .named("shipper")
                .get("image")
                .text(),
            format!("shipper:{number}"),
            "{change}"
        );
        assert_eq!(
            stage.app().get("env").items()[0],
            yaml(&format!("{{name: REGION, value: eu-{number}}}")),
            "{change}"
        );
    }
    stage
        .fitout
        .set_policies(&policy("{sidecars: [{name: app, image: reserved}]}"));
    stage.kubectl("delete deployment/web --wait=false", "");
    stage.kubectl(
        r#"patch deployment/web --type=merge -p {"metadata":{"finalizers":null}}"#,
        "",
    );
    assert_eq!(
        stage
            .plane
            .api
            .get(&format!("{}/web", stage.url("deployments")))
            .status,
        404
    );
}

#[test]
fn rollout_undo_restores_the_authors_part_with_todays_defaults() {
    run_deployment_controller();
    for apply in APPLIES {
        let stage = Stage::new(&version(1));

        stage.kubectl(apply, web());
        stage.await_revision("1");
        stage.fitout.set_policies(&version(2));
        stage.kubectl(apply, new_image(&web()));
        stage.await_revision("2");
        stage.kubectl("rollout undo deployment/web", "");
        assert_eq!(stage.template(), stage.fresh(&web()));
        stage.await_revision("3");
        stage.fitout.set_policies("");
        stage.kubectl("rollout undo deployment/web", "");
        assert_eq!(stage.template(), stage.fresh(&with_image(2)));
    }
}

#[test]
fn rollout_undo_gives_the_author_back_a_value_that_we_have_filled_since() {
    run_deployment_controller();
    for first_policies in [version(1), String::new()] {
        let stage = Stage::new(&first_policies);
        let own = with(
            &web(),
            &format!("{POD} securityContext"),
            "{runAsUser: 1000}",
        );
        stage.kubectl(APPLY, &own);
        stage.await_revision("1");
        stage.fitout.set_policies(&version(1));
        stage.kubectl(APPLY, web());
        stage.await_revision("2");
        stage.fitout.set_policies(&version(2));
        stage.kubectl("rollout undo deployment/web", "");
        assert_eq!(stage.template(), stage.fresh(&own));
    }
}

#[test]
fn a_restored_export_gets_todays_defaults_but_keeps_the_ids_of_its_data() {
    let claims = "[{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]";
    let manifest = with(
        &with(&web(), "kind", "StatefulSet"),
        "spec volumeClaimTemplates",
        claims,
    );
    let stage = Stage::new("");
    for restore in ["create -f -", APPLY, SERVER_SIDE] {
        stage.fitout.set_policies(&version(1));
        stage.kubectl(APPLY, &manifest);
        let export: Json = stage
            .try_kubectl("get statefulset/web -o json", "")
            .json()
            .into();
        stage.kubectl("delete statefulset/web", "");
        stage.fitout.set_policies(&version(2));
        let warnings = stage.kubectl(
            restore,
            with(
                &with(&export, "metadata resourceVersion", "null"),
                "metadata uid",
                "null",
            ),
        );
        assert!(
            warnings.contains(
                "runAsUser: policy platform stood back: the workload has persistent storage"
            ),
            "{warnings}"
        );
        let restored = stage.get("statefulsets");
        let pod = restored.at(&["spec", "template", "spec"]);
        assert_eq!(
            pod.at(&["securityContext", "runAsUser"]).as_i64(),
            Some(1000)
        );
        assert_eq!(
            pod.get("containers").items()[1].get("image").text(),
            "shipper:2"
        );
        assert_eq!(
            restored.at(&["spec", "volumeClaimTemplates"]),
            export.at(&["spec", "volumeClaimTemplates"])
        );
        stage.kubectl("delete statefulset/web", "");
    }
}

#[test]
fn a_reserved_name_is_refused_and_a_forced_apply_deletes_nothing() {
    let stage = Stage::new(&version(1));
    stage.kubectl(APPLY, web());
    let uid = stage.get("deployments").at(&["metadata", "uid"]).clone();
    let clashing = with(
        &web(),
        &format!("{POD} containers"),
        "[{name: app, image: a}, {name: shipper, image: mine}]",
    );
    stage
        .try_kubectl("apply --force -f -", clashing)
        .fails_with("spec.template.spec.containers[1].name: \"shipper\" is reserved by policy platform; rename the container");
    assert_eq!(*stage.get("deployments").at(&["metadata", "uid"]), uid);
}

#[test]
fn a_dry_run_and_a_generated_name_get_the_same_defaults() {
    let stage = Stage::new(&version(1));
    let unnamed = with(&web(), "metadata", "{generateName: web-}").to_value();
    let stored = Json::from(stage.plane.create(&stage.namespace, &unnamed).json());
    assert_eq!(*stored.at(&["spec", "template"]), stage.fresh(&web()));
    assert_eq!(
        stage
            .plane
            .api
            .get(&support::collection(&stage.namespace, &unnamed))
            .json()["items"]
            .as_array()
            .map(Vec::len),
        Some(1)
    );
}
