//! The cases in bindings/vectors.json, on which every package must agree.

use crate::{assert_fails, open};
use serde_json::Value;
use slabcache::ErrorKind::WrongType;
use slabcache::{Cache, FromValue, Json, Raw, ToValue};
use std::fmt::Debug;
use std::str::FromStr;
use std::time::Duration;

fn each(section: &str, check: impl Fn(&Cache, &Value)) {
    let vectors: Value = serde_json::from_str(include_str!("../../vectors.json")).unwrap();
    for case in vectors[section].as_array().unwrap() {
        println!("{case}");
        check(&open().0, case);
    }
}

fn bytes(text: &Value) -> Vec<u8> {
    hex::decode(text.as_str().unwrap()).unwrap()
}

fn parse<T: FromStr>(text: &Value) -> Option<T> {
    text.as_str().unwrap().parse().ok()
}

fn stored(case: &Value) -> Raw {
    let flags = case["flags"].as_u64().unwrap().try_into().unwrap();
    Raw { bytes: bytes(&case["stored"]), flags }
}

/// With no value, the stored one must not read as a `T`.
fn check_as<T: ToValue + FromValue + Debug + PartialEq>(
    cache: &Cache,
    raw: &Raw,
    value: Option<T>,
) {
    cache.set("read", raw, None).unwrap();
    let Some(value) = value else {
        return assert_fails(cache.get::<T>("read"), WrongType, "\"read\"");
    };
    cache.set("written", &value, None).unwrap();
    assert_eq!(cache.get("written").unwrap().as_ref(), Some(raw));
    assert_eq!(cache.get("read").unwrap(), Some(value));
}

fn check_as_each_type(cache: &Cache, raw: &Raw, kind: &str, value: &Value) {
    let of = |wanted| Some(value).filter(|_| kind == wanted);
    check_as::<String>(cache, raw, of("text").and_then(parse));
    check_as::<u8>(cache, raw, of("integer").and_then(parse));
    check_as::<i64>(cache, raw, of("integer").and_then(parse));
    check_as::<u64>(cache, raw, of("integer").and_then(parse));
    check_as::<i128>(cache, raw, of("integer").and_then(parse));
    match kind {
        "text" => assert_eq!(cache.get("read"), Ok(parse::<String>(value).map(Json))),
        "integer" => assert_eq!(cache.get("read"), Ok(parse::<f64>(value).map(Json))),
        _ if raw.flags == 2 => {}
        _ => check_as::<Json<Value>>(cache, raw, of("json").and_then(parse).map(Json)),
    }
    assert_eq!(cache.get("read").unwrap().as_ref(), Some(&raw.bytes));
    if let Some(value) = of("bytes") {
        check_as(cache, raw, Some(bytes(value)));
    }
}

#[test]
fn values() {
    each("values", |cache, case| {
        check_as_each_type(cache, &stored(case), case["type"].as_str().unwrap(), &case["value"]);
    });
}

#[test]
fn values_that_read_only_as_bytes() {
    for section in ["foreign", "malformed"] {
        each(section, |cache, case| check_as_each_type(cache, &stored(case), "", &Value::Null));
    }
    each("surrogates", |cache, case| {
        check_as_each_type(
            cache,
            &Raw { bytes: bytes(&case["stored"]), flags: 16 },
            "",
            &Value::Null,
        );
    });
}

#[test]
fn keys() {
    each("keys", |cache, case| {
        let key = bytes(&case["stored"]);
        cache.set(case["text"].as_str().map_or(&key[..], str::as_bytes), 1, None).unwrap();
        assert_eq!(cache.keys("").unwrap().collect::<Vec<_>>(), [Ok(key)]);
    });
}

#[test]
fn ttls() {
    each("ttls", |cache, case| {
        // The time left until a moment that has passed is zero.
        let ttl = Duration::from_micros(case["microseconds"].as_u64().unwrap_or(0));
        cache.set("set", 1, ttl).unwrap();
        cache.add("add", 1, ttl).unwrap();
        cache.set_many(&[("set_many", 1)], ttl).unwrap();
        cache.incr_from("incr", 1, 0, ttl).unwrap();
        cache.get_or_load("load", ttl, || slabcache::Result::Ok(1)).unwrap();
        cache.set("touch", 1, None).unwrap();
        cache.touch("touch", ttl).unwrap();
        let expected = case["milliseconds"].as_u64().map(|left| Some(Duration::from_millis(left)));
        for key in ["set", "add", "set_many", "incr", "load", "touch"] {
            assert_eq!(cache.get_item::<u8>(key).unwrap().map(|item| item.ttl), expected, "{key}");
        }
    });
}

#[test]
fn counters() {
    each("counters", |cache, case| {
        let [initial, delta, result] =
            ["initial", "delta", "result"].map(|name| parse(&case[name]).unwrap());
        let step = if case["step"] == "incr" { Cache::incr_from } else { Cache::decr_from };
        assert_eq!(step(cache, "key", delta, initial, None), Ok(result));
        assert_eq!(cache.get("key"), Ok(Some(result)));
    });
}

#[test]
fn appends() {
    each("appends", |cache, case| {
        let flags = case["flags"].as_u64().unwrap().try_into().unwrap();
        cache.set("key", Raw { bytes: "1", flags }, None).unwrap();
        let result = match case["type"].as_str().unwrap() {
            "bytes" => cache.append("key", b"2"),
            "text" => cache.append("key", "2"),
            _ => cache.append("key", 2),
        };
        let (expected, stored) =
            if case["allowed"] == true { (Ok(true), "12") } else { (Err(WrongType), "1") };
        assert_eq!(result.map_err(|error| error.kind()), expected);
        assert_eq!(cache.get("key"), Ok(Some(Vec::from(stored))));
    });
}
