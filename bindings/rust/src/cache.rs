//! Opening a cache, and the calls that act on all of it.

use crate::error::{Result, succeeded, to_c_string};
use crate::sys;
use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

/// An open cache, which threads may share by reference or in an [`Arc`]. Dropping
/// it closes it.
#[derive(Debug)]
pub struct Cache {
    pub(crate) handle: sys::Handle,
    _clock: Option<ManualClock>,
}

impl Cache {
    /// Makes a cache of 64 MiB that is private to this process.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Opens the cache in a file, which is created if need be. Every process that
    /// opens the path shares the cache.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::builder().open(path)
    }

    /// Returns a builder, for a cache with other options.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// What the open found.
    pub fn origin(&self) -> Result<Origin> {
        let mut origin = 0;
        succeeded(sys::slabcache_get_origin(self.handle, &mut origin))?;
        Ok(match origin {
            0 => Origin::Created,
            1 => Origin::Joined,
            2 => Origin::Reopened,
            3 => Origin::Recovered,
            _ => Origin::Emptied,
        })
    }

    /// What became of options that differed from the file's, and of the file.
    pub fn changes(&self) -> Result<Changes> {
        let mut bits = 0;
        succeeded(sys::slabcache_get_changes(self.handle, &mut bits))?;
        Ok(Changes {
            grew: bits & 1 != 0,
            shrank: bits & 2 != 0,
            reconfigured: bits & 4 != 0,
            options_unmet: bits & 8 != 0,
            moved: bits & 16 != 0,
            rebooted: bits & 32 != 0,
        })
    }

    /// Changes the memory limit, for every user of the cache, while they carry on.
    pub fn resize(&self, bytes: u64) -> Result<()> {
        succeeded(sys::slabcache_resize(self.handle, bytes)).map(drop)
    }

    /// Writes the items to a new cache file, while the cache is in use.
    pub fn snapshot(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = to_c_path(path.as_ref())?;
        // SAFETY: the path ends with a NUL.
        succeeded(unsafe { sys::slabcache_snapshot(self.handle, path.as_ptr()) }).map(drop)
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        sys::slabcache_close(self.handle);
    }
}

fn to_c_path(path: &Path) -> Result<CString> {
    to_c_string(path.as_os_str().as_bytes())
}

/// What goes when the cache is full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Eviction {
    /// The items with the fewest reads for their size.
    #[default]
    Segmented,
    /// What was used least recently.
    Lru,
    /// Nothing. The write fails with [`NoMemory`](crate::ErrorKind::NoMemory).
    None,
}

/// What an open found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The cache is new.
    Created,
    /// Others have the file open.
    Joined,
    /// The file was closed cleanly, or is a snapshot.
    Reopened,
    /// Its last user died, and the items were kept.
    Recovered,
    /// It was open when the machine stopped, so its items were dropped.
    Emptied,
}

/// The result of [`Cache::changes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// The open raised the file's limit.
    pub grew: bool,
    /// The open lowered it.
    pub shrank: bool,
    /// The open changed another setting.
    pub reconfigured: bool,
    /// The file kept a setting against an option, because others are using it.
    pub options_unmet: bool,
    /// The handle has since moved to another cache, which took the path.
    pub moved: bool,
    /// The file was left open before a reboot.
    pub rebooted: bool,
}

/// The options of a cache. One that is left out is the file's, or the default.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    memory_limit: Option<u64>,
    eviction: Option<Eviction>,
    max_value_size: Option<u64>,
    growth_factor: Option<f64>,
    min_chunk_size: Option<u64>,
    page_size: Option<u64>,
    allow_other_users: bool,
    clock: Option<ManualClock>,
}

impl Builder {
    /// The limit on all the cache's memory, from 1 MiB to 32 GiB. The default is 64 MiB.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// What goes when the cache is full.
    pub fn eviction(self, policy: Eviction) -> Self {
        Self { eviction: Some(policy), ..self }
    }

    /// The largest value. The default is an eighth of the limit, and the most is half.
    pub fn max_value_size(self, bytes: u64) -> Self {
        Self { max_value_size: Some(bytes), ..self }
    }

    /// The growth from one chunk size to the next.
    pub fn growth_factor(self, factor: f64) -> Self {
        Self { growth_factor: Some(factor), ..self }
    }

    /// The smallest chunk, with its header.
    pub fn min_chunk_size(self, bytes: u64) -> Self {
        Self { min_chunk_size: Some(bytes), ..self }
    }

    /// The size of a slab page.
    pub fn page_size(self, bytes: u64) -> Self {
        Self { page_size: Some(bytes), ..self }
    }

    /// Whether to accept a file that another user owns or can write.
    pub fn allow_other_users(self, allow: bool) -> Self {
        Self { allow_other_users: allow, ..self }
    }

    /// Expires items by this clock, for tests.
    pub fn clock(self, clock: &ManualClock) -> Self {
        Self { clock: Some(clock.clone()), ..self }
    }

    /// Makes a cache that is private to this process.
    pub fn build(&self) -> Result<Cache> {
        self.start(None)
    }

    /// Opens the cache in a file, as [`Cache::open`] does.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Cache> {
        self.start(Some(&to_c_path(path.as_ref())?))
    }

    // Not the C struct, in which a size of 0 would be taken for the default.
    fn to_text(&self) -> String {
        let eviction = self.eviction.map(|policy| match policy {
            Eviction::Segmented => "segmented",
            Eviction::Lru => "lru",
            Eviction::None => "none",
        });
        let options = [
            self.memory_limit.map(|bytes| format!("-m {bytes}b")),
            eviction.map(|name| format!("--eviction {name}")),
            self.max_value_size.map(|bytes| format!("-I {bytes}")),
            self.growth_factor.map(|factor| format!("-f {factor}")),
            self.min_chunk_size.map(|bytes| format!("-n {bytes}")),
            self.page_size.map(|bytes| format!("--page-size {bytes}")),
            self.allow_other_users.then(|| "--allow-other-users".into()),
        ];
        options.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn start(&self, path: Option<&CStr>) -> Result<Cache> {
        let path = path.map_or(ptr::null(), CStr::as_ptr);
        let text = to_c_string(self.to_text().as_bytes())?;
        let mut handle = sys::Handle(ptr::null_mut());
        // SAFETY: the strings end with a NUL. The cache owns a share of the clock,
        // which it drops only after the handle is closed.
        succeeded(unsafe {
            match &self.clock {
                None => sys::slabcache_open(path, text.as_ptr(), &mut handle),
                Some(clock) => {
                    let now = Arc::as_ptr(&clock.0).cast();
                    sys::slabcache_open_with_clock(
                        path,
                        text.as_ptr(),
                        read_clock,
                        now,
                        &mut handle,
                    )
                }
            }
        })?;
        Ok(Cache { handle, _clock: self.clock.clone() })
    }
}

/// A clock that moves only when told to, so that a test need not sleep. Its clones
/// are the same clock.
#[derive(Clone, Debug, Default)]
pub struct ManualClock(Arc<AtomicI64>);

impl ManualClock {
    /// Moves the clock on, by whole milliseconds.
    pub fn advance(&self, time: Duration) {
        let step = time.as_millis().try_into().unwrap_or(i64::MAX);
        let add = |now: i64| Some(now.saturating_add(step));
        _ = self.0.fetch_update(Ordering::SeqCst, Ordering::SeqCst, add);
    }
}

unsafe extern "C" fn read_clock(now: *const c_void) -> i64 {
    // SAFETY: this is the context that Builder::start() gave.
    unsafe { &*now.cast::<AtomicI64>() }.load(Ordering::SeqCst)
}
