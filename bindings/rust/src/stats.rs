use crate::error::{succeeded, to_c_string};
use crate::{Cache, Result, sys};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr;

/// The general statistics, under memcached's names. They cover every user of the cache.
#[repr(C)] // It is slabcache_statistics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    size: usize,
    /// The caller's process.
    pub pid: u64,
    /// Seconds since the cache was created.
    pub uptime: u64,
    /// The Unix time.
    pub time: u64,
    /// The bits in a pointer.
    pub pointer_size: u64,
    /// Keys read.
    pub cmd_get: u64,
    /// Writes of a value, refused or not.
    pub cmd_set: u64,
    /// Times that the cache was cleared.
    pub cmd_flush: u64,
    /// Touches.
    pub cmd_touch: u64,
    /// Reads that found the key.
    pub get_hits: u64,
    /// Reads that did not.
    pub get_misses: u64,
    /// Misses that found an expired item.
    pub get_expired: u64,
    /// Misses that found a cleared item.
    pub get_flushed: u64,
    /// Deletes of an absent key.
    pub delete_misses: u64,
    /// Deletes that succeeded.
    pub delete_hits: u64,
    /// Increments of an absent key.
    pub incr_misses: u64,
    /// Increments that succeeded.
    pub incr_hits: u64,
    /// Decrements of an absent key.
    pub decr_misses: u64,
    /// Decrements that succeeded.
    pub decr_hits: u64,
    /// Swaps of an absent key.
    pub cas_misses: u64,
    /// Swaps that succeeded.
    pub cas_hits: u64,
    /// Swaps refused for their token.
    pub cas_badval: u64,
    /// Touches that succeeded.
    pub touch_hits: u64,
    /// Touches of an absent key.
    pub touch_misses: u64,
    /// Writes refused for their size.
    pub store_too_large: u64,
    /// Writes refused by a full cache that may not evict.
    pub store_no_memory: u64,
    /// The memory limit.
    pub limit_maxbytes: u64,
    /// The buckets in the index.
    pub hash_buckets: u64,
    /// The size of the index.
    pub hash_bytes: u64,
    /// Chunks moved to free a page.
    pub slab_reassign_rescues: u64,
    /// Pages freed for another size class.
    pub slabs_moved: u64,
    /// Free pages.
    pub slab_global_page_pool: u64,
    /// The size of the items, with their keys and headers.
    pub bytes: u64,
    /// Items held. Expired ones count until they are removed.
    pub curr_items: u64,
    /// Values stored.
    pub total_items: u64,
    /// Live items removed to make room.
    pub evictions: u64,
    /// Expired items removed to make room.
    pub reclaimed: u64,
    /// Times that the cache was rebuilt, usually because a user died.
    pub recoveries: u64,
    /// How long the items that were lately evicted had been stored.
    pub eviction_age_ms: u64,
    /// Gets with a touch that found the key.
    pub gat_hits: u64,
    /// Gets with a touch that did not.
    pub gat_misses: u64,
}

/// Statistics.
impl Cache {
    /// The general statistics. Reading them stops no writer.
    pub fn stats(&self) -> Result<Stats> {
        let mut stats = Stats { size: size_of::<Stats>(), ..Stats::default() };
        // SAFETY: the library writes no more than `size` bytes.
        succeeded(unsafe { sys::slabcache_get_statistics(self.handle, &mut stats) })?;
        Ok(stats)
    }

    /// The rows of one of memcached's groups: `"items"`, `"slabs"`, `"sizes"`,
    /// `"settings"`, or `""` for the general one.
    pub fn stats_group(&self, group: &str) -> Result<BTreeMap<String, String>> {
        let (group, mut text) = (to_c_string(group.as_bytes())?, ptr::null_mut());
        // SAFETY: the group ends with a NUL.
        succeeded(unsafe { sys::slabcache_stats(self.handle, group.as_ptr(), &mut text) })?;
        // SAFETY: the text ends with a NUL, and is ours to free.
        let copy = unsafe {
            let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
            sys::slabcache_free(text);
            copy
        };
        let rows = copy.lines().filter_map(|line| line.split_once(' '));
        Ok(rows.map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// Zeroes the counts of events.
    pub fn reset_stats(&self) -> Result<()> {
        succeeded(sys::slabcache_stats_reset(self.handle)).map(drop)
    }
}
