//! The leader's entries in the chart's webhook configurations.

use serde_json::{Value, json};
use support::chart::chart;
use support::rules::policy;
use support::{
    Clients, ControlPlane, Fitout, Response, Scratch, deployment, eventually, wait_until,
};

use super::install::{CONFIGURATIONS, Install, NAMESPACE};
use super::tenant::{ALLOWED, FORBIDDEN, running};

const REGISTRIES: &str = "images.allowedRegistries";

fn registries() -> Value {
    json!({"rules": {"images": {"allowedRegistries": ["example.com"]}}})
}

fn create_forbidden(plane: &ControlPlane, namespace: &str, kind: &str) -> Response {
    plane.dry_run(namespace, &running(kind, "miner", FORBIDDEN))
}

#[track_caller]
fn wait_for_denial(plane: &ControlPlane, namespace: &str, kind: &str) {
    eventually("a denial", || {
        let body = create_forbidden(plane, namespace, kind).body;
        body.contains(REGISTRIES).then_some(()).ok_or(body)
    });
}

/// A copy of the chart whose webhooks call a local address, since no Service works here.
fn routed_chart(address: std::net::SocketAddr, edit: impl Fn(String) -> String) -> Scratch {
    let copy = Scratch::new();
    let source = format!("{}/.", chart());
    support::run(
        std::process::Command::new("cp")
            .args(["-R", &source])
            .arg(copy.path()),
        "",
    )
    .ok();
    let webhooks = std::fs::read_to_string(copy.path().join("templates/webhooks.yaml"))
        .expect("the chart has webhooks");
    let service = webhooks
        .lines()
        .find(|line| line.starts_with("  service:"))
        .expect("they name a Service");
    let url = format!("  url: https://{address}/{{{{ index . 1 }}}}");
    copy.write(
        "templates/webhooks.yaml",
        edit(webhooks.replace(service, &url)),
    );
    copy
}

/// Gives the chart's entries the failure policy that they had in 0.1.0.
fn failing_closed(webhooks: String) -> String {
    webhooks.replace("{{ $failurePolicy }}", "Fail")
}

fn upgrade(plane: &ControlPlane, chart: &Scratch, flags: &[&str]) {
    let path = chart.path().to_string_lossy();
    plane
        .helm(&[&["upgrade", "fitout", &path, "-n", NAMESPACE], flags].concat())
        .ok();
}

