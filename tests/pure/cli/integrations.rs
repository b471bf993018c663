//! fitout inside real kustomize, Helm, kubectl and bash.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;
use support::commands::{PLATFORM, WEB, container_names, documents, offline, pod, policy, under};
use support::{Clients, Output, ROOT, Scratch};

/// Tools that find fitout on their PATH, also as a kubectl plugin.
struct Installed(Clients);

impl Installed {
    fn new() -> Self {
        let clients = Clients::new("/dev/null");
        for name in ["fitout", "kubectl-fitout"] {
            symlink(env!("CARGO_BIN_EXE_fitout"), clients.home.path().join(name))
                .expect("the home is writable");
        }
        Installed(clients)
    }

    fn run(&self, folder: &Scratch, tool: &str, args: &[&str]) -> Output {
        support::run(
            self.0
                .command(tool)
                .env("PATH", self.0.home.path())
                .current_dir(folder.path())
                .args(args),
            "",
        )
    }
}

fn kustomize(edit: impl Fn(String) -> String) -> Output {
    let folder = Scratch::new();
    for name in ["kustomization.yaml", "policy.yaml", "web.yaml"] {
        let text = std::fs::read_to_string(format!("{ROOT}/examples/kustomize/{name}"));
        folder.write(name, edit(text.expect("the example has this file")));
    }
    folder.write(
        "more/spread.yaml",
        policy("spread", "{defaults: {spread: [zone]}}"),
    );
    Installed::new().run(
        &folder,
        "kustomize",
        &["build", "--enable-alpha-plugins", "--enable-exec"],
    )
}

#[test]
fn kustomize_runs_the_example() {
    let built = documents(&kustomize(|text| text).ok().stdout);
    assert_eq!(built.len(), 1);
    assert_eq!(
        built[0]["metadata"],
        json!({"name": "web", "namespace": "shop"})
    );
    assert_eq!(container_names(&built[0]), ["app", "log-shipper"]);
    assert_eq!(
        pod(&built[0])["securityContext"]["seccompProfile"]["type"],
        "RuntimeDefault"
    );
}

#[test]
fn kustomize_takes_more_policies_as_arguments() {
    let built = documents(
        &kustomize(|text| text.replace("[render]", "[render, --policy, more]"))
            .ok()
            .stdout,
    );
    assert_eq!(container_names(&built[0]), ["app", "log-shipper"]);
    assert_eq!(
        pod(&built[0])["topologySpreadConstraints"][0]["topologyKey"],
        "zone"
    );
}

#[test]
fn kustomize_fails_on_a_rejection_and_on_a_bad_policy() {
    kustomize(|text| text.replace("name: app", "name: log-shipper"))
        .fails_with("\"log-shipper\" is reserved");
    kustomize(|text| text.replace("sidecars", "sidecar"))
        .fails_with("functionConfig.spec.defaults.sidecar");
}

#[test]
fn a_resource_list_comes_back_with_results() {
    let items = documents(&WEB.replace("name: app", "name: istio-proxy"));
    let list =
        json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items});
    let output = under(PLATFORM, &["render"], &list.to_string());
    let answer = &documents(&output.stdout)[0];
    assert_eq!((&answer["items"], output.code), (&list["items"], Some(1)));
    let result = &answer["results"][0];
    assert_eq!(
        (&result["severity"], &result["resourceRef"]["name"]),
        (&json!("error"), &json!("web"))
    );
    assert_eq!(
        result["field"]["path"],
        "spec.template.spec.containers[0].name"
    );
}

#[test]
fn helm_runs_the_example_post_renderer() {
    let (tools, folder) = (Installed::new(), Scratch::new());
    folder.write(
        "policy.yaml",
        PLATFORM
            .replace("ClusterWorkloadPolicy", "WorkloadPolicy")
            .replace("{name: platform}", "{name: platform, namespace: shop}"),
    );
    folder.write(
        "chart/Chart.yaml",
        "{apiVersion: v2, name: web, version: 1.0.0}",
    );
    folder.write(
        "chart/templates/web.yaml",
        WEB.replace("name: app", "name: {{ .Values.name }}"),
    );
    folder.write("chart/templates/off.yaml", "# nothing\n");
    tools
        .run(
            &folder,
            "helm",
            &["plugin", "install", &format!("{ROOT}/examples/helm")],
        )
        .ok();
    let template = |value| {
        let renderer = [
            "--post-renderer=fitout",
            "--post-renderer-args=--policy=policy.yaml",
            "--post-renderer-args=--namespace=shop",
        ];
        tools.run(
            &folder,
            "helm",
            &[
                &["template", "web", "chart", "-n", "shop", "--set", value],
                &renderer[..],
            ]
            .concat(),
        )
    };
    let rendered = documents(&template("name=app").ok().stdout);
    assert_eq!(container_names(&rendered[0]), ["app", "shipper"]);
    assert_eq!(rendered[0]["metadata"], json!({"name": "web"}));
    // Helm shows nothing of what a post-renderer writes to standard error.
    template("name=shipper").fails_with("plugin \"fitout\" exited with error");
}

#[test]
fn kubectl_runs_it_as_a_plugin() {
    let (tools, folder) = (Installed::new(), Scratch::new());
    folder.write("web.yaml", WEB);
    let checked = tools
        .run(&folder, "kubectl", &["fitout", "check", "web.yaml"])
        .ok();
    assert_eq!(
        checked.stdout,
        "1 workload checked: 0 rejected, 0 warnings\n"
    );
    let help = tools
        .run(&folder, "kubectl", &["fitout", "render", "--help"])
        .ok()
        .stdout;
    assert!(help.contains("Usage: kubectl fitout render"), "{help}");
}

#[test]
fn bash_completes_commands_and_values() {
    let script = offline(&[], &["completions", "bash"], "").ok().stdout;
    let complete = |words: &str, last: usize| {
        let call =
            "_fitout fitout \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; echo \"${COMPREPLY[@]}\"";
        support::run(
            &mut Command::new("bash"),
            &format!("{script}\nCOMP_WORDS=({words}); COMP_CWORD={last}; {call}"),
        )
        .ok()
    };
    assert_eq!(complete("fitout ren", 1).stdout, "render\n");
    assert_eq!(complete("fitout render -o d", 3).stdout, "diff\n");
}
