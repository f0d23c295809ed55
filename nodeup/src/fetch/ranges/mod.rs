//! Parallel ranges, as a help that the reader can always do without.
//!
//! The reader keeps its own connection until a lane is ahead of it, and fetches for itself whatever a lane fails to.
//! So a lane never tries twice and never reports a fault: it just ends.

mod board;
mod pace;

pub use board::Ahead;
pub use pace::Pace;

use super::disk::SharedFile;
use super::download::BUFFER_BYTES;
use super::http::{Http, Request, Span};
use board::Board;
use pace::Split;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

const LANES: usize = 4;

/// Where bytes that come early wait.
pub enum Room {
    /// The file that the download is to become. The reader's own bytes go there too, so each is written once.
    Destination(Arc<SharedFile>),
    /// A nameless file in this folder, which holds a few pieces at a time.
    Spill(PathBuf),
}

pub struct Lanes(Arc<Board>);

impl Lanes {
    pub fn start(http: Arc<Http>, split: Split, room: &Room) -> Option<Self> {
        let board = Arc::new(match room {
            Room::Destination(file) => Board::new(&split, file.clone(), false),
            Room::Spill(folder) => {
                let file = tempfile::tempfile_in(folder).and_then(|file| SharedFile::new(&file, folder)).ok()?;
                Board::new(&split, Arc::new(file), true)
            }
        });
        for _ in 0..LANES {
            let (http, split, board) = (http.clone(), split.clone(), board.clone());
            // Never joined: one that waits on a silent server must not hold up the reader.
            let _ = std::thread::Builder::new().spawn(move || run(&http, &split, &board));
        }
        Some(Self(board))
    }

    pub fn read(&self, position: u64, has_stream: bool, buffer: &mut [u8]) -> io::Result<Ahead> {
        self.0.read(position, has_stream, buffer)
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        self.0.close();
    }
}

fn run(http: &Http, split: &Split, board: &Board) {
    let mut buffer = vec![0; BUFFER_BYTES];
    while let Some(piece) = board.claim() {
        if fetch(http, split, board, piece, &mut buffer).is_none() {
            return board.give_up(piece);
        }
    }
}

fn fetch(http: &Http, split: &Split, board: &Board, piece: usize, buffer: &mut [u8]) -> Option<()> {
    let bytes = board.bytes_of(piece);
    let span = Some(Span { start: bytes.start, end: Some(bytes.end) });
    let mut answer = http.get(&Request { url: split.url.clone(), span, pinned: split.pinned }).ok()?;
    if answer.start != bytes.start || !split.version.fits(&answer.version, split.pinned) {
        return None;
    }
    let mut left = bytes.end - bytes.start;
    while left > 0 {
        let most = left.min(buffer.len() as u64) as usize;
        let count = answer.body.read(&mut buffer[..most]).ok().filter(|count| *count > 0)?;
        if !board.deliver(piece, &buffer[..count]).ok()? {
            break;
        }
        left -= count as u64;
    }
    Some(())
}
