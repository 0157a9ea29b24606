//! Gzip and zstd around a file, in both directions.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::limits::{Counted, unpack_allowance, unpacks_too_far};

/// How a whole file is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Packing {
    Gzip,
    Zstd,
}

impl Packing {
    /// The packing that a file's name ends in, and the name without it.
    pub fn split(path: &Path) -> (Option<Self>, PathBuf) {
        match path.extension().unwrap_or_default().to_ascii_lowercase().as_encoded_bytes() {
            b"gz" | b"gzip" => (Some(Self::Gzip), path.with_extension("")),
            b"zst" | b"zstd" => (Some(Self::Zstd), path.with_extension("")),
            _ => (None, path.to_owned()),
        }
    }

    /// The packing that a file's first bytes show.
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a skippable frame, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// Unpacks data, and fails once it has grown past the limit.
pub(crate) struct Unpacker<'a> {
    decoder: Box<dyn Read + Send + 'a>,
    kind: &'static str,
    packed: Arc<AtomicU64>,
    unpacked: u64,
    allowance: fn(u64) -> u64,
}

impl<'a> Unpacker<'a> {
    pub fn new(packing: Packing, inner: impl Read + Send + 'a) -> io::Result<Self> {
        let packed = Arc::<AtomicU64>::default();
        let inner = Counted { inner, bytes: packed.clone() };
        let (kind, decoder): (_, Box<dyn Read + Send>) = match packing {
            Packing::Gzip => ("gzip", Box::new(flate2::read::MultiGzDecoder::new(inner))),
            Packing::Zstd => ("zstd", Box::new(zstd::Decoder::new(inner)?)),
        };
        Ok(Self { decoder, kind, packed, unpacked: 0, allowance: unpack_allowance })
    }
}

impl Read for Unpacker<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let kind = self.kind;
        let damaged = |error| {
            io::Error::other(format!(
                "the {kind} data is cut off or damaged ({error}); copy it again"
            ))
        };
        let n = self.decoder.read(buffer).map_err(damaged)?;
        self.unpacked += n as u64;
        if self.unpacked > (self.allowance)(self.packed.load(Relaxed)) {
            return Err(io::Error::other(unpacks_too_far("if that is expected, unpack it first")));
        }
        Ok(n)
    }
}

/// Packs what is written to it, or passes it on.
#[allow(missing_docs)]
pub enum Packer<W: Write> {
    Plain(W),
    Gzip(flate2::write::GzEncoder<W>),
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write + Send> Packer<W> {
    /// Packs at the usual level of each tool.
    pub fn new(out: W, packing: Option<Packing>) -> io::Result<Self> {
        Ok(match packing {
            None => Self::Plain(out),
            Some(Packing::Gzip) => {
                Self::Gzip(flate2::write::GzEncoder::new(out, Default::default()))
            }
            Some(Packing::Zstd) => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Self::Zstd(encoder)
            }
        })
    }

    /// Where to write.
    pub fn writer(&mut self) -> &mut (dyn Write + Send) {
        match self {
            Self::Plain(out) => out,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
        }
    }

    /// Ends the packed data.
    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Plain(out) => Ok(out),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }?
        .flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::MAX_UNPACK_RATIO;

    #[test]
    fn unpacking_stops_at_the_allowance() {
        for packing in [Packing::Gzip, Packing::Zstd] {
            let mut packed = Vec::new();
            let mut packer = Packer::new(&mut packed, Some(packing)).unwrap();
            packer.writer().write_all(&[b' '; 100_000]).unwrap();
            packer.finish().unwrap();
            assert_eq!(Packing::of(&packed), Some(packing));
            let unpack = |allowance| {
                Unpacker { allowance, ..Unpacker::new(packing, &packed[..]).unwrap() }
                    .read_to_end(&mut Vec::new())
            };
            assert_eq!(unpack(unpack_allowance).unwrap(), 100_000);
            let error = unpack(|packed| packed * MAX_UNPACK_RATIO).unwrap_err();
            assert!(error.to_string().contains("the limit"));
        }
    }
}
