//! Passwords and tokens: which are tried, and where they may go.

use fitout::model::ImageUser::Number;
use serde_json::json;
use support::Scratch;
use support::registry::{Gate, LOGIN, Mock, RealRegistry, Reply, Store, basic, docker_config};

use super::*;

async fn lets_in_only_the_right_password(store: &impl Store, list: &str) {
    let pinned = store.pinned("team/web", &store.push("team/web", "7"));
    let [right, wrong] = [LOGIN, "puller:guess"].map(|it| docker_config(store.address(), it));
    let stranger = Tenant::of(list);
    let owner = stranger.neighbour("owner").holding(right.clone());
    let guesser = stranger.neighbour("guesser").holding(wrong.clone());
    let both = stranger.neighbour("both").holding(wrong).holding(right);
    for image in [store.tagged("team/web"), pinned] {
        assert_eq!(owner.user(&image).await, Number(7));
        // What the owner has read is in the cache by now, and serves nobody else.
        assert_eq!(stranger.known(&image), None);
        assert_eq!(guesser.known(&image), None);
        assert_eq!(stranger.user(&image).await, DENIED);
        assert_eq!(guesser.user(&image).await, DENIED);
        assert_eq!(both.user(&image).await, Number(7));
    }
    assert_eq!(both.user(&store.tagged("absent")).await, NOT_FOUND);
}

#[tokio::test]
async fn one_tenants_password_serves_no_other() {
    let mock = Mock::start();
    mock.want_password();
    lets_in_only_the_right_password(&mock, &mock.address.to_string()).await;
}

#[tokio::test]
#[ignore = "needs docker-registry on PATH: make test-system"]
async fn docker_registry_takes_a_password() {
    let real = RealRegistry::start(Gate::Password);
    lets_in_only_the_right_password(&real, &real.address().to_string()).await;
}

#[tokio::test]
#[ignore = "needs docker-registry on PATH: make test-system"]
async fn docker_registry_takes_a_token() {
    let realm = Mock::start();
    let real = RealRegistry::start(Gate::Token(&realm));
    lets_in_only_the_right_password(&real, &format!("{}+{}", real.address(), realm.address)).await;
}

