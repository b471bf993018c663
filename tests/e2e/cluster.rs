//! The real chart and image on the cluster that `scripts/e2e` was given.

use std::ops::Deref;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use support::{Clients, Output, Process, ROOT, deployment, eventually, run};

/// The name of the release, and of its namespace, Deployment, Service and Lease.
pub const RELEASE: &str = "fitout";

/// The label by which a namespace refuses pods below Pod Security's highest level.
pub const RESTRICTED: &str = "pod-security.kubernetes.io/enforce=restricted";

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

/// A kubectl that listens on loopback, and its address.
pub fn tunnel(args: &[&str]) -> (Process, std::net::SocketAddr) {
    let process = Process::spawn(Cluster::get().command("kubectl").args(args));
    let address = eventually("kubectl to listen", || {
        let log = process.log();
        log.split_whitespace()
            .find_map(|word| word.parse().ok())
            .ok_or(log)
    });
    (process, address)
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

impl Namespace {
    /// kubectl in this namespace. The line is split at spaces.
    pub fn kubectl(&self, line: &str) -> Output {
        self.kubectl_with(line, "")
    }

    pub fn kubectl_with(&self, line: &str, input: impl ToString) -> Output {
        let args: Vec<_> = ["-n", self].into_iter().chain(line.split(' ')).collect();
        Cluster::get().kubectl_with(&args, input)
    }

    #[track_caller]
    pub fn apply(&self, manifest: impl ToString) -> Output {
        self.kubectl_with("apply -f -", manifest).ok()
    }

    pub fn items(&self, resource: &str) -> Vec<Value> {
        let list = self.kubectl(&format!("get {resource} -ojson")).json();
        list["items"].as_array().expect("a list").clone()
    }

    /// Applies policies, and waits until the leader has them in force.
    pub fn enforce(&self, policies: impl ToString) {
        let policies = policies.to_string();
        self.apply(&policies);
        let states = "-ojsonpath={..metadata.generation}/{..status.observedGeneration}";
        eventually("the policies to be read", || {
            let states = self
                .kubectl_with(&format!("get -f - {states}"), &policies)
                .ok()
                .stdout;
            let is_read = states
                .split_once('/')
                .is_some_and(|(stored, read)| stored == read);
            is_read.then_some(()).ok_or(states)
        });
        self.kubectl_with("wait --for=condition=Ready --timeout=1m -f -", policies)
            .ok();
    }

    pub fn label(&self, label: &str) {
        self.kubectl(&format!("label namespace {} {label}", self.0))
            .ok();
    }

    /// Makes or changes the namespace's own policy, `platform`.
    pub fn set_defaults(&self, defaults: Value) {
        self.enforce(json!({
            "apiVersion": "fitout.dev/v1alpha1",
            "kind": "WorkloadPolicy",
            "metadata": {"name": "platform"},
            "spec": {"defaults": defaults},
        }));
    }

    /// Waits until the workload, given as `KIND/NAME`, has rolled out, and returns one of its ready pods.
    pub fn ready_pod(&self, workload: &str) -> Pod<'_> {
        self.kubectl(&format!("rollout status {workload} --timeout=3m"))
            .ok();
        let (_, name) = workload.split_once('/').expect("a kind and a name");
        let is_ready = |pod: &Value| {
            let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
            pod["metadata"]["deletionTimestamp"].is_null()
                && conditions
                    .any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
        };
        let json = eventually(&format!("a ready pod of {workload}"), || {
            let pods = self.items(&format!("pods --selector=app={name}"));
            pods.into_iter().find(is_ready).ok_or("there is none")
        });
        Pod {
            namespace: self,
            json,
        }
    }
}

pub struct Pod<'a> {
    namespace: &'a Namespace,
    pub json: Value,
}

impl Pod<'_> {
    pub fn name(&self) -> &str {
        self.json["metadata"]["name"].as_str().expect("a name")
    }

    /// What a script prints in the container `name`.
    #[track_caller]
    pub fn shell(&self, name: &str, script: &str) -> String {
        let exec = [
            "exec",
            "-n",
            self.namespace,
            self.name(),
            "-c",
            name,
            "--",
            "sh",
            "-ec",
            script,
        ];
        Cluster::get().kubectl(&exec).ok().stdout.trim_end().into()
    }

    /// The user of the container's first process.
    pub fn user(&self, name: &str) -> u32 {
        let user = self.shell(name, "awk '/^Uid:/ {print $2}' /proc/1/status");
        user.parse().expect("a number")
    }

    pub fn page(&self, port: u16) -> String {
        let (namespace, name) = (&**self.namespace, self.name());
        let get = format!("get --raw /api/v1/namespaces/{namespace}/pods/{name}:{port}/proxy/");
        eventually(&format!("{name} to serve its page"), || {
            let output = self.namespace.kubectl(&get);
            (output.code == Some(0))
                .then_some(output.stdout)
                .ok_or(output.stderr)
        })
    }
}

/// Does the work for each item in a thread of its own, since most of it is waiting for pods.
pub fn side_by_side<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items
            .into_iter()
            .map(|item| scope.spawn(|| work(item)))
            .collect();
        let outcomes: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
        let finished = |outcome: std::thread::Result<R>| {
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        outcomes.into_iter().map(finished).collect()
    })
}

impl Deref for Namespace {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = "logs --selector=app --all-containers --prefix --ignore-errors --tail=5";
            for line in ["get pods", "get events --field-selector=type=Warning", logs] {
                eprintln!("{}: {line}\n{}", self.0, self.kubectl(line).stdout);
            }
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
