use crate::{assert_fails, milliseconds, open};
use slabcache::ErrorKind::{InvalidArgument, NotANumber, TooLarge, WrongType};
use slabcache::{Cache, Eviction, Origin, Result, WriteOptions};
use std::thread;
use std::time::Duration;

#[test]
fn conditional_writes() -> Result<()> {
    let (cache, _) = open();
    let token = || cache.get_item::<u8>("key").unwrap().unwrap().cas;
    assert!(!cache.replace("key", 1, None)?);
    assert!(cache.add("key", 2, None)? && !cache.add("key", 3, None)?);
    let cas = token();
    assert!(cache.compare_and_swap("key", 4, cas, None)?);
    assert!(
        !cache.compare_and_swap("key", 5, cas, None)? && !cache.compare_and_delete("key", cas)?
    );
    assert_eq!(cache.get("key")?, Some(4));
    assert!(cache.replace("key", 6, None)? && cache.compare_and_delete("key", token())?);
    assert!(!cache.contains_key("key")? && !cache.delete("key")?);
    Ok(())
}

#[test]
fn ttls_and_tags() -> Result<()> {
    let (cache, clock) = open();
    let item = || cache.get_item::<u8>("key").unwrap().unwrap();
    cache.set("key", 1, WriteOptions::new(milliseconds(100)).tag("red").tag(b"blue"))?;
    clock.advance(milliseconds(40));
    cache.compare_and_swap("key", 2, item().cas, WriteOptions::keep())?;
    assert_fails(cache.set("key", 3, WriteOptions::keep()), InvalidArgument, "keep");
    assert_eq!(item().ttl, Some(milliseconds(60)));
    assert_eq!(cache.get_and_touch("key", None)?, Some(2));
    assert_eq!(item().ttl, None);
    cache.invalidate("blue")?;
    assert!(!cache.touch("key", None)?);
    cache.set("key", 1, Duration::MAX)?;
    assert!(item().ttl > Some(milliseconds(1 << 40)));
    cache.set("key", 1, Duration::from_nanos(1))?;
    assert_eq!(item().ttl, Some(milliseconds(1)));
    Ok(())
}

#[test]
fn values_of_every_size_singly_and_in_a_batch() -> Result<()> {
    let (cache, _) = open();
    let sizes = (0..100).chain([704, 705, 5000, 1 << 20, 70_000]);
    let entries: Vec<_> = sizes
        .map(|size| (format!("{size}"), (0..size).map(|i| (i % 251) as u8).collect::<Vec<_>>()))
        .collect();
    cache.set_many(&entries, None)?;
    let keys: Vec<_> = entries.iter().map(|(key, _)| key.as_str()).chain(["absent"]).collect();
    let values: Vec<_> =
        entries.iter().map(|(_, value)| Some(value.clone())).chain([None]).collect();
    assert_eq!(cache.get_many(&keys)?, values);
    let mut visited = vec![None; keys.len()];
    cache.get_each(&keys, |index, value| visited[index] = Some(value.to_vec()))?;
    assert_eq!(visited, values);
    let (mut buffer, mut range) = (Vec::new(), [0; 4]);
    for (key, value) in keys.iter().zip(values) {
        assert_eq!(cache.get_into(key, &mut buffer)?, value.is_some());
        assert_eq!(buffer, value.clone().unwrap_or_default());
        let expected = value.map(|value| value.into_iter().skip(3).take(4).collect());
        assert_eq!(
            cache.get_range(key, 3, &mut range)?.map(|size| range[..size].to_vec()),
            expected
        );
    }
    Ok(())
}

#[test]
fn append_prepend_and_counters() -> Result<()> {
    let (cache, _) = open();
    assert!(!cache.append("text", "b")? && cache.incr("count", 1)?.is_none());
    cache.set("text", "b", None)?;
    cache.set("count", 41, None)?;
    assert!(cache.append("text", "é")? && cache.prepend("text", "a")?);
    assert_eq!(cache.get("text")?, Some(String::from("abé")));
    assert_eq!((cache.incr("count", 3)?, cache.decr("count", 2)?), (Some(44), Some(42)));
    assert_fails(cache.append("count", "0"), WrongType, "extended");
    assert_fails(cache.append("text", b"\xff"), WrongType, "extended");
    assert_fails(cache.decr("text", 1), NotANumber, "number");
    Ok(())
}

