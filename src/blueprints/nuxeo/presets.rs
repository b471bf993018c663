//! Presets: backing services whose objects have the names that a well-known operator gives them.

use super::backing::{FIRST_PORT, folder};
use super::settings::{
    BackingService, Preset, PresetType, Projection, Resource, StoreType, Transform,
};
use crate::blueprints::Under;
use crate::k8s::{Invalid, names, require};

/// What a preset stands for.
struct Expansion<'a> {
    preset: &'a Preset,
    /// Where the service's files are mounted.
    folder: String,
    resources: Vec<Resource>,
    /// Lines for `nuxeo.conf`.
    conf: Vec<String>,
}

impl BackingService {
    /// Adds what its preset stands for. Its own lines of `nuxeo.conf` come last, and so win.
    pub(super) fn expand_preset(&mut self) -> Result<(), Invalid> {
        let Some(preset) = self.pre_configured.take() else {
            return Ok(());
        };
        let (name, template, settings): (_, _, &[&str]) = match preset.kind {
            PresetType::Strimzi => ("strimzi", "", &["auth", "user"]),
            PresetType::Eck => ("elastic", "", &["user"]),
            PresetType::Crunchy => ("crunchy", "postgresql", &["user", "ca", "tls"]),
        };
        preset.check(settings).under("preConfigured")?;
        for (own, usual) in [(&mut self.name, name), (&mut self.template, template)] {
            if own.is_empty() {
                *own = usual.into();
            }
        }
        let mut expansion = Expansion {
            preset: &preset,
            folder: folder(&self.name),
            resources: Vec::new(),
            conf: Vec::new(),
        };
        match preset.kind {
            PresetType::Strimzi => expansion.strimzi(),
            PresetType::Eck => {
                expansion.eck();
                Ok(())
            }
            PresetType::Crunchy => expansion.crunchy(),
        }
        .under("preConfigured.settings")?;
        self.resources.extend(expansion.resources);
        self.nuxeo_conf = format!("{}\n{}", expansion.conf.join("\n"), self.nuxeo_conf);
        Ok(())
    }
}

impl Preset {
    fn check(&self, known: &[&str]) -> Result<(), Invalid> {
        names::require_dns_label(&self.resource, "resource")?;
        for (setting, value) in &self.settings {
            let rule = format!("is not one of this preset's settings: {}", known.join(", "));
            require(known.contains(&setting.as_str()), setting.as_str(), rule).under("settings")?;
            // Each but `auth` names a Secret.
            if setting != "auth" {
                names::require_object_name(value, setting.as_str()).under("settings")?;
            }
        }
        Ok(())
    }

    fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }
}

fn variable(key: &str, name: &str) -> Projection {
    Projection {
        from: key.into(),
        env: name.into(),
        ..Projection::default()
    }
}

fn file(key: &str, path: &str) -> Projection {
    Projection {
        from: key.into(),
        mount: path.into(),
        ..Projection::default()
    }
}

/// A store of a TLS Secret's certificates, and in a key store of its key.
fn store(kind: StoreType, file: &str, password_variable: &str) -> Projection {
    let has_key = kind == StoreType::KeyStore;
    Projection {
        transform: Some(Transform {
            kind,
            cert: "tls.crt".into(),
            private_key: if has_key { "tls.key" } else { "" }.into(),
            store: file.into(),
            password: String::new(),
            pass_env: password_variable.into(),
        }),
        ..Projection::default()
    }
}

