module example

go 1.24

require slabcache v0.0.0

replace slabcache => ../../bindings/go
