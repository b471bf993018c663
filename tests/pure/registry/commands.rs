//! The flags about registries, on the server and on the commands.

use serde_json::{Value, json};
use support::commands::{assert_bad_input, under};
use support::registry::{LOGIN, Mock, Signer, Store, docker_config, flags};
use support::rules::{container, policy, with_container, with_pod};
use support::{Fitout, Scratch, fitout, review, wait_until};

fn serve(mock: &Mock, signer: &Signer, files: Scratch, more: &[&str]) -> Fitout {
    let spec = json!({"defaults": {"security": {}}, "rules": signer.rules(mock)});
    files.write("policy.json", policy("signed", spec).to_string());
    let mut command = fitout();
    command.args(["serve", "--policy=policy.json"]);
    Fitout::start(files, command.args(flags(mock.address)).args(more))
}

fn answer(server: &Fitout, path: &str, object: &Value, old: Option<&Value>) -> Value {
    server
        .webhook
        .post(path, &review("shop", object, old))
        .json()["response"]
        .take()
}

#[test]
fn the_server_follows_its_docker_config_and_keeps_passwords_out_of_its_log() {
    let (mock, signer, files) = (Mock::start(), Signer::generate(), Scratch::new());
    mock.want_password();
    files.write("config.json", docker_config(mock.address, "puller:expired"));
    let server = serve(&mock, &signer, files, &["--registry-config=config.json"]);
    let verdict = |user: &str| {
        let object = with_container(json!({"image": signer.push_signed(&mock, "web", user)}));
        answer(&server, "/validate", &object, None)
    };
    let denial = verdict("1")["status"]["message"].to_string();
    assert!(
        denial.contains("because its registry denied access"),
        "{denial}"
    );
    server
        .files
        .write("config.json", docker_config(mock.address, LOGIN));
    let mut users = 2..;
    wait_until("the new password", || {
        verdict(&users.next().unwrap().to_string())["allowed"] == true
    });

    wait_until("the cause in the log", || {
        server.log().contains("the answer was 401")
    });
    assert!(!server.log().contains("expired") && !server.log().contains("cHVsbGVy"));
    let metrics = server.admin.get("/metrics").body;
    let host = mock.address;
    let answered =
        format!(r#"fitout_registry_look_ups_total{{registry="{host}",outcome="answered"}} 1"#);
    assert!(metrics.contains(&answered), "{metrics}");
}

#[test]
fn a_registry_that_hangs_denies_a_new_signed_image_but_nothing_for_a_default() {
    let (mock, signer) = (Mock::start(), Signer::generate());
    let image = |name| container(name, json!({"image": signer.push_signed(&mock, name, "7")}));
    let object = with_pod(json!({"containers": (["a", "b", "c"].map(image))}));
    mock.twist(|_, reply| reply.held());
    let server = serve(&mock, &signer, Scratch::new(), &[]);
    assert_eq!(answer(&server, "/mutate", &object, None)["allowed"], true);
    let denial = answer(&server, "/validate", &object, None)["status"]["message"].to_string();
    assert_eq!(
        denial.matches("its registry is unavailable").count(),
        3,
        "{denial}"
    );
    mock.release();
    wait_until("the late answers", || {
        answer(&server, "/validate", &object, None)["allowed"] == true
    });
}

#[test]
fn check_verifies_signatures_and_notes_why_a_look_up_failed() {
    let (mock, signer) = (Mock::start(), Signer::generate());
    let policy = policy("signed", json!({"rules": signer.rules(&mock)})).to_string();
    let [listed, trusted] = &flags(mock.address);
    let check = |image: &str, args: &[&str]| {
        let object = with_container(json!({"image": image})).to_string();
        under(&policy, &[&["check"], args].concat(), &object)
    };
    let signed = signer.push_signed(&mock, "web", "7");
    check(&signed, &[listed, trusted]).ok();
    let unsigned = check(
        &mock.pinned("web", &mock.push("web", "8")),
        &[listed, trusted],
    );
    assert_eq!(unsigned.code, Some(1));
    assert!(
        unsigned.stdout.contains("sign it with cosign"),
        "{unsigned:?}"
    );
    let cause = format!(
        "cannot look up {}/web: invalid peer certificate",
        mock.address
    );
    check(&signed, &[listed]).fails_with(&cause);

    for (args, message) in [
        (
            [&**listed, "--pull-secrets"],
            "--pull-secrets needs a cluster",
        ),
        ([listed, "--registry-config=absent"], "absent: No such file"),
        ([listed, listed], "twice"),
    ] {
        assert_bad_input(check(&signed, &args), message);
    }
    check(&signed, &[trusted]).fails_with("--registries");
    check(&signed, &["--registries=https://a.test"]).fails_with("no scheme or wildcard");
}

#[test]
fn a_command_gives_up_on_a_registry_that_has_timed_out() {
    // It listens, and never gets as far as a handshake.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = silent.local_addr().unwrap();
    let entry = json!({"images": [host], "keys": [Signer::generate().public_key()]});
    let policy = policy(
        "signed",
        json!({"rules": {"images": {"signatures": [entry]}}}),
    );
    let digest = support::registry::sha256("");
    let objects =
        (0..200).map(|n| with_container(json!({"image": format!("{host}/{n}@{digest}")})));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects.collect::<Vec<_>>()});
    let [listed, trusted] = &flags(host);
    let output = under(
        &policy.to_string(),
        &["check", listed, trusted],
        &list.to_string(),
    );
    assert_eq!(
        output.stdout.matches("its registry is unavailable").count(),
        200
    );
    let tried = output
        .stderr
        .matches("no connection was made in time")
        .count();
    assert!((1..200).contains(&tried), "{}", output.stderr);
}

#[test]
fn an_update_looks_up_only_the_images_that_it_brings_under_the_policy() {
    let (mock, signer) = (Mock::start(), Signer::generate());
    let server = serve(&mock, &signer, Scratch::new(), &[]);
    let image = |name| {
        container(
            name,
            json!({"image": mock.pinned(name, &mock.push(name, "7"))}),
        )
    };
    let stored = with_pod(json!({"containers": [image("kept")]}));
    let edited = with_pod(json!({"containers": [image("kept")], "hostname": "new"}));
    for object in [&stored, &edited] {
        let answer = answer(&server, "/validate", object, Some(&stored));
        assert!(
            answer["allowed"] == true && answer["warnings"].is_null(),
            "{answer}"
        );
    }
    let grown = with_pod(json!({"containers": [image("added"), image("kept")]}));
    assert_eq!(
        answer(&server, "/validate", &grown, Some(&stored))["allowed"],
        false
    );
    assert!(
        mock.seen()
            .iter()
            .all(|seen| seen.path.starts_with("/v2/added/"))
    );

    let spec = json!({"match": {"onRequest": true}, "rules": signer.rules(&mock)});
    let mut asking = stored.clone();
    asking["metadata"]["annotations"] = json!({"fitout.dev/use": "signed"});
    let verdict = support::rules::Judge::of([policy("signed", spec)]).update(&stored, &asking);
    assert_eq!(support::rules::broken(&verdict), ["images.signatures"]);
}
