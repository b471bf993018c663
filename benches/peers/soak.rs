//! Ten minutes of reviews while the policy and the certificate keep changing.

use std::time::Duration;

use crate::load::{Target, rate};
use crate::recording::Case;
use crate::{servers, throughput};

const SLICE: Duration = Duration::from_secs(5);
const SLICES_A_MINUTE: usize = 12;

pub fn report(cases: &[Case]) {
    let fitout = servers::fitout(crate::JOB);
    let reviews: Vec<_> = cases.iter().flat_map(|case| case.reviews.clone()).collect();
    let mut trusted = fitout.authority.clone();
    let resident_mib = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", fitout.process.id()))
            .expect("fitout runs");
        let kib = status.lines().find_map(|line| {
            line.strip_prefix("VmRSS:")?
                .strip_suffix("kB")?
                .trim()
                .parse::<f64>()
                .ok()
        });
        kib.expect("the status has VmRSS") / 1024.0
    };
    println!("\n| Minute | Reviews | Resident MiB |\n|--:|--:|--:|");
    for minute in 1..=10 {
        let mut answered = 0.0;
        for slice in 0..SLICES_A_MINUTE {
            // The server notices both while the next slice's requests flow.
            let identity =
                rcgen::generate_simple_self_signed(["127.0.0.1".into()]).expect("a certificate");
            fitout
                .files
                .write("certs/tls.key", identity.signing_key.serialize_pem());
            fitout.files.write("certs/tls.crt", identity.cert.pem());
            fitout.files.write(
                "policies.yaml",
                crate::JOB.replace("shipper:1", &format!("shipper:{minute}.{slice}")),
            );
            let authority = format!("{trusted}{}", identity.cert.pem());
            let target = Target {
                authority: &authority,
                ..throughput::at(&fitout, "/mutate")
            };
            answered += rate(&target, &reviews, SLICE) * SLICE.as_secs_f64();
            // The old certificate is trusted no further, so a missed reload fails the next handshake.
            trusted = identity.cert.pem();
        }
        println!("| {minute} | {answered:.0} | {:.1} |", resident_mib());
    }
    println!(
        "\nNo request failed. Peak: {:.1} MiB.",
        fitout.process.peak_memory_kib() as f64 / 1024.0
    );
}
