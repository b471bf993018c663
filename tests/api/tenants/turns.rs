//! Namespaces take turns at the leader's work.

use support::outsized::{config_map, reading};
use support::wait_until;

use super::*;

#[test]
fn a_restart_does_not_wait_for_another_namespaces_queue() {
    let plane = &plane_with(json!({"defaults": {"restartOnChange": {"minInterval": "0s"}}}));
    let [busy, quiet] = [(); 2].map(|()| plane.namespace());
    let fitout = Fitout::in_cluster(&plane.kubeconfig, &["--restart-on-change"]);
    let _webhooks = plane.register(&fitout, &[&busy, &quiet]);
    for (namespace, count) in [(&busy, 40), (&quiet, 1)] {
        plane
            .create(namespace, &config_map("settings", json!({"n": "0"})))
            .json();
        for index in 0..count {
            let workload = reading(&format!("web-{index}"), ["settings".into()].into_iter());
            plane.create(namespace, &workload).json();
        }
    }
    let change = |namespace: &str| {
        let path = format!("/api/v1/namespaces/{namespace}/configmaps/settings");
        plane.api.patch(&path, &json!({"data": {"n": "1"}})).json();
    };
    let queued = || metric(&fitout, "fitout_restarts_queued").expect("the metric exists");
    assert_eq!(queued(), 0);

    change(&busy);
    wait_until("a queue", || queued() > 30);
    change(&quiet);
    let path = format!("/apis/apps/v1/namespaces/{quiet}/deployments/web-0");
    wait_until("the restart", || {
        plane.api.get(&path).json()["metadata"]["generation"] == 2
    });
    assert!(queued() > 10, "only {} were left", queued());
}
