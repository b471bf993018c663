//! The chart and the image on a real cluster. Run by `make e2e`.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use fitout::cluster::issuing::{Certificate, Pair};
use serde_json::{Value, json};
use support::{Client, collection, deployment, eventually, run, wait_until};

use crate::cluster::{Cluster, RELEASE, busybox, tunnel};

const CONFIGURATIONS: &str = "mutatingwebhookconfigurations,validatingwebhookconfigurations";

fn platform(user: u32) -> Value {
    json!({"platform": {"defaults": {"security": {"runAsUser": user}}}})
}

fn sleeper(name: &str) -> Value {
    let mut workload = deployment(name);
    let pod = &mut workload["spec"]["template"]["spec"];
    pod["containers"] = json!([{"name": "app", "image": busybox(), "command": ["sleep", "3600"]}]);
    pod["terminationGracePeriodSeconds"] = json!(0);
    workload
}

fn rollout(namespace: &str, name: &str) {
    Cluster::get()
        .kubectl(&[
            "rollout",
            "status",
            "-n",
            namespace,
            "deployment",
            name,
            "--timeout=2m",
        ])
        .ok();
}

fn user_of(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]["securityContext"]["runAsUser"]
}

fn wait_for_user(namespace: &str, user: u32) {
    let ready = [
        "wait",
        "cwp/platform",
        "--for=condition=Ready",
        "--timeout=2m",
    ];
    Cluster::get().kubectl(&ready).ok();
    eventually("the policy to be in force", || {
        let create = [
            "create",
            "-n",
            namespace,
            "--dry-run=server",
            "-o",
            "json",
            "-f",
            "-",
        ];
        let output = Cluster::get().kubectl_with(&create, deployment("probe"));
        let admitted = serde_json::from_str(&output.stdout).unwrap_or_default();
        (user_of(&admitted) == user)
            .then_some(())
            .ok_or(output.stderr + &output.stdout)
    });
}

fn certificates(encoded: &Value) -> Vec<Certificate> {
    let pem = BASE64_STANDARD
        .decode(encoded.as_str().expect("it is set"))
        .expect("it is base64");
    Certificate::parse_all(&pem).expect("it is PEM")
}

