- id: fuzz-ledger-render
  name: The docs page follows the fuzzing ledger
  entry: fuzz-ledger render --check
  language: python
  pass_filenames: false
  files: '^findings/|\.mdx?$'
