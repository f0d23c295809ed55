//! Inflates a gzip stream without computing its CRCs, since the archive's SHA-256 covers the same bytes. On a CPU with
//! no instruction for them, they would add a quarter to the work.

use flate2::bufread::{DeflateDecoder, GzDecoder};
use std::io::{self, BufRead, Read};

/// A CRC-32 and a length end each member of the stream (RFC 1952).
const TRAILER_BYTES: usize = 8;

pub struct Gunzip<R> {
    member: DeflateDecoder<R>,
    has_ended: bool,
}

impl<R: BufRead> Gunzip<R> {
    pub fn new(mut packed: R) -> io::Result<Self> {
        skip_header(&mut packed, "it is not gzipped")?;
        Ok(Self { member: DeflateDecoder::new(packed), has_ended: false })
    }

    /// Parallel compressors write several members.
    fn go_to_next_member(&mut self) -> io::Result<()> {
        let packed = self.member.get_mut();
        packed.read_exact(&mut [0; TRAILER_BYTES])?;
        self.has_ended = packed.fill_buf()?.is_empty();
        if !self.has_ended {
            skip_header(packed, "other bytes follow its gzip stream")?;
            self.member.reset_data();
        }
        Ok(())
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !buffer.is_empty() {
            match self.member.read(buffer)? {
                0 => self.go_to_next_member()?,
                count => return Ok(count),
            }
        }
        Ok(0)
    }
}

fn skip_header(packed: impl BufRead, if_missing: &str) -> io::Result<()> {
    GzDecoder::new(packed).header().map(drop).ok_or_else(|| io::Error::other(if_missing))
}

#[cfg(test)]
mod tests {
    use super::*;
    use flate2::{Compression, GzBuilder};
    use std::io::{BufReader, Write};

    fn gzip(text: &str) -> Vec<u8> {
        let mut encoder = GzBuilder::new().filename("a.tar").extra([0; 6]).write(Vec::new(), Compression::default());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    }

    fn gunzip(packed: &[u8], bytes_per_read: usize) -> io::Result<String> {
        io::read_to_string(Gunzip::new(BufReader::with_capacity(bytes_per_read, packed))?)
    }

    #[test]
    fn members_are_joined_however_the_bytes_arrive() {
        let packed = ["one ", "", "two"].map(gzip).concat();
        for bytes_per_read in [1, 7, packed.len()] {
            assert_eq!(gunzip(&packed, bytes_per_read).unwrap(), "one two");
        }
    }

    #[test]
    fn a_stream_that_is_cut_within_a_member_is_an_error() {
        let packed = ["one ", "two"].map(gzip).concat();
        let whole_at = Vec::from_iter((0..=packed.len()).filter(|&length| gunzip(&packed[..length], 64).is_ok()));
        assert_eq!(whole_at, [gzip("one ").len(), packed.len()]);
    }
}
