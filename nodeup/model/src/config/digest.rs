use super::text::{Invalid, as_json_string};
use ring::digest::{Context, SHA256};
use std::{fmt, io, str::FromStr};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sha256([u8; 32]);
as_json_string!(Sha256);

impl Sha256 {
    /// A checksum that has not been computed yet, as `state.json` stores it. No file matches it.
    pub const PENDING: Self = Self([0; 32]);

    pub fn hasher() -> Hasher {
        Hasher(Context::new(&SHA256))
    }

    pub fn of(bytes: &[u8]) -> Self {
        let mut hasher = Sha256::hasher();
        hasher.update(bytes);
        hasher.finish()
    }

    pub fn to_bytes(self) -> [u8; 32] {
        self.0
    }

    pub fn of_reader(reader: impl io::Read) -> io::Result<Self> {
        Hashing::new(reader).finish_reading()
    }
}

impl FromStr for Sha256 {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let hex = text.strip_prefix("sha256:").unwrap_or(text);
        let digits: Option<Vec<u32>> = hex.chars().map(|c| c.to_digit(16)).collect();
        match digits {
            Some(digits) if digits.len() == 64 => {
                Ok(Self(std::array::from_fn(|byte| (digits[2 * byte] * 16 + digits[2 * byte + 1]) as u8)))
            }
            _ => Err(Invalid("write the 64 hexadecimal digits that `sha256sum` prints".into())),
        }
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (words, _) = self.0.as_chunks();
        words.iter().try_for_each(|word| write!(f, "{:016x}", u64::from_be_bytes(*word)))
    }
}

pub struct Hasher(Context);

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> Sha256 {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(self.0.finish().as_ref());
        Sha256(bytes)
    }
}

/// Hashes what is read through it.
pub struct Hashing<R> {
    reader: R,
    hasher: Hasher,
}

impl<R: io::Read> Hashing<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, hasher: Sha256::hasher() }
    }

    pub fn finish(self) -> Sha256 {
        self.hasher.finish()
    }

    /// Reads on to the end, and returns the checksum of the whole.
    pub fn finish_reading(mut self) -> io::Result<Sha256> {
        io::copy(&mut io::BufReader::with_capacity(128 << 10, &mut self), &mut io::sink())?;
        Ok(self.finish())
    }
}

impl<R: io::Read> io::Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}
