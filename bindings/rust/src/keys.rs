use crate::error::succeeded;
use crate::{Cache, Result, sys};
use std::ffi::c_void;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

/// The iterator from [`Cache::keys`]. It ends after an error.
#[derive(Debug)]
pub struct Keys<'a> {
    listing: *mut c_void,
    has_ended: bool,
    cache: PhantomData<&'a Cache>,
}

// SAFETY: any one thread at a time may use a listing.
unsafe impl Send for Keys<'_> {}
// SAFETY: a shared reference gives no way to use it.
unsafe impl Sync for Keys<'_> {}

/// Listing.
impl Cache {
    /// Lists the keys that start with the prefix, in no order. A key that is present
    /// throughout appears exactly once, whatever else is written.
    pub fn keys(&self, prefix: impl AsRef<[u8]>) -> Result<Keys<'_>> {
        let (prefix, mut listing) = (prefix.as_ref(), ptr::null_mut());
        // SAFETY: the prefix is valid for the length given.
        succeeded(unsafe {
            sys::slabcache_keys_open(self.handle, prefix.as_ptr(), prefix.len(), &mut listing)
        })?;
        Ok(Keys { listing, has_ended: false, cache: PhantomData })
    }
}

impl Iterator for Keys<'_> {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let mut entry = MaybeUninit::<sys::Entry>::uninit();
        // SAFETY: the listing is open.
        let found =
            succeeded(unsafe { sys::slabcache_keys_next(self.listing, entry.as_mut_ptr()) });
        self.has_ended = found != Ok(true);
        // SAFETY: the entry has been filled, and its key lasts until the next call.
        let copy_key = || unsafe {
            let entry = entry.assume_init();
            slice::from_raw_parts(entry.key, entry.key_size).to_vec()
        };
        found.map(|is_found| is_found.then(copy_key)).transpose()
    }
}

impl FusedIterator for Keys<'_> {}

impl Drop for Keys<'_> {
    fn drop(&mut self) {
        // SAFETY: the listing is open, and is not used again.
        unsafe { sys::slabcache_keys_close(self.listing) }
    }
}
