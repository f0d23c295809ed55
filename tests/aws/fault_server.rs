//! Stands before moto, records each call, and misbehaves on request.

use crate::moto::MOTO;
use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

const NEXT_PAGE: &str = "NextToken=more";

#[derive(Clone)]
pub enum Fault {
    /// An HTTP status and AWS's code.
    Refuse(u16, &'static str),
    /// moto acts on the request, and its answer is lost.
    LoseAnswer,
    /// This XML, and a token that leads on.
    Page(String),
    /// S3's answer for a bucket in this other region.
    Moved(&'static str),
}

#[derive(Default)]
struct State {
    faults: HashMap<&'static str, VecDeque<Fault>>,
    /// Each call's name, and its request.
    calls: Vec<(String, String)>,
}

pub struct FaultServer {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl FaultServer {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = server.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || answer(&stream, &state));
            }
        });
        server
    }

    /// For the next requests of a call. Those of S3 and EKS go by their HTTP methods.
    pub fn plan(&self, call: &'static str, faults: impl IntoIterator<Item = Fault>) {
        self.state.lock().unwrap().faults.insert(call, faults.into_iter().collect());
    }

    pub fn requests(&self, call: &str) -> Vec<String> {
        let state = self.state.lock().unwrap();
        state.calls.iter().filter(|(name, _)| name == call).map(|(_, request)| request.clone()).collect()
    }

    /// The calls that could change something, since this was last asked.
    pub fn take_writes(&self) -> Vec<String> {
        let calls = std::mem::take(&mut self.state.lock().unwrap().calls).into_iter().map(|(name, _)| name);
        calls.filter(|name| !["Describe", "Get", "GET", "HEAD"].iter().any(|read| name.starts_with(read))).collect()
    }
}

fn answer(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let text = String::from_utf8_lossy(&body);
    let action = text.strip_prefix("Action=").and_then(|rest| rest.split('&').next());
    let target = header("x-amz-target").and_then(|target| target.split('.').nth(1));
    let Some(call) = action.or(target).or(head.first().and_then(|line| line.split(' ').next())) else { return Ok(()) };
    let fault = {
        let mut state = state.lock().unwrap();
        state.calls.push((call.into(), format!("{}\n\n{text}", head.join("\n"))));
        state.faults.get_mut(call).and_then(VecDeque::pop_front)
    };
    let (status, extra, content) = match fault {
        Some(Fault::Refuse(status, code)) => {
            let error = format!("<Error><Code>{code}</Code><Message>Refused.</Message></Error>");
            let content = match (action, header("authorization").is_some_and(|scope| scope.contains("/s3/"))) {
                (Some(_), _) => format!("<Response><Errors>{error}</Errors></Response>"),
                (None, true) => error,
                (None, false) => format!(r#"{{"__type": "{code}", "message": "Refused."}}"#),
            };
            (status, String::new(), if call == "HEAD" { String::new() } else { content })
        }
        Some(Fault::Page(items)) => {
            (200, String::new(), format!("<{call}Response>{items}<nextToken>more</nextToken></{call}Response>"))
        }
        Some(Fault::Moved(region)) => (301, format!("x-amz-bucket-region: {region}\r\n"), String::new()),
        Some(Fault::LoseAnswer) => return forward(&head, &body).map(drop),
        None if text.contains(NEXT_PAGE) => {
            return stream.write_all(&forward(&head, text.replace(&format!("&{NEXT_PAGE}"), "").as_bytes())?);
        }
        None => return stream.write_all(&forward(&head, &body)?),
    };
    write!(
        stream,
        "HTTP/1.1 {status} -\r\nConnection: close\r\n{extra}Content-Length: {}\r\n\r\n{content}",
        content.len()
    )
}

fn forward(head: &[String], body: &[u8]) -> io::Result<Vec<u8>> {
    let mut moto = TcpStream::connect(("127.0.0.1", MOTO.port))?;
    let kept: Vec<_> = head.iter().map(String::as_str).filter(|line| !line.starts_with("content-length")).collect();
    write!(moto, "{}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", kept.join("\r\n"), body.len())?;
    moto.write_all(body)?;
    let mut answer = Vec::new();
    moto.read_to_end(&mut answer)?;
    Ok(answer)
}
