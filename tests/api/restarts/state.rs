//! Restarts follow from state: across downtime, replicas, policy changes and a lost key.

use super::*;

#[test]
fn a_change_made_while_fitout_was_down_is_caught_and_nothing_else() {
    let mut site = Site::restarting();
    site.config("ConfigMap", "settings", json!({"a": "1"}));
    site.config("Secret", "db", json!({"a": "1"}));
    let changed = site.deploy("changed", mounting_settings());
    let steady = site.deploy("steady", mounting(json!({"secret": {"secretName": "db"}})));
    site.stop();
    let unstamped = site.deploy("unstamped", mounting_settings());
    site.config("ConfigMap", "settings", json!({"a": "2"}));
    site.start();
    changed.wait_for_restarts(1);
    site.settle();
    assert_eq!(
        [changed, steady, unstamped].map(|workload| workload.restarts()),
        [1, 0, 0]
    );
}

#[test]
fn a_policy_change_restarts_nothing_and_a_restart_brings_no_waiting_default() {
    let mut site =
        Site::new(json!({"restartOnChange": {"minInterval": "0s", "ignore": ["settings"]}}));
    site.config("ConfigMap", "settings", json!({"a": "1"}));
    let web = site.deploy("web", mounting_settings());
    let pod = web.get()["spec"]["template"]["spec"].clone();
    site.stop();
    site.write_policy(
        json!({"restartOnChange": {"minInterval": "0s"}, "security": {"runAsUser": 1000}}),
    );
    site.start();
    site.settle();
    assert_eq!(web.restarts(), 0);
    site.config("ConfigMap", "settings", json!({"a": "2"}));
    web.wait_for_restarts(1);
    assert_eq!(web.get()["spec"]["template"]["spec"], pod);
}

#[test]
fn the_least_interval_holds_across_a_change_of_leader() {
    let mut site = Site::new(json!({"restartOnChange": {"minInterval": "1h"}}));
    site.config("ConfigMap", "settings", json!({"a": "1"}));
    let web = site.deploy("web", mounting_settings());
    site.config("ConfigMap", "settings", json!({"a": "2"}));
    web.wait_for_restarts(1);
    site.stop();
    site.config("ConfigMap", "settings", json!({"a": "3"}));
    site.start();
    site.settle();
    assert_eq!(web.restarts(), 1);
    site.write_policy(json!({"restartOnChange": {"minInterval": "0s"}}));
    web.wait_for_restarts(2);
}

#[test]
fn replicas_share_a_key_that_heals_and_whose_loss_restarts_nothing() {
    let mut site = Site::restarting();
    site.config("ConfigMap", "settings", json!({"a": "1"}));
    let web = site.deploy("web", mounting_settings());
    let key = site.config_path("Secret", "fitout-digest-key");
    let original = plane().api.get(&key).json()["data"].clone();
    plane().api.delete(&key).json();
    wait_until("the key to come back", || {
        plane().api.get(&key).is_success()
    });
    assert_eq!(plane().api.get(&key).json()["data"], original);

    site.stop();
    plane().api.delete(&key).json();
    site.start();
    // A workload stamped under the new key shows that the new leader has seen the old ones.
    site.config("ConfigMap", "probe", json!({"a": "1"}));
    let probe = site.deploy("zzz", mounting(json!({"configMap": {"name": "probe"}})));
    site.config("ConfigMap", "probe", json!({"a": "2"}));
    probe.wait_for_restarts(1);
    assert_eq!(web.restarts(), 0);
    site.config("ConfigMap", "settings", json!({"a": "2"}));
    web.wait_for_restarts(1);

    let stamp = |fitout: &Fitout| {
        let mut object = support::deployment("new");
        object["spec"]["template"]["spec"] = mounting_settings();
        fitout
            .webhook
            .post("/mutate", &support::review(&site.namespace, &object, None))
            .json()["response"]["patch"]
            .clone()
    };
    assert!(stamp(site.fitout()).is_string());
    assert_eq!(stamp(&site.replica()), stamp(site.fitout()));
}
