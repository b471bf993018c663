//! Answers, logs and metrics.

use serde_json::{Value, json};
use support::{Fitout, deployment, review};

use super::{assert_metric, ordinary_patch, ordinary_review, policy, serve, wait_for_log};

fn denial(server: &Fitout, path: &str, review: &Value) -> String {
    let answer = server.webhook.post(path, review).json();
    let response = &answer["response"];
    assert_eq!(response["uid"], review["request"]["uid"]);
    assert_eq!(
        (&response["allowed"], &response["status"]["code"]),
        (&json!(false), &json!(403))
    );
    response["status"]["message"]
        .as_str()
        .expect("a message")
        .into()
}

#[test]
fn the_built_in_policy_patches_dry_and_real_requests_alike_and_never_on_validate() {
    let server = serve(&[]);
    let patch = ordinary_patch(&server);
    assert!(patch.contains(r#""allowPrivilegeEscalation":false"#));
    assert!(!patch.contains("runAsUser"), "{patch}");
    let mut request = ordinary_review();
    let real = server.webhook.post("/mutate?timeout=5s", &request);
    assert_eq!(real.headers["content-type"], "application/json");
    request["request"]["dryRun"] = json!(true);
    assert_eq!(server.webhook.post("/mutate", &request).json(), real.json());
    let validated = server.webhook.post("/validate", &request).json();
    assert_eq!(
        validated["response"],
        json!({"uid": request["request"]["uid"], "allowed": true})
    );
}

#[test]
fn other_kinds_are_allowed_unchanged() {
    let (server, mut object) = (serve(&[]), deployment("web"));
    object["kind"] = json!("ReplicaSet");
    let request = review("shop", &object, None);
    let answer = server.webhook.post("/mutate", &request).json();
    assert_eq!(
        answer["response"],
        json!({"uid": request["request"]["uid"], "allowed": true})
    );
    assert_eq!(server.webhook.get("/mutate").status, 405);
    assert_eq!(server.webhook.get("/metrics").status, 404);
}

#[test]
fn a_malformed_review_gets_a_400_or_a_denial_with_its_uid() {
    let server = serve(&[]);
    let deep = "[".repeat(100_000);
    for (body, message) in [
        (&b""[..], "EOF while parsing"),
        (b"\xff", "the body is not UTF-8"),
        (b"{}", "request.uid is missing"),
        (deep.as_bytes(), "malformed review"),
    ] {
        let response = server
            .webhook
            .send("POST", "/mutate", "application/json", body.to_vec());
        assert!(
            response.status == 400 && response.body.contains(message),
            "{response:?}"
        );
    }
    let mut request = ordinary_review();
    request["request"]["object"] = Value::Null;
    for path in ["/mutate", "/validate"] {
        assert_eq!(
            denial(&server, path, &request),
            "malformed review: request.object has no well-formed pod template"
        );
    }
    assert_metric(
        &server,
        r#"fitout_reviews_total{endpoint="mutate",kind="other",outcome="malformed"} 5"#,
    );
}

#[test]
fn a_bad_policy_is_refused_unless_its_spec_is_left_alone() {
    let server = serve(&[]);
    let good = policy("p", json!({"defaults": {"security": {"runAsUser": 1000}}}));
    let bad = policy(
        "p",
        json!({"defaults": {"sidecars": [{"name": "s", "image": "s:1", "imagee": "x"}]}}),
    );
    let message = "spec.defaults.sidecars[0].imagee: unknown field";
    assert_eq!(
        denial(&server, "/validate", &review("", &bad, None)),
        message
    );
    assert_eq!(
        denial(&server, "/validate", &review("", &bad, Some(&good))),
        message
    );
    let mut relabelled = bad.clone();
    relabelled["metadata"]["labels"] = json!({"a": "b"});
    for request in [review("", &good, None), review("", &relabelled, Some(&bad))] {
        assert_eq!(
            server.webhook.post("/validate", &request).json()["response"]["allowed"],
            true
        );
    }
}

#[test]
fn each_decision_is_one_log_line_whatever_the_workload_is_called() {
    let name = format!("web\n\u{1b}[31m\" outcome=\"forged{}", "x".repeat(5000));
    for format in ["text", "json"] {
        let server = serve(&["--log-format", format]);
        server
            .webhook
            .post("/mutate", &review("shop", &deployment(&name), None))
            .json();
        wait_for_log(&server, "decided");
        let log = server.log();
        let line = log.lines().last().expect("a line");
        assert!(
            line.len() < 600 && !line.contains(char::is_control),
            "{line}"
        );
        if format == "json" {
            let lines: Vec<Value> = log
                .lines()
                .map(|line| serde_json::from_str(line).expect("JSON"))
                .collect();
            let decided = &lines[lines.len() - 1];
            assert_eq!(
                [&decided["message"], &decided["outcome"], &decided["name"]],
                ["decided", "patched", &name[..253]]
            );
        } else {
            let start = r#"decided endpoint="mutate" operation="create" kind="Deployment" namespace="shop" name="web\n"#;
            assert!(
                line.contains(start) && line.contains(r#" outcome="patched" uid="#),
                "{line}"
            );
        }
    }
}

#[test]
fn no_value_reaches_the_log_an_error_a_warning_or_the_metrics() {
    const CANARY: &str = "hunter2-canary";
    let files = support::Scratch::new();
    let proxy = json!({"http": format!("http://user:{CANARY}@proxy:3128")});
    files.write(
        "p.json",
        policy("p", json!({"defaults": {"proxy": proxy}})).to_string(),
    );
    let server = Fitout::start(
        files,
        support::fitout().args(["serve", "--policy=p.json", "--log-level=trace"]),
    );
    let mut workload = deployment("web");
    workload["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "HTTP_PROXY", "value": CANARY}]);
    let mut mistyped = workload.clone();
    mistyped["spec"]["replicas"] = json!(CANARY);
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"a": CANARY}});
    let bad_policy = policy(
        "q",
        json!({"defaults": {"security": {"runAsUser": CANARY}}}),
    );
    let mut seen = String::new();
    for object in [workload, mistyped, secret, bad_policy] {
        for path in ["/mutate", "/validate"] {
            seen += &server
                .webhook
                .post(path, &review("shop", &object, None))
                .body;
        }
    }
    server.files.write(
        "p.json",
        policy("p", json!({"defaults": {"proxy": {"noProxy": CANARY}}})).to_string(),
    );
    wait_for_log(&server, "keeping the last good policies");
    seen += &(server.log() + &server.admin.get("/metrics").body);
    assert!(
        seen.contains("warnings") && !seen.contains(CANARY),
        "{seen}"
    );
}

#[test]
fn metrics_count_reviews_and_forget_a_deleted_policy() {
    let server = Fitout::with_policies(
        &policy(
            "platform",
            json!({"defaults": {"security": {"runAsUser": 1000}}}),
        )
        .to_string(),
    );
    for namespace in ["a", "b"] {
        server
            .webhook
            .post("/mutate", &review(namespace, &deployment("web"), None))
            .json();
    }
    assert_metric(
        &server,
        r#"fitout_reviews_total{endpoint="mutate",kind="Deployment",outcome="patched"} 2"#,
    );
    assert_metric(
        &server,
        r#"fitout_review_duration_seconds_count{endpoint="mutate"} 2"#,
    );
    assert_metric(
        &server,
        r#"fitout_policy_hits_total{policy="platform",policy_namespace="",endpoint="mutate"} 2"#,
    );
    let metrics = server.admin.get("/metrics").body;
    assert!(
        metrics.contains(r#"le="0.000025""#)
            && metrics.contains("\nfitout_certificate_expiry_timestamp_seconds ")
    );
    server.set_policies("");
    assert!(!server.admin.get("/metrics").body.contains("platform"));
}
