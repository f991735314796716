// npm runs this to build the addon, through the top-level CMake project.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const root = path.join(__dirname, "../..");
const addon = path.join(__dirname, "addon");
const build = path.join(root, ".deps/builds/node");
const isClone = fs.existsSync(path.join(root, ".git"));

/** @param {string[]} args */
function cmake(...args) {
  const { error, status } = spawnSync("cmake", args, { stdio: "inherit" });
  if (error) {
    console.error(
      `slabcache needs CMake 3.21 and a C++20 compiler to install: ${error.message}`,
    );
  }
  if (status !== 0) process.exit(1);
}

// A package that was packed after a build brings its addon. npm does that itself
// for a git URL. The addon is tried in a process of its own, in case it crashes.
function bringsWorkingAddon() {
  const library = path.join(__dirname, "lib/index.js");
  return !isClone && spawnSync(process.execPath, [library]).status === 0;
}

if (!bringsWorkingAddon()) {
  const headers = require.resolve("node-api-headers/include/node_api.h");
  const jobs =
    process.env.CMAKE_BUILD_PARALLEL_LEVEL || os.availableParallelism();
  cmake(
    `-S${root}`,
    `-B${build}`,
    "-DCMAKE_BUILD_TYPE=Release",
    "-DSLABCACHE_BUILD_COMMAND=OFF",
    // The addon must not depend on what this machine happens to have.
    "-DSLABCACHE_SYSTEM_LIBRARIES=OFF",
    `-DSLABCACHE_NODE_HEADERS=${path.dirname(headers)}`,
  );
  cmake("--build", build, "--target", "slabcache_node", `-j${jobs}`);
  cmake("--install", build, "--prefix", addon, "--strip");
  if (!isClone) fs.rmSync(path.join(root, ".deps"), { recursive: true });
}
