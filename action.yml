name: openstack-sync
description: Checks the manifests of a pull request, or shows what they would do to the cloud

inputs:
  command:
    description: check, which annotates the pull request, or plan
    default: check
  paths:
    description: Files or folders, one a line
    default: .
  exclude:
    description: What to leave out, as in .gitignore, one pattern a line
    default: ""
  namespace:
    description: The namespace of manifests that name none
    default: ""
  strict:
    description: For check, make warnings faults
    default: "false"
  os-cloud:
    description: For plan, the entries of clouds.yaml, with commas
    default: ""
  instance:
    description: For plan, the reconciler's instance
    default: ""
  kind:
    description: For plan, the kinds whose removed manifests are looked for, with commas
    default: ""
  fail-on:
    description: For plan, any of change, conflict, delete, reboot and erase, with commas
    default: ""
  plan-file:
    description: For plan, the file to write it to, as Markdown
    default: plan.md

runs:
  using: composite
  steps:
    - shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        PATHS: ${{ inputs.paths }}
        EXCLUDE: ${{ inputs.exclude }}
        NAMESPACE: ${{ inputs.namespace }}
        STRICT: ${{ inputs.strict }}
        CLOUDS: ${{ inputs.os-cloud }}
        INSTANCE: ${{ inputs.instance }}
        KIND: ${{ inputs.kind }}
        FAIL_ON: ${{ inputs.fail-on }}
        PLAN_FILE: ${{ inputs.plan-file }}
        RUSTUP_TOOLCHAIN: "1.95"
      # This must work in Bash 3.2, which macOS has.
      run: |
        rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
        run=$GITHUB_ACTION_PATH/cli/from-source
        set -- ${NAMESPACE:+"--namespace=$NAMESPACE"}
        while read -r line; do [ -z "$line" ] || set -- "$@" "--exclude=$line"; done <<< "$EXCLUDE"
        set -- "$@" --
        while read -r line; do [ -z "$line" ] || set -- "$@" "$line"; done <<< "${PATHS:-.}"
        case ${COMMAND:-check} in
          check)
            OPENSTACK_SYNC_STRICT=${STRICT:-false} "$run" check --format github "$@"
            ;;
          plan)
            code=0 PLAN_FILE=${PLAN_FILE:-plan.md}
            "$run" plan --format markdown ${CLOUDS:+"--os-cloud=${CLOUDS// /}"} ${INSTANCE:+"--instance=$INSTANCE"} \
              ${KIND:+"--kind=${KIND// /}"} ${FAIL_ON:+"--fail-on=${FAIL_ON// /}"} "$@" > "$PLAN_FILE" || code=$?
            cat "$PLAN_FILE" >> "$GITHUB_STEP_SUMMARY"
            exit $code
            ;;
          *)
            echo "command: $COMMAND is not understood; give check or plan" >&2
            exit 2
            ;;
        esac
