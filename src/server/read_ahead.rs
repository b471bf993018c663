//! Reading a socket in larger pieces than rustls asks for, which is 4 KiB for each system call.
//!
//! tokio's `BufReader` would keep a buffer for every idle connection. This one is freed as soon as it is empty.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::tcp::OwnedReadHalf;
use tokio_util::io::poll_read_buf;

use super::limits;

pub struct ReadAhead {
    socket: OwnedReadHalf,
    unread: BytesMut,
}

impl ReadAhead {
    pub fn new(socket: OwnedReadHalf) -> ReadAhead {
        ReadAhead {
            socket,
            unread: BytesMut::new(),
        }
    }
}

impl AsyncRead for ReadAhead {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        out: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let mut unread = std::mem::take(&mut self.unread);
        if unread.is_empty() {
            unread = BytesMut::with_capacity(limits::READ_AHEAD);
            ready!(poll_read_buf(
                Pin::new(&mut self.socket),
                context,
                &mut unread
            ))?;
        }
        let length = unread.len().min(out.remaining());
        out.put_slice(&unread[..length]);
        unread.advance(length);
        if !unread.is_empty() {
            self.unread = unread;
        }
        Poll::Ready(Ok(()))
    }
}
