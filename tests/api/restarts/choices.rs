//! `only`, `also` and Reloader's annotations, and workloads from before the policy.

use super::*;

fn annotate(path: &str, key: &str, value: &str) {
    let patch = json!({"metadata": {"annotations": {key: value}}});
    plane().api.patch(path, &patch).json();
}

fn reading(names: &[&str]) -> Value {
    let sources = names
        .iter()
        .map(|name| json!({"configMapRef": {"name": name}}));
    app(json!({"envFrom": Vec::from_iter(sources)}))
}

#[test]
fn only_narrows_and_also_widens_even_while_fitout_is_down() {
    let settings =
        json!({"minInterval": "0s", "only": [SENTINEL, "db"], "also": [{"secret": "unread"}]});
    let mut site = Site::new(json!({"restartOnChange": settings}));
    site.config("ConfigMap", "db", json!({"a": "1"}));
    site.config("ConfigMap", "other", json!({"a": "1"}));
    let web = site.deploy("web", reading(&["db", "other"]));
    site.config("ConfigMap", "other", json!({"a": "2"}));
    site.settle();
    assert_eq!(web.restarts(), 0);
    site.config("ConfigMap", "db", json!({"a": "2"}));
    web.wait_for_restarts(1);
    site.config("Secret", "unread", json!({"a": "1"}));
    web.wait_for_restarts(2);
    site.stop();
    site.config("Secret", "unread", json!({"a": "2"}));
    site.start();
    web.wait_for_restarts(3);
}

#[test]
fn workloads_from_before_the_policy_restart_on_their_first_change() {
    let mut site = Site::restarting();
    site.config("ConfigMap", "settings", json!({"a": "1"}));
    site.stop();
    let web = site.deploy("web", mounting_settings());
    let early = site.deploy("early", reading(&["later"]));
    let pod = web.get()["spec"]["template"]["spec"].clone();
    site.write_policy(json!({"restartOnChange": {"minInterval": "0s"}, "security": {}}));
    site.start();
    site.settle();
    assert_eq!((web.restarts(), early.restarts()), (0, 0));
    site.config("ConfigMap", "settings", json!({"a": "2"}));
    site.config("ConfigMap", "later", json!({"a": "1"}));
    web.wait_for_restarts(1);
    early.wait_for_restarts(1);
    assert!(web.digest().is_string());
    assert_eq!(web.get()["spec"]["template"]["spec"], pod);
}

#[test]
fn reloaders_annotations_choose_on_workloads_and_on_objects() {
    let settings = json!({"minInterval": "0s", "only": [SENTINEL], "reloaderAnnotations": true});
    let site = Site::new(json!({"restartOnChange": settings}));
    let set = |name: &str, value: &str| {
        let patch = json!({"data": {"a": value}});
        plane()
            .api
            .patch(&site.config_path("ConfigMap", name), &patch)
            .json();
    };
    let read = ["plain", "marked", "ignored"];
    for name in read.into_iter().chain(["unread"]) {
        site.config("ConfigMap", name, json!({"a": "1"}));
    }
    for (name, key) in [("marked", "match"), ("ignored", "ignore")] {
        let key = format!("reloader.stakater.com/{key}");
        annotate(&site.config_path("ConfigMap", name), &key, "true");
    }
    let workloads = [
        ("auto", "reloader.stakater.com/auto", "true"),
        ("search", "reloader.stakater.com/search", "true"),
        (
            "named",
            "configmap.reloader.stakater.com/reload",
            "unread,ign.*",
        ),
        ("none", "example.com/other", "true"),
    ]
    .map(|(name, key, value)| {
        // An annotation counts as a generation of a Deployment, but not of a StatefulSet.
        let workload = site.create("StatefulSet", name, reading(&read));
        annotate(&workload.0, key, value);
        workload
    });
    // This StatefulSet's restart shows that the leader has seen all before it.
    site.config("ConfigMap", "probe", json!({"a": "1"}));
    let mut probe = support::deployment("probe");
    let annotations = json!({"reloader.stakater.com/auto": "true"});
    let pod = reading(&["probe"]);
    let patch = json!({"kind": "StatefulSet", "metadata": {"annotations": annotations}, "spec": {"template": {"spec": pod}}});
    json_patch::merge(&mut probe, &patch);
    plane().create(&site.namespace, &probe).json();
    set("probe", "2");
    Deployed(format!("{}/probe", collection(&site.namespace, &probe))).wait_for_restarts(1);

    for (name, expected) in [
        ("ignored", [0, 0, 0, 0]),
        ("plain", [1, 0, 0, 0]),
        ("marked", [2, 1, 0, 0]),
        ("unread", [2, 1, 1, 0]),
    ] {
        set(name, "2");
        site.settle();
        for (workload, count) in workloads.iter().zip(expected) {
            workload.wait_for_restarts(count);
        }
    }
}

#[test]
fn a_workload_that_the_webhook_is_never_sent_is_not_restarted() {
    let mut site = Site::restarting();
    site.stop();
    let own = std::fs::read_to_string(site.files.path().join("policy.json")).unwrap();
    let for_system = own.replace(&site.namespace, "kube-system");
    site.files
        .write("policy.json", format!("{own}\n---\n{for_system}"));
    let namespace = std::mem::replace(&mut site.namespace, "kube-system".into());
    site.config("ConfigMap", "settings", json!({"a": "1"}));
    let (system, settings) = (
        site.deploy("dns", mounting_settings()),
        site.config_path("ConfigMap", "settings"),
    );
    site.namespace = namespace;
    site.start();
    site.settle();
    plane()
        .api
        .patch(&settings, &json!({"data": {"a": "2"}}))
        .json();
    site.settle();
    site.settle();
    assert_eq!(system.restarts(), 0);
}
