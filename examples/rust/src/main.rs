//! Stores a value in a shared cache, counts visits, and prints the given keys.
//!
//!     cargo run FILE [KEY...]

use slabcache::Cache;
use std::error::Error;
use std::time::Duration;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: cargo run FILE [KEY...]")?;
    let cache = Cache::open(path)?;

    cache.set("rust", b"\x00\xff from rust", Duration::from_secs(600))?;

    for _ in 0..10_000 {
        cache.incr_from("visits", 1, 0, None)?;
    }

    for key in arguments {
        match cache.get::<Vec<u8>>(&key)? {
            Some(value) => {
                let hex: Vec<_> = value.iter().map(|byte| format!("{byte:02x}")).collect();
                println!("{key} = {}", hex.concat());
            }
            None => println!("{key} is missing"),
        }
    }
    Ok(())
}
