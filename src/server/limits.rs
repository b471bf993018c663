//! Every limit of the server. Together they fit in 128 MiB; docs/limits.md states them.

use std::time::Duration;

pub const THREADS: usize = 4;

/// Past these, the connection that has been quiet longest is closed.
pub const CONNECTIONS: usize = 1200;
pub const ADMIN_CONNECTIONS: usize = 64;
pub const HTTP2_STREAMS: u32 = 100;
pub const HEADER_BYTES: usize = 16 << 10;
/// The API server's own limit.
pub const HANDSHAKE: Duration = Duration::from_secs(10);
/// Longer than the API server's 90 s, so that it is the one to close: it does not retry a POST that is cut off.
pub const IDLE: Duration = Duration::from_secs(120);
/// The time for a whole body, with any wait for room.
pub const BODY_TIME: Duration = Duration::from_secs(10);
pub const DRAIN: Duration = Duration::from_secs(15);

/// etcd stores objects of up to 1.5 MiB, JSON may spell each byte with six, and an update has two objects.
pub const BODY_BYTES: usize = 20 << 20;
/// A longer body is large: it waits for room, and is decided off the I/O threads.
pub const ORDINARY_BODY_BYTES: usize = 256 << 10;
/// The room for all ordinary bodies that are still arriving. Past it, the oldest is refused.
pub const ORDINARY_ROOM: usize = 8 << 20;
/// The room for all large bodies, from their first byte to their answer. One namespace cannot fill it.
pub const LARGE_ROOM: usize = BODY_BYTES + (4 << 20);
pub const LARGE_WAITING: usize = 64;
pub const LARGE_OF_ONE_NAMESPACE: usize = 16;
/// How many large bodies are decided at once. A namespace gets one of these turns.
pub const LARGE_TURNS: usize = 2;
/// For the large bodies that are being decided. One namespace cannot fill it.
pub const WEIGHT_ROOM: usize = REVIEW_WEIGHT + 100_000;
/// The limit of a large body, by `json::weight`. A unit takes about 64 bytes once parsed.
pub const REVIEW_WEIGHT: usize = 500_000;
pub const MANAGED_FIELDS_WEIGHT: usize = 400_000;

/// Of an object without its status and `managedFields`.
#[derive(Clone, Copy)]
pub struct ObjectSize {
    pub bytes: usize,
    pub weight: usize,
}

pub const NEW_OBJECT: ObjectSize = ObjectSize {
    bytes: 3 << 20,
    weight: 200_000,
};
/// This leaves every admitted object room to grow, and two such fit in a review.
pub const UPDATED_OBJECT: ObjectSize = ObjectSize {
    bytes: 3840 << 10,
    weight: 240_000,
};

/// The room for all answers that clients have not taken yet. Past it, the connection that holds the most is closed.
pub const ANSWER_ROOM: usize = 8 << 20;
/// What TLS may queue for one connection beyond that.
pub const TLS_QUEUE: usize = 16 << 10;
/// What one system call may read from a connection. Most reviews fit.
pub const READ_AHEAD: usize = 24 << 10;

/// The most containers of a pod template. Each gets defaults of its own, which take a hundred times the bytes that declare it.
pub const CONTAINERS: usize = 5000;
/// The length of a container's name, which every warning about the container repeats. Kubernetes allows 63.
pub const NAME_BYTES: usize = 253;

/// Log lines that standard error has not taken yet. Past it, lines are dropped and counted.
pub const LOG_BYTES: usize = 1 << 20;
