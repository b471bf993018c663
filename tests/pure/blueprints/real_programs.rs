//! What the blueprints generate, given to a real nginx and a real JVM.

use std::process::Command;

use support::blueprints::*;
use support::{Scratch, run};

#[test]
#[ignore = "needs nginx and openssl on PATH: make test-system"]
fn n23_nginx_accepts_the_generated_configuration() {
    let files = Scratch::new();
    let key = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    files.write("tls.crt", key.cert.pem());
    files.write("tls.key", key.signing_key.serialize_pem());
    let parameters = [
        "genpkey",
        "-genparam",
        "-algorithm",
        "DH",
        "-pkeyopt",
        "group:ffdhe2048",
    ];
    files.write(
        "dhparam",
        run(Command::new("openssl").args(parameters), "")
            .ok()
            .stdout,
    );
    let generated =
        nuxeo("revProxy: {nginx: {secret: cert}}").companion("ConfigMap", "r-nginx-config");
    for (name, text) in generated.get("data").members() {
        // One folder stands for the pod's three other mounts.
        let moved = text
            .text()
            .replace("/var/tmp", "/etc/secrets")
            .replace("/var/cache/nginx", "/etc/secrets");
        files.write(
            name,
            moved.replace("/etc/secrets", &files.path().to_string_lossy()),
        );
    }
    let output = run(
        Command::new("nginx")
            .args(["-t", "-e", "stderr", "-c"])
            .arg(files.path().join("nginx.conf")),
        "",
    )
    .ok();
    assert!(
        output.stderr.contains("test is successful") && !output.stderr.contains("[warn]"),
        "{}",
        output.stderr
    );
}

/// Starts a JVM, which must not warn, and gives the final value of one of its flags.
fn jvm_flag(doc: &Doc, flag: &str) -> String {
    let built = doc.built();
    let output = run(
        Command::new("java")
            .args(built.value("JAVA_OPTS").split(' '))
            .args(["-XX:+PrintFlagsFinal", "-version"]),
        "",
    )
    .ok();
    assert!(!output.stderr.contains("warning"), "{}", output.stderr);
    let mut lines = output
        .stdout
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    lines
        .find(|words| words.get(1) == Some(&flag))
        .expect("the JVM has the flag")[3]
        .into()
}

#[test]
#[ignore = "needs java on PATH: make test-system"]
fn s11_n10_nq10_a_real_jvm_starts_with_the_generated_options() {
    let authenticating = stargate(
        "heapSize: 128Mi, authOptions: {apiAuthMethod: JWT, providerUrl: 'https://id/keys'}",
    );
    assert_eq!(
        jvm_flag(&authenticating, "MaxHeapSize"),
        (128 << 20).to_string()
    );
    assert_eq!(
        jvm_flag(&stargate(""), "InitialHeapSize"),
        (256 << 20).to_string()
    );
    assert_eq!(jvm_flag(&stargate(""), "CrashOnOutOfMemoryError"), "true");
    assert_eq!(jvm_flag(&nuxeo(""), "MaxRAMPercentage"), "100.000000");
}
