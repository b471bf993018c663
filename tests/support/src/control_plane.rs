//! etcd and kube-apiserver on loopback. No controller runs, so no pod is ever made.

use std::net::{SocketAddr, TcpListener};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Client, Clients, Process, Response, Scratch, collection, eventually, tool};

/// Derefs to its [`Clients`], which act as the cluster's administrator, like `api`.
pub struct ControlPlane {
    pub api: Client,
    clients: Clients,
    certificate: String,
    apiserver: Process,
    apiserver_command: Command,
    etcd: Process,
    files: Scratch,
}

impl ControlPlane {
    /// Starts one, with more flags for kube-apiserver.
    pub fn start(flags: &[&str]) -> Self {
        // Another process can take a free port before ours binds it.
        let attempt = || Self::try_start(flags);
        attempt()
            .or_else(|_| attempt())
            .or_else(|_| attempt())
            .unwrap_or_else(|log| panic!("{log}"))
    }

    fn try_start(flags: &[&str]) -> Result<Self, String> {
        let files = Scratch::new();
        let [store, peer, address] = free_addresses();
        let identity =
            rcgen::generate_simple_self_signed(["127.0.0.1".into()]).expect("a certificate");
        let certificate = identity.cert.pem();
        let token = format!("{:032x}", fastrand::u128(..));
        files.write("tls.crt", &certificate);
        files.write("tls.key", identity.signing_key.serialize_pem());
        files.write(
            "tokens.csv",
            format!("{token},admin,admin,system:masters\n"),
        );

        let mut etcd = Command::new(tool("etcd"));
        etcd.args(["--data-dir=etcd", "--unsafe-no-fsync"]).args([
            format!("--listen-client-urls=http://{store}"),
            format!("--advertise-client-urls=http://{store}"),
            format!("--listen-peer-urls=http://{peer}"),
        ]);
        let mut apiserver = Command::new(tool("kube-apiserver"));
        apiserver.args([
            format!("--etcd-servers=http://{store}"),
            format!("--secure-port={}", address.port()),
        ]);
        // A proxy in the environment would be sent the calls to webhooks behind a Service.
        apiserver.env_clear().args(APISERVER_FLAGS).args(flags);
        let [etcd, running] = [&mut etcd, &mut apiserver]
            .map(|command| Process::spawn(command.current_dir(files.path())));

        let api = Client::https(address, &certificate)
            .with_header("authorization", &format!("Bearer {token}"));
        let clients =
            Clients::new(files.write("kubeconfig", kubeconfig(address, &certificate, &token)));
        let mut plane = Self {
            api,
            clients,
            certificate,
            apiserver: running,
            apiserver_command: apiserver,
            etcd,
            files,
        };
        plane.wait_until_ready().map(|()| plane)
    }

    /// The error is the log of a process that has exited.
    fn wait_until_ready(&mut self) -> Result<(), String> {
        eventually("the API server", || {
            for process in [&mut self.etcd, &mut self.apiserver] {
                if process.exit_status().is_some() {
                    return Ok(Err(process.log()));
                }
            }
            let response = self.api.try_send("GET", "/readyz", "text/plain", "")?;
            anyhow::ensure!(response.is_success(), "{}", response.body);
            Ok(Ok(()))
        })
    }

    /// Kills kube-apiserver, and starts it again on the same port and data.
    pub fn restart_apiserver(&mut self) {
        self.apiserver.signal("KILL");
        super::wait_until("the API server to exit", || {
            self.apiserver.exit_status().is_some()
        });
        self.apiserver = Process::spawn(&mut self.apiserver_command);
        self.wait_until_ready()
            .unwrap_or_else(|log| panic!("{log}"));
    }

    /// Makes a namespace with a new name.
    pub fn namespace(&self) -> String {
        self.labelled_namespace(json!({}))
    }

    pub fn labelled_namespace(&self, labels: Value) -> String {
        let name = unique("test");
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
        self.create("", &namespace).json();
        name
    }

    /// Creates an object, far faster than kubectl does. `namespace` is empty for a cluster-scoped one.
    pub fn create(&self, namespace: &str, object: &Value) -> Response {
        self.api.post(&collection(namespace, object), object)
    }

    pub fn dry_run(&self, namespace: &str, object: &Value) -> Response {
        self.api.post(
            &format!("{}?dryRun=All", collection(namespace, object)),
            object,
        )
    }

    /// Installs fitout's CRDs, and waits until they are served.
    pub fn install_crds(&self) {
        self.kubectl_with(
            &["apply", "--server-side", "-f", "-"],
            self.fitout(&["crds"]).ok().stdout,
        )
        .ok();
        for plural in ["clusterworkloadpolicies", "workloadpolicies"] {
            super::wait_until(plural, || {
                self.api
                    .get(&format!("/apis/fitout.dev/v1alpha1/{plural}"))
                    .is_success()
            });
        }
    }

    /// A kubeconfig with just the rights of an existing service account.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let issued = self.api.post(&path, &json!({"spec": {}})).json();
        let token = issued["status"]["token"].as_str().expect("a token");
        self.files.write(
            &unique("kubeconfig"),
            kubeconfig(self.api.address, &self.certificate, token),
        )
    }
}

impl Deref for ControlPlane {
    type Target = Clients;

    fn deref(&self) -> &Clients {
        &self.clients
    }
}

const APISERVER_FLAGS: [&str; 15] = [
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--tls-cert-file=tls.crt",
    "--tls-private-key-file=tls.key",
    "--token-auth-file=tokens.csv",
    "--authorization-mode=RBAC",
    "--allow-privileged",
    "--service-account-key-file=tls.crt",
    "--service-account-signing-key-file=tls.key",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--service-cluster-ip-range=10.96.0.0/16",
    // It would wait for a controller to make each namespace's default account.
    "--disable-admission-plugins=ServiceAccount",
    "--enable-priority-and-fairness=false",
    "--profiling=false",
];

pub(super) fn unique(prefix: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

fn free_addresses<const N: usize>() -> [SocketAddr; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").expect("a free port"));
    listeners.map(|listener| listener.local_addr().expect("a bound address"))
}

fn kubeconfig(address: SocketAddr, certificate: &str, token: &str) -> String {
    let cluster = json!({
        "server": format!("https://{address}"),
        "certificate-authority-data": BASE64_STANDARD.encode(certificate),
    });
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    });
    config.to_string()
}
