//! What the API server makes of the chart.

use serde_json::json;
use support::ControlPlane;
use support::chart::render;

#[test]
fn with_every_option_the_api_server_accepts_it_under_pod_security_restricted() {
    let plane = ControlPlane::start(&[]);
    let labels = json!({"pod-security.kubernetes.io/warn": "restricted"});
    plane
        .create(
            "",
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "own", "labels": labels}}),
        )
        .json();
    let authority = rcgen::generate_simple_self_signed(["ca".into()])
        .unwrap()
        .cert
        .pem();
    for source in ["managed", "certManager", "existing"] {
        let on = json!({"enabled": true, "labels": {"release": "prometheus"}});
        let objects = render(json!({
            "image": {"digest": format!("sha256:{}", "0".repeat(64)), "pullSecrets": ["registry"]},
            "certificates": {"source": source, "existing": {"secret": "mine", "caBundle": authority}, "clientCAConfigMap": "clients"},
            "companions": {"namespaces": ["default"]},
            "restartOnChange": {"enabled": true},
            "priorityClassName": "system-cluster-critical",
            "tolerations": [{"operator": "Exists"}],
            "podLabels": {"team": "platform"},
            "podAnnotations": {"note": "yes"},
            "serviceMonitor": on,
            "alerts": on,
            "networkPolicy": {"enabled": true, "adminFrom": [{"namespaceSelector": {}}]},
        }));
        let (foreign, built_in): (Vec<_>, Vec<_>) = objects.into_iter().partition(|object| {
            ["cert-manager.io/v1", "monitoring.coreos.com/v1"]
                .iter()
                .any(|version| object["apiVersion"] == *version)
        });
        assert_eq!(foreign.len(), if source == "certManager" { 6 } else { 2 });
        let list = json!({"apiVersion": "v1", "kind": "List", "items": built_in});
        plane
            .kubectl_with(
                &[
                    "create",
                    "--dry-run=server",
                    "--validate=strict",
                    "--warnings-as-errors",
                    "-f",
                    "-",
                ],
                list,
            )
            .ok();
    }
}
