//! Decoded mips that the disk cache does not hold, in one temporary file.
//!
//! The file has no name, so the system takes it back however the process ends. A texture's bytes
//! are reused once it is dropped.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use positioned_io::{RandomAccessFile, ReadAt, WriteAt};
use range_alloc::RangeAllocator;

/// Makes the file when it is first needed, and closes it with its last [`Spilled`].
#[derive(Default)]
pub(super) struct Spill(Mutex<Weak<SpillFile>>);

struct SpillFile {
    file: RandomAccessFile,
    space: Mutex<RangeAllocator<u64>>,
}

/// Bytes in a [`Spill`].
pub(super) struct Spilled {
    file: Arc<SpillFile>,
    range: Range<u64>,
}

impl Spill {
    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<Spilled> {
        let file = self.file()?;
        let range = file.space.lock().allocate_range(bytes.len() as u64);
        let spilled = Spilled { range: range.map_err(|_| io::ErrorKind::StorageFull)?, file };
        (&spilled.file.file).write_all_at(spilled.range.start, bytes)?;
        Ok(spilled)
    }

    fn file(&self) -> io::Result<Arc<SpillFile>> {
        let mut known = self.0.lock();
        if let Some(file) = known.upgrade() {
            return Ok(file);
        }
        let file = Arc::new(SpillFile {
            file: RandomAccessFile::try_new(tempfile::tempfile()?)?,
            space: Mutex::new(RangeAllocator::new(0..1 << 62)),
        });
        *known = Arc::downgrade(&file);
        Ok(file)
    }
}

impl Spilled {
    pub(super) fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (self.range.end - self.range.start) as usize];
        self.file.file.read_exact_at(self.range.start, &mut bytes)?;
        Ok(bytes)
    }
}

impl Drop for Spilled {
    fn drop(&mut self) {
        self.file.space.lock().free_range(self.range.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_come_back_and_their_space_is_reused() {
        let spill = Spill::default();
        let [first, second] = [1, 2].map(|byte| spill.write(&[byte; 100]).unwrap());
        drop(first);
        let third = spill.write(&[3; 60]).unwrap();
        assert_eq!(third.range, 0..60);
        assert_eq!([second.read().unwrap(), third.read().unwrap()], [vec![2; 100], vec![3; 60]]);
        drop((second, third));
        assert_eq!(spill.0.lock().strong_count(), 0);
    }
}
