//! Registries that lie, flood, fail or send us elsewhere.

use support::registry::{Mock, Reply, Store};

use super::*;

/// Looks an image up, with `reply` in place of the honest answer to each GET whose path has `route` in it.
async fn with_reply(route: &'static str, reply: Reply) -> (ImageUser, String) {
    let mock = Mock::start();
    mock.push("web", "7");
    mock.twist(move |seen, honest| {
        if seen.method == "GET" && seen.path.contains(route) {
            reply.clone()
        } else if route == "/token" {
            Reply::challenge(&format!("https://{}/token", seen.host))
        } else {
            honest
        }
    });
    let user = Tenant::of(mock.address).user(&mock.tagged("web")).await;
    (user, cause())
}

#[tokio::test]
async fn a_document_must_match_its_digest() {
    for route in ["/manifests/", "/blobs/"] {
        let outcome = with_reply(route, Reply::ok(r#"{"config": {"User": "8"}}"#)).await;
        assert_eq!(
            outcome,
            (MALFORMED, "a document does not match its digest".into())
        );
    }
}

#[tokio::test]
async fn huge_and_endless_bodies_are_cut_off() {
    for (route, limit) in [
        ("/manifests/", 4 << 20),
        ("/blobs/", 4 << 20),
        ("/token", 64 << 10),
    ] {
        let huge = Reply::ok(" ".repeat(limit + 1));
        for reply in [huge, Reply::ok(" ".repeat(16 << 10)).endless()] {
            let expected = (MALFORMED, format!("a body is over {limit} bytes"));
            assert_eq!(with_reply(route, reply).await, expected);
        }
    }
}

#[tokio::test]
async fn large_configs_are_read_side_by_side() {
    let mock = Mock::start();
    let config = format!(r#"{{"config": {{"User": "7"}}{}}}"#, " ".repeat(200_000));
    let tenant = Tenant::of(mock.address);
    let look_ups = ["a", "b", "c", "d"].map(async |name| {
        mock.push_config(name, &config);
        assert_eq!(tenant.user(&mock.tagged(name)).await, ImageUser::Number(7));
    });
    futures::future::join_all(look_ups).await;
}

#[tokio::test]
async fn an_error_is_classed_and_its_body_is_never_repeated() {
    for (status, expected, name) in [
        (403, DENIED, "Forbidden"),
        (404, NOT_FOUND, "Not Found"),
        (429, UNAVAILABLE, "Too Many Requests"),
        (503, UNAVAILABLE, "Service Unavailable"),
        (400, MALFORMED, "Bad Request"),
    ] {
        let outcome = with_reply("/blobs/", Reply::status(status).body("private").endless()).await;
        assert_eq!(
            outcome,
            (expected, format!("the answer was {status} {name}"))
        );
    }
    let mock = Mock::start();
    mock.push_config("web", r#"{"config": "private"}"#);
    assert_eq!(
        Tenant::of(mock.address).user(&mock.tagged("web")).await,
        MALFORMED
    );
    assert_eq!(cause(), "a document is not of its format");
}

#[tokio::test]
async fn a_registry_that_says_too_many_requests_is_left_alone() {
    let mock = Mock::start();
    mock.twist(|_, _| Reply::status(429).header("retry-after", 60));
    let tenant = Tenant::of(mock.address);
    for _ in 0..3 {
        assert_eq!(tenant.user(&mock.tagged("web")).await, UNAVAILABLE);
    }
    assert_eq!(mock.seen().len(), 1);
}

#[tokio::test]
async fn a_redirect_leads_neither_to_a_private_address_nor_round_and_round() {
    let other = Mock::start();
    let port = other.address.port();
    for host in [format!("127.0.0.1:{port}"), format!("localhost:{port}")] {
        let reply = Reply::redirect(format!("https://{host}/a?signed=1"));
        let expected = format!("{host} has a private address, and is not listed in --registries");
        assert_eq!(with_reply("/blobs/", reply).await, (UNAVAILABLE, expected));
    }
    for start in ["http://", "https://me@"] {
        let reply = Reply::redirect(format!("{start}{}/a", other.address));
        let expected = "it points to something other than an HTTPS URL";
        assert_eq!(
            with_reply("/blobs/", reply).await,
            (MALFORMED, expected.into())
        );
    }
    assert!(other.seen().is_empty());
    let outcome = with_reply("/blobs/", Reply::redirect("/blobs/again")).await;
    assert_eq!(outcome, (MALFORMED, "there are too many redirects".into()));
}
