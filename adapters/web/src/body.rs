//! Reads the body of a response, and undoes the compression that some servers apply although we do not ask for it.

use std::io::{self, Write};
use std::mem;

use bytes::Bytes;
use crush_domain::text;
use crush_ports::tool::ToolError;
use flate2::write::{MultiGzDecoder, ZlibDecoder};
use reqwest::Response;
use reqwest::header::CONTENT_ENCODING;

/// Compressed bytes can grow a thousandfold, so only this many are decoded between two checks of a size limit.
const STEP_BYTES: usize = 4096;

/// A body that is read piece by piece.
pub(crate) struct Body {
    response: Response,
    /// This is `None` if the body is not compressed, or has ended.
    decoder: Option<Decoder>,
    /// Bytes that have arrived and are not decoded yet.
    pending: Bytes,
}

/// A body in memory, up to a limit on its size.
pub(crate) struct LimitedBody {
    pub(crate) bytes: Vec<u8>,
    /// Whether the body ended within the limit.
    pub(crate) is_whole: bool,
}

/// Reads and decompresses a body, and stops once it has `max_bytes` of it.
pub(crate) async fn read_up_to(response: Response, max_bytes: usize) -> Result<LimitedBody, ToolError> {
    let mut body = Body::decoded(response)?;
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next_chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > max_bytes {
            bytes.truncate(max_bytes);
            return Ok(LimitedBody { bytes, is_whole: false });
        }
    }
    Ok(LimitedBody { bytes, is_whole: true })
}

impl Body {
    /// Makes a body that gives the bytes as the server sent them.
    pub(crate) fn raw(response: Response) -> Self {
        Self { response, decoder: None, pending: Bytes::new() }
    }

    /// Makes a body that decompresses the bytes. It fails if the compression is one that we cannot undo.
    pub(crate) fn decoded(response: Response) -> Result<Self, ToolError> {
        let header = response.headers().get(CONTENT_ENCODING).and_then(|value| value.to_str().ok());
        let decoder = match header.unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" => Some(Decoder::Gzip(MultiGzDecoder::new(Vec::new()).into())),
            "deflate" => Some(Decoder::Deflate(ZlibDecoder::new(Vec::new()).into())),
            other if other.contains(',') || ["br", "zstd", "compress"].contains(&other) => {
                let other = text::one_line(other, 40);
                return Err(format!("It is compressed with {other}. Use curl --compressed in the shell.").into());
            }
            // Servers also put words such as `identity` and `utf-8` here.
            _ => None,
        };
        Ok(Self { decoder, ..Self::raw(response) })
    }

    /// Returns the next piece, which may be empty, or `None` at the end of the body.
    pub(crate) async fn next_chunk(&mut self) -> Result<Option<Bytes>, ToolError> {
        if self.pending.is_empty() {
            match self.response.chunk().await.map_err(connection_error)? {
                Some(received) => self.pending = received,
                None => return self.finish(),
            }
        }
        let Some(decoder) = &mut self.decoder else { return Ok(Some(mem::take(&mut self.pending))) };
        let step = self.pending.split_to(self.pending.len().min(STEP_BYTES));
        let decoded = decoder.decode(&step).map_err(decompression_error)?;
        Ok(Some(decoded))
    }

    /// Returns what the decoder still holds once the response has ended, and `None` from then on.
    fn finish(&mut self) -> Result<Option<Bytes>, ToolError> {
        let Some(decoder) = self.decoder.take() else { return Ok(None) };
        let rest = decoder.finish().map_err(decompression_error)?;
        Ok(Some(rest))
    }
}

/// A decompressor that collects its output in a buffer.
enum Decoder {
    Gzip(Box<MultiGzDecoder<Vec<u8>>>),
    Deflate(Box<ZlibDecoder<Vec<u8>>>),
}

impl Decoder {
    fn decode(&mut self, compressed: &[u8]) -> io::Result<Bytes> {
        let decoded = match self {
            Self::Gzip(decoder) => {
                decoder.write_all(compressed)?;
                decoder.get_mut()
            }
            Self::Deflate(decoder) => {
                decoder.write_all(compressed)?;
                decoder.get_mut()
            }
        };
        Ok(mem::take(decoded).into())
    }

    fn finish(self) -> io::Result<Bytes> {
        let rest = match self {
            Self::Gzip(decoder) => decoder.finish()?,
            Self::Deflate(decoder) => decoder.finish()?,
        };
        Ok(rest.into())
    }
}

fn connection_error(error: reqwest::Error) -> ToolError {
    format!("The answer broke off: {}.", crush_net::root_cause(&error.without_url())).into()
}

fn decompression_error(error: io::Error) -> ToolError {
    format!("The answer cannot be decompressed: {error}.").into()
}
