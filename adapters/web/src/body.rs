//! The body of a response, without the compression that some servers apply although we do not ask for it.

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

pub(crate) struct Body {
    response: Response,
    /// `None` if the body is not compressed, or has ended.
    decoder: Option<Decoder>,
    /// Bytes that have arrived and are not decoded yet.
    pending: Bytes,
}

enum Decoder {
    Gzip(Box<MultiGzDecoder<Vec<u8>>>),
    Deflate(Box<ZlibDecoder<Vec<u8>>>),
}

impl Body {
    /// The bytes as the server sent them.
    pub(crate) fn raw(response: Response) -> Self {
        Self { response, decoder: None, pending: Bytes::new() }
    }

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

    /// The next piece, which may be empty. `None` marks the end.
    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>, ToolError> {
        if self.pending.is_empty() {
            let Some(received) = self.response.chunk().await.map_err(broke_off)? else {
                return self.decoder.take().map(Decoder::finish).transpose().map_err(damaged);
            };
            self.pending = received;
        }
        let Some(decoder) = &mut self.decoder else { return Ok(Some(mem::take(&mut self.pending))) };
        let step = self.pending.split_to(self.pending.len().min(STEP_BYTES));
        decoder.decode(&step).map(Some).map_err(damaged)
    }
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

fn broke_off(error: reqwest::Error) -> ToolError {
    format!("The answer broke off: {}.", crush_net::root_cause(&error.without_url())).into()
}

fn damaged(error: io::Error) -> ToolError {
    format!("The answer cannot be decompressed: {error}.").into()
}
