//! `helm upgrade` and `helm rollback`, in each apply mode.

use support::{Clients, Scratch};

use super::stage::*;

fn releases_keep_the_promises(mode: &[&str]) {
    let stage = Stage::new(&version(1));
    let chart = Scratch::new();
    chart.write("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    let helm = |args: &[&str]| {
        stage
            .plane
            .helm(&[args, &["-n", &stage.namespace], mode].concat())
            .ok()
    };
    let upgrade = |manifest: &fitout::json::Json| {
        chart.write("templates/web.yaml", manifest.to_string());
        helm(&[
            "upgrade",
            "--install",
            "web",
            chart.path().to_str().expect("a UTF-8 path"),
        ]);
    };
    let first = with(
        &web(),
        "spec template metadata annotations",
        "{checksum: a}",
    );
    upgrade(&first);
    let installed = stage.template();
    assert_eq!(installed, stage.fresh(&first));

    stage.fitout.set_policies(&version(2));
    upgrade(&with(&first, "spec replicas", "2"));
    assert_eq!(stage.template(), installed);

    // Without the chart's annotations, a client-side upgrade drops the record too.
    let second = with(
        &web(),
        &format!("{APP} env"),
        "[{name: REGION, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]",
    );
    upgrade(&second);
    assert_eq!(stage.template(), stage.fresh(&second));

    stage.fitout.set_policies(&version(3));
    helm(&["rollback", "web", "1"]);
    assert_eq!(stage.template(), stage.fresh(&first));

    stage.fitout.set_policies("");
    helm(&["rollback", "web", "3"]);
    assert_eq!(stage.template(), stage.fresh(&second));
    assert_eq!(names(stage.pod().get("containers")), ["app"]);
}

#[test]
fn upgrades_and_rollbacks_keep_the_promises() {
    for mode in Clients::helm_modes() {
        releases_keep_the_promises(mode);
    }
}
