//! A closed loop of HTTP/1.1 requests over TLS. Unlike h2load, it can send many bodies in turn.

use std::net::SocketAddr;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fitout::cluster::issuing::crypto;
use memchr::memmem::find;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsConnector;

use crate::recording::Review;

const CONNECTIONS: usize = 8;

pub struct Target<'a> {
    pub address: SocketAddr,
    pub authority: &'a str,
    /// `{kind}` stands for the workload's kind.
    pub path: &'a str,
}

/// Reviews a second. Panics unless every answer is a 200 that allows.
pub fn rate(target: &Target, reviews: &[Review], duration: Duration) -> f64 {
    let request = |review: &Review| {
        let (path, length) = (
            target.path.replace("{kind}", &review.kind),
            review.body.len(),
        );
        let head = format!(
            "POST {path} HTTP/1.1\r\nhost: bench\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n"
        );
        [head.as_bytes(), &review.body].concat()
    };
    let requests: Vec<_> = reviews.iter().map(request).collect();
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(
        CertificateDer::pem_slice_iter(target.authority.as_bytes()).flatten(),
    );
    let config =
        rustls::ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
    let tls = TlsConnector::from(Arc::new(
        config
            .expect("ring has them")
            .with_root_certificates(roots)
            .with_no_client_auth(),
    ));

    support::run(
        Command::new("taskset").args(["-pc", "1", &std::process::id().to_string()]),
        "",
    )
    .ok();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime");
    let start = Instant::now();
    let loops = (0..CONNECTIONS).map(|index| {
        exchange(
            target.address,
            &tls,
            &requests,
            index * requests.len() / CONNECTIONS,
            start + duration,
        )
    });
    let answered = runtime
        .block_on(futures::future::try_join_all(loops))
        .expect("no request fails");
    answered.iter().sum::<usize>() as f64 / start.elapsed().as_secs_f64()
}

async fn exchange(
    address: SocketAddr,
    tls: &TlsConnector,
    requests: &[Vec<u8>],
    first: usize,
    end: Instant,
) -> std::io::Result<usize> {
    let stream = tokio::net::TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let mut stream = tls.connect(address.ip().into(), stream).await?;
    let (mut answered, mut response) = (0, Vec::with_capacity(16 << 10));
    while Instant::now() < end {
        stream
            .write_all(&requests[(first + answered) % requests.len()])
            .await?;
        stream.flush().await?;
        response.clear();
        while !is_whole(&response) {
            assert!(
                stream.read_buf(&mut response).await? > 0,
                "the server closed the connection"
            );
        }
        let allows =
            response.starts_with(b"HTTP/1.1 200") && find(&response, b"\"allowed\":true").is_some();
        assert!(allows, "{}", String::from_utf8_lossy(&response));
        answered += 1;
    }
    Ok(answered)
}

fn is_whole(response: &[u8]) -> bool {
    let Some(end) = find(response, b"\r\n\r\n") else {
        return false;
    };
    let length = find(&response[..end], b"ength: ").map(|at| {
        let digits = response[at + 7..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit());
        digits.fold(0, |length, digit| length * 10 + usize::from(digit - b'0'))
    });
    length.map_or_else(
        || response.ends_with(b"0\r\n\r\n"),
        |length| response.len() >= end + 4 + length,
    )
}
