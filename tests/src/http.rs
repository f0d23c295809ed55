//! A well-behaved HTTP server on loopback, which runs until the test's process ends. To break the protocol on
//! purpose, use [`crate::asset_server`].

use anyhow::Result;
use http_body_util::{BodyExt, Full};
use http_range::HttpRange;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::thread;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;

pub type Request = hyper::Request<Bytes>;
pub type Response = hyper::Response<Bytes>;

/// A handler may block. If it returns an error, the connection is closed without an answer.
pub trait Handler: Fn(&Request) -> Result<Response> + Send + Sync + 'static {}
impl<F: Fn(&Request) -> Result<Response> + Send + Sync + 'static> Handler for F {}

/// Listens on a free port. QEMU refuses to forward two ports if one is the other with its bytes swapped, so this one's
/// twin is neither a well-known port nor one that the kernel hands out.
pub fn listen() -> TcpListener {
    loop {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let port = listener.local_addr().expect("it is bound").port();
        if (4096..32768).contains(&port.swap_bytes()) {
            return listener;
        }
    }
}

pub fn serve(listener: TcpListener, handler: impl Handler) -> SocketAddr {
    accept(listener, move |stream| converse(stream, None, &handler))
}

pub fn serve_tls(listener: TcpListener, tls: ServerConfig, handler: impl Handler) -> SocketAddr {
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    accept(listener, move |stream| converse(stream, Some(&acceptor), &handler))
}

/// Gives each connection a thread. A connection that fails is for its client to report.
pub(crate) fn accept(
    listener: TcpListener,
    on_connection: impl Fn(TcpStream) -> Result<()> + Send + Sync + 'static,
) -> SocketAddr {
    let address = listener.local_addr().expect("the listener is bound");
    thread::spawn(move || {
        thread::scope(|scope| {
            for stream in listener.incoming().flatten() {
                scope.spawn(|| on_connection(stream).ok());
            }
        })
    });
    address
}

fn converse(stream: TcpStream, tls: Option<&TlsAcceptor>, handler: &impl Handler) -> Result<()> {
    let service = hyper::service::service_fn(|request: hyper::Request<Incoming>| async {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, body.collect().await?.to_bytes());
        anyhow::Ok(handler(&request)?.map(Full::new))
    });
    stream.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let stream = tokio::net::TcpStream::from_std(stream)?;
        let server = http1::Builder::new();
        match tls {
            Some(tls) => server.serve_connection(TokioIo::new(tls.accept(stream).await?), service).await?,
            None => server.serve_connection(TokioIo::new(stream), service).await?,
        }
        Ok(())
    })
}

/// Empty if the request has no such header.
pub fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub fn respond(status: u16, headers: &[(&str, &str)], body: impl Into<Bytes>) -> Result<Response> {
    let mut response = hyper::Response::builder().status(status);
    for &(name, value) in headers {
        response = response.header(name, value);
    }
    Ok(response.body(body.into())?)
}

/// Responds with the file, or with the range of it that the request asks for.
pub fn respond_with_file(request: &Request, path: &Path) -> Result<Response> {
    if !path.is_file() {
        return respond(404, &[], "");
    }
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let Ok(ranges) = HttpRange::parse(header(request, "range"), size) else { return respond(416, &[], "") };
    let Some(&HttpRange { start, length }) = ranges.first() else {
        return respond(200, &[("accept-ranges", "bytes")], std::fs::read(path)?);
    };
    let mut body = vec![0; length.try_into()?];
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(&mut body)?;
    let range = format!("bytes {start}-{}/{size}", start + length - 1);
    respond(206, &[("accept-ranges", "bytes"), ("content-range", &range)], body)
}
