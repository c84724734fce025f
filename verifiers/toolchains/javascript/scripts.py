"""What a package's `test` script comes to: runners that we can ask about single tests, or one command as stated."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal

from verifiers.lint.calls import Call, call_of, calls_in
from verifiers.lint.options import Arguments, Options

RunnerName = Literal["vitest", "jest", "node", "npm test"]

# What is dropped would wait for a person, rewrite snapshots, stop early, run only some tests, or report in its own way.
_OPTIONS: Mapping[RunnerName, Options] = {
    "jest": Options(
        flags="-i -e --runInBand --ci --color --colors --forceExit --detectOpenHandles --logHeapUsage --randomize"
        " --passWithNoTests",
        valued="-c --config -w --maxWorkers -t --testNamePattern --env --testEnvironment --rootDir --testTimeout"
        " --outputFile --coverageDirectory --coverageProvider --coverageThreshold --collectCoverageFrom --changedSince",
        lists="--reporters --coverageReporters --coveragePathIgnorePatterns --watchPathIgnorePatterns"
        " --collectCoverageOnlyFrom",
        switches="-b --bail --coverage --collectCoverage --watch --watchAll --watchman --verbose --silent",
        dropped="-b --bail -u --updateSnapshot --watch* --coverage* --collectCoverage* --json --outputFile --reporters"
        " -o --onlyChanged -f --onlyFailures --lastCommit --changedSince --no-coverage",
    ),
    "vitest": Options(
        flags="--globals --dom --typecheck --isolate --allowOnly --logHeapUsage --passWithNoTests",
        valued="-c --config -r --root -t --testNamePattern --dir --project --environment --mode --pool --maxWorkers"
        " --testTimeout --retry --exclude --reporter --outputFile* --coverage.provider --coverage.reporter"
        " --coverage.reportsDirectory --coverage.include --coverage.exclude",
        lists="--changed",
        switches="-u --update -w --watch --bail --silent --coverage --coverage.enabled --coverage.all"
        " --coverage.thresholds*",
        dropped="-u --update -w --watch --run --ui --open --bail --reporter --outputFile* --coverage --coverage.enabled"
        " --coverage.all --coverage.thresholds* --coverage.provider --coverage.reporter --coverage.reportsDirectory"
        " --coverage.include --coverage.exclude --no-coverage --changed",
        subcommands=("run", "watch", "dev"),
    ),
    "node": Options(
        flags="--test --test-only --test-force-exit --enable-source-maps --expose-gc --experimental-test-coverage"
        " --experimental-strip-types --experimental-transform-types --experimental-vm-modules"
        " --experimental-test-module-mocks",
        valued="-r --require --import --loader --experimental-loader -C --conditions --env-file --test-concurrency"
        " --test-timeout --test-name-pattern --test-reporter --test-reporter-destination",
        dropped="--watch --test-update-snapshots --test-reporter --test-reporter-destination",
    ),
}
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn")
_DELEGATORS = (*_PACKAGE_MANAGERS, "turbo", "lerna", "nx")
_COVERAGE_WRAPPERS = ("c8", "nyc")
_LINTERS = ("eslint", "prettier", "biome", "oxlint", "oxfmt", "xo", "standard", "tsd", "knip")
_COMPILERS = ("tsc", "vue-tsc")
_IN_A_BROWSER = ("playwright", "cypress")
OTHER_CHECKS = (*_LINTERS, *_COMPILERS, *_IN_A_BROWSER)
# Beside a runner, these are left out. They neither build what the tests load, nor are tests that the copy can run.
_SKIPPABLE = ("echo", "exit", "true", *_LINTERS)
# Before vitest or jest, these are run as they are stated.
_BUILDERS = (
    *(*_COMPILERS, "node", "tsx", "ts-node", "rm", "rimraf", "mkdir", "cp", "prisma"),
    *("babel", "swc", "esbuild", "rollup", "vite", "webpack", "tsup", "tsdown", "unbuild"),
)
_WILDCARD = re.compile(r"[*{]")


@dataclass(frozen=True)
class TestScript:
    name: RunnerName
    arguments: Arguments = Arguments()  # noqa: RUF009 (it is frozen)
    variables: tuple[tuple[str, str], ...] = ()
    build: tuple[Call, ...] = ()  # the steps before it, which make what its tests load

    @property
    def may_name_files(self) -> bool:
        """Whether it may name or build its own files, beside which ours would run, and not in their place."""
        if self.name == "jest" and self.build:  # vitest runs tests as they are written
            return True
        return self.name in ("node", "npm test") or bool(self.arguments.places or self.arguments.unclear)


AS_STATED = TestScript("npm test")


def steps_of(scripts: Mapping[str, str], name: str, callers: Sequence[str] = ()) -> list[Call]:
    """List the calls that `npm run NAME` makes, with those of its pre and post scripts and the scripts it runs."""
    steps = []
    for part in (f"pre{name}", name, f"post{name}"):
        for call in calls_in(scripts.get(part, "")):
            steps += _followed(call, scripts, [*callers, name])
    return steps


def runners_of(scripts: Mapping[str, str]) -> list[TestScript]:
    """Return the runners that the `test` script calls. If it does anything else, it is run as stated."""
    steps = steps_of(scripts, "test") if "test" in scripts else []
    runners, has_other_tests, build = list[TestScript](), False, list[Call]()
    for step in steps:
        if step.reads_a_pipe and runners:
            continue  # it only shows what the runner printed
        if runner := _runner_in(step):
            if build and (runners or runner.name == "node" or runner.arguments.places):
                return [AS_STATED]
            runners.append(replace(runner, build=tuple(build)))
        elif step.program in _COMPILERS and ("--noEmit" in step.arguments or runners):
            build += [] if "--noEmit" in step.arguments else [step]
        elif (
            step.program in _BUILDERS
            and step.is_plain
            and not runners
            and not any(map(_WILDCARD.search, step.arguments))
        ):
            build.append(step)
        elif step.program in _IN_A_BROWSER:
            has_other_tests = True
        elif step.program not in _SKIPPABLE or (step.program == "echo" and not step.is_plain):  # it may write a file
            return [AS_STATED]
    may_test = has_other_tests or any(step.program not in _COMPILERS for step in build)
    return [AS_STATED] if may_test and not runners else list(dict.fromkeys(runners))


def does_more_than_delegate(scripts: Mapping[str, str]) -> bool:
    """Tell whether a workspace's `test` script builds or tests, and does not only start its members' scripts."""
    programs = {step.program for step in steps_of(scripts, "test")}
    return bool(runners_of(scripts) and programs.difference(_DELEGATORS, _SKIPPABLE))


def _followed(call: Call, scripts: Mapping[str, str], callers: Sequence[str]) -> list[Call]:
    if call.program not in _PACKAGE_MANAGERS:
        return [call]
    words = [word for word in call.arguments if word not in ("-s", "--silent")]
    name, *extra = (words[1:] if words[:1] in (["run"], ["run-script"]) else words) or [""]
    if name not in scripts:
        is_a_program = call.program != "npm" and name in (*_OPTIONS, *_SKIPPABLE, *_IN_A_BROWSER, *_COMPILERS)
        return [replace(call, program=name, arguments=tuple(extra))] if is_a_program else [call]
    has_own_options = call.program == "npm" and extra[:1] not in ([], ["--"])  # such as --workspaces
    if name in callers or has_own_options or (extra and f"post{name}" in scripts):
        return [call]
    steps = [
        replace(step, variables=(*call.variables, *step.variables), is_plain=call.is_plain and step.is_plain)
        for step in steps_of(scripts, name, callers)
    ]
    if steps:
        steps[-1] = replace(steps[-1], arguments=(*steps[-1].arguments, *(word for word in extra if word != "--")))
    return steps


def _runner_in(stated: Call) -> TestScript | None:
    call = _unwrapped(stated)
    name = next((name for name in _OPTIONS if name == call.program), None)
    if not (name and call.is_plain) or (name == "node" and "--test" not in call.arguments):
        return None
    arguments = _OPTIONS[name].read(call.arguments)
    has_joined_options = any(re.match(r"-[A-Za-z]{2}", word) for word in arguments.words)  # -iu would hide a -u
    if name == "node":
        is_understood = not arguments.unclear and not any("{" in place for place in arguments.places)
    else:  # to these a place is a filter, so one that a shell should have expanded would match no test
        is_understood = not any(map(_WILDCARD.search, arguments.places))
    return TestScript(name, arguments, call.variables) if is_understood and not has_joined_options else None


def _unwrapped(call: Call) -> Call:
    """Look past `c8`, and past node in `node --experimental-vm-modules node_modules/jest/bin/jest.js`."""
    if call.program in _COVERAGE_WRAPPERS and call.arguments:
        inner = call_of(call.arguments, call.is_plain)
        return replace(inner, variables=(*call.variables, *inner.variables))
    if call.program == "node":
        for number, word in enumerate(call.arguments):
            if "node_modules/" in word and (program := PurePosixPath(word).stem) in ("jest", "vitest"):
                variables = dict(call.variables)
                if options := call.arguments[:number]:
                    variables["NODE_OPTIONS"] = " ".join([*variables.get("NODE_OPTIONS", "").split(), *options])
                return Call(program, call.arguments[number + 1 :], tuple(variables.items()), call.is_plain)
            if not word.startswith(("--experimental", "--no-warnings", "--max-old-space-size=", "--expose-gc")):
                break
    return call
