//! The automatic certificate. Tests age it by planting one that was issued long ago.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use fitout::cluster::issuing::{Certificate, Pair};
use jiff::Timestamp;
use support::blueprints::*;
use support::eventually;

use super::cluster::Site;

const DAY: Duration = Duration::from_hours(24);
const LEAF: &str = "t-tls";
const AUTHORITY: &str = "t-tls-ca";

fn tenant() -> Site {
    let site = Site::new();
    site.set_policy(&minio(""));
    site.await_object("Secret", LEAF, "{}");
    site
}

impl Site {
    fn pair(&self, name: &str) -> anyhow::Result<Pair> {
        let secret = self.get("Secret", name);
        let value = |key| BASE64_STANDARD.decode(secret.at(&["data", key]).text());
        Pair::parse(&value("public.crt")?, &value("private.key")?)
    }

    fn plant(&self, name: &str, chain: &str, key: &str) {
        let (chain, key) = (BASE64_STANDARD.encode(chain), BASE64_STANDARD.encode(key));
        self.patch(
            "Secret",
            name,
            &format!("{{data: {{public.crt: '{chain}', private.key: '{key}'}}}}"),
        )
        .json();
    }

    /// Waits for a sound pair that is not this one.
    fn await_successor(&self, name: &str, old: &Pair) -> Pair {
        eventually("a new certificate", || {
            let pair = self.pair(name)?;
            anyhow::ensure!(pair.certificate != old.certificate, "it is the old one");
            Ok(pair)
        })
    }
}

fn chain(pair: &Pair) -> Vec<Certificate> {
    Certificate::parse_all(pair.chain_pem.as_bytes()).expect("a chain")
}

#[test]
fn c7_c10_c11_c12_an_absent_certificate_is_issued_by_a_ca_of_the_tenants_own() {
    let site = tenant();
    let (leaf, authority) = (site.pair(LEAF).unwrap(), site.pair(AUTHORITY).unwrap());
    has(
        &site.get("Secret", LEAF),
        &format!(
            "{{type: Opaque, data: {{ca.crt: '{}'}}}}",
            BASE64_STANDARD.encode(&authority.chain_pem)
        ),
    );
    assert!(
        leaf.certificate.is_signed_by(&authority.certificate)
            && chain(&leaf)[1] == authority.certificate
    );
    assert!(
        leaf.certificate
            .dns_names
            .contains(&format!("*.t-hl.{}.svc.cluster.local", site.namespace))
    );

    site.set_policy(&minio("clusterDomain: corp"));
    let renamed = site.await_successor(LEAF, &leaf).certificate;
    assert!(
        renamed.dns_names[0].ends_with(".svc.corp") && renamed.is_signed_by(&authority.certificate)
    );
    let key_line = leaf.key_pem.lines().nth(1).unwrap();
    assert!(
        !site.log().contains(key_line)
            && !site
                .log()
                .contains(&BASE64_STANDARD.encode(&leaf.key_pem)[..80])
    );
}

#[test]
fn c7_c9_cq5_cq6_k9_a_certificate_is_replaced_in_place_when_it_falls_due() {
    let site = tenant();
    let (authority, hosts) = (
        site.pair(AUTHORITY).unwrap(),
        site.pair(LEAF).unwrap().certificate.dns_names,
    );
    let before = site
        .patch("Secret", LEAF, "{data: {theirs: a2VwdA==}}")
        .json();
    let young = authority
        .issue(&hosts, 100 * DAY, Timestamp::now() - 79 * DAY)
        .unwrap();
    site.plant(LEAF, &young.chain_pem, &young.key_pem);
    site.await_pass();
    assert_eq!(site.pair(LEAF).unwrap().certificate, young.certificate);

    // Nothing changes in the cluster when this one falls due, in a few seconds.
    let brief = authority
        .issue(&hosts, Duration::from_secs(5), Timestamp::now())
        .unwrap();
    site.plant(LEAF, &brief.chain_pem, &brief.key_pem);
    let renewed = site.await_successor(LEAF, &brief).certificate;
    assert!(
        renewed.is_signed_by(&authority.certificate)
            && renewed.not_after > Timestamp::now() + 360 * DAY
    );
    has(
        &site.get("Secret", LEAF),
        &format!(
            "{{metadata: {{uid: {}}}, data: {{theirs: a2VwdA==}}}}",
            before["metadata"]["uid"]
        ),
    );
}

#[test]
fn c8_cq7_a_malformed_secret_is_reported_and_issued_anew() {
    let site = tenant();
    let (leaf, authority) = (site.pair(LEAF).unwrap(), site.pair(AUTHORITY).unwrap());
    site.plant(LEAF, &leaf.chain_pem, &authority.key_pem);
    site.await_event("{type: Warning, reason: Malformed, related: {name: t-tls}}");
    let mended = site.await_successor(LEAF, &leaf);

    site.plant(AUTHORITY, "garbage", "garbage");
    site.await_event("{type: Warning, reason: AuthorityReplaced}");
    let successor = site.await_successor(AUTHORITY, &authority);
    assert_eq!(
        chain(&site.await_successor(LEAF, &mended))[1..],
        [successor.certificate]
    );
}

#[test]
fn an_old_ca_signs_once_more_while_its_successor_comes_to_be_trusted() {
    let site = tenant();
    let leaf = site.pair(LEAF).unwrap();
    let old = Pair::new_authority("old", 3650 * DAY, Timestamp::now() - 3000 * DAY).unwrap();
    site.plant(AUTHORITY, &old.chain_pem, &old.key_pem);
    let (renewed, successor) = (
        site.await_successor(LEAF, &leaf),
        site.await_successor(AUTHORITY, &old),
    );
    assert!(renewed.certificate.is_signed_by(&old.certificate));
    assert_eq!(
        chain(&renewed)[1..],
        [successor.certificate, old.certificate]
    );
    site.await_pass();
    assert_eq!(site.pair(LEAF).unwrap().certificate, renewed.certificate);
}