#[test]
fn registration_follows_the_policies_from_the_first_install_to_the_uninstall() {
    let install = Install::new(&[]);
    let plane = &install.plane;
    let [own, other] = [(); 2].map(|()| plane.namespace());
    plane.dry_run(&own, &deployment("web")).json();

    // The Service has no endpoints, so the API server cannot reach this replica.
    let [replica] = install.start();
    let mut local = policy("local", registries());
    local["kind"] = json!("WorkloadPolicy");
    plane.create(&own, &local).json();
    let for_jobs = json!({"match": {"kinds": ["Job"]}, "rules": registries()["rules"]});
    plane.create("", &policy("jobs", for_jobs)).json();
    install.wait_for_reason("jobs", "NotRegistered", "has not reached fitout");
    plane.dry_run(&own, &deployment("web")).json();

    let chart = routed_chart(replica.address, |webhooks| webhooks);
    upgrade(plane, &chart, &[]);
    install.wait_for_reason("jobs", "InForce", "");
    wait_for_denial(plane, &other, "Job");
    wait_for_denial(plane, &own, "Pod");
    let called_for_pods = || {
        replica
            .admin
            .get("/metrics")
            .body
            .lines()
            .filter(|line| line.contains(r#""Pod""#))
            .collect::<String>()
    };
    let before = called_for_pods();
    create_forbidden(plane, &other, "Pod").json();
    assert!(!before.is_empty() && called_for_pods() == before);

    let entries = || CONFIGURATIONS.map(|path| plane.api.get(path).json()["webhooks"].take());
    let writes = || {
        replica
            .process
            .log()
            .matches("registered the webhooks")
            .count()
    };
    // Now that the leader's entries fail closed, an upgrade has the chart's do so too.
    let written = writes();
    upgrade(plane, &chart, &[]);
    let before = (entries(), written);
    assert!(before.0.iter().all(|all| all[0]["failurePolicy"] == "Fail"));
    for mode in Clients::helm_modes() {
        upgrade(plane, &chart, mode);
        assert_eq!((entries(), writes()), before, "{mode:?}");
    }
    upgrade(
        plane,
        &chart,
        &[&format!("--set=webhook.excludedNamespaces={{{own}}}")],
    );
    wait_until("the namespace to be left out", || {
        create_forbidden(plane, &own, "Pod").is_success()
    });
    eventually("its policy to say so", || {
        let shown = plane
            .kubectl(&["get", "wp", "-n", &own, "-o", "wide"])
            .stdout;
        shown
            .contains(&format!("leave namespace {own} out"))
            .then_some(())
            .ok_or(shown)
    });

    for path in CONFIGURATIONS {
        plane.api.delete(path).json();
    }
    install.wait_for_reason("jobs", "NotRegistered", "does not exist; helm upgrade");
    create_forbidden(plane, &other, "Job").json();
    upgrade(plane, &chart, &[]);
    install.wait_for_reason("jobs", "InForce", "");
    wait_for_denial(plane, &other, "Job");

    let annotating = json!({"template": {"metadata": {"annotations": {"added": "yes"}}}});
    install.enforce(
        "agents",
        json!({"match": {"kinds": ["DaemonSet"]}, "defaults": annotating}),
    );
    let agent = plane.create(&other, &running("DaemonSet", "agent", ALLOWED));
    assert!(agent.body.contains("added"), "{}", agent.body);
    plane.kubectl(&["delete", "cwp", "jobs", "agents"]).ok();
    wait_until("DaemonSets to be registered no more", || {
        !entries()[0].to_string().contains(r#""daemonset.mutate"#)
    });
    let rolled = plane.kubectl(&[
        "set",
        "image",
        "-n",
        &other,
        "ds/agent",
        "app=example.com/app:2",
        "-o",
        "json",
    ]);
    assert!(rolled.json()["spec"]["template"]["metadata"]["annotations"].is_null());
    wait_until("Jobs to be registered no more", || {
        let validating = &entries()[1];
        let mut all = validating.as_array().unwrap().iter();
        let jobs = all
            .find(|entry| entry["name"] == "job.validate.fitout.dev")
            .unwrap();
        jobs["namespaceSelector"]["matchExpressions"][0]["values"] == json!([own])
    });
    plane.helm(&["uninstall", "fitout", "-n", NAMESPACE]).ok();
    assert!(
        CONFIGURATIONS
            .iter()
            .all(|path| !plane.api.get(path).is_success())
    );
}

#[test]
fn replicas_that_register_nothing_are_still_called_after_an_upgrade_and_given_certificates_are_followed()
 {
    let install = Install::new(&[]);
    let plane = &install.plane;
    plane.create("", &policy("images", registries())).json();
    let older = Fitout::in_cluster(&install.kubeconfig, &[]);
    let given = |chart: &Scratch, bundle: &str| {
        let certificates =
            json!({"source": "existing", "existing": {"secret": "mine", "caBundle": bundle}});
        let values = chart.write(
            "given.json",
            json!({"certificates": certificates}).to_string(),
        );
        upgrade(plane, chart, &[&format!("--values={}", values.display())]);
    };
    given(
        &routed_chart(older.webhook.address, failing_closed),
        &older.authority,
    );
    wait_for_denial(plane, "default", "Deployment");

    let chart = routed_chart(older.webhook.address, |webhooks| webhooks);
    given(&chart, &older.authority);
    let is_denied = |kind| {
        create_forbidden(plane, "default", kind)
            .body
            .contains(REGISTRIES)
    };
    assert!(is_denied("Deployment") && is_denied("CronJob"));

    // This one has a Lease of its own, so that it leads while the older one answers.
    plane
        .kubectl(&[
            "create",
            "rolebinding",
            "all",
            "-n",
            NAMESPACE,
            "--clusterrole=cluster-admin",
            "--serviceaccount=fitout:fitout",
        ])
        .ok();
    let flags = ["--webhook-configuration=zzz-fitout", "--lease=newer"];
    let _newer = Fitout::in_cluster(&install.kubeconfig, &flags);
    wait_until("Pods to be registered", || {
        assert!(is_denied("Deployment"));
        is_denied("Pod")
    });

    let second = rcgen::generate_simple_self_signed(["ca".into()])
        .unwrap()
        .cert
        .pem();
    let bundle = format!("{}{second}", older.authority);
    given(&chart, &bundle);
    wait_until("every entry to have the new bundle", || {
        install.bundles() == [bundle.clone()]
    });
}

#[test]
fn an_upgrade_fails_closed_if_the_release_before_it_did_and_only_then() {
    let install = Install::new(&[]);
    let plane = &install.plane;
    let upgrade_to_todays = |flags: &[&str]| {
        plane
            .helm(&[&["upgrade", "fitout", &chart(), "-n", NAMESPACE], flags].concat())
            .ok();
        CONFIGURATIONS.map(|path| plane.api.get(path).json()["webhooks"][0]["failurePolicy"].take())
    };
    // No replica has ever answered, so this is still a first install.
    assert_eq!(upgrade_to_todays(&[]), ["Ignore"; 2]);

    let older = Fitout::in_cluster(&install.kubeconfig, &["--lease=older"]);
    upgrade(
        plane,
        &routed_chart(older.webhook.address, failing_closed),
        &[],
    );
    assert_eq!(upgrade_to_todays(&[]), ["Fail"; 2]);

    // The Service has no endpoints, so the leader's probe fails, and its entries must not fail open meanwhile.
    let [_leader] = install.start();
    wait_until("the leader's entries", || {
        CONFIGURATIONS
            .iter()
            .all(|path| plane.api.get(path).body.contains("probe."))
    });
    wait_until("a write to fail at the leader's entry", || {
        let answer = plane.dry_run("default", &deployment("web"));
        answer
            .body
            .contains(r#"failed calling webhook \"deployment.mutate.fitout.dev"#)
    });
    assert_eq!(
        upgrade_to_todays(&["--set=webhook.failurePolicy=Ignore"]),
        ["Ignore"; 2]
    );
}
