//! A safe layer over a few calls of slabcache.h. The library keeps none of the
//! pointers that it is given, so a borrow need only last for the call.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::time::Duration;
use std::{ptr, slice};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

type Handle = *mut c_void;
const OK: c_int = 0;
const FIRST_ERROR: c_int = 7;

#[repr(C)]
#[derive(Default)]
struct Item {
    size: u64,
    cas: u64,
    ttl_ms: i64,
    flags: u32,
}

#[rustfmt::skip]
unsafe extern "C" {
    fn slabcache_message(status: c_int) -> *const c_char;
    fn slabcache_free(memory: *mut u8);
    fn slabcache_open(path: *const c_char, options: *const c_char, cache: &mut Handle) -> c_int;
    fn slabcache_close(cache: Handle);
    fn slabcache_get_allocated(cache: Handle, key: *const u8, key_size: usize,
                               value: &mut *mut u8, item: &mut Item) -> c_int;
    fn slabcache_set(cache: Handle, key: *const u8, key_size: usize,
                     value: *const u8, size: usize, flags: u32, ttl_ms: i64) -> c_int;
    fn slabcache_add(cache: Handle, key: *const u8, key_size: usize,
                     value: *const u8, size: usize, flags: u32, ttl_ms: i64) -> c_int;
    fn slabcache_incr(cache: Handle, key: *const u8, key_size: usize,
                      delta: u64, result: &mut u64) -> c_int;
}

/// Whether a call succeeded. An ordinary outcome, such as a miss, is no error.
fn check(status: c_int) -> Result<bool> {
    if status < FIRST_ERROR {
        return Ok(status == OK);
    }
    let message = unsafe { CStr::from_ptr(slabcache_message(status)) };
    Err(message.to_string_lossy().into())
}

pub struct Cache(Handle);

// SAFETY: any number of threads may use one handle at once.
unsafe impl Send for Cache {}
unsafe impl Sync for Cache {}

impl Cache {
    pub fn open(path: &str) -> Result<Self> {
        let path = CString::new(path)?;
        let mut handle = ptr::null_mut();
        check(unsafe { slabcache_open(path.as_ptr(), ptr::null(), &mut handle) })?;
        Ok(Self(handle))
    }

    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let (mut memory, mut item) = (ptr::null_mut(), Item::default());
        unsafe {
            let status =
                slabcache_get_allocated(self.0, key.as_ptr(), key.len(), &mut memory, &mut item);
            let value =
                check(status)?.then(|| slice::from_raw_parts(memory, item.size as usize).to_vec());
            slabcache_free(memory);
            Ok(value)
        }
    }

    pub fn set(&self, key: &str, value: &[u8], ttl: Duration) -> Result<bool> {
        // Rounded up, since 0 is "never".
        let ttl_ms = ttl.as_nanos().div_ceil(1_000_000).try_into()?;
        let (data, size) = (value.as_ptr(), value.len());
        check(unsafe { slabcache_set(self.0, key.as_ptr(), key.len(), data, size, 0, ttl_ms) })
    }

    pub fn add(&self, key: &str, value: &[u8]) -> Result<bool> {
        let (data, size) = (value.as_ptr(), value.len());
        check(unsafe { slabcache_add(self.0, key.as_ptr(), key.len(), data, size, 0, 0) })
    }

    pub fn increment(&self, key: &str) -> Result<Option<u64>> {
        let mut count = 0;
        let status = unsafe { slabcache_incr(self.0, key.as_ptr(), key.len(), 1, &mut count) };
        Ok(check(status)?.then_some(count))
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        unsafe { slabcache_close(self.0) }
    }
}
