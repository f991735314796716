//! The parts of slabcache.h that the crate uses.
//!
//! The library keeps no pointer that it is given, except a clock's, and checks
//! every handle. So a call is sound if each pointer is valid for the length given until the
//! call returns.

use crate::Stats;
use std::ffi::{c_char, c_int, c_void};
use std::marker::PhantomData;

pub type Status = c_int;
pub const OK: Status = 0;
pub const BUFFER_TOO_SMALL: Status = 4;
pub const LEASED: Status = 5;
pub const BUSY: Status = 6;
pub const FIRST_ERROR: Status = 7;

pub const ALWAYS: u32 = 0;
pub const IF_ABSENT: u32 = 1;
pub const IF_PRESENT: u32 = 2;
pub const IF_SAME_CAS: u32 = 3;
pub const IF_LEASE_HELD: u32 = 4;

pub const KEEP_TTL: i64 = i64::MIN;

#[repr(transparent)]
#[derive(Clone, Copy, Debug)]
pub struct Handle(pub *mut c_void);

// SAFETY: any number of threads may use one handle at once.
unsafe impl Send for Handle {}
// SAFETY: as for Send.
unsafe impl Sync for Handle {}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes<'a> {
    data: *const u8,
    size: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> From<&'a [u8]> for Bytes<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self { data: bytes.as_ptr(), size: bytes.len(), borrow: PhantomData }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Item {
    pub size: usize,
    pub cas: u64,
    pub ttl_ms: i64,
    pub flags: u32,
}

// The header has a uint64_t for some of the sizes that are a usize here.
const _: () = assert!(usize::BITS == 64, "slabcache needs a 64-bit target");

#[repr(C)]
pub struct Lookup<'a> {
    pub key: Bytes<'a>,
    pub buffer: *mut c_void,
    pub capacity: usize,
    pub item: Item,
    pub status: Status,
}

#[repr(C)]
pub struct Assignment<'a> {
    pub key: Bytes<'a>,
    pub value: Bytes<'a>,
    pub ttl_ms: i64,
    pub flags: u32,
    pub status: Status,
}

#[repr(C)]
pub struct Write<'a> {
    pub size: usize,
    pub parts: &'a Bytes<'a>,
    pub part_count: usize,
    pub tags: *const Bytes<'a>,
    pub tag_count: usize,
    pub ttl_ms: i64,
    pub flags: u32,
    pub condition: u32,
    pub cas: u64,
}

#[repr(C)]
pub struct LoadOptions<'a> {
    pub size: usize,
    pub lease_ms: i64,
    pub wait_ms: i64,
    pub stale_ms: i64,
    pub tags: *const Bytes<'a>,
    pub tag_count: usize,
    pub allocator: Allocator,
    pub allocator_context: *mut c_void,
}

#[repr(C)]
pub struct Entry {
    pub key: *const u8,
    pub key_size: usize,
    pub item: Item,
    pub slab_class: u32,
}

pub type Allocator = unsafe extern "C" fn(*mut c_void, usize, *const Item) -> *mut u8;
pub type Clock = unsafe extern "C" fn(*const c_void) -> i64;

