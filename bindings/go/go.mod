module slabcache

go 1.24
