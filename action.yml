name: openstack-sync check
description: Annotates a pull request with the admission webhook's verdicts on its manifests

inputs:
  paths:
    description: Files or folders to check, one a line
    default: .
  exclude:
    description: What to leave out, as in .gitignore, one pattern a line
    default: ""
  strict:
    description: Make warnings faults
    default: "false"

runs:
  using: composite
  steps:
    - shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        EXCLUDE: ${{ inputs.exclude }}
        STRICT: ${{ inputs.strict }}
        RUSTUP_TOOLCHAIN: "1.95"
      # This must work in Bash 3.2, which macOS has.
      run: |
        rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
        set -- check --format github
        while read -r line; do [ -z "$line" ] || set -- "$@" "--exclude=$line"; done <<< "$EXCLUDE"
        set -- "$@" --
        while read -r line; do [ -z "$line" ] || set -- "$@" "$line"; done <<< "${PATHS:-.}"
        OPENSTACK_SYNC_STRICT=${STRICT:-false} "$GITHUB_ACTION_PATH/cli/from-source" "$@"
