//! Large and odd objects that are stored before a leader starts.

use support::outsized::*;
use support::{collection, deployment, eventually, wait_until};

use super::*;

fn labelling() -> Value {
    json!({"template": {"metadata": {"labels": {"region": "eu"}}}})
}

fn gets_defaults(plane: &ControlPlane, namespace: &str) -> bool {
    let created = plane.dry_run(namespace, &deployment("new")).json();
    created["spec"]["template"]["metadata"]["labels"]["region"] == "eu"
}

#[track_caller]
fn expect_waiting(plane: &ControlPlane, count: usize) {
    eventually("the census", || {
        let status = plane.api.get(POLICY).json()["status"].clone();
        (status["waiting"] == count).then_some(()).ok_or(status)
    });
}

#[test]
fn odd_managed_fields_stop_no_list_or_watch() {
    let selector = json!({"matchLabels": {"team": "shop"}});
    let plane =
        &plane_with(json!({"match": {"namespaceSelector": selector}, "defaults": labelling()}));
    let namespaces = [0, 1].map(|index| {
        let namespace = plane.labelled_namespace(json!({"team": "shop"}));
        let mut paths = vec![(format!("/api/v1/namespaces/{namespace}"), "v1")];
        for (object, version) in [
            (deployment("odd"), "apps/v1"),
            (config_map("odd", json!({})), "v1"),
        ] {
            plane.create(&namespace, &object).json();
            paths.push((format!("{}/odd", collection(&namespace, &object)), version));
        }
        for (path, version) in paths {
            let stored = plane.api.patch(&path, &odd_managed_fields(version)[index]);
            assert!(
                stored.is_success() && stored.body.contains("f:a"),
                "{stored:?}"
            );
        }
        namespace
    });
    let [late, deep] = namespaces.each_ref().map(String::as_str);
    let fitout = Fitout::in_cluster(
        &plane.kubeconfig,
        &["--restart-on-change", "--companions", deep],
    );
    let _webhooks = plane.register(&fitout, &[late, deep]);

    expect_waiting(plane, 2);
    for watch in [
        "namespaces",
        "configmaps",
        "deployments",
        "stub deployments",
    ] {
        let series = format!("fitout_watch_synced{{watch=\"{watch}\"}}");
        wait_until(&series, || metric(&fitout, &series) == Some(1));
    }
    let plan = plane.fitout(&["plan", "-A", "--output=json"]).json();
    assert_eq!(plan["summary"]["changing"], 2);
    let is_named =
        |line: &str| line.contains(deep) && line.contains("managedFields cannot be parsed");
    assert!(fitout.log().lines().any(is_named), "{}", fitout.log());

    for namespace in [late, deep] {
        assert!(gets_defaults(plane, namespace));
        let relabel = json!({"metadata": {"labels": {"team": "lab"}}});
        let stored = plane
            .api
            .patch(&format!("/api/v1/namespaces/{namespace}"), &relabel);
        assert!(
            stored.is_success() && stored.body.contains("f:a"),
            "{stored:?}"
        );
        wait_until("the new label", || !gets_defaults(plane, namespace));
    }
}

#[test]
fn large_objects_cost_only_themselves_and_can_be_deleted() {
    let plane = &plane_with(json!({"defaults": labelling()}));
    let [tenant, other] = [(); 2].map(|()| plane.namespace());
    let with_finalizer = |mut object: Value| {
        object["metadata"]["finalizers"] = json!(["example.com/hold"]);
        object
    };
    for object in [
        with_long_variable("long"),
        with_finalizer(with_args("heavy", 300_000)),
        with_containers("crowded", 1000),
        annotated_config_map("annotated"),
        filling_policy(1, 30 << 10),
    ] {
        assert!(plane.create(&tenant, &object).is_success());
    }
    plane.create(&other, &deployment("web")).json();
    let fitout = Fitout::in_cluster(&plane.kubeconfig, &["--restart-on-change"]);
    let _webhooks = plane.register(&fitout, &[&tenant, &other]);

    expect_waiting(plane, 2);
    assert!(gets_defaults(plane, &other));
    let is_named = |line: &str| line.contains("heavy") && line.contains("has too many JSON values");
    assert!(fitout.log().lines().any(is_named), "{}", fitout.log());
    let plan = plane.fitout(&["plan", "-A", "--output=json"]).json();
    assert_eq!(plan["summary"]["changing"], 3);

    let refused = plane.create(&tenant, &with_containers("new", 1000));
    assert!(
        refused.body.contains("the defaults would add over 1 MiB"),
        "{refused:?}"
    );

    let refused = plane.create(&tenant, &with_args("new", 260_000));
    assert!(
        refused
            .body
            .contains("JSON values, and fitout's limit is 200000"),
        "{refused:?}"
    );
    let largest = with_finalizer(with_args("largest", 199_000));
    assert!(plane.create(&tenant, &largest).is_success());
    let path = |name: &str| format!("{}/{name}", collection(&tenant, &largest));
    let edit = json!({"spec": {"template": {"metadata": {"labels": {"edited": "yes"}}}}});
    assert!(plane.api.patch(&path("largest"), &edit).is_success());
    let refused = plane.api.patch(&path("heavy"), &edit);
    assert!(
        refused.body.contains("and fitout's limit is"),
        "{refused:?}"
    );
    for name in ["largest", "heavy"] {
        plane
            .kubectl(&["-n", &tenant, "delete", "deployment", name, "--wait=false"])
            .ok();
        let release = json!({"metadata": {"finalizers": null}});
        assert!(plane.api.patch(&path(name), &release).is_success());
        assert_eq!(plane.api.get(&path(name)).status, 404);
    }
}
