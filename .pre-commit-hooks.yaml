- id: caveman
  name: caveman
  description: Apply an instruction to the functions that a commit touches. Give it in args, as [-m, "add validation"].
  entry: caveman hook
  language: python
  types_or: [python, javascript, jsx, ts, tsx, go]
  require_serial: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
