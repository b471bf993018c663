//! The rules behind a real API server, and their agreement with it.

mod cluster;
mod differential;
mod expressions;
mod imported;

use std::sync::LazyLock;

use support::ControlPlane;

/// The control plane that the tests of rules share.
fn plane() -> &'static ControlPlane {
    static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| ControlPlane::start(&[]));
    &PLANE
}