#[tokio::test]
async fn the_operators_config_serves_everyone_and_is_reloaded() {
    let (mock, files) = (Mock::start(), Scratch::new());
    mock.push("web", "7");
    mock.want_password();
    let write = |login| files.write("config.json", docker_config(mock.address, login));
    let tenant = Tenant::with(RegistrySettings {
        docker_config: Some(write("puller:expired")),
        ..settings(mock.address)
    });
    let image = mock.tagged("web");
    assert_eq!(tenant.user(&image).await, DENIED);
    write(LOGIN);
    tenant.registries.reload().unwrap();
    assert_eq!(tenant.neighbour("b").user(&image).await, Number(7));

    files.write("config.json", r#"{"auths": "sesame"}"#);
    let error = format!("{:#}", tenant.registries.reload().unwrap_err());
    assert!(
        error.ends_with("config.json: not a Docker config: see line 1, column 18"),
        "{error}"
    );
    assert_eq!(tenant.neighbour("c").user(&image).await, Number(7));
}

/// A registry with the image `web`, which wants the token `t` from this realm.
fn behind(realm: impl Fn(&Mock) -> String) -> Mock {
    let mock = Mock::start();
    mock.push("web", "7");
    let challenge = Reply::challenge(&realm(&mock));
    mock.twist(move |seen, reply| {
        let has_token = seen.authorization.as_deref() == Some("Bearer t");
        if has_token || seen.path.starts_with("/token") {
            reply
        } else {
            challenge.clone()
        }
    });
    mock
}

fn token_service() -> Mock {
    let mock = Mock::start();
    mock.set(
        "/token",
        Reply::ok(json!({"token": "", "access_token": "t"})),
    );
    mock
}

#[tokio::test]
async fn one_anonymous_token_serves_a_whole_look_up() {
    let mock = behind(|mock| mock.url("/token?a=b"));
    mock.set("/token", Reply::ok(json!({"token": "t"})));
    let tenant = Tenant::of(mock.address);
    assert_eq!(tenant.user(&mock.tagged("web")).await, Number(7));
    let mut asked = mock.seen();
    asked.retain(|seen| seen.path.starts_with("/token"));
    assert_eq!(asked.len(), 1);
    let expected = "/token?a=b&service=mock&scope=repository%3Aweb%3Apull";
    assert_eq!(
        (&*asked[0].path, &asked[0].authorization),
        (expected, &None)
    );
}

#[tokio::test]
async fn a_foreign_realm_is_asked_only_if_it_is_listed_with_the_registry() {
    let realm = token_service();
    let mock = behind(|_| realm.url("/token"));
    let (host, foreign) = (mock.address, realm.address);
    let tenant = |list| Tenant::of(list).holding(docker_config(host, LOGIN));
    for list in [host.to_string(), format!("{host},{foreign}")] {
        assert_eq!(tenant(list).user(&mock.tagged("web")).await, DENIED);
        let advice = format!("its token service is not listed with it: add +{foreign}");
        assert_eq!(cause(), advice);
        assert!(realm.seen().is_empty());
    }
    let trusting = tenant(format!("{host}+{foreign}"));
    assert_eq!(trusting.user(&mock.tagged("web")).await, Number(7));
    assert_eq!(realm.seen()[0].authorization, Some(basic(LOGIN)));
}

#[tokio::test]
async fn a_realm_may_neither_redirect_nor_be_plain_http() {
    let elsewhere = token_service();
    let redirecting = behind(|mock| mock.url("/token"));
    redirecting.set("/token", Reply::redirect(elsewhere.url("/token")));
    let plain = behind(|_| format!("http://{}/token", elsewhere.address));
    for (mock, expected) in [
        (redirecting, "the answer was 307 Temporary Redirect"),
        (plain, "it points to something other than an HTTPS URL"),
    ] {
        let tenant = Tenant::of(format!("{}+{}", mock.address, elsewhere.address));
        let tenant = tenant.holding(docker_config(mock.address, LOGIN));
        assert_eq!(tenant.user(&mock.tagged("web")).await, MALFORMED);
        assert_eq!(cause(), expected);
    }
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn a_password_does_not_follow_a_redirect_to_another_origin() {
    let (mock, storage) = (Mock::start(), Mock::start());
    let config = r#"{"config": {"User": "7"}}"#;
    mock.push_config("web", config);
    mock.want_password();
    let blob = format!("/v2/web/blobs/{}", support::registry::sha256(config));
    mock.set(&blob, Reply::redirect("/moved"));
    mock.set("/moved", Reply::redirect(storage.url("/object?signed=1")));
    storage.set("/object", Reply::ok(config));
    let list = format!("{}+{}", mock.address, storage.address);
    let tenant = || Tenant::of(&list).holding(docker_config(mock.address, LOGIN));
    assert_eq!(tenant().user(&mock.tagged("web")).await, Number(7));

    // Nor can the storage get it by asking.
    storage.want_password();
    assert_eq!(tenant().user(&mock.tagged("web")).await, DENIED);
    let sent = storage.seen().into_iter().map(|seen| seen.authorization);
    assert_eq!(sent.collect::<Vec<_>>(), [None, None]);
}

#[tokio::test]
async fn a_mirror_is_asked_instead_and_gets_only_its_own_password() {
    let (upstream, mirror) = (Mock::start(), Mock::start());
    mirror.push("cache/web", "7");
    mirror.want_password();
    let tenant = Tenant::of(format!("{}={}/cache", upstream.address, mirror.address));
    let tenant = tenant.holding(docker_config(upstream.address, LOGIN));
    assert_eq!(tenant.user(&upstream.tagged("web")).await, DENIED);
    assert!(
        mirror
            .seen()
            .iter()
            .all(|seen| seen.authorization.is_none())
    );
    let tenant = tenant.holding(docker_config(mirror.address, LOGIN));
    assert_eq!(tenant.user(&upstream.tagged("web")).await, Number(7));
    assert!(upstream.seen().is_empty());
}
