//! Which changes restart a workload.

use super::*;

/// K4; KQ1 (the fresh digest wins); KQ2 (a long name); KQ4 (every kind and every way to read).
#[test]
fn a_change_of_content_restarts_each_reader_once() {
    let (site, long) = (Site::restarting(), &"s".repeat(253));
    let set = |value: &str| {
        site.config("ConfigMap", "settings", json!({"a": value}));
        site.config("Secret", long, json!({"a": format!("canary-{value}")}));
    };
    set("1");
    let sources = json!([{"configMap": {"name": "settings"}}, {"secret": {"name": long}}]);
    let readers = [
        site.deploy("volume", mounting_settings()),
        site.create("StatefulSet", "secret", mounting(json!({"secret": {"secretName": long}}))),
        site.create(
            "DaemonSet",
            "env-from",
            app(json!({"envFrom": [{"configMapRef": {"name": "settings"}}]})),
        ),
        site.deploy(
            "env",
            app(json!({"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": long, "key": "a"}}}]})),
        ),
        site.deploy("projected", mounting(json!({"projected": {"sources": sources}}))),
    ];
    site.settle();
    let mut created = readers.each_ref().map(Deployed::get);
    assert!(
        readers
            .iter()
            .all(|reader| reader.digest().is_string() && reader.restarts() == 0),
        "one revision"
    );

    set("2");
    readers
        .iter()
        .for_each(|reader| reader.wait_for_restarts(1));
    site.settle();
    for (reader, before) in readers.iter().zip(&mut created) {
        before["spec"]["template"]["metadata"]["annotations"][DIGEST] = reader.digest();
        assert_eq!(
            (&reader.get()["spec"], reader.restarts()),
            (&before["spec"], 1)
        );
    }
    let events = plane()
        .api
        .get(&format!("/api/v1/namespaces/{}/events", site.namespace))
        .body;
    assert!(
        events.contains("Restarted for a change of ConfigMap settings"),
        "{events}"
    );
    let told = [
        events,
        site.fitout().log(),
        site.fitout().admin.get("/metrics").body,
    ]
    .concat();
    assert!(!told.contains("canary-"));
}

/// KQ5.
#[test]
fn metadata_unread_keys_unmounted_volumes_and_ignored_objects_restart_nothing() {
    let site = Site::new(json!({"restartOnChange": {"minInterval": "0s", "ignore": ["noisy"]}}));
    for name in ["settings", "keyed", "noisy"] {
        site.config("ConfigMap", name, json!({"a": "1", "b": "1"}));
    }
    let keyed = site.deploy(
        "keyed",
        mounting(json!({"configMap": {"name": "keyed", "items": [{"key": "a", "path": "a"}]}})),
    );
    let others = [
        site.deploy("whole", mounting_settings()),
        site.deploy(
            "ignoring",
            mounting(json!({"configMap": {"name": "noisy"}})),
        ),
        site.deploy(
            "unmounted",
            json!({"volumes": [{"name": "config", "configMap": {"name": "keyed"}}]}),
        ),
    ];
    plane()
        .api
        .patch(
            &site.config_path("ConfigMap", "settings"),
            &json!({"metadata": {"labels": {"a": "b"}}}),
        )
        .json();
    site.config("ConfigMap", "keyed", json!({"a": "1", "b": "2"}));
    site.config("ConfigMap", "noisy", json!({"a": "2"}));
    site.settle();
    assert_eq!(
        (keyed.restarts(), others.each_ref().map(Deployed::restarts)),
        (0, [0; 3])
    );
    site.config("ConfigMap", "keyed", json!({"a": "2", "b": "2"}));
    keyed.wait_for_restarts(1);
}

