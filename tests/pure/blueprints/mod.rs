//! Blueprints, without a cluster.
//!
//! A test's name starts with the operator behaviour that it covers: M and C for MinIO and its console, N for Nuxeo,
//! S for Stargate and K for Kubermatic. A Q marks a fault of the operator's that must not come back.

mod minio;
mod minio_security;
mod minio_tls;
mod nuxeo;
mod nuxeo_backing;
mod nuxeo_config;
mod real_programs;
mod scaffold;
mod stargate;
mod stubs;
