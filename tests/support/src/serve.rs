//! A `fitout serve` process on free ports.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::control_plane::unique;
use super::{Client, Process, Scratch, deployment, eventually, fitout, wait_until};

const POLICIES: &str = "policies.yaml";

pub struct Fitout {
    /// For `/mutate` and `/validate`.
    pub webhook: Client,
    /// For `/livez`, `/readyz` and `/metrics`.
    pub admin: Client,
    pub process: Process,
    /// The CA certificate, in PEM.
    pub authority: String,
    /// The working folder. Certificates are in its `certs`.
    pub files: Scratch,
}

impl Fitout {
    /// Serves the policies in this YAML.
    pub fn with_policies(yaml: &str) -> Self {
        let files = Scratch::new();
        files.write(POLICIES, with_marker(yaml, &unique("marker")));
        Self::start(files, fitout().args(["serve", "--policy", POLICIES]))
    }

    /// Serves with `--cluster` and these further flags. The CRDs must be installed.
    pub fn in_cluster(kubeconfig: &Path, flags: &[&str]) -> Self {
        Self::start(
            Scratch::new(),
            fitout()
                .env("KUBECONFIG", kubeconfig)
                .args(["serve", "--cluster"])
                .args(flags),
        )
    }

    /// Starts any `fitout serve` command in `files`, and waits until it is ready.
    pub fn start(files: Scratch, command: &mut Command) -> Self {
        command
            .args(["--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"])
            .current_dir(files.path());
        let mut process = Process::spawn(command);
        let (webhook, admin) = eventually("fitout to listen", || {
            assert!(process.exit_status().is_none(), "fitout exited");
            let log = process.log();
            let found = announced(&log, "https://").zip(announced(&log, "http://"));
            found.ok_or(log)
        });
        let admin = Client::http(admin);
        wait_until("fitout to be ready", || admin.get("/readyz").is_success());
        let authority =
            std::fs::read_to_string(files.path().join("certs/ca.crt")).expect("fitout has a CA");
        Self {
            webhook: Client::https(webhook, &authority),
            admin,
            process,
            authority,
            files,
        }
    }

    pub fn policy_file(&self) -> PathBuf {
        self.files.path().join(POLICIES)
    }

    /// Replaces the policies of [`Fitout::with_policies`], and waits until the new ones are in force.
    pub fn set_policies(&self, yaml: &str) {
        let marker = unique("marker");
        self.files.write(POLICIES, with_marker(yaml, &marker));
        self.wait_for_policy(&marker);
    }

    fn wait_for_policy(&self, name: &str) {
        let mut probe = deployment("probe");
        probe["metadata"]["annotations"] = json!({"fitout.dev/use": name});
        let probe = review("default", &probe, None);
        wait_until("the new policies", || {
            let answer = self.webhook.post("/mutate", &probe).json();
            !answer["response"]["status"]["message"]
                .as_str()
                .is_some_and(|message| message.contains(name))
        });
    }

    pub fn log(&self) -> String {
        self.process.log()
    }
}

/// Adds a policy that does nothing. Asking for it by name shows whether this file is loaded.
fn with_marker(yaml: &str, marker: &str) -> String {
    let policy = json!({
        "apiVersion": "fitout.dev/v1alpha1",
        "kind": "ClusterWorkloadPolicy",
        "metadata": {"name": marker},
        "spec": {"match": {"onRequest": true}},
    });
    format!("{yaml}\n---\n{policy}\n")
}

/// The address that a start-up line of the log gives with this scheme.
fn announced(log: &str, scheme: &str) -> Option<SocketAddr> {
    let (_, rest) = log
        .lines()
        .filter(|line| line.contains("serving"))
        .find_map(|line| line.split_once(scheme))?;
    rest.split([' ', '"', '/']).next()?.parse().ok()
}

/// The review of a create, or with `old` of an update.
pub fn review(namespace: &str, object: &Value, old: Option<&Value>) -> Value {
    let api_version = object["apiVersion"]
        .as_str()
        .expect("the object has an apiVersion");
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let resource = super::collection("", object)
        .rsplit('/')
        .next()
        .map(String::from);
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": unique("review"),
            "kind": {"group": group, "version": version, "kind": object["kind"]},
            "resource": {"group": group, "version": version, "resource": resource},
            "name": object["metadata"]["name"],
            "namespace": namespace,
            "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
            "userInfo": {"username": "tester", "groups": ["system:authenticated"]},
            "object": object,
            "oldObject": old,
            "dryRun": false,
        },
    })
}
