//! Flags, addresses and start-up errors.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use serde_json::json;
use support::{Client, Fitout, Process, Scratch, eventually, fitout, run};

use super::socket::{Socket, trusting};
use super::{ordinary_patch, policy, serve, wait_for_log};

#[test]
fn both_ports_listen_on_ipv4_ipv6_or_both() {
    let [four, six]: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    for (address, reachable) in [
        ("localhost:0", &[four][..]),
        ("[::1]:0", &[six]),
        (":0", &[four, six]),
    ] {
        let files = Scratch::new();
        let process = Process::spawn(
            fitout()
                .args(["serve", "--listen", address, "--admin-listen", address])
                .current_dir(files.path()),
        );
        let [webhook, admin] = ["url=https://", "url=http://"].map(|marker| {
            eventually(marker, || {
                let log = process.log();
                let address = log
                    .lines()
                    .find_map(|line| line.split_once(marker)?.1.parse::<SocketAddr>().ok());
                address.map(|address| address.port()).ok_or(log)
            })
        });
        let authority = std::fs::read_to_string(files.path().join("certs/ca.crt")).unwrap();
        for &ip in reachable {
            Socket::connect(
                (ip, webhook).into(),
                trusting(&authority).with_no_client_auth(),
            )
            .unwrap()
            .assert_answers();
            assert_eq!(Client::http((ip, admin).into()).get("/livez").body, "ok\n");
        }
    }
}

#[test]
fn it_says_how_to_try_it() {
    let server = serve(&[]);
    wait_for_log(
        &server,
        &format!(
            "try it: curl --cacert certs/ca.crt https://{}/",
            server.webhook.address
        ),
    );
    assert!(
        server
            .webhook
            .get("/")
            .body
            .contains("POST an admission.k8s.io/v1 AdmissionReview")
    );
}

#[test]
fn every_flag_has_a_variable() {
    let help = run(fitout().args(["serve", "-h"]), "").ok().stdout;
    let flags = help.lines().filter_map(|line| {
        line.trim_start()
            .strip_prefix("--")?
            .split([' ', '['])
            .next()
    });
    let variables: Vec<_> = flags
        .map(|flag| format!("[env: FITOUT_{}=]", flag.to_uppercase().replace('-', "_")))
        .collect();
    assert!(
        variables.len() > 10 && variables.iter().all(|variable| help.contains(variable)),
        "{help}"
    );

    let files = Scratch::new();
    files.write(
        "a.json",
        policy("a", json!({"defaults": {"security": {"runAsUser": 7}}})).to_string(),
    );
    files.write(
        "b.json",
        policy("b", json!({"defaults": {"spread": ["zone"]}})).to_string(),
    );
    let server = Fitout::start(
        files,
        fitout().arg("serve").env("FITOUT_POLICY", "a.json,b.json"),
    );
    let patch = ordinary_patch(&server);
    assert!(
        patch.contains(r#""runAsUser":7"#) && patch.contains("zone"),
        "{patch}"
    );
}

#[test]
fn a_selector_on_labels_that_only_a_cluster_knows_is_warned_about() {
    let labels = json!({"team": "shop", "kubernetes.io/metadata.name": "shop"});
    let server = Fitout::with_policies(
        &policy(
            "p",
            json!({"match": {"namespaceSelector": {"matchLabels": labels}}}),
        )
        .to_string(),
    );
    let warnings: Vec<_> = server
        .log()
        .lines()
        .filter(|line| line.contains("WARN"))
        .map(String::from)
        .collect();
    assert!(
        matches!(&warnings[..], [one] if one.contains("without --cluster") && one.ends_with(r#"policy="p" label="team""#)),
        "{warnings:?}"
    );
}

#[test]
fn bad_input_at_the_start_exits_with_2_and_names_the_cause() {
    let (running, files) = (serve(&[]), Scratch::new());
    let taken = format!("--admin-listen={}", running.admin.address);
    files.write("bad.yaml", "apiVersion: fitout.dev/v1alpha1\nkind: ClusterWorkloadPolicy\nmetadata: {name: p}\nspec:\n  mod: Warn\n");
    files.write("half/tls.crt", &running.authority);
    let free = "--admin-listen=127.0.0.1:0";
    for (flags, message) in [
        (&["--policy=bad.yaml"][..], "bad.yaml:5"),
        (&["--policy=absent.yaml"], "cannot read absent.yaml"),
        (&[&taken], "--admin-listen: cannot listen on"),
        (&["--admin-listen=8080"], "expected an address such as"),
        (&[free, "--tls-dir=half"], "cannot read half/tls.key"),
        (
            &[free, "--client-ca=bad.yaml"],
            "--client-ca bad.yaml: there is no PEM certificate",
        ),
        (&["--shutdown-delay=-1s"], "expected a duration"),
        (&["--companions"], "--companions needs --cluster"),
        (
            &["--cluster"],
            "--cluster: no kubeconfig or service account",
        ),
    ] {
        let mut command = fitout();
        command
            .args(["serve", "--listen=127.0.0.1:0"])
            .args(flags)
            .current_dir(files.path());
        assert_eq!(run(&mut command, "").fails_with(message).code, Some(2));
    }
}
