- id: openstack-sync-check
  name: openstack-sync check
  description: Gives the admission webhook's verdicts on the repository's manifests, offline
  # pre-commit's Rust support cannot install from a workspace, so this builds in its own clone.
  language: script
  # The whole tree, since a staged file may overlap with one that is committed.
  entry: cli/from-source check .
  pass_filenames: false
  # A commit that only deletes a file has no file to match.
  always_run: true
