//! Races slabcache against quick_cache and moka. docs/performance.md has the method.

use std::hint::black_box;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

const ROUNDS: usize = 11;
const TTL: Duration = Duration::from_secs(3600);

trait Contestant: Sync {
    fn set(&self, key: &str, value: &[u8]);
    /// Returns the sum of the value's size and its two end bytes.
    fn get(&self, key: &str, buffer: &mut Vec<u8>) -> usize;

    // These two are compiled for each contestant, so that its calls are direct.
    fn sets(&self, keys: &[&str], value: &[u8]) {
        keys.iter().for_each(|key| self.set(key, value));
    }
    fn gets(&self, keys: &[&str], value: &[u8]) {
        let (mut buffer, expected) = (Vec::new(), digest(value));
        keys.iter().for_each(|key| assert_eq!(self.get(key, &mut buffer), expected));
    }
}

fn digest(value: &[u8]) -> usize {
    value.len() + usize::from(value[0]) + usize::from(value[value.len() - 1])
}

struct Slabcache<const ALLOCATES: bool>(slabcache::Cache, Option<Duration>);

impl<const ALLOCATES: bool> Contestant for Slabcache<ALLOCATES> {
    fn set(&self, key: &str, value: &[u8]) {
        self.0.set(key, value, self.1).unwrap();
    }
    fn get(&self, key: &str, buffer: &mut Vec<u8>) -> usize {
        if ALLOCATES {
            return digest(&self.0.get::<Vec<u8>>(key).unwrap().unwrap());
        }
        self.0.get_into(key, buffer).unwrap();
        digest(buffer)
    }
}

struct Batches(Slabcache<false>);

impl Contestant for Batches {
    fn set(&self, key: &str, value: &[u8]) {
        self.0.set(key, value);
    }
    fn get(&self, key: &str, buffer: &mut Vec<u8>) -> usize {
        self.0.get(key, buffer)
    }
    fn gets(&self, keys: &[&str], value: &[u8]) {
        for batch in keys.chunks(32) {
            let mut total = 0;
            self.0.0.get_each(batch, |_, found| total += digest(found)).unwrap();
            assert_eq!(total, batch.len() * digest(value));
        }
    }
}

// The peers hand out a reference count, and copy nothing on a get.
impl Contestant for quick_cache::sync::Cache<String, Arc<[u8]>> {
    fn set(&self, key: &str, value: &[u8]) {
        self.insert(key.into(), value.into());
    }
    fn get(&self, key: &str, _: &mut Vec<u8>) -> usize {
        digest(&self.get(key).unwrap())
    }
}

impl Contestant for moka::sync::Cache<String, Arc<[u8]>> {
    fn set(&self, key: &str, value: &[u8]) {
        self.insert(key.into(), value.into());
    }
    fn get(&self, key: &str, _: &mut Vec<u8>) -> usize {
        digest(&self.get(key).unwrap())
    }
}

/// The keys of one thread's round, end to end as they would be in requests. They
/// are uniform and seeded.
fn requests(ids: impl Iterator<Item = usize>) -> String {
    ids.map(|id| format!("user:profile:{} ", 1_000_000 + id)).collect()
}

fn race(keys: usize, size: usize, threads: usize) {
    let limit = (64 << 20) + 3 * keys * (size + 100);
    let slabcache = || slabcache::Cache::builder().memory_limit(limit as u64).build().unwrap();
    let contestants: [(&str, Box<dyn Contestant>); 6] = [
        ("slabcache", Box::new(Slabcache::<false>(slabcache(), None))),
        ("slabcache, with a TTL", Box::new(Slabcache::<false>(slabcache(), Some(TTL)))),
        ("slabcache, into a new Vec", Box::new(Slabcache::<true>(slabcache(), None))),
        ("slabcache, 32 gets at once", Box::new(Batches(Slabcache(slabcache(), None)))),
        ("quick_cache", Box::new(quick_cache::sync::Cache::new(2 * keys + 1000))),
        ("moka", Box::new(moka::sync::Cache::new(2 * keys as u64))),
    ];
    let value = vec![7; size];
    let all = requests(0..keys);
    let all: Vec<_> = all.split_terminator(' ').collect();
    for (_, contestant) in &contestants {
        contestant.sets(&all, &value);
    }

    let calls = 200_000.min(200_000_000 / size);
    let mut state = 1;
    let mut next_id = || {
        state = state * 48271 % 0x7fff_ffff;
        state % keys
    };
    let mut times = [(); 6].map(|()| [Vec::new(), Vec::new()]);
    for _ in 0..ROUNDS {
        let texts: Vec<_> = (0..threads).map(|_| requests((0..calls).map(|_| next_id()))).collect();
        let lists: Vec<Vec<_>> =
            texts.iter().map(|text| text.split_terminator(' ').collect()).collect();
        for ((_, contestant), times) in contestants.iter().zip(&mut times) {
            // The others have pushed its items out of the CPU's cache.
            contestant.gets(&all, &value);
            for (run, times) in [Contestant::gets, Contestant::sets].into_iter().zip(times) {
                let start = Instant::now();
                thread::scope(|scope| {
                    for list in &lists {
                        scope.spawn(|| run(&**contestant, list, black_box(&value)));
                    }
                });
                times.push(start.elapsed().as_nanos() as f64 / calls as f64);
            }
        }
    }
    println!("{keys} keys, values of {size} B, {threads} threads; ns for each call");
    for ((name, _), times) in contestants.iter().zip(times) {
        let [get, set] = times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        });
        println!("  {name:26} get {get:8.1}   set {set:8.1}");
    }
}

/// Arguments choose races by their numbers, from 0.
fn main() {
    let races = [
        (100_000, 100, 1),
        (1000, 100, 1),
        (1_000_000, 100, 1),
        (100_000, 100, 2),
        (100_000, 8, 1),
        (10_000, 4096, 1),
        (200, 262_144, 1),
    ];
    let chosen: Vec<usize> = std::env::args().skip(1).map(|index| index.parse().unwrap()).collect();
    for (index, (keys, size, threads)) in races.into_iter().enumerate() {
        if chosen.is_empty() || chosen.contains(&index) {
            race(keys, size, threads);
        }
    }
}