/// The bundle and the leaf.
fn shared_certificates() -> (Vec<Certificate>, Certificate) {
    let secret = Cluster::get()
        .kubectl(&["get", "secret", "fitout-tls", "-n", RELEASE, "-o", "json"])
        .json();
    (
        certificates(&secret["data"]["ca.crt"]),
        certificates(&secret["data"]["tls.crt"]).remove(0),
    )
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn a_pod_gets_its_defaults_and_the_cluster_survives_an_outage_and_an_uninstall() {
    let cluster = Cluster::get();
    let namespace = cluster.namespace("shop");
    let kubectl = |args: &[&str]| cluster.kubectl(&[&["-n", &namespace], args].concat());
    let mut policies = platform(4321);
    let defaults = &mut policies["platform"]["defaults"];
    defaults["sidecars"] =
        json!([{"name": "shipper", "image": busybox(), "command": ["sleep", "3600"]}]);
    defaults["certificates"] = json!({"mountPath": "/certs", "server": [{"secret": "web-tls", "type": "kubernetes.io/tls"}]});
    let release = cluster.install(json!({"policies": policies}));

    let pair = Pair::new_authority("web", Duration::from_hours(1), jiff::Timestamp::now())
        .expect("a certificate");
    let data = json!({"tls.crt": pair.chain_pem, "tls.key": pair.key_pem});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "web-tls"}, "stringData": data});
    wait_for_user(&namespace, 4321);
    for object in [secret, sleeper("web")] {
        cluster
            .kubectl_with(&["create", "-n", &namespace, "-f", "-"], object)
            .ok();
    }
    rollout(&namespace, "web");
    for container in ["app", "shipper"] {
        let shell = [
            "exec",
            "deployment/web",
            "-c",
            container,
            "--",
            "sh",
            "-c",
            "id -u; cat /certs/public.crt",
        ];
        assert_eq!(
            kubectl(&shell).ok().stdout,
            format!("4321\n{}", pair.chain_pem)
        );
    }

    let scale_fitout = |replicas| {
        cluster
            .kubectl(&["scale", "-n", RELEASE, "deployment", RELEASE, replicas])
            .ok()
    };
    scale_fitout("--replicas=0");
    wait_until("the replicas to go", || {
        cluster
            .kubectl(&["get", "pods", "-n", RELEASE, "-o", "name"])
            .ok()
            .stdout
            .is_empty()
    });
    let create_in = |namespace| {
        cluster.kubectl_with(
            &["create", "-n", namespace, "--dry-run=server", "-f", "-"],
            deployment("new"),
        )
    };
    create_in(&namespace).fails_with(r#"failed calling webhook "deployment.mutate.fitout.dev""#);
    create_in("kube-system").ok();
    kubectl(&["scale", "deployment", "web", "--replicas=2"]).ok();
    rollout(&namespace, "web");
    assert_eq!(
        kubectl(&["get", "deployment", "web", "-o", "json"]).json()["status"]["readyReplicas"],
        2
    );
    cluster
        .kubectl(&["rollout", "restart", "-n", RELEASE, "deployment", RELEASE])
        .ok();
    scale_fitout("--replicas=2");
    wait_for_user(&namespace, 4321);

    release.uninstall();
    assert!(
        !cluster
            .kubectl(&["get", CONFIGURATIONS, "-o", "name"])
            .ok()
            .stdout
            .contains("fitout")
    );
    cluster
        .kubectl(&["get", "clusterworkloadpolicy", "platform"])
        .ok();
    wait_until("creates to pass", || create_in(&namespace).code == Some(0));
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn three_replicas_started_together_agree_on_one_authority_and_outlive_an_api_server_restart() {
    let cluster = Cluster::get();
    let namespace = cluster.namespace("shop");
    let release = cluster.install(json!({"replicas": 3, "policies": platform(1111)}));
    wait_for_user(&namespace, 1111);

    let (bundle, _) = shared_certificates();
    assert_eq!(bundle.len(), 1);
    let configurations = cluster
        .kubectl(&["get", CONFIGURATIONS, "zzz-fitout", "-o", "json"])
        .json();
    let webhooks = configurations["items"]
        .as_array()
        .into_iter()
        .flatten()
        .flat_map(|item| item["webhooks"].as_array())
        .flatten();
    let published: Vec<_> = webhooks
        .map(|webhook| certificates(&webhook["clientConfig"]["caBundle"]))
        .collect();
    assert!(published.len() > 3 && published.iter().all(|one| *one == bundle));
    let authority = cluster.home.write("ca.crt", bundle[0].pem());
    let pods = cluster
        .kubectl(&["get", "pods", "-n", RELEASE, "-o", "name"])
        .ok()
        .stdout;
    assert_eq!(pods.lines().count(), 3);
    for pod in pods.lines() {
        let (_forward, address) = tunnel(&[
            "port-forward",
            "-n",
            RELEASE,
            pod,
            "--address=127.0.0.1",
            ":8443",
        ]);
        let mut curl = Command::new("curl");
        curl.args([
            "-sS",
            "--noproxy",
            "*",
            "--connect-to",
            &format!("::{address}"),
            "https://fitout.fitout.svc/",
        ]);
        assert!(
            run(curl.arg("--cacert").arg(&authority), "")
                .ok()
                .stdout
                .contains("AdmissionReview")
        );
    }
    assert_eq!(release.logs().matches("wrote the certificates").count(), 1);

    let restart = std::env::var("E2E_RESTART_APISERVER").expect("scripts/e2e sets it");
    run(
        Command::new("sh")
            .args(["-c", &restart])
            .current_dir(support::ROOT),
        "",
    )
    .ok();
    let change = json!({"spec": platform(2222)["platform"]}).to_string();
    wait_until("the API server to be back", || {
        cluster
            .kubectl(&[
                "patch",
                "clusterworkloadpolicy",
                "platform",
                "--type=merge",
                "-p",
                &change,
            ])
            .code
            == Some(0)
    });
    wait_for_user(&namespace, 2222);
    cluster
        .kubectl(&[
            "wait",
            "cwp/platform",
            "--for=jsonpath={.status.observedGeneration}=2",
            "--timeout=2m",
        ])
        .ok();
    let restarts = [
        "get",
        "pods",
        "-n",
        RELEASE,
        "-o",
        "jsonpath={..restartCount}",
    ];
    assert_eq!(cluster.kubectl(&restarts).ok().stdout, "0 0 0");
}

/// Sets the flag when dropped, so that a failed assertion also ends the stream.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
#[ignore = "needs a cluster: make e2e"]
fn a_stream_of_creates_never_fails_through_a_restart_an_upgrade_a_renewal_and_a_rotation() {
    let cluster = Cluster::get();
    let namespace = cluster.namespace("stream");
    let mut values = json!({"policies": platform(1111), "certificates": {"lifetime": "50s", "caLifetime": "80s"}});
    let release = cluster.install(values.clone());
    let (first_bundle, first_leaf) = shared_certificates();
    wait_for_user(&namespace, 1111);
    let (_proxy, address) = tunnel(&["proxy", "--port=0"]);
    let (api, stop) = (Client::http(address), AtomicBool::new(false));

    let create_until_stopped = || {
        let mut outcomes = Vec::new();
        while !stop.load(Ordering::Relaxed) {
            let mut workload = deployment(&format!("web-{}", outcomes.len()));
            workload["spec"]["replicas"] = json!(0);
            // One in ten is stored; the others take the same path through both webhooks.
            let query = if outcomes.len() % 10 == 0 {
                ""
            } else {
                "?dryRun=All"
            };
            let response = api.post(&(collection(&namespace, &workload) + query), &workload);
            let is_defaulted = response.is_success() && user_of(&response.json()) == 1111;
            outcomes.push((!is_defaulted).then_some(response.body));
            std::thread::sleep(Duration::from_millis(25));
        }
        outcomes
    };
    let outcomes = std::thread::scope(|scope| {
        let (stream, stop) = (scope.spawn(create_until_stopped), Stop(&stop));
        cluster
            .kubectl(&["rollout", "restart", "-n", RELEASE, "deployment", RELEASE])
            .ok();
        rollout(RELEASE, RELEASE);
        values["podAnnotations"] = json!({"upgraded": "yes"});
        release.upgrade(values);
        wait_until("a new leaf", || shared_certificates().1 != first_leaf);
        wait_until("the old authority to go", || {
            !shared_certificates().0.contains(&first_bundle[0])
        });
        // Pooled connections would hide a certificate that does not verify; new replicas end them.
        cluster
            .kubectl(&["rollout", "restart", "-n", RELEASE, "deployment", RELEASE])
            .ok();
        rollout(RELEASE, RELEASE);
        drop(stop);
        stream.join().expect("the stream does not panic")
    });
    let failures: BTreeSet<_> = outcomes.iter().flatten().collect();
    assert!(
        failures.is_empty(),
        "of {} creates: {failures:#?}",
        outcomes.len()
    );
    assert!(
        outcomes.len() > 100,
        "only {} creates were made",
        outcomes.len()
    );
    println!("{} creates, no failure", outcomes.len());
}
