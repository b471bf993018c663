//! Reading an image's user: tags, digests, indexes, mirrors, authorities and proxies.

use fitout::model::ImageUser::{Name, Number, Root};
use serde_json::json;
use support::Scratch;
use support::registry::{Gate, Mock, RealRegistry, Reply, Store, descriptor};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

use super::*;

async fn reads_images_and_indexes(store: &impl Store) {
    let tenant = Tenant::of(store.address());
    for (name, user, expected) in [
        ("root", "", Root),
        ("team/number", "1001:0", Number(1001)),
        ("named", "nobody", Name("nobody".into())),
    ] {
        let pinned = store.pinned(name, &store.push(name, user));
        assert_eq!(tenant.user(&pinned).await, expected);
        assert_eq!(tenant.user(&store.tagged(name)).await, expected);
    }
    store.push_config("bare", r#"{"config": null}"#);
    assert_eq!(tenant.user(&store.tagged("bare")).await, Root);
    assert_eq!(tenant.user(&store.tagged("absent")).await, NOT_FOUND);

    let (amd64, arm64) = (("linux/amd64", "7"), ("linux/arm64", "7:7"));
    let others = [("unknown/unknown", ""), ("windows/amd64", "")];
    for (name, images, expected) in [
        (
            "agreed",
            &[others[0], others[1], amd64, arm64][..],
            Number(7),
        ),
        ("rare", &[others[0], ("linux/s390x", "8")], Number(8)),
        ("usual", &[("linux/s390x", ""), arm64], Number(7)),
        ("split", &[amd64, ("linux/arm64", "")], MALFORMED),
        ("no-linux", &others, MALFORMED),
        ("crowded", &[amd64; 9], MALFORMED),
    ] {
        store.push_index(name, images);
        assert_eq!(tenant.user(&store.tagged(name)).await, expected, "{name}");
    }

    let config = r#"{"config": {"User": "9"}}"#;
    store.put_blob("docker", config);
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": "application/vnd.docker.distribution.manifest.v2+json",
        "config": descriptor("application/vnd.docker.container.image.v1+json", config),
        "layers": [],
    });
    let mut entry = store.push_manifest("docker", &manifest);
    entry["platform"] = json!({"os": "linux", "architecture": "arm64"});
    let list = "application/vnd.docker.distribution.manifest.list.v2+json";
    let list = json!({"schemaVersion": 2, "mediaType": list, "manifests": [entry]});
    store.push_manifest("docker", &list);
    assert_eq!(tenant.user(&store.tagged("docker")).await, Number(9));
}

#[tokio::test]
async fn images_and_indexes_are_read() {
    reads_images_and_indexes(&Mock::start()).await;
}

#[tokio::test]
#[ignore = "needs docker-registry on PATH: make test-system"]
async fn images_and_indexes_are_read_from_docker_registry() {
    reads_images_and_indexes(&RealRegistry::start(Gate::Open)).await;
}

#[tokio::test]
async fn a_host_that_is_not_listed_is_not_asked() {
    let (listed, other) = (Mock::start(), Mock::start());
    other.push("web", "7");
    let tenant = Tenant::of(format!("{}+{}", listed.address, other.address));
    let not_asked = ImageUser::Unknown(NoAnswer::NotAsked);
    for image in [other.tagged("web"), format!("{}/../web", listed.address)] {
        assert_eq!(tenant.known(&image), Some(not_asked.clone()));
        assert_eq!(tenant.user(&image).await, not_asked);
    }
    assert!(other.seen().is_empty() && listed.seen().is_empty());
}

#[tokio::test]
async fn a_tag_is_resolved_without_the_digest_header() {
    let mock = Mock::start();
    let config = r#"{"config": {"User": "7"}}"#;
    let manifest = json!({"config": descriptor("", config)});
    mock.put_blob("web", config);
    mock.push_manifest("web", &manifest);
    mock.set("/v2/web/manifests/latest", Reply::ok(manifest));
    let image = format!("{}/web", mock.address);
    assert_eq!(Tenant::of(mock.address).user(&image).await, Number(7));
}

#[tokio::test]
async fn a_registry_needs_a_trusted_authority_which_can_be_added_later() {
    let (mock, files) = (Mock::start(), Scratch::new());
    mock.push("web", "7");
    let stranger = rcgen::generate_simple_self_signed(["a.test".into()]).unwrap();
    let tenant = Tenant::with(RegistrySettings {
        authorities: Some(files.write("ca.crt", stranger.cert.pem())),
        ..settings(mock.address)
    });
    assert_eq!(tenant.user(&mock.tagged("web")).await, UNAVAILABLE);
    assert_eq!(cause(), "invalid peer certificate: UnknownIssuer");

    files.write("ca.crt", "");
    let error = format!("{:#}", tenant.registries.reload().unwrap_err());
    assert!(
        error.ends_with("ca.crt: it holds no PEM certificate"),
        "{error}"
    );
    files.write("ca.crt", std::fs::read(&TLS.authority).unwrap());
    tenant.registries.reload().unwrap();
    let later = tenant.neighbour("later");
    assert_eq!(later.user(&mock.tagged("web")).await, Number(7));
}

#[tokio::test]
async fn a_proxy_carries_the_connection() {
    let mock = Mock::start();
    mock.push("web", "7");
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://me:pw@{}", proxy.local_addr().unwrap());
    let tenant = Tenant::with(RegistrySettings {
        proxies: Matcher::builder().https(url).build_lossy(),
        ..settings(mock.address)
    });
    let (target, (tell, mut told)) = (mock.address, tokio::sync::mpsc::unbounded_channel());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = proxy.accept().await {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(client.read_u8().await.unwrap().into());
            }
            tell.send(head).unwrap();
            let mut server = TcpStream::connect(target).await.unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut client, &mut server).await });
        }
    });
    assert_eq!(tenant.user(&mock.tagged("web")).await, Number(7));
    let head = told.try_recv().unwrap();
    assert!(head.starts_with(&format!("CONNECT {target} ")), "{head}");
    assert!(
        head.contains("Proxy-Authorization: Basic bWU6cHc="),
        "{head}"
    );
}
