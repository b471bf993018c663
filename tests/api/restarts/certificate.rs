//! Restarts together with a blueprint's companions.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use fitout::cluster::issuing::Pair;
use jiff::Timestamp;

use super::*;

const DAY: Duration = Duration::from_hours(24);

fn pair(path: &str) -> Pair {
    wait_until(path, || plane().api.get(path).is_success());
    let secret = plane().api.get(path).json();
    let value = |key| {
        BASE64_STANDARD
            .decode(secret["data"][key].as_str().expect("the key"))
            .expect("base64")
    };
    Pair::parse(&value("public.crt"), &value("private.key")).expect("a certificate and its key")
}

/// C13.
#[test]
fn a_renewed_auto_cert_restarts_its_pods() {
    let mut site = Site::restarting();
    let namespace = site.namespace.clone();
    let apply = |file: &str| {
        plane()
            .kubectl(&[
                "apply",
                "-n",
                &namespace,
                "-f",
                &format!("{}/examples/minio/{file}", support::ROOT),
            ])
            .ok();
    };
    let (leaf, authority) = (
        site.config_path("Secret", "store-tls"),
        site.config_path("Secret", "store-tls-ca"),
    );
    let restart = |site: &mut Site, has_companions| {
        site.stop();
        site.has_companions = has_companions;
        site.start();
    };
    site.config("Secret", "store-config", json!({"config.env": ""}));
    apply("policy.yaml");
    restart(&mut site, true);
    let (hosts, authority) = (pair(&leaf).certificate.dns_names, pair(&authority));

    // While nothing renews it, the pool is made with a certificate that is due.
    restart(&mut site, false);
    let aged = authority
        .issue(&hosts, DAY * 10, Timestamp::now() - DAY * 9)
        .unwrap();
    plane()
        .api
        .patch(
            &leaf,
            &json!({"stringData": {"public.crt": aged.chain_pem, "private.key": aged.key_pem}}),
        )
        .json();
    apply("stubs.yaml");
    let pool = Deployed(format!(
        "/apis/apps/v1/namespaces/{namespace}/statefulsets/store-main"
    ));
    site.settle();
    assert_eq!(pool.restarts(), 0);

    restart(&mut site, true);
    pool.wait_for_restarts(1);
    assert!(!pair(&leaf).certificate.is_due(Timestamp::now()));
    site.settle();
    assert_eq!(pool.restarts(), 1);
}
