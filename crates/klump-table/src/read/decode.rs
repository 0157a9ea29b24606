//! Turns text in any encoding into UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use klump::for_caller;

use super::Stream;
use crate::spelling::quoted;
use crate::{Error, Place, Result};

/// The names of Python and Windows that the Encoding Standard lacks.
const ALIASES: [(&str, &str); 9] = [
    ("utf8sig", "utf-8"),
    ("cp65001", "utf-8"),
    ("utf16le", "utf-16le"),
    ("utf16be", "utf-16be"),
    ("cp874", "windows-874"),
    ("cp932", "shift_jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
];
/// UTF-8 never has this byte.
const MALFORMED: u8 = 0xff;
const BUFFER_BYTES: usize = 64 << 10;

pub(super) fn not_text() -> Error {
    Error::new(for_caller(
        "this is not UTF-8 text, or not in the encoding given; name its encoding with `encoding`, such as windows-1252, gbk or utf-16le",
    ))
}

/// The text of `stream` as UTF-8. Its encoding is that of a byte-order mark, or `label`, or UTF-8.
///
/// Malformed bytes come out as invalid UTF-8, so that the reader's one check finds them with their
/// line. After the first three bytes, text is passed on as it arrives.
pub(super) fn decode<'a>(mut stream: Stream<'a>, label: Option<&str>) -> Result<Stream<'a>> {
    let mut head = Vec::new();
    stream.by_ref().take(3).read_to_end(&mut head)?;
    let (encoding, mark_bytes) = encoding_of(&head, label)?;
    let stream = Box::new(Cursor::new(head.split_off(mark_bytes)).chain(stream));
    if encoding == UTF_8 {
        return Ok(stream);
    }
    Ok(Box::new(Decoded {
        input: BufReader::with_capacity(BUFFER_BYTES, stream),
        decoder: Some(encoding.new_decoder_without_bom_handling()),
        output: vec![0; BUFFER_BYTES],
        unread: 0..0,
    }))
}

/// The encoding of text that starts with `head`, and the length of its byte-order mark.
pub(super) fn encoding_of(head: &[u8], label: Option<&str>) -> Result<(&'static Encoding, usize)> {
    let named = label.map_or(Ok(UTF_8), encoding_named)?;
    let (encoding, mark_bytes) = Encoding::for_bom(head).unwrap_or((named, 0));
    // Zero bytes are valid UTF-8, but no text starts with them.
    if encoding == UTF_8 && head.iter().take(3).any(|&byte| byte == 0) {
        return Err(not_text().at(Place::Line(1)));
    }
    Ok((encoding, mark_bytes))
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    let bare = label.to_lowercase().replace(['-', '_'], "");
    let alias = ALIASES.iter().find(|(alias, _)| *alias == bare).map_or(&*bare, |(_, name)| name);
    let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    [label, &label.replace('_', "-"), alias].into_iter().find_map(find).ok_or_else(|| {
        let label = quoted(label);
        Error::new(format!(
            "unknown encoding {label}; try windows-1252, gbk, shift_jis or utf-16le"
        ))
    })
}

/// The reader of `encoding_rs_io` would turn malformed bytes into U+FFFD, which good text has too.
struct Decoded<'a> {
    input: BufReader<Stream<'a>>,
    /// `None` after the end.
    decoder: Option<Decoder>,
    output: Vec<u8>,
    unread: std::ops::Range<usize>,
}

impl Read for Decoded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = self.decoder.as_mut().filter(|_| self.unread.is_empty()) {
            let (input, room) = (self.input.fill_buf()?, &mut self.output[..BUFFER_BYTES - 1]);
            let is_last = input.is_empty();
            let (outcome, n_read, n_written) =
                decoder.decode_to_utf8_without_replacement(input, room, is_last);
            self.input.consume(n_read);
            self.output[n_written] = MALFORMED;
            self.unread =
                0..n_written + usize::from(matches!(outcome, DecoderResult::Malformed(..)));
            self.decoder.take_if(|_| is_last && outcome == DecoderResult::InputEmpty);
        }
        let n_copied = (&self.output[self.unread.clone()]).read(buffer)?;
        self.unread.start += n_copied;
        Ok(n_copied)
    }
}
