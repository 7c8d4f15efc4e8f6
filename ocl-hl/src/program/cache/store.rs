//! The cache's folder. No failure here is the caller's: it costs a rebuild and nothing else.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::SystemTime;

use super::entry::{Fields, Key};

const PREFIX: &str = "ocl-";

#[derive(Clone, Debug)]
pub(super) struct Store {
    folder: PathBuf,
    max_bytes: u64,
    /// Each write lists the folder, so the count is bounded too.
    max_entries: usize,
}

impl Store {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, max_bytes: 256 << 20, max_entries: 1024 }
    }

    pub(super) fn get(&self, key: Key) -> Option<Fields> {
        let mut options = File::options();
        // Opening a FIFO would wait for a writer.
        #[cfg(unix)]
        options.custom_flags(libc::O_NONBLOCK);
        let file =
            options.read(true).write(cfg!(windows)).open(self.folder.join(name(key))).ok()?;
        let about = file.metadata().ok()?;
        if !about.is_file() || !is_private(&about) || about.len() > self.max_bytes {
            return None;
        }
        let mut bytes = Vec::with_capacity(about.len() as usize);
        (&file).take(about.len()).read_to_end(&mut bytes).ok()?;
        // The time orders eviction, and a read-only folder has none.
        _ = file.set_modified(SystemTime::now());
        Fields::unseal(key, &bytes)
    }

    pub(super) fn put(&self, key: Key, fields: &Fields) {
        if let Err(error) = self.write(key, &fields.seal(key)) {
            log::info!("cannot write to the cache in {}: {error}", self.folder.display());
        }
    }

    fn write(&self, key: Key, bytes: &[u8]) -> io::Result<()> {
        let room = self.max_bytes.checked_sub(bytes.len() as u64);
        let room = room.ok_or(io::ErrorKind::FileTooLarge)?;
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        folder.mode(0o700);
        folder.recursive(true).create(&self.folder)?;
        self.trim(room)?;
        // It is readable by its owner alone. The checksum makes up for not syncing it.
        let mut file = tempfile::Builder::new().prefix(&name(key)).tempfile_in(&self.folder)?;
        file.write_all(bytes)?;
        file.persist(self.folder.join(name(key)))?;
        Ok(())
    }

    /// Makes room for one entry by removing those unused for longest, and what killed writers left.
    fn trim(&self, mut room: u64) -> io::Result<()> {
        let ours = |entry: fs::DirEntry| {
            let name = entry.file_name();
            let digits = name.to_str()?.strip_prefix(PREFIX)?.get(..32)?;
            let about = Key::from_str_radix(digits, 16).ok().and(entry.metadata().ok())?;
            Some((Reverse(about.modified().ok()?), about.len(), entry.path()))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(ours).collect();
        entries.sort();
        for (index, (_, size, path)) in entries.into_iter().enumerate() {
            match room.checked_sub(size).filter(|_| index + 1 < self.max_entries) {
                Some(left) => room = left,
                // Another process may have removed it first.
                None => _ = fs::remove_file(path),
            }
        }
        Ok(())
    }
}

fn name(key: Key) -> String {
    format!("{PREFIX}{key:032x}")
}

/// An entry is code that this process runs, so nobody else may have written it.
#[cfg(unix)]
fn is_private(file: &fs::Metadata) -> bool {
    // SAFETY: the call has no requirements.
    file.uid() == unsafe { libc::geteuid() } && file.mode() & 0o022 == 0
}

/// The folder's inherited access list decides.
#[cfg(not(unix))]
fn is_private(_: &fs::Metadata) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Fills a store with entries 1 to 3, uses the oldest, and adds a fourth.
    fn survivors(max_bytes: u64, max_entries: usize) -> Vec<Key> {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: folder.path().into(), max_bytes, max_entries };
        let bystander = folder.path().join("ocl-notes.txt");
        fs::write(&bystander, [0; 9000]).unwrap();
        let fields = Fields::from_iter([[7; 1000]]);
        for key in 1..=3 {
            store.put(key, &fields);
            let file = File::options().write(true).open(folder.path().join(name(key))).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(key as u64)).unwrap();
        }
        store.get(1);
        store.put(4, &fields);
        assert!(bystander.exists());
        (1..=4).filter(|&key| store.get(key).is_some()).collect()
    }

    #[test]
    fn the_entry_unused_for_longest_makes_room() {
        assert_eq!(survivors(5000, 4), [1, 2, 3, 4]);
        assert_eq!(survivors(3500, 4), [1, 3, 4]);
        assert_eq!(survivors(5000, 3), [1, 3, 4]);
    }

    #[test]
    fn an_entry_larger_than_the_cache_is_not_kept() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { max_bytes: 999, ..Store::new(folder.path().into()) };
        store.put(1, &Fields::from_iter([[7; 1000]]));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}
