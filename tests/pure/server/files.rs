//! Certificates and policies that change under a running server.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use fitout::cluster::issuing::Pair;
use jiff::Timestamp;
use serde_json::json;
use support::{Fitout, Scratch, fitout, wait_until};

use super::socket::{Socket, trusting};
use super::{assert_metric, ordinary_patch, ordinary_review, policy, serve, wait_for_log};

const DAY: Duration = Duration::from_hours(24);

fn leaf(authority: &Pair, issued: Timestamp) -> Pair {
    authority
        .issue(&["127.0.0.1".into()], DAY, issued)
        .expect("a leaf")
}

/// Lays out `certs` as the kubelet does a mounted Secret.
fn mount(files: &Scratch, version: &str, [ca, chain, key]: [&str; 3]) {
    let certs = files.path().join("certs");
    for (name, pem) in [("ca.crt", ca), ("tls.crt", chain), ("tls.key", key)] {
        files.write(&format!("certs/{version}/{name}"), pem);
        let _there_after_the_first = symlink(format!("..data/{name}"), certs.join(name));
    }
    symlink(version, certs.join("..next")).expect("a link");
    fs::rename(certs.join("..next"), certs.join("..data")).expect("a swap");
}

fn presents(server: &Fitout, pair: &Pair) -> bool {
    Socket::open(server)
        .0
        .conn
        .peer_certificates()
        .expect("a chain")[0]
        == *pair.certificate.der()
}

#[test]
fn certificates_are_made_once_with_a_private_key() {
    let first = serve(&[]);
    let mode = fs::metadata(first.files.path().join("certs/tls.key"))
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
    let second = Fitout::start(first.files, fitout().arg("serve"));
    assert_eq!(second.authority, first.authority);
    Socket::open(&second).assert_answers();
}

#[test]
fn after_a_symlink_swap_new_handshakes_use_the_new_pair_unless_it_is_broken() {
    let (files, now) = (Scratch::new(), Timestamp::now());
    let authority = Pair::new_authority("test", 10 * DAY, now - 5 * DAY).unwrap();
    let (ca, [old, new, expired]) = (
        &authority.chain_pem,
        [now, now, now - 2 * DAY].map(|at| leaf(&authority, at)),
    );
    mount(&files, "..1", [ca, &old.chain_pem, &old.key_pem]);
    let server = Fitout::start(files, fitout().arg("serve"));
    let mut kept_open = Socket::open(&server);

    mount(&server.files, "..2", [ca, &new.chain_pem, &old.key_pem]);
    wait_for_log(&server, "the private key is not the certificate's");
    mount(
        &server.files,
        "..3",
        [ca, &expired.chain_pem, &expired.key_pem],
    );
    wait_for_log(&server, "the certificate expired at");
    assert!(presents(&server, &old));
    assert_metric(&server, r#"fitout_files_broken{files="certificate"} 1"#);

    let as_windows_saves = |pem: &str| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    mount(
        &server.files,
        "..4",
        [
            ca,
            &as_windows_saves(&new.chain_pem),
            &as_windows_saves(&new.key_pem),
        ],
    );
    wait_until("the new pair", || presents(&server, &new));
    kept_open.assert_answers();
}

#[test]
fn a_policy_folder_is_followed_and_a_broken_file_leaves_the_last_good_policies() {
    let files = Scratch::new();
    let user =
        |id: u32| policy("a", json!({"defaults": {"security": {"runAsUser": id}}})).to_string();
    files.write("policies/a.yaml", user(1111));
    let server = Fitout::start(files, fitout().args(["serve", "--policy=policies"]));
    for (broken, error) in [("spec: [", "a.yaml"), ("", "policies")] {
        let before = server
            .log()
            .matches("keeping the last good policies")
            .count();
        server.files.write("policies/a.yaml", broken);
        wait_until("a warning", || {
            server
                .log()
                .matches("keeping the last good policies")
                .count()
                > before
        });
        assert!(
            server
                .log()
                .lines()
                .rfind(|line| line.contains("WARN"))
                .unwrap()
                .split("error=")
                .nth(1)
                .unwrap()
                .contains(error)
        );
        assert!(ordinary_patch(&server).contains("1111"));
    }
    assert_metric(&server, r#"fitout_files_broken{files="policies"} 1"#);
    server.files.write("policies/a.yaml", user(2222));
    wait_until("the mended policy", || {
        ordinary_patch(&server).contains("2222")
    });
    fs::remove_file(server.files.path().join("policies/a.yaml")).unwrap();
    wait_until("the policy to go", || ordinary_patch(&server).is_empty());
}

#[test]
fn client_certificates_can_be_required() {
    let [known, stranger] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["api".into()]).unwrap());
    let files = Scratch::new();
    files.write("clients.crt", known.cert.pem());
    let server = Fitout::start(files, fitout().args(["serve", "--client-ca=clients.crt"]));
    let call = |identity: Option<&rcgen::CertifiedKey<rcgen::KeyPair>>| {
        let builder = trusting(&server.authority);
        let config = match identity {
            Some(own) => {
                let key = own.signing_key.serialize_der().try_into().unwrap();
                builder
                    .with_client_auth_cert(vec![own.cert.der().clone()], key)
                    .unwrap()
            }
            None => builder.with_no_client_auth(),
        };
        Socket::connect(server.webhook.address, config)
    };
    let refusal = |identity| {
        call(identity)
            .and_then(|mut socket| socket.response())
            .unwrap_err()
            .to_string()
    };
    call(Some(&known)).unwrap().assert_answers();
    assert_eq!(refusal(None), "received fatal alert: CertificateRequired");
    assert!(refusal(Some(&stranger)).starts_with("received fatal alert"));

    server.files.write("clients.crt", stranger.cert.pem());
    let body = ordinary_review().to_string();
    wait_until("the new authority", || {
        call(Some(&stranger))
            .and_then(|mut socket| socket.post(&body))
            .is_ok()
    });
}
