//! Inflates a gzip stream of any number of members, since parallel compressors write several. The decoder is sirocco's,
//! for its speed, and reads one member. As flate2's back end, it would also change the bytes that cloudup compresses.

use nodeup_model::user_data::GZIP_MAGIC;
use sirocco::{Format, inflate::Reader};
use std::io::{self, BufRead, Read};

pub struct Gunzip<R> {
    /// `None` after the last.
    member: Option<Reader<R>>,
}

impl<R: BufRead> Gunzip<R> {
    pub fn new(packed: R) -> io::Result<Self> {
        const NOT_GZIPPED: &str = "it is not gzipped";
        let member = next_member(packed, NOT_GZIPPED)?.ok_or_else(|| io::Error::other(NOT_GZIPPED))?;
        Ok(Self { member: Some(member) })
    }

    /// What is left of the current member. Its CRC is checked only when this is read to the end.
    pub fn into_member(self) -> Option<impl Read> {
        self.member
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            if let Some(ended) = self.member.take() {
                self.member = next_member(ended.into_inner(), "other bytes follow its gzip stream")?;
            }
        }
        Ok(0)
    }
}

fn next_member<R: BufRead>(mut packed: R, if_other_bytes: &str) -> io::Result<Option<Reader<R>>> {
    match packed.fill_buf()? {
        [] => Ok(None),
        // Only one byte may have arrived.
        start if start.starts_with(&GZIP_MAGIC) || GZIP_MAGIC.starts_with(start) => {
            Ok(Some(Reader::new(Format::Gzip, packed)))
        }
        _ => Err(io::Error::other(if_other_bytes)),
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

    /// A download is inflated before its SHA-256 is known, so a mirror's wrong bytes get here.
    #[test]
    fn a_damaged_stream_gives_an_error_or_the_right_bytes() {
        let text = include_str!("gunzip.rs");
        let packed = gzip(text);
        let mut refused = 0;
        for index in 0..packed.len() {
            let mut damaged = packed.clone();
            damaged[index] ^= 1 << (index % 8);
            match gunzip(&damaged, packed.len()) {
                Ok(found) => assert!(found == text, "byte {index}"),
                Err(_) => refused += 1,
            }
        }
        assert!(refused > packed.len() / 2);
    }
}
