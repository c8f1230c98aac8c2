//! A section of debug information that is read only where it is looked at: it can be gigabytes.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock};

use gimli::{Error, LittleEndian, Reader, ReaderOffsetId, Result};

const PAGE: usize = 16 << 10;

#[derive(Debug)]
struct Pages {
    /// The file and the section's place in it, unless all pages are present.
    origin: Option<(Arc<File>, u64)>,
    length: usize,
    pages: Box<[OnceLock<Box<[u8]>>]>,
}

#[derive(Clone, Debug)]
pub struct Paged {
    section: Arc<Pages>,
    start: usize,
    end: usize,
}

impl Paged {
    pub fn in_file(file: Arc<File>, offset: u64, length: usize) -> Self {
        let pages = (0..length.div_ceil(PAGE)).map(|_| OnceLock::new()).collect();
        Self {
            section: Arc::new(Pages { origin: Some((file, offset)), length, pages }),
            start: 0,
            end: length,
        }
    }

    pub fn in_memory(bytes: &[u8]) -> Self {
        let pages = bytes.chunks(PAGE).map(|page| OnceLock::from(Box::from(page))).collect();
        let length = bytes.len();
        Self { section: Arc::new(Pages { origin: None, length, pages }), start: 0, end: length }
    }

    /// The bytes from `position` to the end of its page or of this reader.
    fn run(&self, position: usize) -> &[u8] {
        let first = position - position % PAGE;
        let page = self.section.pages[position / PAGE].get_or_init(|| {
            let mut page = vec![0; PAGE.min(self.section.length - first)];
            if let Some((file, offset)) = &self.section.origin {
                // What a file has lost since it was opened reads as zeros, which end any entry.
                let _ = file.read_exact_at(&mut page, offset + first as u64);
            }
            page.into()
        });
        &page[position - first..page.len().min(self.end - first)]
    }

    fn require(&self, length: usize) -> Result<()> {
        if length <= self.len() { Ok(()) } else { Err(Error::UnexpectedEof(self.offset_id())) }
    }
}

impl Reader for Paged {
    type Endian = LittleEndian;
    type Offset = usize;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.end - self.start
    }

    fn empty(&mut self) {
        self.end = self.start;
    }

    fn truncate(&mut self, length: usize) -> Result<()> {
        self.require(length).map(|()| self.end = self.start + length)
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.start - base.start
    }

    fn offset_id(&self) -> ReaderOffsetId {
        ReaderOffsetId(self.start as u64)
    }

    fn lookup_offset_id(&self, id: ReaderOffsetId) -> Option<usize> {
        (id.0 as usize).checked_sub(self.start).filter(|&offset| offset <= self.len())
    }

    fn find(&self, byte: u8) -> Result<usize> {
        let mut position = self.start;
        while position < self.end {
            let run = self.run(position);
            if let Some(index) = run.iter().position(|&found| found == byte) {
                return Ok(position + index - self.start);
            }
            position += run.len();
        }
        Err(Error::UnexpectedEof(self.offset_id()))
    }

    fn skip(&mut self, length: usize) -> Result<()> {
        self.require(length).map(|()| self.start += length)
    }

    fn split(&mut self, length: usize) -> Result<Self> {
        let start = self.start;
        self.skip(length)?;
        Ok(Self { section: self.section.clone(), start, end: self.start })
    }

    fn to_slice(&self) -> Result<Cow<'_, [u8]>> {
        let mut bytes = vec![0; self.len()];
        self.clone().read_slice(&mut bytes)?;
        Ok(bytes.into())
    }

    fn to_string(&self) -> Result<Cow<'_, str>> {
        String::from_utf8(self.to_slice()?.into_owned()).map(Cow::Owned).map_err(|_| Error::BadUtf8)
    }

    fn to_string_lossy(&self) -> Result<Cow<'_, str>> {
        Ok(String::from_utf8_lossy(&self.to_slice()?).into_owned().into())
    }

    fn read_slice(&mut self, mut buffer: &mut [u8]) -> Result<()> {
        self.require(buffer.len())?;
        while !buffer.is_empty() {
            let run = self.run(self.start);
            let (filled, rest) = buffer.split_at_mut(run.len().min(buffer.len()));
            filled.copy_from_slice(&run[..filled.len()]);
            self.start += filled.len();
            buffer = rest;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn reads_across_pages_like_a_slice(start in 0..2 * PAGE, length in 0..2 * PAGE, wanted: u8) {
            let bytes: Vec<u8> = (0..3 * PAGE).map(|index| (index / 191) as u8).collect();
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&bytes).unwrap();
            let mut section = Paged::in_file(Arc::new(file), 5, bytes.len() - 5);
            section.skip(start).unwrap();
            let (part, expected) = (section.split(length).ok(), bytes.get(5 + start..5 + start + length));
            prop_assert_eq!(part.as_ref().map(|part| part.to_slice().unwrap().to_vec()), expected.map(<[u8]>::to_vec));
            let position = expected.and_then(|bytes| bytes.iter().position(|&byte| byte == wanted));
            prop_assert_eq!(part.and_then(|part| part.find(wanted).ok()), position);
        }
    }
}
