//! Large bodies, and many connections.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use support::outsized::{with_args, with_containers};
use support::{Client, Scratch, deployment, fitout, review, run};

use super::socket::{Socket, head};
use super::{assert_metric, ordinary_review, policy, serve};

const MIB: usize = 1 << 20;

/// A review of exactly this length, whose pod spec has a member that no schema knows.
fn review_with(member: &str, length: usize) -> String {
    let text = ordinary_review()
        .to_string()
        .replace(r#""containers""#, &format!(r#""x":{member},"containers""#));
    let padding = " ".repeat(length - text.len());
    text + &padding
}

fn chunked(body: &str) -> String {
    let chunks = body.as_bytes().chunks(50_000).map(|chunk| {
        format!(
            "{:x}\r\n{}\r\n",
            chunk.len(),
            String::from_utf8_lossy(chunk)
        )
    });
    format!(
        "POST /mutate HTTP/1.1\r\nhost: fitout\r\ntransfer-encoding: chunked\r\n\r\n{}0\r\n\r\n",
        chunks.collect::<String>()
    )
}

#[test]
fn a_review_with_two_objects_of_3_mib_is_decided() {
    let mut old = deployment("web");
    let env: Vec<_> = (0..15_000)
        .map(|i| json!({"name": format!("V{i}"), "value": "v".repeat(190)}))
        .collect();
    old["spec"]["template"]["spec"]["containers"][0]["env"] = env.into();
    let mut new = old.clone();
    new["spec"]["template"]["spec"]["containers"][0]["image"] = json!("example.com/app:2");
    assert!(new.to_string().len() > 3 * MIB);
    let answer = serve(&[])
        .webhook
        .post("/mutate", &review("shop", &new, Some(&old)))
        .json();
    assert_eq!(answer["response"]["patchType"], "JSONPatch");
}

#[test]
fn a_body_over_20_mib_gets_413_whether_or_not_its_length_is_declared() {
    let server = serve(&[]);
    for length in [1000, 256 << 10, (256 << 10) + 1, 20 * MIB, 20 * MIB + 1] {
        let body = review_with("0", length);
        for request in [head(length) + &body, chunked(&body)] {
            let response = Socket::open(&server)
                .send(request)
                .unwrap()
                .response()
                .unwrap();
            let (status, text) = if length > 20 * MIB {
                (413, "the body is over 20 MiB")
            } else {
                (200, "JSONPatch")
            };
            assert!(
                response.starts_with(&format!("HTTP/1.1 {status}")) && response.contains(text),
                "{length}: {response}"
            );
        }
    }
    let unsent = Socket::open(&server)
        .send(head(1 << 40))
        .unwrap()
        .response()
        .unwrap();
    assert!(unsent.starts_with("HTTP/1.1 413"), "{unsent}");
    assert_metric(
        &server,
        r#"fitout_refused_requests_total{reason="too_large"} 3"#,
    );
}

#[test]
fn a_body_that_would_parse_into_too_much_is_refused() {
    let server = serve(&[]);
    let zeros = format!("[{}0]", "0,".repeat(500_000));
    let response = Socket::open(&server)
        .post(&review_with(&zeros, 2 * MIB))
        .unwrap();
    assert!(
        response.contains("JSON values, and fitout's limit is 200000"),
        "{response}"
    );
    let response = Socket::open(&server).post(&zeros).unwrap();
    assert!(
        response.starts_with("HTTP/1.1 413") && response.contains("over 500,000 JSON values"),
        "{response}"
    );

    let huge = policy("p", json!({"defaults": {"spread": vec!["zone"; 100_000]}}));
    let answer = server
        .webhook
        .post("/validate", &review("", &huge, None))
        .json();
    assert_eq!(
        answer["response"]["status"]["message"],
        "spec: has 684 KiB, over the limit of 256; split the policy"
    );

    let mut crowded = deployment("web");
    crowded["spec"]["template"]["spec"]["containers"] = (0..5001)
        .map(|i| json!({"name": format!("c{i}")}))
        .collect();
    let answer = server
        .webhook
        .post("/mutate", &review("shop", &crowded, None))
        .json();
    assert_eq!(
        answer["response"]["status"]["message"],
        "spec.template: has over 5,000 containers"
    );

    crowded["spec"]["template"]["spec"]["containers"] = json!([{"name": "x".repeat(254)}]);
    let answer = server
        .webhook
        .post("/mutate", &review("shop", &crowded, None))
        .json();
    assert_eq!(
        answer["response"]["status"]["message"],
        "spec.template: has a container whose name is over 253 bytes"
    );

    let long_header = format!("GET / HTTP/1.1\r\nx: {}\r\n\r\n", "x".repeat(16 << 10));
    let mut socket = Socket::open(&server);
    assert!(
        socket
            .send(long_header)
            .unwrap()
            .response()
            .unwrap()
            .starts_with("HTTP/1.1 431")
    );
}

#[test]
fn an_object_past_any_limit_can_lose_its_finalizer_and_do_nothing_else() {
    let server = serve(&[]);
    let mut deep = deployment("web");
    deep["spec"]["x"] = (0..300).fold(json!(0), |inner, _| json!([inner]));
    let mut long = deployment("web");
    long["spec"]["x"] = "x".repeat(9 * MIB).into();
    for (mut old, message) in [
        (with_args("web", 300_000), "and fitout's limit is"),
        (with_containers("web", 5001), "has over 5,000 containers"),
        (deep, "nested deeper than 128 levels"),
        (long, "bytes of JSON, and fitout's limit is"),
    ] {
        let released = old.clone();
        old["metadata"]["finalizers"] = json!(["example.com/hold"]);
        let answer = |endpoint, new: &Value| {
            let body = review("shop", new, Some(&old));
            server.webhook.post(endpoint, &body).json()["response"].take()
        };
        for endpoint in ["/mutate", "/validate"] {
            assert_eq!(answer(endpoint, &released)["allowed"], true, "{message}");
        }
        for field in ["spec", "metadata"] {
            let mut edited = old.clone();
            edited[field]["labels"] = json!({"edited": "yes"});
            let denial = answer("/validate", &edited)["status"]["message"].to_string();
            assert!(denial.contains(message), "{denial}");
        }
    }
}

#[test]
fn one_namespaces_large_reviews_wait_only_for_each_other() {
    let server = serve(&[]);
    let start =
        head(20 * MIB) + r#"{"request":{"namespace":"greedy","object":"# + &" ".repeat(4096);
    let _stalled = [(); 17].map(|()| {
        let mut socket = Socket::open(&server);
        socket.send(&start).unwrap();
        socket
    });
    let refusals = || {
        let metrics = server.admin.get("/metrics").body;
        let lines = metrics
            .lines()
            .filter(|line| line.starts_with("fitout_refused_requests_total{"));
        lines.collect::<String>()
    };
    let one_too_many = r#"fitout_refused_requests_total{reason="busy"} 1"#;
    support::wait_until("the namespace's queue to fill", || {
        refusals() == one_too_many
    });
    let response = Socket::open(&server).post(&review_with("0", MIB)).unwrap();
    assert!(response.contains("JSONPatch"), "{response}");
    // None of the stalled ones had to time out first.
    assert_eq!(refusals(), one_too_many);
}

/// `MEMORY_CGROUP` may name the folder of a cgroup with that limit, to run the server under it.
#[test]
fn a_thousand_idle_or_slow_connections_and_fifty_bodies_of_16_mib_leave_reviews_answered_in_128_mib()
 {
    run(
        Command::new("prlimit").args(["--nofile=4096:", &format!("--pid={}", std::process::id())]),
        "",
    )
    .ok();
    let server = serve(&[]);
    if let Some(cgroup) = std::env::var_os("MEMORY_CGROUP") {
        std::fs::write(
            std::path::Path::new(&cgroup).join("cgroup.procs"),
            server.process.id().to_string(),
        )
        .unwrap();
    }
    let almost_whole = head(256 << 10) + &" ".repeat(255 << 10);
    let slow_header = format!("POST /mutate HTTP/1.1\r\nx: {}", "x".repeat(15 << 10));
    let starts = ["", "", "", &slow_header, &almost_whole];
    let _crowd: Vec<_> = (0..1000)
        .map(|index| {
            let mut socket = Socket::open(&server);
            let _may_be_displaced = socket.send(starts[index % starts.len()]);
            socket
        })
        .collect();
    // The heaviest tree that is let through, one that is not, and long text.
    let objects = |count| format!("[{}0]", r#"{"a":0},"#.repeat(count));
    let text = format!("\"{}\"", "x".repeat(15 * MIB));
    let bodies =
        [objects(39_000), objects(2_000_000), text].map(|member| review_with(&member, 16 * MIB));
    let responses: Vec<_> = std::thread::scope(|scope| {
        let senders: Vec<_> = bodies
            .iter()
            .cycle()
            .take(50)
            .map(|body| {
                let mut socket = Socket::open(&server);
                scope.spawn(move || socket.post(body))
            })
            .collect();
        while senders.iter().any(|sender| !sender.is_finished()) {
            Socket::open(&server).assert_answers();
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        senders
            .into_iter()
            .filter_map(|sender| sender.join().unwrap().ok())
            .collect()
    });
    let statuses: Vec<_> = responses.iter().map(|response| &response[9..12]).collect();
    assert!(
        !statuses.is_empty()
            && statuses
                .iter()
                .all(|status| ["200", "408", "413", "503"].contains(status)),
        "{statuses:?}"
    );
    Socket::open(&server).assert_answers();
    // A debug build maps 30 MiB of its own file, which the kernel would drop under a cap.
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).unwrap();
    let mapped = status.lines().find_map(|line| {
        line.strip_prefix("RssFile:")?
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()
    });
    let peak = server.process.peak_memory_kib() - mapped.unwrap();
    println!("peak {peak} KiB; {statuses:?}");
    assert!(peak < 128 << 10, "the peak was {peak} KiB");
}

#[test]
fn stalled_bodies_give_way_oldest_first_and_are_told_to_retry() {
    let server = serve(&[]);
    let expecting = head(256 << 10).replace("host:", "expect: 100-continue\r\nhost:");
    let mut stalled: Vec<_> = (0..32).map(|_| Socket::open(&server)).collect();
    for socket in &mut stalled {
        assert!(
            socket
                .send(&expecting)
                .unwrap()
                .response()
                .unwrap()
                .starts_with("HTTP/1.1 100")
        );
    }
    Socket::open(&server).assert_answers();
    let response = stalled[0].response().unwrap();
    assert!(
        response.starts_with("HTTP/1.1 503") && response.contains("retry-after: 1"),
        "{response}"
    );
}

#[test]
fn at_the_limit_of_connections_the_quietest_is_closed() {
    let server = serve(&[]);
    let admin = Client::http(server.admin.address);
    let mut crowd: Vec<_> = (0..70)
        .map(|_| std::net::TcpStream::connect(admin.address).unwrap())
        .collect();
    assert_eq!(admin.get("/livez").status, 200);
    crowd[0]
        .set_read_timeout(Some(std::time::Duration::from_secs(60)))
        .unwrap();
    assert_eq!(std::io::Read::read(&mut crowd[0], &mut [0]).unwrap(), 0);
}

#[test]
fn a_log_that_nobody_reads_holds_no_review_up() {
    use std::io::{BufRead, BufReader};
    let files = Scratch::new();
    let mut command = fitout();
    command
        .args([
            "serve",
            "--listen=127.0.0.1:0",
            "--admin-listen=127.0.0.1:0",
        ])
        .current_dir(files.path());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map_while(Result::ok);
    let mut address = || {
        lines
            .find_map(|line| line.split_once("://")?.1.parse().ok())
            .unwrap()
    };
    let (webhook, admin) = (address(), Client::http(address()));
    let webhook = Client::https(
        webhook,
        &std::fs::read_to_string(files.path().join("certs/ca.crt")).unwrap(),
    );
    let long = "x".repeat(253);
    let body = review(&long, &deployment(&long), None).to_string();
    let answered = (0..3000)
        .take_while(|_| {
            webhook
                .try_send("POST", "/validate", "application/json", body.clone())
                .is_ok()
        })
        .count();
    let metrics = admin.try_send("GET", "/metrics", "text/plain", "");
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(answered, 3000);
    let metrics = metrics.unwrap().body;
    assert!(
        metrics
            .lines()
            .any(|line| line.starts_with("fitout_log_lines_dropped_total") && !line.ends_with(" 0")),
        "{metrics}"
    );
}
