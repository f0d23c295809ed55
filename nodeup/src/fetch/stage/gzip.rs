//! Reads gzip (RFC 1952) without its CRC-32, which adds nothing to the SHA-256 that the whole file must have.

use flate2::{Decompress, FlushDecompress, Status};
use std::io::{self, BufRead, Read};

const HAS_HEADER_CRC: u8 = 2;
const HAS_EXTRA: u8 = 4;
const HAS_NAME: u8 = 8;
const HAS_COMMENT: u8 = 16;
const TRAILER_BYTES: usize = 8;

pub struct Gunzip<R> {
    packed: R,
    inflater: Decompress,
    in_member: bool,
}

impl<R: BufRead> Gunzip<R> {
    pub fn new(packed: R) -> Self {
        Self { packed, inflater: Decompress::new(false), in_member: false }
    }

    fn take<const COUNT: usize>(&mut self) -> io::Result<[u8; COUNT]> {
        let mut bytes = [0; COUNT];
        self.packed.read_exact(&mut bytes).map(|()| bytes)
    }

    fn begin_member(&mut self) -> io::Result<()> {
        let [0x1f, 0x8b, 8, flags, ..] = self.take::<10>()? else { return Err(io::Error::other("it is not gzipped")) };
        if flags & HAS_EXTRA != 0 {
            let length = u16::from_le_bytes(self.take()?);
            self.packed.read_exact(&mut vec![0; length.into()])?;
        }
        for _ in 0..(flags & (HAS_NAME | HAS_COMMENT)).count_ones() {
            self.packed.skip_until(0)?;
        }
        if flags & HAS_HEADER_CRC != 0 {
            self.take::<2>()?;
        }
        self.inflater.reset(false);
        self.in_member = true;
        Ok(())
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            if !self.in_member {
                if self.packed.fill_buf()?.is_empty() {
                    break;
                }
                self.begin_member()?;
            }
            let (before_in, before_out) = (self.inflater.total_in(), self.inflater.total_out());
            let status = self.inflater.decompress(self.packed.fill_buf()?, buffer, FlushDecompress::None)?;
            let (used, made) = (self.inflater.total_in() - before_in, self.inflater.total_out() - before_out);
            self.packed.consume(used as usize);
            if status == Status::StreamEnd {
                self.take::<TRAILER_BYTES>()?;
                self.in_member = false;
            } else if used == 0 && made == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if made > 0 {
                return Ok(made as usize);
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use flate2::{Compression, GzBuilder};
    use std::io::{BufReader, Write};

    fn member(builder: GzBuilder, text: &str) -> Vec<u8> {
        let mut encoder = builder.write(Vec::new(), Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    }

    fn gunzip(packed: &[u8]) -> io::Result<String> {
        io::read_to_string(Gunzip::new(BufReader::with_capacity(3, packed)))
    }

    #[test]
    fn members_follow_one_another_whatever_their_headers_hold() {
        let full = GzBuilder::new().extra([0, 1, 2]).filename("name").comment("comment");
        let mut checked = member(GzBuilder::new(), "three");
        checked[3] |= HAS_HEADER_CRC;
        checked.splice(10..10, [0, 0]);
        let packed = [member(full, "one "), member(GzBuilder::new(), ""), checked].concat();
        assert_eq!(gunzip(&packed).unwrap(), "one three");
    }

    #[test]
    fn a_member_cut_anywhere_is_an_error() {
        let packed = member(GzBuilder::new().filename("name"), "some text");
        assert!((1..packed.len()).all(|length| gunzip(&packed[..length]).is_err()));
        assert!(gunzip(b"<html>not found</html>").is_err());
    }
}
