fn main() -> Result<(), pkg_config::Error> {
    pkg_config::probe_library("slabcache").map(drop)
}
