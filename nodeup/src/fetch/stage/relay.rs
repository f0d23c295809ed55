//! Hands a stream from one thread to another, so that one can receive and hash it while the other inflates it.

use crate::fetch::download::BUFFER_BYTES;
use std::io::{self, BufRead, Cursor, Read};
use std::sync::mpsc::{self, Receiver};

/// How far the source may be ahead of the reader.
const CHUNKS: usize = 4;

/// The source's bytes. They end early if the source fails.
pub struct Relayed {
    chunks: Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

/// Runs `read` on a thread of its own. Once that returns, the rest of `source` is left unread.
pub fn relay<T: Send>(source: &mut impl Read, read: impl FnOnce(Relayed) -> T + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS);
        let relayed = Relayed { chunks, current: Cursor::default() };
        let reader = std::thread::Builder::new().spawn_scoped(scope, || read(relayed))?;
        loop {
            let mut chunk = vec![0; BUFFER_BYTES];
            let count = source.read(&mut chunk)?;
            chunk.truncate(count);
            if count == 0 || sender.send(chunk).is_err() {
                break;
            }
        }
        drop(sender);
        reader.join().map_err(|_| io::Error::other("the unpacking crashed"))
    })
}

impl BufRead for Relayed {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.current.fill_buf()?.is_empty() {
            self.current = Cursor::new(self.chunks.recv().unwrap_or_default());
        }
        self.current.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.current.consume(count);
    }
}

impl Read for Relayed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(mut relayed: Relayed) -> Vec<u8> {
        let mut bytes = Vec::new();
        relayed.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn every_byte_arrives_in_order() {
        let bytes = Vec::from_iter((0..=250).cycle().take(2 * CHUNKS * BUFFER_BYTES + 7));
        assert!(relay(&mut &bytes[..], read_all).unwrap() == bytes);
    }

    #[test]
    fn a_reader_that_stops_ends_an_endless_source() {
        relay(&mut io::repeat(0), drop).unwrap();
    }

    #[test]
    fn the_sources_failure_outranks_what_the_reader_made_of_it() {
        let folder = tempfile::tempdir().unwrap();
        let unreadable = std::fs::File::create(folder.path().join("write-only")).unwrap();
        assert!(relay(&mut b"start".chain(unreadable), read_all).is_err());
    }
}
