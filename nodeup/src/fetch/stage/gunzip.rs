//! Inflates a gzip stream of any number of members, since parallel compressors write several. sirocco reads only one,
//! but nearly twice as fast as flate2 with zlib-rs.

use sirocco::{Format, inflate::Reader};
use std::io::{self, BufRead, Read};

/// The first byte of every member (RFC 1952).
const MAGIC: u8 = 0x1f;

pub struct Gunzip<R> {
    /// `None` once the stream has ended.
    member: Option<Reader<R>>,
}

impl<R: BufRead> Gunzip<R> {
    pub fn new(packed: R) -> io::Result<Self> {
        const NOT_GZIPPED: &str = "it is not gzipped";
        let member = next_member(packed, NOT_GZIPPED)?.ok_or_else(|| io::Error::other(NOT_GZIPPED))?;
        Ok(Self { member: Some(member) })
    }

    /// Reads on to the CRC of the member in hand. A download's SHA-256 covers only its packed bytes, so nothing else
    /// would show that they were inflated wrongly.
    pub fn check_crc(self, most_bytes: u64) -> io::Result<()> {
        self.member.map_or(Ok(0), |member| io::copy(&mut member.take(most_bytes), &mut io::sink())).map(drop)
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.member.take() {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                self.member = Some(member);
                return Ok(count);
            }
            self.member = next_member(member.into_inner(), "other bytes follow its gzip stream")?;
        }
        Ok(0)
    }
}

fn next_member<R: BufRead>(mut packed: R, if_other_bytes: &str) -> io::Result<Option<Reader<R>>> {
    match packed.fill_buf()?.first() {
        None => Ok(None),
        Some(&MAGIC) => Ok(Some(Reader::new(Format::Gzip, packed))),
        Some(_) => Err(io::Error::other(if_other_bytes)),
    }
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
