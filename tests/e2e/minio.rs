//! A real MinIO, from the example's policy and stub, under the chart's own rights.

use std::process::Command;

use serde_json::{Value, json};
use support::{Output, ROOT, Scratch, eventually, run, tool};

use crate::cluster::{Cluster, Namespace, load_image};
use crate::volumes::Volumes;

const IMAGE: &str = "localhost/minio:e2e";
const USER: &str = "tester";
const PASSWORD: &str = "only-for-this-test";
const SERVERS: usize = 4;

struct Tenant<'a> {
    namespace: &'a Namespace,
}

impl Tenant<'_> {
    fn kubectl(&self, command: &str, input: impl ToString) -> Output {
        self.namespace.kubectl_with(command, input)
    }

    /// Retries a command until it succeeds, and gives its output.
    fn until_done(&self, command: &str, input: &str) -> String {
        eventually(command, || {
            let output = self.kubectl(command, input);
            if output.code == Some(0) {
                Ok(output.stdout)
            } else {
                Err(self.explain(&output))
            }
        })
    }

    fn explain(&self, output: &Output) -> String {
        format!(
            "{}{}\n{}",
            output.stdout,
            output.stderr,
            self.kubectl("logs store-main-0 --tail=30", "").stdout
        )
    }

    fn run_pod(&self, name: &str, spec: Value) {
        let pod =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec});
        self.until_done("create -f -", &pod.to_string());
    }

    /// A pod to run mc in, which trusts only the tenant's CA.
    fn start_client(&self) {
        let address = format!(
            "https://{USER}:{PASSWORD}@minio.{}.svc.cluster.local",
            &**self.namespace
        );
        let container = json!({
            "name": "mc",
            "image": IMAGE,
            // It waits for input that never comes.
            "command": ["mc", "pipe", "/tmp/idle"],
            "stdin": true,
            "env": [{"name": "MC_HOST_store", "value": address}, {"name": "SSL_CERT_FILE", "value": "/trust/ca.crt"}],
            "volumeMounts": [{"name": "trust", "mountPath": "/trust"}],
        });
        let secret =
            json!({"secretName": "store-tls", "items": [{"key": "ca.crt", "path": "ca.crt"}]});
        let volumes = json!([{"name": "trust", "secret": secret}]);
        self.run_pod(
            "client",
            json!({"containers": [container], "volumes": volumes, "terminationGracePeriodSeconds": 0}),
        );
    }

    fn wait_for_all_servers(&self) {
        eventually("four servers with their drives", || {
            let output = self.kubectl("exec client -- mc admin info --json store", "");
            let info: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
            let servers = info["info"]["servers"].as_array().into_iter().flatten();
            let is_up = |server: &&Value| {
                server["state"] == "online" && server["drives"][0]["state"] == "ok"
            };
            if servers.filter(is_up).count() == SERVERS {
                Ok(())
            } else {
                Err(self.explain(&output))
            }
        });
    }
}

#[test]
#[ignore = "needs a disposable cluster: make e2e"]
fn four_servers_come_up_over_tls_keep_an_object_and_serve_the_console() {
    let (cluster, files) = (Cluster::get(), Scratch::new());
    let archive = files.path().join("minio.tar");
    let mut build = Command::new(format!("{ROOT}/scripts/minio-image"));
    run(
        build
            .arg(&archive)
            .arg(IMAGE)
            .args([tool("minio"), tool("mc")]),
        "",
    )
    .ok();
    load_image(&archive);

    let namespace = cluster.namespace("minio");
    let _release = cluster.install(json!({"companions": {"namespaces": [&*namespace]}}));
    let tenant = Tenant {
        namespace: &namespace,
    };
    let _volumes = Volumes::provide(
        (0..SERVERS).map(|index| (&namespace, format!("data0-store-main-{index}"))),
    );
    let config = format!("export MINIO_ROOT_USER={USER}\nexport MINIO_ROOT_PASSWORD={PASSWORD}\n");
    tenant
        .kubectl(
            "create secret generic store-config --from-file=config.env=/dev/stdin",
            config,
        )
        .ok();

    let example = include_str!("../../examples/minio/policy.yaml");
    let image = example
        .lines()
        .find_map(|line| line.trim().strip_prefix("image: "))
        .expect("an image");
    let policy = example.replace(image, IMAGE);
    tenant.kubectl("apply -f -", &policy).ok();
    let stubs = run(
        support::fitout().args(["scaffold", "--no-companions", "-"]),
        &policy,
    )
    .ok()
    .stdout;
    assert!(!stubs.contains("containers"), "{stubs}");
    tenant.kubectl("apply -f -", stubs).ok();
    tenant.start_client();
    tenant.wait_for_all_servers();

    let text = "written before a server was lost";
    tenant.until_done("exec client -- mc mb --ignore-existing store/bucket", "");
    tenant.until_done("exec -i client -- mc pipe store/bucket/note.txt", text);
    // The server comes back with a newer certificate than its peers started with.
    tenant.kubectl("delete secret store-tls", "").ok();
    tenant.until_done("get secret store-tls", "");
    let uid = || tenant.until_done("get pod store-main-1 -o jsonpath={.metadata.uid}", "");
    let before = uid();
    tenant.kubectl("delete pod store-main-1", "").ok();
    assert_ne!(uid(), before);
    tenant.until_done(
        "wait pod/store-main-1 --for=condition=Ready --timeout=5s",
        "",
    );
    tenant.wait_for_all_servers();
    assert_eq!(
        tenant.until_done("exec client -- mc cat store/bucket/note.txt", ""),
        text
    );

    let console = format!(
        "/api/v1/namespaces/{}/services/https:store-console:9443/proxy",
        &*namespace
    );
    let page = tenant.until_done(&format!("get --raw {console}/"), "");
    assert!(page.contains("<title>MinIO Console</title>"), "{page}");
}