impl Expansion<'_> {
    fn take(&mut self, kind: &str, name: &str, projections: impl Into<Vec<Projection>>) {
        self.resources.push(Resource {
            kind: kind.into(),
            name: name.into(),
            projections: projections.into(),
            ..Resource::default()
        });
    }

    fn set(&mut self, property: &str, value: &str) {
        self.conf.push(format!("{property}={value}"));
    }

    fn set_store(&mut self, prefix: &str, kind: &str, file: &str, password_variable: &str) {
        self.conf.extend([
            format!("{prefix}.type={kind}"),
            format!("{prefix}.path={}/{file}", self.folder),
            format!("{prefix}.password=${{env:{password_variable}}}"),
        ]);
    }

    /// Strimzi's Secrets have Java stores already, as `STEM.p12` with `STEM.password`.
    fn strimzi_store(&mut self, secret: &str, stem: &str, store: &str) {
        let path = format!("{store}.p12");
        let password = format!("KAFKA_{}_PASS", store.to_uppercase());
        let projections = [
            file(&format!("{stem}.p12"), &path),
            variable(&format!("{stem}.password"), &password),
        ];
        self.take("Secret", secret, projections);
        self.set_store(&format!("kafka.{store}"), "PKCS12", &path, &password);
    }

    fn strimzi(&mut self) -> Result<(), Invalid> {
        let (preset, cluster) = (self.preset, &self.preset.resource);
        let auth = preset.setting("auth").unwrap_or("anonymous");
        let is_known = ["anonymous", "scram-sha-512", "tls"].contains(&auth);
        require(is_known, "auth", "must be anonymous, scram-sha-512 or tls")?;
        let user = preset.setting("user");
        if auth == "anonymous" {
            require(
                user.is_none(),
                "user",
                "needs the auth scram-sha-512 or tls",
            )?;
        } else {
            require(
                user.is_some(),
                "user",
                format!("is required for the auth {auth}"),
            )?;
        }
        let port = if user.is_some() { 9093 } else { 9092 };
        self.set("kafka.enabled", "true");
        self.set(
            "kafka.bootstrap.servers",
            &format!("{cluster}-kafka-bootstrap:{port}"),
        );
        let Some(user) = user else {
            return Ok(());
        };
        self.set("kafka.ssl", "true");
        self.strimzi_store(&format!("{cluster}-cluster-ca-cert"), "ca", "truststore");
        if auth == "tls" {
            self.strimzi_store(user, "user", "keystore");
            return Ok(());
        }
        self.take("Secret", user, [variable("password", "KAFKA_USER_PASS")]);
        self.set("kafka.sasl.enabled", "true");
        self.set("kafka.security.protocol", "SASL_SSL");
        self.set("kafka.sasl.mechanism", "SCRAM-SHA-512");
        let module = "org.apache.kafka.common.security.scram.ScramLoginModule";
        let login =
            format!(r#"{module} required username="{user}" password="${{env:KAFKA_USER_PASS}}";"#);
        self.set("kafka.sasl.jaas.config", &login);
        Ok(())
    }

    fn eck(&mut self) {
        const STORE: &str = "truststore.jks";
        const STORE_PASSWORD: &str = "ELASTIC_TS_PASS";
        let (preset, cluster) = (self.preset, &self.preset.resource);
        let trust = store(StoreType::TrustStore, STORE, STORE_PASSWORD);
        self.take(
            "Secret",
            &format!("{cluster}-es-http-certs-public"),
            [trust],
        );
        self.set("elasticsearch.client", "RestClient");
        self.set(
            "elasticsearch.addressList",
            &format!("https://{cluster}-es-http:9200"),
        );
        self.set_store(
            "elasticsearch.restClient.truststore",
            "JKS",
            STORE,
            STORE_PASSWORD,
        );
        let user = if let Some(secret) = preset.setting("user") {
            let login = [
                variable("user", "ELASTIC_USER"),
                variable("password", "ELASTIC_PASSWORD"),
            ];
            self.take("Secret", secret, login);
            "${env:ELASTIC_USER}"
        } else {
            let password = variable("elastic", "ELASTIC_PASSWORD");
            self.take("Secret", &format!("{cluster}-es-elastic-user"), [password]);
            "elastic"
        };
        self.set("elasticsearch.restClient.username", user);
        self.set(
            "elasticsearch.restClient.password",
            "${env:ELASTIC_PASSWORD}",
        );
    }

    fn crunchy(&mut self) -> Result<(), Invalid> {
        let (preset, cluster) = (self.preset, &self.preset.resource);
        let [user, ca, tls] = ["user", "ca", "tls"].map(|name| preset.setting(name));
        let is_sound = matches!(
            (user, ca, tls),
            (Some(_), _, None) | (None, Some(_), Some(_))
        );
        require(is_sound, "", "must have user, user and ca, or ca and tls")?;
        let port = Projection {
            value: true,
            ..variable(FIRST_PORT, "PGPORT")
        };
        self.take("Service", cluster, [port]);
        self.set("nuxeo.db.host", cluster);
        self.set("nuxeo.db.port", "${env:PGPORT}");
        self.set("nuxeo.db.name", "nuxeo");
        if let Some(user) = user {
            let login = [
                variable("username", "PGUSER"),
                variable("password", "PGPASSWORD"),
            ];
            self.take("Secret", user, login);
            self.set("nuxeo.db.user", "${env:PGUSER}");
            self.set("nuxeo.db.password", "${env:PGPASSWORD}");
        }
        let Some(ca) = ca else {
            return Ok(());
        };
        self.take("Secret", ca, [file("ca.crt", "ca.crt")]);
        let folder = self.folder.clone();
        let address = "jdbc:postgresql://${nuxeo.db.host}:${nuxeo.db.port}/${nuxeo.db.name}";
        let mut url = format!("{address}?sslmode=verify-ca&sslrootcert={folder}/ca.crt");
        if let Some(tls) = tls {
            // The driver takes a client's key only as DER or PKCS#12.
            self.take(
                "Secret",
                tls,
                [store(StoreType::KeyStore, "client.p12", "PGSSLPASSWORD")],
            );
            url += &format!("&sslkey={folder}/client.p12&sslpassword=${{env:PGSSLPASSWORD}}");
        }
        self.set("nuxeo.db.jdbc.url", &url);
        Ok(())
    }
}
