//! Policies and namespaces in the cluster.

use serde_json::{Value, json};
use support::{Client, ControlPlane, deployment, eventually, review, wait_until};

use super::install::{Install, POLICIES, Replica};

fn policy(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "fitout.dev/v1alpha1", "kind": "ClusterWorkloadPolicy", "metadata": {"name": name}, "spec": spec})
}

fn user(id: u32) -> Value {
    json!({"defaults": {"security": {"runAsUser": id}}})
}

fn wait_for_user(plane: &ControlPlane, namespace: &str, id: Option<u32>) {
    eventually("the policy to be in force", || {
        let response = plane.dry_run(namespace, &deployment("web"));
        let found = response.is_success().then(|| {
            response.json()["spec"]["template"]["spec"]["securityContext"]["runAsUser"].take()
        });
        (found == Some(json!(id)))
            .then_some(())
            .ok_or(response.body)
    });
}

/// The status, once it is about the stored generation.
fn status(plane: &ControlPlane, name: &str) -> Value {
    eventually("the status", || {
        let mut stored = plane.api.get(&format!("{POLICIES}/{name}")).json();
        let is_current = stored["status"]["observedGeneration"] == stored["metadata"]["generation"];
        if is_current {
            Ok(stored["status"].take())
        } else {
            Err(stored)
        }
    })
}

pub fn ask(install: &Install, replica: &Replica, namespace: &str, workload: &Value) -> Value {
    let client = Client::https(replica.address, &install.secret("ca.crt"));
    client
        .post("/mutate", &review(namespace, workload, None))
        .json()["response"]
        .take()
}

#[test]
fn policies_and_namespace_labels_are_followed_across_a_restart_of_the_api_server() {
    let mut install = Install::new(&[]);
    let [replica] = install.start();
    install.route_to(&replica);
    let plane = &install.plane;
    let (shop, other) = (
        plane.labelled_namespace(json!({"team": "shop"})),
        plane.namespace(),
    );
    wait_for_user(plane, &shop, None);

    let mut spec = user(1111);
    spec["match"] = json!({"namespaceSelector": {"matchLabels": {"team": "shop"}}});
    plane
        .kubectl_with(&["apply", "-f", "-"], policy("platform", spec))
        .ok();
    let mut own = policy("platform", user(2222));
    own["kind"] = json!("WorkloadPolicy");
    plane.create(&other, &own).json();
    wait_for_user(plane, &shop, Some(1111));
    wait_for_user(plane, &other, Some(2222));
    plane
        .kubectl(&["label", "namespace", &other, "team=shop"])
        .ok();
    wait_for_user(plane, &other, Some(1111));

    plane
        .kubectl(&[
            "wait",
            "--for=condition=Ready",
            "fitout",
            "--all",
            "-n",
            &other,
            "--timeout=2m",
        ])
        .ok();
    let table = plane.kubectl(&["get", "cwp"]).ok().stdout;
    let words: Vec<Vec<_>> = table
        .lines()
        .map(|line| line.split_whitespace().take(3).collect())
        .collect();
    assert_eq!(
        words,
        [["NAME", "MODE", "READY"], ["platform", "Enforce", "True"]]
    );
    let explained = plane
        .kubectl(&["explain", "cwp.spec.match.onRequest"])
        .ok()
        .stdout;
    assert!(explained.contains("fitout.dev/use"), "{explained}");

    // The client is not strict, so only the webhook can catch this.
    let misspelt = policy(
        "misspelt",
        json!({"defaults": {"security": {"runAsUsr": 1}}}),
    );
    let output = plane.kubectl_with(&["apply", "--validate=false", "-f", "-"], misspelt);
    output.fails_with("denied the request: spec.defaults.security.runAsUsr: unknown field");

    install.plane.restart_apiserver();
    let plane = &install.plane;
    assert_eq!(replica.admin.get("/readyz").status, 200);
    wait_until("a change", || {
        plane
            .api
            .patch(
                &format!("{POLICIES}/platform"),
                &json!({"spec": user(3333)}),
            )
            .is_success()
    });
    wait_for_user(plane, &shop, Some(3333));
    assert_eq!(status(plane, "platform")["observedGeneration"], 2);
    plane.api.delete(&format!("{POLICIES}/platform")).json();
    wait_for_user(plane, &shop, None);
    wait_for_user(plane, &other, Some(2222));
}

