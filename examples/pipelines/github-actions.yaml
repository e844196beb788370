# What `baton init` writes. A private cluster needs a runner in its vnet, or in a peer.
# Needs an environment named cluster that only main may use, with the secret PULUMI_ACCESS_TOKEN and the variable
# ARM_CLIENT_ID. The repository itself holds the secret READER_KUBECONFIG, and the variables ARM_READER_CLIENT_ID,
# ARM_TENANT_ID and ARM_SUBSCRIPTION_ID.
# For the weekly pull request, allow GitHub Actions to create pull requests, in the repository's settings.
name: cluster

on:
  # With this event, the steps come from main's copy of this file, and not from the pull request's.
  pull_request_target:
    branches: [main]
  push:
    branches: [main]
  schedule:
    - cron: "17 * * * *"
    # The jobs update and bump know the weekly run by this text, so change it in all three places.
    - cron: "47 7 * * 1"

permissions: {}

defaults:
  run: { shell: bash }

env:
  STACK: prod
  ARM_USE_OIDC: "true"
  ARM_TENANT_ID: ${{ vars.ARM_TENANT_ID }}
  ARM_SUBSCRIPTION_ID: ${{ vars.ARM_SUBSCRIPTION_ID }}

jobs:
  # It can only read, and takes the pull request's files as data. A fork's is left out, as the report names workloads.
  review:
    if: github.event_name == 'pull_request_target' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions: { contents: read, id-token: write }
    steps:
      - uses: actions/checkout@v5
        with: { ref: main, path: base, persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - { run: npm ci, working-directory: base }
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: proposed
          fetch-depth: 0
          persist-credentials: false
      - name: Review the stack file
        working-directory: base
        env:
          ARM_CLIENT_ID: ${{ vars.ARM_READER_CLIENT_ID }}
          READER_KUBECONFIG: ${{ secrets.READER_KUBECONFIG }}
        run: |
          # A branch that is behind would seem to undo what main has gained since.
          git -C ../proposed -c user.name=Baton -c user.email=baton@example.invalid merge --quiet --no-edit origin/main
          (umask 077 && printf %s "$READER_KUBECONFIG" >kubeconfig)
          npx baton check "../proposed/Pulumi.$STACK.yaml" --live --kubeconfig kubeconfig --markdown >plan.md
      - if: ${{ !cancelled() && hashFiles('base/plan.md') != '' }}
        id: report
        uses: actions/upload-artifact@v4
        with: { name: plan, path: base/plan.md, overwrite: true, retention-days: 7 }
    outputs:
      report: ${{ steps.report.outputs.artifact-id }}

  comment:
    needs: review
    if: ${{ !cancelled() && needs.review.outputs.report != '' }}
    runs-on: ubuntu-24.04
    permissions: { pull-requests: write }
    steps:
      - uses: actions/download-artifact@v4
        with: { name: plan }
      - name: Post the plan, also when it is refused
        run: gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.number }}

  # After a merge, and every hour.
  update:
    if: github.event_name != 'pull_request_target' && github.event.schedule != '47 7 * * 1'
    runs-on: ubuntu-24.04
    environment: cluster
    timeout-minutes: 360
    permissions: { contents: read, id-token: write }
    # One update at a time, and a later run never cuts one short.
    concurrency: { group: cluster, cancel-in-progress: false }
    steps:
      # A waiting run gives way to the next, whatever its commit. So each takes the newest one, and no merge is lost.
      # With the history, Baton can tell that this commit follows the one last applied.
      - uses: actions/checkout@v5
        with: { ref: main, fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: pulumi/actions@v6
      - run: npm ci
      - name: Repair and upgrade
        env:
          ARM_CLIENT_ID: ${{ vars.ARM_CLIENT_ID }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
        run: |
          repair=0 upgrade=0
          if [ "$GITHUB_EVENT_NAME" = schedule ]; then npx baton repair --stack "$STACK" || repair=$?; fi
          npx baton upgrade --yes --stack "$STACK" || upgrade=$?
          if [ "$upgrade" = 3 ]; then
            echo "::notice::The cluster is healthy, but a maintenance window or a pause stopped the upgrade. A later run goes on."
            upgrade=0
          fi
          [ "$repair" = 0 ] && [ "$upgrade" = 0 ]

  # Every week. This job runs the project's packages, so it leaves writing to the repository to the next.
  bump:
    if: github.event.schedule == '47 7 * * 1'
    runs-on: ubuntu-24.04
    environment: cluster
    permissions: { contents: read, id-token: write }
    outputs:
      changed: ${{ steps.bump.outputs.changed }}
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: pulumi/actions@v6
      - run: npm ci
      - name: Pin newer versions
        id: bump
        env:
          ARM_CLIENT_ID: ${{ vars.ARM_CLIENT_ID }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
        run: |
          failed=0
          # A profile names an image, so the newest version of that is looked up last.
          for what in patch profile image; do npx baton bump "$what" --stack "$STACK" || failed=1; done
          if git diff --quiet; then exit "$failed"; fi
          git diff --binary >bump.patch
          # A pull request that a workflow opens starts no run by itself, so the plan goes into its description.
          printf 'The weekly run of baton bump. The next one overwrites this branch.\n\n' >bump.md
          npx baton plan --stack "$STACK" >>bump.md || failed=1
          echo changed=true >>"$GITHUB_OUTPUT"
          exit "$failed"
      - if: ${{ !cancelled() && steps.bump.outputs.changed == 'true' }}
        uses: actions/upload-artifact@v4
        with:
          name: bump
          path: |
            bump.patch
            bump.md
          overwrite: true
          retention-days: 7

  # One bump that fails does not hold back the others.
  propose:
    needs: bump
    if: ${{ !cancelled() && needs.bump.outputs.changed == 'true' }}
    runs-on: ubuntu-24.04
    permissions: { contents: write, pull-requests: write }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with: { name: bump }
      - name: Open or update the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          branch="baton/bump-$STACK" title="Pin newer versions for $STACK"
          git apply --cached --whitespace=nowarn bump.patch
          git -c user.name=Baton -c user.email=baton@example.invalid commit --message "$title"
          git push --force origin "HEAD:refs/heads/$branch"
          # A fork may have a branch of the same name.
          number=$(gh pr list --head "$branch" --base main --state open --json number,isCrossRepository \
            --jq 'map(select(.isCrossRepository | not))[0].number // empty')
          if [ -n "$number" ]; then
            gh pr edit "$number" --body-file bump.md
          else
            gh pr create --head "$branch" --base main --title "$title" --body-file bump.md
          fi
