#!/usr/bin/env bash
# examples_test.sh RESPONSE_CACHE RATE_LIMITER
set -euo pipefail

diff - <("$1" <<<$'GET /a/1\nGET /b\nGET /a/1 bytes=4-7\nPURGE /a\nGET /b\nGET /a/1 bytes=4-') <<'END'
(rendering /a/1)
200 <h1>/a/1</h1>
(rendering /b)
200 <h1>/b</h1>
206 /a/1
204
200 <h1>/b</h1>
(rendering /a/1)
206 /a/1</h1>
END

file=$TEST_TMPDIR/limits
[[ $("$2" "$file" <<<$'ada\nada') == $'200\n200' ]]
[[ $("$2" "$file" <<<$'ada\nada\nbob') == $'200\n429\n200' ]]