#[test]
fn a_bad_policy_that_got_in_keeps_its_last_good_version_on_every_replica_and_stalls_no_other() {
    let install = Install::new(&["--set=policies.platform.defaults.security.runAsUser=1111"]);
    let plane = &install.plane;
    install.let_any_policy_in();
    let [first] = install.start();
    install.route_to(&first);
    install.wait_for_reason("platform", "InForce", "");

    let bad = json!({"defaults": {"security": {"runAsUser": 2222, "profil": "Restricted"}}});
    plane
        .api
        .patch(&format!("{POLICIES}/platform"), &json!({"spec": bad}))
        .json();
    plane.create("", &policy("never-good", bad)).json();
    let deep = policy("deep", json!({"x": "DEEP"})).to_string();
    let deep = deep.replace(
        "\"DEEP\"",
        &format!("{}1{}", r#"{"a":"#.repeat(200), "}".repeat(200)),
    );
    assert!(
        plane
            .api
            .send("POST", POLICIES, "application/json", deep)
            .is_success()
    );
    plane
        .create(
            "",
            &policy(
                "rules",
                json!({"rules": {"reservedContainerNames": ["istio-proxy"]}}),
            ),
        )
        .json();

    for (name, ready, reason, message) in [
        (
            "platform",
            "False",
            "LastGoodInForce",
            "spec.defaults.security.profil: unknown field",
        ),
        (
            "never-good",
            "False",
            "Invalid",
            "the policy is not in force",
        ),
        ("rules", "True", "InForce", ""),
    ] {
        let condition = status(plane, name)["conditions"][0].take();
        assert_eq!(
            [
                &condition["type"],
                &condition["status"],
                &condition["reason"]
            ],
            ["Ready", ready, reason]
        );
        assert!(
            condition["message"].as_str().unwrap().contains(message),
            "{condition}"
        );
    }
    let [later] = install.start();
    let patches = [&first, &later]
        .map(|replica| ask(&install, replica, "default", &deployment("web"))["patch"].take());
    assert!(patches[0].is_string() && patches[0] == patches[1]);
    assert!(later.has_metric("fitout_policies_invalid 3") && later.has_metric("fitout_policies 2"));

    plane
        .api
        .patch(
            &format!("{POLICIES}/platform"),
            &json!({"spec": {"defaults": {"security": {"profil": null}}}}),
        )
        .json();
    let mended = status(plane, "platform");
    assert_eq!(
        (&mended["conditions"][0]["status"], &mended["lastGoodSpec"]),
        (&json!("True"), &Value::Null)
    );
    wait_until("the mended policy", || {
        ask(&install, &later, "default", &deployment("web"))["patch"] != patches[0]
    });
}

#[test]
fn it_is_not_ready_before_the_first_sync_and_reads_live_what_its_caches_lack() {
    let mut install = Install::new(&[]);
    let grant = |install: &Install, verbs: Value| {
        let resources = ["namespaces", "clusterworkloadpolicies", "workloadpolicies"];
        let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/fitout";
        let mut stored = install.plane.api.get(role).json();
        let rules = stored["rules"].as_array_mut().unwrap().iter_mut();
        rules
            .filter(|rule| resources.iter().any(|name| rule["resources"][0] == *name))
            .for_each(|rule| rule["verbs"] = verbs.clone());
        install.plane.api.put(role, &stored).json();
    };
    let mut by_label = user(1111);
    by_label["match"] = json!({"namespaceSelector": {"matchLabels": {"team": "shop"}}});
    install
        .plane
        .create("", &policy("by-label", by_label))
        .json();
    grant(&install, json!(["get"]));
    let [replica] = install.spawn();
    wait_until("a complaint", || {
        replica
            .process
            .log()
            .contains("clusterworkloadpolicies.fitout.dev is forbidden")
    });
    let readiness = replica.admin.get("/readyz");
    assert_eq!(
        (readiness.status, &*readiness.body),
        (503, "waiting for the cluster's policies and namespaces\n")
    );
    wait_until("a certificate", || {
        replica.verifies_against(&install.secret("ca.crt"))
    });
    let client = Client::https(replica.address, &install.secret("ca.crt"));
    assert_eq!(
        client
            .post("/mutate", &review("default", &deployment("web"), None))
            .body,
        "the policies are not read yet\n"
    );
    grant(&install, json!(["get", "list", "watch"]));
    replica.wait_until_ready();

    // With its watches cut and no right to start new ones, the caches stay as they are.
    grant(&install, json!(["get"]));
    install.plane.restart_apiserver();
    wait_until("the watch to fail", || {
        replica.has_metric(r#"fitout_watch_synced{watch="namespaces"} 0"#)
    });
    let shop = install.plane.labelled_namespace(json!({"team": "shop"}));
    install
        .plane
        .create(
            "",
            &policy(
                "new",
                json!({"match": {"onRequest": true}, "defaults": {"spread": ["zone"]}}),
            ),
        )
        .json();
    let using = |name: &str| {
        let mut workload = deployment("web");
        workload["metadata"]["annotations"] = json!({"fitout.dev/use": name});
        ask(&install, &replica, &shop, &workload)
    };
    assert_eq!(using("new")["auditAnnotations"]["policies"], "by-label,new");
    for absent in ["absent", "../../x?y"] {
        assert!(
            using(absent)["status"]["message"]
                .as_str()
                .unwrap()
                .contains(&format!("policy {absent:?} does not exist"))
        );
    }
    grant(&install, json!(["list"]));
    eventually("a denial that names the failed read", || {
        let response = using("absent");
        let message = response["status"]["message"].as_str().unwrap_or_default();
        (message.starts_with("cannot read ") && message.contains("is forbidden"))
            .then_some(())
            .ok_or(response)
    });
}
