//! Reads git's blobs. A blob is named by the first 16 bytes of its id, which git accepts as an abbreviation.

use std::collections::HashMap;

use bstr::ByteSlice;
use crush_domain::project::checkpoint::ContentId;
use crush_walk::Git;

use crate::disk::hex;

pub(super) fn parse_id(text: &[u8]) -> Option<ContentId> {
    Some(u128::from_str_radix(text.get(..32)?.to_str().ok()?, 16).ok()?.to_be_bytes())
}

fn request(ids: &[ContentId]) -> Vec<u8> {
    ids.iter().flat_map(|id| (hex(*id) + "\n").into_bytes()).collect()
}

/// Parses a line of the form `<id> blob <size>`.
fn parse_header(line: &[u8]) -> Option<(ContentId, usize)> {
    let (id, size) = line.split_once_str(" blob ")?;
    Some((parse_id(id)?, size.to_str().ok()?.parse().ok()?))
}

/// Returns the size of each blob in turn, or `None` for one that is missing. It takes whole ids, which git finds much
/// faster.
pub(super) fn sizes(git: &Git, ids: &[&[u8]]) -> Vec<Option<usize>> {
    let output = git.output(&["cat-file", "--batch-check=%(objectsize)", "--buffer"], bstr::join("\n", ids), &|| false);
    output.unwrap_or_default().lines().map(|line| line.to_str().ok()?.parse().ok()).collect()
}

/// Returns the contents of the blobs that exist, as they are stored and with no filter applied.
pub(crate) fn read(git: &Git, ids: &[ContentId]) -> HashMap<ContentId, Vec<u8>> {
    let output = git.output(&["cat-file", "--batch", "--buffer"], request(ids), &|| false).unwrap_or_default();
    let mut blobs = HashMap::new();
    let mut rest = &output[..];
    while let Some((header, following)) = rest.split_once_str("\n") {
        rest = following;
        if let Some((id, size)) = parse_header(header)
            && let Some((content, following)) = rest.split_at_checked(size)
        {
            blobs.insert(id, content.to_vec());
            rest = following;
        }
    }
    blobs
}