/// K5 and KQ3: absence is no error, optional or not.
#[test]
fn a_missing_object_blocks_no_admission_and_is_no_change() {
    let site = Site::restarting();
    site.config("ConfigMap", "settings", json!({"a": "1"}));
    let required = site.deploy("required", mounting_settings());
    let optional = site.deploy(
        "optional",
        mounting(json!({"secret": {"secretName": "later", "optional": true}})),
    );
    let early = site.deploy("early", mounting(json!({"configMap": {"name": "never"}})));
    plane()
        .api
        .delete(&site.config_path("ConfigMap", "settings"))
        .json();
    site.settle();
    site.config("ConfigMap", "settings", json!({"a": "1"}));
    site.config("Secret", "later", json!({"a": "1"}));
    site.settle();
    optional.wait_for_restarts(1);
    assert_eq!((required.restarts(), early.restarts()), (0, 0));
}

/// K5: any other failed read is an error.
#[test]
fn an_unreadable_object_denies_the_request_by_name() {
    let site = Site::restarting();
    let kubectl = |line: String| plane().kubectl(&line.split(' ').collect::<Vec<_>>()).ok();
    let namespace = &site.namespace;
    kubectl(format!("create serviceaccount limited -n {namespace}"));
    kubectl(format!(
        "create clusterrole {namespace} --verb=* --resource=namespaces,secrets,workloadpolicies,clusterworkloadpolicies"
    ));
    kubectl(format!(
        "create clusterrolebinding {namespace} --clusterrole={namespace} --serviceaccount={namespace}:limited"
    ));
    let policy = format!(
        "--policy={}",
        site.files.path().join("policy.json").display()
    );
    let limited = Fitout::in_cluster(
        &plane().kubeconfig_of(namespace, "limited"),
        &["--restart-on-change", &policy],
    );
    let mut object = support::deployment("web");
    object["spec"]["template"]["spec"] = mounting_settings();
    let answer = limited
        .webhook
        .post("/mutate", &support::review(namespace, &object, None))
        .json();
    let message = answer["response"]["status"]["message"].as_str().unwrap();
    assert!(
        message.contains("cannot read ConfigMap settings") && message.contains("forbidden"),
        "{message}"
    );
}

#[test]
fn a_restart_waits_until_new_pods_could_start() {
    let site = Site::restarting();
    site.config("ConfigMap", "settings", json!({"a": "1"}));
    site.config("Secret", "db", json!({"password": "1", "hint": "1"}));
    let from = |key: &str, optional: bool| json!({"name": key, "valueFrom": {"secretKeyRef": {"name": "db", "key": key, "optional": optional}}});
    let mut pod = mounting_settings();
    pod["containers"][0]["env"] = json!([from("password", false), from("hint", true)]);
    let web = site.deploy("web", pod);
    site.config("Secret", "db", json!({"hint": "1"}));
    wait_until("the warning", || {
        site.fitout()
            .log()
            .contains("new pods would lack an object or a key")
    });
    plane().api.delete(&site.config_path("Secret", "db")).json();
    site.config("ConfigMap", "settings", json!({"a": "2"}));
    site.settle();
    assert_eq!(web.restarts(), 0);
    site.config("Secret", "db", json!({"password": "1"}));
    web.wait_for_restarts(1);
}

/// KQ1: the part of an object that is no longer read goes.
#[test]
fn config_and_template_changed_together_roll_out_once() {
    let site = Site::restarting();
    site.config("ConfigMap", "settings", json!({"a": "1"}));
    site.config("Secret", "db", json!({"a": "1"}));
    let mut pod = mounting_settings();
    pod["containers"][0]["envFrom"] = json!([{"secretRef": {"name": "db"}}]);
    let web = site.deploy("web", pod);
    let parts = || web.digest().as_str().unwrap().split('.').count();
    assert_eq!(parts(), 2);
    site.config("ConfigMap", "settings", json!({"a": "2"}));
    plane()
        .api
        .patch(
            &web.0,
            &json!({"spec": {"template": {"spec": mounting_settings()}}}),
        )
        .json();
    site.settle();
    assert_eq!((web.restarts(), parts()), (1, 1));
}
