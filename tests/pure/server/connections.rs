//! Keep-alive, slow clients, HTTP/2 and shutdown.

use std::io::Read;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use support::{Fitout, PATIENCE, eventually, wait_until};

use super::socket::{Socket, head, trusting};
use super::{ordinary_review, serve, wait_for_log};

fn http2_config(server: &Fitout) -> rustls::ClientConfig {
    let mut config = trusting(&server.authority).with_no_client_auth();
    config.alpn_protocols = vec![b"h2".into()];
    config
}

/// `window` is how much of each answer the server may send before it is read.
async fn open_http2(server: &Fitout, window: u32) -> http2::SendRequest<Full<Bytes>> {
    let connector = tokio_rustls::TlsConnector::from(std::sync::Arc::new(http2_config(server)));
    let stream = tokio::net::TcpStream::connect(server.webhook.address)
        .await
        .expect("fitout listens");
    let stream = connector
        .connect(server.webhook.address.ip().into(), stream)
        .await
        .expect("a TLS handshake");
    let mut builder = http2::Builder::new(TokioExecutor::new());
    let (sender, connection) = builder
        .initial_stream_window_size(window)
        .handshake(TokioIo::new(stream))
        .await
        .expect("an HTTP/2 handshake");
    tokio::spawn(connection);
    sender
}

fn assert_exits_cleanly(server: &mut Fitout) {
    assert!(
        eventually("fitout to exit", || server
            .process
            .exit_status()
            .ok_or("it runs"))
        .success()
    );
}

#[test]
fn an_idle_connection_outlives_the_api_servers_90_seconds_but_a_stalled_one_is_ended() {
    let server = serve(&[]);
    let [mut briefly_idle, mut long_idle, mut never_used, mut stalled] =
        [(); 4].map(|()| Socket::open(&server));
    briefly_idle.assert_answers();
    long_idle.assert_answers();
    let idle_since = Instant::now();
    let mut no_handshake = TcpStream::connect(server.webhook.address).unwrap();
    stalled.send(head(100) + "{").unwrap();

    std::thread::sleep(Duration::from_secs(3));
    briefly_idle.assert_answers();
    let response = stalled.response().unwrap();
    assert!(
        response.starts_with("HTTP/1.1 408")
            && response.ends_with("the body took over 10 seconds\n"),
        "{response}"
    );
    no_handshake.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(no_handshake.read(&mut [0]).unwrap(), 0);

    std::thread::sleep(Duration::from_secs(91).saturating_sub(idle_since.elapsed()));
    long_idle.assert_answers();
    never_used.assert_answers();
}

#[tokio::test]
async fn http2_serves_many_reviews_on_one_connection() {
    let server = serve(&[]);
    let (address, sender) = (server.webhook.address, open_http2(&server, 1 << 20).await);
    // Ordinary and large bodies side by side.
    let reviews = [0, 100_000, 1_000_000]
        .repeat(10)
        .into_iter()
        .map(async |padding| {
            let review = ordinary_review();
            let body = Full::new(Bytes::from(review.to_string() + &" ".repeat(padding)));
            let request = hyper::Request::post(format!("https://{address}/mutate"))
                .body(body)
                .unwrap();
            let body = sender
                .clone()
                .send_request(request)
                .await
                .unwrap()
                .collect()
                .await
                .unwrap()
                .to_bytes();
            let answer: serde_json::Value = serde_json::from_slice(&body).unwrap();
            assert_eq!(answer["response"]["uid"], review["request"]["uid"]);
            assert_eq!(answer["response"]["patchType"], "JSONPatch");
        });
    futures::future::join_all(reviews).await;
}

#[tokio::test]
async fn a_client_that_takes_no_answers_is_closed_at_8_mib_and_one_that_does_is_not() {
    let server = serve(&[]);
    let mut review = ordinary_review();
    review["request"]["object"]["spec"]["template"]["spec"]["containers"] = (0..1000)
        .map(|index| serde_json::json!({"name": format!("c{index}")}))
        .collect();
    let request = hyper::Request::post(format!("https://{}/mutate", server.webhook.address));
    let request = request
        .body(Full::new(Bytes::from(review.to_string())))
        .unwrap();
    let (mut deaf, mut reading) = (
        open_http2(&server, 1).await,
        open_http2(&server, 1 << 20).await,
    );
    let (mut unread, mut length) = (Vec::new(), 0);
    while let Ok(response) = deaf.send_request(request.clone()).await {
        unread.push(response);
        length = reading
            .send_request(request.clone())
            .await
            .unwrap()
            .collect()
            .await
            .unwrap()
            .to_bytes()
            .len();
        assert!(
            unread.len() * length < 9 << 20,
            "the connection is still open"
        );
    }
    assert!(
        unread.len() * length > 7 << 20,
        "closed after {} answers of {length} bytes",
        unread.len()
    );
    assert!(
        reading
            .send_request(request)
            .await
            .unwrap()
            .status()
            .is_success()
    );
}

#[test]
fn after_sigterm_readiness_fails_while_new_connections_are_served_until_a_second_signal() {
    let mut server = serve(&["--shutdown-delay=1h"]);
    server.process.signal("TERM");
    wait_until("readiness to fail", || {
        server.admin.get("/readyz").status == 503
    });
    assert_eq!(server.admin.get("/livez").status, 200);
    assert!(
        Socket::open(&server)
            .assert_answers()
            .contains("connection: close")
    );
    server.process.signal("TERM");
    assert_exits_cleanly(&mut server);
    assert!(
        server
            .log()
            .ends_with("stopping at once on a second signal\n")
    );
}

#[test]
fn a_request_in_flight_finishes_after_the_listener_has_closed() {
    let (mut server, body) = (serve(&[]), ordinary_review().to_string());
    let (mut in_flight, _idle) = (Socket::open(&server), Socket::open(&server));
    let expecting = head(body.len()).replace("host:", "expect: 100-continue\r\nhost:");
    assert!(
        in_flight
            .send(expecting)
            .unwrap()
            .response()
            .unwrap()
            .starts_with("HTTP/1.1 100")
    );
    server.process.signal("TERM");
    wait_until("the listener to close", || {
        TcpStream::connect(server.webhook.address).is_err()
    });
    assert!(
        in_flight
            .send(body)
            .unwrap()
            .response()
            .unwrap()
            .contains(r#""allowed":true"#)
    );
    assert_exits_cleanly(&mut server);
    assert!(
        server.log().contains("decided") && !server.log().contains("WARN"),
        "{}",
        server.log()
    );
}

#[test]
fn draining_sends_goaway_on_http2() {
    const SETTINGS: u8 = 4;
    const GOAWAY: u8 = 7;
    let server = serve(&[]);
    let mut socket = Socket::connect(server.webhook.address, http2_config(&server)).unwrap();
    socket
        .send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        .unwrap()
        .send([0, 0, 0, SETTINGS, 0, 0, 0, 0, 0])
        .unwrap();
    let mut next_frame = || {
        let header = socket.bytes(9).unwrap();
        (
            header[3],
            header[4],
            socket
                .bytes(usize::from(header[1]) << 8 | usize::from(header[2]))
                .unwrap(),
        )
    };
    while !matches!(next_frame(), (SETTINGS, 1, _)) {}
    server.process.signal("TERM");
    wait_for_log(&server, "shutting down");
    let (_, _, goaway) = std::iter::repeat_with(next_frame)
        .find(|(kind, ..)| *kind == GOAWAY)
        .unwrap();
    assert_eq!(goaway[4..], [0; 4], "the error code is NO_ERROR");
}
