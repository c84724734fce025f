// Loaded before each Node.js process of a test run. `vitest --typecheck` tells tsc to keep its build info inside
// vitest's own package, which the copy only links to. This sends it to a folder of the run instead.
const at = process.argv.indexOf("--tsBuildInfoFile") + 1;
if (at && process.argv[at]?.includes("/node_modules/") && process.env.CAVEMAN_RESULTS) {
  process.argv[at] = `${process.env.CAVEMAN_RESULTS}/${process.pid}.tsbuildinfo`;
}
