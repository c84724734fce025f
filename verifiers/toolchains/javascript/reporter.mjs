// A reporter for `node --test` that writes the report that jest and vitest write.
import { fileURLToPath } from "node:url";

export default async function* report(events) {
  const files = new Map();
  for await (const { type, data } of events) {
    if (!data?.file) continue;
    const name = data.file.startsWith("file:") ? fileURLToPath(data.file) : data.file;
    if (!files.has(name)) files.set(name, { name, message: "", assertionResults: [], open: [] });
    const file = files.get(name);
    if (type === "test:stderr") file.message += data.message;
    if (type === "test:start") file.open[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details.error?.cause ?? data.details.error;
    if (data.nesting === 0 && name.endsWith(data.name)) {
      file.status = type === "test:fail" ? "failed" : "passed"; // the file itself: it has no tests, or it crashed
    } else if (data.details.type !== "suite" || (error && data.details.error.failureType !== "subtestsFailed")) {
      file.assertionResults.push({
        ancestorTitles: file.open.slice(0, data.nesting),
        title: data.name,
        status: data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed",
        failureMessages: error ? [String(error.stack ?? error)] : [],
      });
    }
  }
  yield JSON.stringify({ testResults: [...files.values()] });
}
