//! Stands for the network between a guest and a distant server.

use super::network::Endpoint;
use crate::http;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Throttle {
    /// The limit on each connection's answers.
    pub bytes_per_second: u32,
    /// Added to each request.
    pub latency: Duration,
}

impl Throttle {
    /// A slow way to `server`, which is open until the process ends.
    pub fn in_front_of(self, server: Endpoint) -> Endpoint {
        let relay = move |client: TcpStream| {
            let server = TcpStream::connect(server.host_address())?;
            thread::scope(|scope| {
                scope.spawn(|| pass_on(&client, &server, |_| self.latency));
                Ok(pass_on(&server, &client, |bytes| Duration::from_secs(bytes as u64) / self.bytes_per_second)?)
            })
        };
        http::accept(http::listen(), relay).into()
    }
}

fn pass_on(mut from: &TcpStream, mut to: &TcpStream, delay: impl Fn(usize) -> Duration) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        thread::sleep(delay(count));
        to.write_all(&buffer[..count])?;
    }
    to.shutdown(Shutdown::Write)
}