#[test]
fn listing_and_deleting() -> Result<()> {
    let (cache, _) = open();
    cache.set_many(&[("a:1", 1), ("a:2", 2), ("b", 3)], None)?;
    let mut keys = cache.keys("a:")?.collect::<Result<Vec<_>>>()?;
    keys.sort();
    assert_eq!(keys, [b"a:1", b"a:2"]);
    assert_eq!((cache.delete_prefix("a:")?, cache.keys("")?.count()), (2, 1));
    cache.clear()?;
    assert_eq!(cache.keys("")?.count(), 0);
    Ok(())
}

#[test]
fn each_statistic_is_in_its_own_field() -> Result<()> {
    let (cache, _) = open();
    cache.set("key", 1, None)?;
    for i in 0..20 {
        let key = if i % 3 == 0 { "key" } else { "absent" };
        cache.contains_key(key)?;
        (i < 10).then(|| cache.incr(key, 1));
        (i < 5).then(|| cache.touch(key, None));
    }
    let (fields, rows) = (format!("{:#?}", cache.stats()?), cache.stats_group("")?);
    let fields: Vec<_> =
        fields.lines().filter_map(|line| line.trim().strip_suffix(',')?.split_once(": ")).collect();
    assert!(fields.contains(&("get_misses", "13")) && fields.contains(&("get_hits", "7")));
    for (name, value) in fields.into_iter().filter(|(name, _)| !["size", "time"].contains(name)) {
        assert_eq!(rows[name], value, "{name}");
    }
    cache.reset_stats()?;
    assert_eq!(cache.stats()?.get_misses, 0);
    Ok(())
}

#[test]
fn options_resizing_and_snapshots() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cache");
    let builder = Cache::builder().memory_limit(8 << 20).eviction(Eviction::Lru).growth_factor(1.5);
    let cache = builder.max_value_size(1000).min_chunk_size(64).page_size(65536).build()?;
    cache.set("key", 1, None)?;
    cache.resize(16 << 20)?;
    cache.snapshot(&path)?;
    let copy = Cache::open(&path)?;
    assert_eq!((copy.origin()?, copy.get("key")?), (Origin::Reopened, Some(1)));
    let settings = copy.stats_group("settings")?;
    let names = ["maxbytes", "eviction_policy", "item_size_max", "chunk_size", "page_size"];
    assert_eq!(names.map(|name| &settings[name]), ["16777216", "lru", "1000", "64", "65536"]);
    assert_eq!(settings["growth_factor"].parse(), Ok(1.5));
    assert!(Cache::builder().memory_limit(8 << 20).open(&path)?.changes()?.options_unmet);
    drop(copy);
    assert_eq!(Cache::open(&path)?.origin()?, Origin::Reopened);
    Ok(())
}

#[test]
fn errors_name_their_causes() {
    let cache = Cache::builder().max_value_size(10).build().unwrap();
    assert_fails(cache.set("key", [0; 11], None), TooLarge, "max_value_size");
    assert_fails(cache.set_many(&[("key", [0; 11])], None), TooLarge, "max_value_size");
    assert_fails(cache.get::<u8>(""), InvalidArgument, "8192");
    assert_fails(cache.get_many::<u8>(&[[0; 8193]]), InvalidArgument, "8193");
    assert_fails(cache.stats_group("nonsense"), InvalidArgument, "nonsense");
    assert_fails(Cache::builder().memory_limit(0).build(), InvalidArgument, "memory_limit");
    assert_fails(
        Cache::builder().growth_factor(f64::NAN).build(),
        InvalidArgument,
        "growth_factor",
    );
    assert_fails(Cache::open("a\0b"), InvalidArgument, "NUL");
}

#[test]
fn a_read_is_whole_while_another_thread_changes_the_size() {
    let (cache, _) = open();
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for byte in (0..=255).cycle().take(20_000) {
                cache.set("key", vec![byte; usize::from(byte) * 50], None).unwrap();
            }
        });
        while !writer.is_finished() {
            let mut values = cache.get_many::<Vec<u8>>(&["key"]).unwrap();
            values.extend([cache.get("key").unwrap(), cache.get_and_touch("key", None).unwrap()]);
            for value in values.into_iter().flatten() {
                assert_eq!(value, vec![(value.len() / 50) as u8; value.len()]);
            }
        }
    });
}
