//! Decompresses debug sections and fatbins. Only listing needs this, so the C library does not link it.

use miniz_oxide::inflate::decompress_slice_iter_to_slice;

use crate::Error;

/// The limit on one file's decompressed size, since a few bytes of input can claim any size.
pub const MOST_UNPACKED: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// One block, with no frame.
    Lz4,
    Zlib,
    Zstd,
}

impl Compression {
    /// The `size` bytes that `packed` holds. `what` names it in errors.
    pub fn unpack(self, packed: &[u8], size: u64, what: &str) -> Result<Vec<u8>, Error> {
        if size > MOST_UNPACKED {
            let most = MOST_UNPACKED >> 20;
            return Err(Error::new(format!("{what} would unpack to {size} bytes; the limit is {most} MiB")));
        }
        let mut bytes = vec![0; size as usize];
        let (name, written) = match self {
            Self::Lz4 => ("LZ4", lz4_flex::block::decompress_into(packed, &mut bytes).ok()),
            Self::Zlib => ("zlib", decompress_slice_iter_to_slice(&mut bytes, [packed].into_iter(), true, false).ok()),
            Self::Zstd => ("zstd", ruzstd::decoding::FrameDecoder::new().decode_all(packed, &mut bytes).ok()),
        };
        if written != Some(bytes.len()) {
            return Err(Error::new(format!("{what} is corrupt: its {name} data does not unpack to {size} bytes")));
        }
        Ok(bytes)
    }
}
