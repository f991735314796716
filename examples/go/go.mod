module slabcache/example

go 1.22
