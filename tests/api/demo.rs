//! `make demo`: fitout behind a real API server. It is a test too, so that it stays true.

use support::{ControlPlane, Fitout, Output};

const POLICY: &str = "\
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: platform}
spec:
  defaults:
    security: {runAsUser: 1000}
    sidecars:
    - {name: log-shipper, image: example.com/shipper:1}
";

const SUMMARY: &str = concat!(
    r#"-o=jsonpath=pod: {.spec.template.spec.securityContext}{"\n"}"#,
    r#"{range .spec.template.spec.containers[*]}{.name}: {.image} {.securityContext}{"\n"}{end}"#,
);

fn say(text: &str) {
    println!("\n# {text}");
}

/// Runs kubectl as if typed.
fn kubectl(plane: &ControlPlane, line: &str) -> Output {
    let output = plane.kubectl(&line.split(' ').collect::<Vec<_>>());
    print!("$ kubectl {line}\n{}{}", output.stderr, output.stdout);
    output
}

fn stored(plane: &ControlPlane) -> String {
    let summary = plane
        .kubectl(&["get", "deployment/web", SUMMARY])
        .ok()
        .stdout;
    println!("Stored:");
    summary.lines().for_each(|line| println!("  {line}"));
    summary
}

#[test]
fn defaults_an_upgrade_and_a_rejection() {
    say("Starting etcd, kube-apiserver and fitout, with this policy:");
    print!("{POLICY}");
    let plane = &ControlPlane::start(&[]);
    let fitout = Fitout::with_policies(POLICY);
    support::wait_until("the default namespace", || {
        plane.api.get("/api/v1/namespaces/default").is_success()
    });
    let _webhooks = plane.register(&fitout, &["default"]);

    say("A plain Deployment comes back hardened, with its sidecar.");
    kubectl(plane, "create deployment web --image=example.com/web:1").ok();
    let created = stored(plane);
    assert!(created.contains(r#""runAsNonRoot":true"#) && created.contains("shipper:1"));

    say("The policy moves to shipper:2. An edit outside the pod template restarts nothing.");
    fitout.set_policies(&POLICY.replace("shipper:1", "shipper:2"));
    assert!(
        kubectl(plane, "label deployment web team=shop")
            .ok()
            .stderr
            .contains("waiting")
    );
    assert_eq!(stored(plane), created);

    say("The next rollout brings the new sidecar.");
    kubectl(plane, "rollout restart deployment web").ok();
    assert_eq!(stored(plane), created.replace("shipper:1", "shipper:2"));

    say("A container that takes the sidecar's name is rejected.");
    kubectl(
        plane,
        "create deployment impostor --image=example.com/log-shipper:1",
    )
    .fails_with(r#""log-shipper" is reserved by policy platform"#);
}
