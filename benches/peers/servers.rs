//! Starts each server with its default settings, on one core.

use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::time::Instant;

use support::{Client, Fitout, Process, Scratch, eventually};

use crate::registering::SERVICE_HOST;

/// The load comes from core 1.
fn on_core_0(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new("taskset");
    command.args(["-c", "0"]).arg(program);
    command
}

fn fitout_command() -> Command {
    let mut command = on_core_0(support::fitout().get_program());
    command.args(["serve", "--policy", "policies.yaml"]);
    command
}

pub fn fitout(policies: &str) -> Fitout {
    let (files, _) = certified_folder();
    files.write("policies.yaml", policies);
    Fitout::start(files, &mut fitout_command())
}

pub struct Peer {
    pub address: SocketAddr,
    pub authority: String,
    pub process: Process,
    pub files: Scratch,
}

fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0")
        .and_then(|listener| listener.local_addr())
        .expect("a free port")
}

/// A folder with a certificate in `certs`, of the kind that fitout makes, and that certificate.
fn certified_folder() -> (Scratch, String) {
    let (files, identity) = (
        Scratch::new(),
        rcgen::generate_simple_self_signed(["127.0.0.1".into(), SERVICE_HOST.into()])
            .expect("a certificate"),
    );
    files.write("certs/ca.crt", identity.cert.pem());
    files.write("certs/tls.crt", identity.cert.pem());
    files.write("certs/tls.key", identity.signing_key.serialize_pem());
    (files, identity.cert.pem())
}

pub fn rust_handlers() -> Peer {
    let (files, authority) = certified_folder();
    let process = Process::spawn(
        on_core_0(std::env::current_exe().expect("our own path"))
            .arg("handlers")
            .arg(files.path()),
    );
    let address = eventually("the handlers to listen", || process.log().trim().parse());
    Peer {
        address,
        authority,
        process,
        files,
    }
}

pub fn opa() -> Peer {
    let ((files, authority), address) = (certified_folder(), free_address());
    files.write("job.rego", include_str!("job/opa.rego"));
    let mut command = on_core_0(support::tool("opa"));
    command.args([
        "run",
        "--server",
        "--skip-version-check",
        "--log-level=error",
        "job.rego",
        &format!("--addr={address}"),
    ]);
    let process = Process::spawn(
        command
            .args([
                "--tls-cert-file=certs/tls.crt",
                "--tls-private-key-file=certs/tls.key",
            ])
            .current_dir(files.path()),
    );
    eventually("OPA to listen", || {
        Client::https(address, &authority).try_send("GET", "/health", "text/plain", "")
    });
    Peer {
        address,
        authority,
        process,
        files,
    }
}

/// From starting the process, with no certificate yet, to a passing `/readyz`.
pub fn report_startup() {
    let start_once = |_| {
        let (files, admin) = (Scratch::new(), free_address());
        files.write("policies.yaml", crate::JOB);
        let mut command = fitout_command();
        command
            .args(["--listen=127.0.0.1:0", &format!("--admin-listen={admin}")])
            .current_dir(files.path());
        let (client, start) = (Client::http(admin), Instant::now());
        let _process = Process::spawn(&mut command);
        while !client
            .try_send("GET", "/readyz", "text/plain", "")
            .is_ok_and(|response| response.is_success())
        {
            assert!(start.elapsed() < support::PATIENCE, "fitout did not start");
            std::thread::sleep(std::time::Duration::from_micros(500));
        }
        start.elapsed().as_secs_f64() * 1e3
    };
    let times: Vec<f64> = (0..21).map(start_once).collect();
    println!(
        "\nReady after {:.0} ms (median of 21; slowest {:.0} ms).",
        crate::quantile(&times, 0.5),
        crate::quantile(&times, 1.0)
    );
}
