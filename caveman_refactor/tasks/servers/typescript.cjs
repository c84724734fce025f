// Serves TypeScript's language service over as much of the Language Server Protocol as caveman asks for.
// Arguments: the folder of the typescript package, and a file whose tsconfig.json gives the options.
// The opened files are the roots, so that tests and scripts which the tsconfig leaves out are searched too.
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

const ts = require(process.argv[2]);
const opened = new Map();
const project = projectOf(process.argv[3]);
const textOf = (file) => opened.get(file)?.text ?? ts.sys.readFile(file);
const service = ts.createLanguageService({
  ...ts.sys,
  useCaseSensitiveFileNames: () => ts.sys.useCaseSensitiveFileNames,
  getCompilationSettings: () => project.options,
  getScriptFileNames: () => [...new Set([...opened.keys(), ...project.declarations])],
  getScriptVersion: (file) => String(opened.get(file)?.version ?? "on disk"),
  getScriptSnapshot: (file) => (textOf(file) === undefined ? undefined : ts.ScriptSnapshot.fromString(textOf(file))),
  getDefaultLibFileName: ts.getDefaultLibFilePath,
  fileExists: (file) => opened.has(file) || ts.sys.fileExists(file),
  directoryExists: (folder) => ts.sys.directoryExists(folder) || [...opened.keys()].some((f) => f.startsWith(folder)),
  readFile: textOf,
});

function projectOf(file) {
  const find = (name) => ts.findConfigFile(path.dirname(file), ts.sys.fileExists, name);
  const read = (config) =>
    ts.getParsedCommandLineOfConfigFile(config, {}, { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} });
  const config = find("tsconfig.json") ?? find("jsconfig.json");
  const outer = config && read(config);
  const referenced = (outer?.projectReferences ?? []).map((other) => read(ts.resolveProjectReferencePath(other)));
  const parsed = [outer, ...referenced].find((one) => one?.fileNames.includes(file)) ?? outer;
  const defaults = { target: ts.ScriptTarget.ESNext, jsx: ts.JsxEmit.Preserve };
  const loose = { module: ts.ModuleKind.ESNext, moduleResolution: ts.ModuleResolutionKind.Bundler };
  return {
    options: { ...defaults, ...(parsed?.options ?? loose), allowJs: true, noEmit: true },
    declarations: (parsed?.fileNames ?? []).filter((name) => /\.d\.[cm]?ts$/.test(name)),
  };
}

// The protocol ends lines only at \r and \n, and TypeScript also at U+2028.
const lineStarts = (text) => [0, ...[...text.matchAll(/\r\n?|\n/g)].map((end) => end.index + end[0].length)];
const offsetOf = (file, { line, character }) => lineStarts(textOf(file))[line] + character;

function rangeOf(file, { start, length }) {
  const starts = lineStarts(textOf(file));
  const at = (offset) => {
    const line = starts.findLastIndex((one) => one <= offset);
    return { line, character: offset - starts[line] };
  };
  return { start: at(start), end: at(start + length) };
}

function asked({ textDocument, position }) {
  const file = fileURLToPath(textDocument.uri);
  return [file, offsetOf(file, position)];
}

const located = (found) =>
  (found ?? []).map(({ fileName, textSpan }) => ({ uri: pathToFileURL(fileName), range: rangeOf(fileName, textSpan) }));

function asWorkspaceEdit(edits) {
  const changes = {};
  for (const { fileName, span, newText } of edits) {
    (changes[pathToFileURL(fileName)] ??= []).push({ range: rangeOf(fileName, span), newText });
  }
  return { changes };
}

function rename(parameters) {
  const preferences = { providePrefixAndSuffixTextForRename: true };
  const info = service.getRenameInfo(...asked(parameters), preferences);
  if (!info.canRename) throw new Error(info.localizedErrorMessage);
  const places = service.findRenameLocations(...asked(parameters), false, false, preferences) ?? [];
  return asWorkspaceEdit(
    places.map(({ fileName, textSpan, prefixText = "", suffixText = "" }) => ({
      fileName,
      span: textSpan,
      newText: prefixText + parameters.newName + suffixText,
    })),
  );
}

function move(parameters) {
  const [file, pos] = asked(parameters);
  const [range, targetFile] = [{ pos, end: offsetOf(file, parameters.end) }, fileURLToPath(parameters.destination)];
  const layout = { ...ts.getDefaultFormatCodeSettings("\n"), semicolons: ts.SemicolonPreference.Ignore };
  const preferences = { allowTextChangesInNewFiles: true };
  const name = "Move to file";
  const answer = service.getEditsForRefactor(file, layout, range, name, name, preferences, { targetFile });
  if (!answer?.edits.length) throw new Error(answer?.notApplicableReason ?? "it cannot move this statement");
  return asWorkspaceEdit(answer.edits.flatMap(({ fileName, textChanges }) => textChanges.map((c) => ({ fileName, ...c }))));
}

const remember = ({ uri, version }, text) => void opened.set(fileURLToPath(uri), { text, version });
const methods = {
  initialize: () => ({ capabilities: { cavemanMove: Number(ts.versionMajorMinor) >= 5.2 } }),
  initialized() {},
  "textDocument/didOpen": ({ textDocument }) => remember(textDocument, textDocument.text),
  "textDocument/didChange": ({ textDocument, contentChanges }) => remember(textDocument, contentChanges[0].text),
  "textDocument/references": (parameters) => located(service.getReferencesAtPosition(...asked(parameters))),
  "textDocument/definition": (parameters) => located(service.getDefinitionAtPosition(...asked(parameters))),
  "textDocument/implementation": (parameters) => located(service.getImplementationAtPosition(...asked(parameters))),
  "textDocument/rename": rename,
  "caveman/move": move,
};

function answer({ id, method, params }) {
  let outcome;
  try {
    outcome = { result: methods[method](params) ?? null };
  } catch (error) {
    outcome = { error: { code: -32803, message: error.message } };
  }
  const body = JSON.stringify({ jsonrpc: "2.0", id, ...outcome });
  if (id !== undefined) process.stdout.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}

let received = Buffer.alloc(0);
process.stdin.on("data", (chunk) => {
  received = Buffer.concat([received, chunk]);
  for (let head; (head = received.indexOf("\r\n\r\n")) >= 0; ) {
    const end = head + 4 + Number(/\d+/.exec(received.subarray(0, head).toString())[0]);
    if (received.length < end) return;
    answer(JSON.parse(received.subarray(head + 4, end).toString()));
    received = received.subarray(end);
  }
});
