//! Builds the library through the top-level CMake project, or finds an installed one.

#[cfg(feature = "system")]
fn main() {
    println!("cargo::rerun-if-changed=bindings/rust/build.rs");
    if let Err(error) = pkg_config::probe_library("slabcache") {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

#[cfg(not(feature = "system"))]
fn main() {
    use std::env;

    for source in [
        "CMakeLists.txt",
        "bazel",
        "cluster",
        "engine",
        "lru",
        "packaging",
        "platform",
        "slab",
        "sync",
    ] {
        println!("cargo::rerun-if-changed={source}");
    }
    println!("cargo::rerun-if-env-changed=SLABCACHE_BUILD_DIR");
    if env::var_os("DOCS_RS").is_some() {
        return; // It has no network, and links nothing.
    }

    let source = env::current_dir().expect("cargo runs this in the crate's folder");
    let mut build = cmake::Config::new(&source);
    if let Some(folder) = env::var_os("SLABCACHE_BUILD_DIR") {
        build.out_dir(source.join(folder));
    }
    let folder = build
        .profile("Release") // Even for a debug build, as the engine is tested so.
        // The flags of any other CMake build, so that a compiler cache serves them all.
        .define("CMAKE_C_FLAGS", env::var_os("CFLAGS").unwrap_or_default())
        .define("CMAKE_CXX_FLAGS", env::var_os("CXXFLAGS").unwrap_or_default())
        .define("SLABCACHE_BUILD_COMMAND", "OFF")
        .define("SLABCACHE_SYSTEM_LIBRARIES", "OFF")
        .build_target("slabcache_archive")
        .build();

    let is_apple = env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple");
    println!("cargo::rustc-link-search=native={}/build", folder.display());
    println!("cargo::rustc-link-lib=static=slabcache");
    println!("cargo::rustc-link-lib={}", if is_apple { "c++" } else { "stdc++" });
}