#[rustfmt::skip]
unsafe extern "C" {
    pub safe fn slabcache_message(status: Status) -> *const c_char;
    pub fn slabcache_free(memory: *mut c_char);

    pub fn slabcache_open(path: *const c_char, options: *const c_char, cache: &mut Handle) -> Status;
    pub fn slabcache_open_with_clock(path: *const c_char, options: *const c_char, clock: Clock,
        context: *const c_void, cache: &mut Handle) -> Status;
    pub safe fn slabcache_close(cache: Handle);
    pub safe fn slabcache_get_origin(cache: Handle, origin: &mut c_int) -> Status;
    pub safe fn slabcache_get_changes(cache: Handle, changes: &mut u32) -> Status;
    pub safe fn slabcache_resize(cache: Handle, bytes: u64) -> Status;
    pub fn slabcache_snapshot(cache: Handle, path: *const c_char) -> Status;

    pub fn slabcache_get(cache: Handle, key: *const u8, key_size: usize, buffer: *mut u8,
        capacity: usize, item: &mut Item) -> Status;
    pub fn slabcache_get_range(cache: Handle, key: *const u8, key_size: usize, offset: u64,
        buffer: *mut u8, size: usize, copied: &mut usize, item: Option<&mut Item>) -> Status;
    pub fn slabcache_get_into(cache: Handle, key: *const u8, key_size: usize, offset: u64,
        size: usize, allocator: Allocator, context: *mut c_void, copied: &mut usize,
        item: &mut Item) -> Status;
    pub fn slabcache_get_many(cache: Handle, lookups: *mut Lookup, count: usize) -> Status;
    pub fn slabcache_get_many_into(cache: Handle, lookups: *mut Lookup, count: usize,
        allocator: Allocator) -> Status;
    pub fn slabcache_get_and_touch_into(cache: Handle, key: *const u8, key_size: usize,
        ttl_ms: i64, allocator: Allocator, context: *mut c_void, item: &mut Item) -> Status;

    pub fn slabcache_set(cache: Handle, key: *const u8, key_size: usize, value: *const u8,
        size: usize, flags: u32, ttl_ms: i64) -> Status;
    pub fn slabcache_store(cache: Handle, key: *const u8, key_size: usize, write: &Write) -> Status;
    pub fn slabcache_set_many(cache: Handle, assignments: *mut Assignment, count: usize) -> Status;
    pub fn slabcache_append(cache: Handle, key: *const u8, key_size: usize, value: *const u8,
        size: usize) -> Status;
    pub fn slabcache_prepend(cache: Handle, key: *const u8, key_size: usize, value: *const u8,
        size: usize) -> Status;
    pub fn slabcache_incr(cache: Handle, key: *const u8, key_size: usize, delta: u64,
        result: &mut u64) -> Status;
    pub fn slabcache_decr(cache: Handle, key: *const u8, key_size: usize, delta: u64,
        result: &mut u64) -> Status;
    pub fn slabcache_incr_from(cache: Handle, key: *const u8, key_size: usize, delta: u64,
        initial: u64, flags: u32, ttl_ms: i64, result: &mut u64) -> Status;
    pub fn slabcache_decr_from(cache: Handle, key: *const u8, key_size: usize, delta: u64,
        initial: u64, flags: u32, ttl_ms: i64, result: &mut u64) -> Status;
    pub fn slabcache_touch(cache: Handle, key: *const u8, key_size: usize, ttl_ms: i64) -> Status;

    pub fn slabcache_delete(cache: Handle, key: *const u8, key_size: usize) -> Status;
    pub fn slabcache_delete_cas(cache: Handle, key: *const u8, key_size: usize, cas: u64) -> Status;
    pub fn slabcache_invalidate(cache: Handle, tag: *const u8, tag_size: usize) -> Status;
    pub fn slabcache_delete_prefix(cache: Handle, prefix: *const u8, prefix_size: usize,
        deleted: &mut u64) -> Status;
    pub safe fn slabcache_flush_all(cache: Handle, delay_ms: i64) -> Status;

    pub fn slabcache_load_begin_with_options(cache: Handle, key: *const u8, key_size: usize,
        options: &LoadOptions, value: &mut *mut u8, item: &mut Item, lease: &mut u64) -> Status;
    pub safe fn slabcache_load_pause_us(waited_us: i64, wait_ms: i64) -> i64;
    pub fn slabcache_load_abandon(cache: Handle, key: *const u8, key_size: usize,
        lease: u64) -> Status;

    pub fn slabcache_keys_open(cache: Handle, prefix: *const u8, prefix_size: usize,
        keys: &mut *mut c_void) -> Status;
    pub fn slabcache_keys_next(keys: *mut c_void, entry: *mut Entry) -> Status;
    pub fn slabcache_keys_close(keys: *mut c_void);

    pub fn slabcache_get_statistics(cache: Handle, statistics: &mut Stats) -> Status;
    pub fn slabcache_stats(cache: Handle, group: *const c_char, text: &mut *mut c_char) -> Status;
    pub safe fn slabcache_stats_reset(cache: Handle) -> Status;
}
