//! The real cosign with a key of its own, kept away from Sigstore's public services.

use std::process::Command;

use super::TLS;
use crate::{Scratch, run, tool};

/// Two empty files take the place of the public log and its trusted root.
const OFFLINE: &str = "-y --key own.key --signing-config signing.json --trusted-root root.json";

#[derive(Clone, Copy, Debug)]
pub enum Format {
    /// cosign 2's: a layer at a `.sig` tag.
    Layer,
    /// cosign 3's: a bundle that refers to the image.
    Bundle,
}

pub struct Cosign {
    files: Scratch,
}

impl Cosign {
    /// With the kind of key that cosign makes itself.
    pub fn generate() -> Cosign {
        Cosign::with_key(Scratch::new(), "generate-key-pair")
    }

    /// With a key that `openssl genpkey` makes from these arguments.
    pub fn import(arguments: &str) -> Cosign {
        let files = Scratch::new();
        let key = run(
            Command::new("openssl")
                .arg("genpkey")
                .args(arguments.split(' ')),
            "",
        );
        files.write("plain.pem", key.ok().stdout);
        Cosign::with_key(files, "import-key-pair --key plain.pem")
    }

    fn with_key(files: Scratch, command: &str) -> Cosign {
        let cosign = Cosign { files };
        cosign.run(&format!("{command} --output-key-prefix own"));
        cosign.run("signing-config create --out signing.json");
        cosign.run("trusted-root create --out root.json");
        cosign
    }

    pub fn public_key(&self) -> String {
        std::fs::read_to_string(self.files.path().join("own.pub")).expect("cosign made a key")
    }

    pub fn sign(&self, format: Format, image: &str) {
        let older = "-y --key own.key --new-bundle-format=false --use-signing-config=false --tlog-upload=false";
        match format {
            Format::Layer => self.run(&format!("sign {older} {image}")),
            Format::Bundle => self.run(&format!("sign {OFFLINE} {image}")),
        }
    }

    pub fn attest(&self, image: &str) {
        self.files.write("predicate.json", r#"{"scanned": true}"#);
        self.run(&format!(
            "attest {OFFLINE} --predicate predicate.json {image}"
        ));
    }

    fn run(&self, arguments: &str) {
        let mut command = Command::new(tool("cosign"));
        command
            .args(arguments.split(' '))
            .current_dir(self.files.path());
        command.env_clear().env("HOME", self.files.path());
        command
            .env("COSIGN_PASSWORD", "")
            .env("SSL_CERT_FILE", &TLS.authority);
        run(&mut command, "").ok();
    }
}
