//! What the first bytes of a source say about the rest.

use std::io::Read;

use encoding_rs::UTF_8;

use super::Feed;
use crate::read::decode::encoding_of;
use crate::read::{binary_format, peek, unwrap_after};
use crate::{Error, Packing, ReadOptions, Result};

/// Enough to tell a packing and a byte-order mark. A trickle must not wait for more.
const MAGIC_BYTES: usize = 4;

impl Feed {
    /// The bytes of `source` as they come, unpacked and decoded as those of a file are. The flag says
    /// that they needed neither, so that a place in them is a place in the source.
    pub fn unwrap<'a>(
        source: impl Read + Send + 'a,
        options: &ReadOptions,
    ) -> Result<(Box<dyn Read + Send + 'a>, bool)> {
        let (head, source) = peek(Box::new(source), MAGIC_BYTES)?;
        let encoding = encoding_of(&head, options.encoding.as_deref());
        if Packing::of(&head).is_none() && encoding.is_ok_and(|(found, _)| found == UTF_8) {
            return Ok((source, true));
        }
        unwrap_after(MAGIC_BYTES, "", source, options).map(|(_, text, _)| (text, false))
    }

    /// Refuses bytes that start like anything but lines of text.
    pub fn check_start(head: &[u8]) -> Result<()> {
        let problem = "a stream must be CSV or JSON Lines; use klump fit for this file";
        binary_format(head)?.map_or(Ok(()), |_| Err(Error::new(problem)))
    }
}
