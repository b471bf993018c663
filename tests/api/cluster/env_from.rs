//! What the chart's rights let fitout know of a container's `envFrom`.

use serde_json::{Value, json};
use support::chart::chart;
use support::{deployment, eventually};

use super::install::{Install, NAMESPACE};

#[test]
fn the_keys_of_config_maps_are_read_and_those_of_secrets_only_with_the_right() {
    let install = Install::new(&[]);
    let plane = &install.plane;
    let [replica] = install.start();
    install.route_to(&replica);
    let env = json!([{"name": "REGION", "value": "eu"}, {"name": "TIER", "value": "web"}]);
    install.enforce(
        "platform",
        json!({"defaults": {"containers": [{"fill": {"env": env}}]}}),
    );
    for kind in [&["configmap"][..], &["secret", "generic"]] {
        plane
            .kubectl(&[&["create"], kind, &["own", "--from-literal=REGION=canary"]].concat())
            .ok();
    }
    let crowded = Value::from_iter((0..9000).map(|index| (format!("k{index}"), "")));
    plane
        .create(
            "default",
            &support::outsized::config_map("crowded", crowded),
        )
        .json();
    let wait_for = |field: &str, name: &str, filled: Value, warning: &str| {
        let mut workload = deployment("web");
        workload["spec"]["template"]["spec"]["containers"][0]["envFrom"] =
            json!([{field: {"name": name}}]);
        eventually(warning, || {
            let answer = plane.dry_run("default", &workload);
            let warnings = answer.warnings().join("\n");
            let is_right = warnings.contains(warning)
                && answer.json()["spec"]["template"]["spec"]["containers"][0]["env"] == filled;
            is_right.then_some(()).ok_or(warnings + &answer.body)
        });
    };

    wait_for(
        "configMapRef",
        "own",
        json!([env[1]]),
        "gets this variable from ConfigMap",
    );
    for (field, name) in [
        ("configMapRef", "crowded"),
        ("configMapRef", "to-come"),
        ("secretRef", "own"),
    ] {
        wait_for(
            field,
            name,
            env.clone(),
            "it overrides any value of this name",
        );
    }
    let rights = [
        "template",
        "fitout",
        &chart(),
        "-n",
        NAMESPACE,
        "--show-only=templates/rbac-pods.yaml",
        "--set=envFrom.readSecrets=true",
    ];
    plane
        .kubectl_with(&["apply", "-f", "-"], plane.helm(&rights).ok().stdout)
        .ok();
    wait_for(
        "secretRef",
        "own",
        json!([env[1]]),
        "gets this variable from Secret",
    );
    assert!(!replica.process.log().contains("canary"));
}
