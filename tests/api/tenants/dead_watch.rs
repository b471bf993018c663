//! A connection to the API server that goes silent without being closed.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use support::{Scratch, deployment, review, wait_until};

use super::*;

/// Relays connections to `target`. One that carries anything while `is_cut` is silent from then on.
fn relay(target: SocketAddr, is_cut: Arc<AtomicBool>) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let address = listener.local_addr().expect("an address");
    let pump = move |from: &TcpStream, to: &TcpStream| {
        let [mut from, mut to] = [from, to].map(|end| end.try_clone().expect("a socket"));
        let is_cut = is_cut.clone();
        std::thread::spawn(move || {
            let (mut buffer, mut is_dead) = ([0; 8192], false);
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                is_dead |= is_cut.load(Ordering::Relaxed);
                if !is_dead && to.write_all(&buffer[..length]).is_err() {
                    break;
                }
            }
        });
    };
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            if let Ok(far) = TcpStream::connect(target) {
                pump(&near, &far);
                pump(&far, &near);
            }
        }
    });
    address
}

#[test]
fn a_silent_watch_is_reported_and_replaced() {
    let plane = plane_with(json!({"rules": {"require": {"labels": ["team"]}}}));
    let (is_cut, files) = (Arc::new(AtomicBool::new(false)), Scratch::new());
    let mut config = plane
        .kubectl(&["config", "view", "--raw", "--flatten", "-ojson"])
        .json();
    let address = relay(plane.api.address, is_cut.clone());
    config["clusters"][0]["cluster"]["server"] = format!("https://{address}").into();
    let fitout = Fitout::in_cluster(&files.write("kubeconfig", config.to_string()), &[]);
    let is_allowed = || {
        let answer = fitout
            .webhook
            .post("/validate", &review("default", &deployment("web"), None));
        answer.json()["response"]["allowed"] == true
    };
    let synced = || {
        metric(
            &fitout,
            r#"fitout_watch_synced{watch="clusterworkloadpolicies"}"#,
        )
    };
    wait_until("the policy's status", || {
        plane.api.get(POLICY).json()["status"]["violating"] == 0
    });
    assert_eq!((synced(), is_allowed()), (Some(1), false));

    is_cut.store(true, Ordering::Relaxed);
    plane
        .kubectl(&["delete", "clusterworkloadpolicy", "platform"])
        .ok();
    wait_until("the metric to fall", || synced() == Some(0));
    is_cut.store(false, Ordering::Relaxed);
    wait_until("the metric to rise", || synced() == Some(1));
    assert!(is_allowed());
}
