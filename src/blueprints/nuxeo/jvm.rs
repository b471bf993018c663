//! The JVM's options, and its key store and trust store.

use super::{JAVA_OPTS, Node};
use crate::blueprints::Under;
use crate::blueprints::assembly::{env_from_key, mount, object_volume, read_only};
use crate::blueprints::settings::given;
use crate::k8s::{Invalid, names, require};

/// The operator's defaults, in the spelling that every JVM since 8u191 takes.
const DEFAULT_OPTIONS: &str = "-XX:+UnlockExperimentalVMOptions -XX:MaxRAMPercentage=100.0";
const FOLDER: &str = "/etc/pki/jvm";
const KEYS: [&str; 6] = [
    "keyStoreType",
    "keyStore",
    "keyStorePassword",
    "trustStoreType",
    "trustStore",
    "trustStorePassword",
];

impl Node<'_> {
    pub(super) fn java_options(&mut self) -> Result<(), Invalid> {
        let is_set = self.assembly.main.get("env").named(JAVA_OPTS).is_set();
        let options =
            given(self.set.nuxeo_config.java_opts.trim()).or((!is_set).then_some(DEFAULT_OPTIONS));
        let Some(options) = options.map(|options| options.replace(['\n', '\r'], " ")) else {
            return Ok(());
        };
        self.assembly
            .merge_env(JAVA_OPTS, ' ', &options)
            .under("javaOpts")
    }

    pub(super) fn jvm_pki(&mut self) -> Result<(), Invalid> {
        const SETTING: &str = "jvmPKISecret";
        let (config, pki) = (&self.set.nuxeo_config, &self.set.nuxeo_config.jvm_pki);
        let Some(secret) = given(&config.jvm_pki_secret) else {
            let is_unused = pki.keys.is_empty()
                && pki.key_store_type.is_empty()
                && pki.trust_store_type.is_empty();
            return require(is_unused, "jvmPKI", format!("needs {SETTING}"));
        };
        names::require_object_name(secret, SETTING)?;
        for (index, key) in pki.keys.iter().enumerate() {
            let rule = format!("must be one of {}", KEYS.join(", "));
            require(
                KEYS.contains(&key.as_str()),
                format!("jvmPKI.keys[{index}]"),
                rule,
            )?;
        }
        self.terms.secrets.push((SETTING, secret.into()));

        let has = |key: &str| pki.keys.is_empty() || pki.keys.iter().any(|present| present == key);
        let (mut options, mut variables, mut files) = (Vec::new(), Vec::new(), Vec::new());
        let mut by_reference = |key: &str| {
            let name = format!("JVM_PKI_{}", key.replace("Store", "_Store_").to_uppercase());
            variables.push(env_from_key(&name, "secret", secret, key));
            format!("$({name})")
        };
        for (store, kind) in [
            ("keyStore", &pki.key_store_type),
            ("trustStore", &pki.trust_store_type),
        ] {
            let (type_key, password_key) = (format!("{store}Type"), format!("{store}Password"));
            let is_word = kind.bytes().all(|byte| byte.is_ascii_alphanumeric());
            require(
                is_word,
                format!("jvmPKI.{type_key}"),
                "must be letters and digits, such as PKCS12",
            )?;
            let mut set =
                |key: &str, value: &str| options.push(format!("-Djavax.net.ssl.{key}={value}"));
            if !kind.is_empty() {
                set(&type_key, kind);
            } else if has(&type_key) {
                set(&type_key, &by_reference(&type_key));
            }
            if has(store) {
                let file = format!("{}{}", store.to_lowercase(), extension(kind));
                set(store, &format!("{FOLDER}/{file}"));
                files.insert(0, (store, file));
            }
            if has(&password_key) {
                set(&password_key, &by_reference(&password_key));
            }
        }

        self.assembly
            .merge_env(JAVA_OPTS, ' ', &options.join(" "))
            .under(SETTING)?;
        // The kubelet expands only variables that come earlier.
        let later = self.assembly.main.remove("env");
        variables
            .iter()
            .chain(later.items())
            .try_for_each(|variable| self.assembly.add_env(variable.clone()))
            .under(SETTING)?;
        if files.is_empty() {
            return Ok(());
        }
        let items: Vec<_> = files
            .iter()
            .map(|(key, file)| (*key, file.as_str()))
            .collect();
        self.assembly.attach(
            object_volume("jvm-pki", "secret", secret, &items),
            read_only(mount("jvm-pki", FOLDER)),
        )
    }
}

fn extension(store_type: &str) -> String {
    match store_type.to_lowercase().as_str() {
        "" => String::new(),
        "pkcs12" => ".p12".into(),
        other => format!(".{other}"),
    }
}
