//! Who is fetching which piece of a file, and how much of each has come.

use super::pace::Split;
use crate::fetch::disk::SharedFile;
use crate::fetch::http::GLANCE;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// How many pieces the lanes may run ahead of the reader. It bounds the spill, and keeps the bandwidth on what is next.
const WINDOW: usize = 8;

pub enum Ahead {
    Read(usize),
    NotYet,
    /// No lane will bring the bytes up to there.
    Yours {
        until: u64,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Nobody,
    Lane,
    Reader,
}

#[derive(Clone, Copy)]
struct Piece {
    owner: Owner,
    delivered: u64,
}

struct State {
    pieces: Vec<Piece>,
    being_read: usize,
    /// Gone once the reader is done. Lanes write under the lock, so that none can change a byte that has been hashed.
    file: Option<Arc<SharedFile>>,
}

pub struct Board {
    bytes: Range<u64>,
    piece_bytes: u64,
    reuses_space: bool,
    state: Mutex<State>,
    delivery: Condvar,
    vacancy: Condvar,
}

impl Board {
    pub fn new(split: &Split, file: Arc<SharedFile>, reuses_space: bool) -> Self {
        let (bytes, piece_bytes) = (split.start..split.size, split.piece_bytes);
        let count = (bytes.end - bytes.start).div_ceil(piece_bytes) as usize;
        let pieces = vec![Piece { owner: Owner::Nobody, delivered: 0 }; count];
        let state = Mutex::new(State { pieces, being_read: 0, file: Some(file) });
        Self { bytes, piece_bytes, reuses_space, state, delivery: Condvar::new(), vacancy: Condvar::new() }
    }

    pub fn bytes_of(&self, piece: usize) -> Range<u64> {
        let start = self.bytes.start + piece as u64 * self.piece_bytes;
        start..self.bytes.end.min(start + self.piece_bytes)
    }

    /// Waits until the next piece is in the window.
    pub fn claim(&self) -> Option<usize> {
        let mut state = self.lock();
        while state.file.is_some() {
            let next = state.pieces.iter().position(|piece| piece.owner == Owner::Nobody)?;
            if next < state.being_read + WINDOW {
                state.pieces[next].owner = Owner::Lane;
                return Some(next);
            }
            state = self.vacancy.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    /// False if the piece is no longer wanted.
    pub fn deliver(&self, index: usize, bytes: &[u8]) -> io::Result<bool> {
        let mut state = self.lock();
        let (Some(file), Piece { owner: Owner::Lane, delivered }) = (&state.file, state.pieces[index]) else {
            return Ok(false);
        };
        file.write_at(self.place_of(index) + delivered, bytes)?;
        state.pieces[index].delivered += bytes.len() as u64;
        let is_awaited = index == state.being_read;
        drop(state);
        if is_awaited {
            self.delivery.notify_one();
        }
        Ok(true)
    }

    /// What has been delivered stays.
    pub fn give_up(&self, index: usize) {
        self.lock().pieces[index].owner = Owner::Reader;
        self.delivery.notify_one();
    }

    pub fn read(&self, position: u64, has_stream: bool, buffer: &mut [u8]) -> io::Result<Ahead> {
        let Some(from_start) = position.checked_sub(self.bytes.start) else {
            return Ok(Ahead::Yours { until: self.bytes.start });
        };
        let (index, offset) = ((from_start / self.piece_bytes) as usize, from_start % self.piece_bytes);
        let mut state = self.lock();
        if std::mem::replace(&mut state.being_read, index) != index {
            self.vacancy.notify_all();
        }
        let piece = state.pieces[index];
        if let Some(file) = state.file.clone().filter(|_| piece.delivered > offset) {
            drop(state);
            let count = (piece.delivered - offset).min(buffer.len() as u64) as usize;
            file.read_at(self.place_of(index) + offset, &mut buffer[..count])?;
            return Ok(Ahead::Read(count));
        }
        if piece.owner == Owner::Lane && !has_stream {
            drop(self.delivery.wait_timeout(state, GLANCE));
            return Ok(Ahead::NotYet);
        }
        state.pieces[index].owner = Owner::Reader;
        Ok(Ahead::Yours { until: self.bytes_of(index).end })
    }

    pub fn close(&self) {
        self.lock().file = None;
        self.vacancy.notify_all();
    }

    fn place_of(&self, piece: usize) -> u64 {
        if self.reuses_space { (piece % WINDOW) as u64 * self.piece_bytes } else { self.bytes_of(piece).start }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
