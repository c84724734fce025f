- id: caveman
  name: caveman
  description: Apply an instruction to the functions that a commit touches. Give it in args, as [-m, "add validation"].
  entry: caveman hook
  language: python
  # By name, as pre-commit has no type for .mts and .cts.
  files: \.(py|go|[cm]?[jt]s|[jt]sx)$
  # A hook that passes is otherwise silent, even about what it passed over.
  verbose: true
  require_serial: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
- id: caveman-check
  name: caveman check
  description: Type-check, lint and test what is staged, and let the old tests judge it. Needs no model.
  entry: caveman check --staged
  language: python
  pass_filenames: false
  # Or a commit that only deletes files would not be checked.
  always_run: true
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
