//! The real chart and image on the cluster that `scripts/e2e` was given.

use std::ops::Deref;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use support::{Clients, ROOT, deployment, eventually, run};

/// The name of the release, and of its namespace, Deployment, Service and Lease.
pub const RELEASE: &str = "fitout";

fn setting(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set: run `make e2e KUBECONFIG=...`"))
}

/// An image with a shell, which every node has. It runs as root unless told otherwise.
pub fn busybox() -> String {
    setting("E2E_BUSYBOX")
}

/// Loads an image archive into the nodes.
pub fn load_image(archive: &Path) {
    let load = setting("E2E_LOAD");
    let mut words = load.split_whitespace();
    run(
        Command::new(words.next().expect("E2E_LOAD is a command"))
            .args(words)
            .arg(archive),
        "",
    )
    .ok();
}

/// Derefs to its [`Clients`]: kubectl, Helm and fitout's commands.
pub struct Cluster(Clients);

impl Cluster {
    pub fn get() -> &'static Cluster {
        static CLUSTER: LazyLock<Cluster> =
            LazyLock::new(|| Cluster(Clients::new(setting("E2E_KUBECONFIG"))));
        &CLUSTER
    }

    /// Makes a namespace, which is deleted when the result is dropped.
    pub fn namespace(&self, prefix: &str) -> Namespace {
        let name = format!("{prefix}-{:06x}", fastrand::u32(..1 << 24));
        self.kubectl(&["create", "namespace", &name]).ok();
        Namespace(name)
    }

    /// Installs the chart with these values, and waits until the API server gets answers from it.
    pub fn install(&self, values: Value) -> Release {
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": RELEASE, "labels": labels}});
        self.kubectl_with(&["apply", "-f", "-"], namespace).ok();
        // Helm never upgrades CRDs, and the cluster may have older ones.
        self.kubectl_with(
            &["apply", "--server-side", "--force-conflicts", "-f", "-"],
            self.fitout(&["crds"]).ok().stdout,
        )
        .ok();
        let release = Release(());
        release.upgrade(values);
        release
    }
}

impl Deref for Cluster {
    type Target = Clients;

    fn deref(&self) -> &Clients {
        &self.0
    }
}

/// Derefs to its name.
pub struct Namespace(String);

impl Deref for Namespace {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{}",
                Cluster::get()
                    .kubectl(&["get", "pods,events", "-n", self])
                    .stdout
            );
        }
        Cluster::get().kubectl(&["delete", "namespace", self, "--wait=false"]);
    }
}

/// Dropping it uninstalls the chart, and deletes every policy and all that fitout made for itself.
#[must_use = "dropping it uninstalls the chart"]
pub struct Release(());

impl Release {
    /// Replaces all of the release's values.
    pub fn upgrade(&self, mut values: Value) {
        let (cluster, image) = (Cluster::get(), setting("E2E_IMAGE"));
        let (repository, tag) = image.rsplit_once(':').expect("E2E_IMAGE has a tag");
        values["image"] = json!({"repository": repository, "tag": tag, "pullPolicy": "Never"});
        let (chart, values) = (
            format!("{ROOT}/charts/fitout"),
            cluster.home.write("values.json", values.to_string()),
        );
        let values = format!("--values={}", values.display());
        cluster
            .helm(&[
                "upgrade",
                "--install",
                RELEASE,
                &chart,
                "-n",
                RELEASE,
                &values,
                "--skip-crds",
                "--wait",
                "--timeout=3m",
            ])
            .ok();
        self.wait_until_answering();
    }

    pub fn wait_until_answering(&self) {
        let mut probe = deployment("probe");
        probe["metadata"]["annotations"] = json!({"fitout.dev/use": "no-such-policy"});
        eventually("the webhook to answer", || {
            let output = Cluster::get().kubectl_with(
                &["create", "-n", "default", "--dry-run=server", "-f", "-"],
                &probe,
            );
            output
                .stderr
                .contains(r#"policy "no-such-policy" does not exist"#)
                .then_some(())
                .ok_or(output.stderr)
        });
    }

    /// Of every replica.
    pub fn logs(&self) -> String {
        let selector = "--selector=app.kubernetes.io/name=fitout";
        Cluster::get()
            .kubectl(&["logs", "-n", RELEASE, selector, "--prefix", "--tail=-1"])
            .stdout
    }

    pub fn uninstall(&self) {
        Cluster::get()
            .helm(&[
                "uninstall",
                RELEASE,
                "-n",
                RELEASE,
                "--wait",
                "--ignore-not-found",
            ])
            .ok();
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        let cluster = Cluster::get();
        if std::thread::panicking() {
            let logs = self.logs();
            let notable: Vec<_> = logs
                .lines()
                .filter(|line| !line.contains("decided"))
                .collect();
            eprintln!(
                "{}\n{}",
                cluster
                    .kubectl(&["get", "pods,events", "-n", RELEASE])
                    .stdout,
                notable.join("\n")
            );
        }
        cluster.helm(&["uninstall", RELEASE, "-n", RELEASE, "--ignore-not-found"]);
        cluster.kubectl(&[
            "delete",
            "clusterworkloadpolicies,workloadpolicies",
            "--all",
            "--all-namespaces",
        ]);
        cluster.kubectl(&[
            "delete",
            "replicasets,pods,secrets,leases",
            "--all",
            "-n",
            RELEASE,
        ]);
    }
}
