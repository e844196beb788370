# What `baton init` writes. A private cluster needs a runner in its vnet, or in a peer.
# Needs an environment named cluster that only main may use, with the secret PULUMI_ACCESS_TOKEN and the variable
# ARM_CLIENT_ID. The repository itself holds the secret READER_KUBECONFIG, and the variables ARM_READER_CLIENT_ID,
# ARM_TENANT_ID and ARM_SUBSCRIPTION_ID.
# With several stacks, it also needs an environment named promotion, with required reviewers.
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
    # The jobs stacks and bump know the weekly run by this text, so change it in all three places.
    - cron: "47 7 * * 1"

permissions: {}

defaults:
  run: { shell: bash }

env:
  # In the order of promotion. The first follows main. Each other needs the one before it, and an approval.
  STACKS: "prod"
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
      - name: Review each changed stack
        working-directory: base
        env:
          ARM_CLIENT_ID: ${{ vars.ARM_READER_CLIENT_ID }}
          READER_KUBECONFIG: ${{ secrets.READER_KUBECONFIG }}
        run: |
          # A branch that is behind would seem to undo what main has gained since.
          git -C ../proposed -c user.name=Baton -c user.email=baton@example.invalid merge --quiet --no-edit origin/main
          (umask 077 && printf %s "$READER_KUBECONFIG" >kubeconfig)
          # A stack has changed if its own file has, or any that is neither another stack's nor prose.
          has_changed() {
            ! git -C ../proposed diff --quiet "$2" HEAD -- "Pulumi.$1.yaml" ||
              ! git -C ../proposed diff --quiet "$2" HEAD -- . ':!Pulumi.*.yaml' ':!*.md'
          }
          failed=0
          for file in ../proposed/Pulumi.*.yaml; do
            stack=${file#../proposed/Pulumi.} && stack=${stack%.yaml}
            if [[ ! $stack =~ ^[[:alnum:]_.-]+$ ]] || ! has_changed "$stack" origin/main; then continue; fi
            printf '\n## Stack %s\n\n' "$stack" >>plan.md
            npx baton check "$file" --live --kubeconfig kubeconfig --markdown >>plan.md || failed=1
          done
          exit "$failed"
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
  stacks:
    if: github.event_name != 'pull_request_target' && github.event.schedule != '47 7 * * 1'
    runs-on: ubuntu-24.04
    outputs:
      list: ${{ steps.list.outputs.list }}
    steps:
      - name: List the stacks
        id: list
        run: echo "list=$(jq --null-input --compact-output 'env.STACKS | [scan("[^ ]+")]')" >>"$GITHUB_OUTPUT"

  update:
    needs: stacks
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.stacks.outputs.list) }}
    runs-on: ubuntu-24.04
    environment: cluster
    timeout-minutes: 360
    permissions: { contents: read, id-token: write }
    # One update of a stack at a time, and a later run never cuts one short.
    concurrency: { group: "cluster-${{ matrix.stack }}", cancel-in-progress: false }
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
          STACK: ${{ matrix.stack }}
          ARM_CLIENT_ID: ${{ vars.ARM_CLIENT_ID }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
        run: |
          # The first stack follows main. Any other stays at the commit that was last promoted to it.
          if [ "$STACK" != "${STACKS%% *}" ]; then
            status=$(npx baton status --json --stack "$STACK") || true
            if [ "$(jq --raw-output '.error?.kind' <<<"$status")" = no-cluster ]; then exit 0; fi
            commit=$(jq --exit-status --raw-output '[.] | flatten | first | if .error then empty else .update.commit // "" end' <<<"$status") || exit 1
            # Only what has been on main may run with these credentials.
            if [ -z "$commit" ] || ! git merge-base --is-ancestor -- "$commit" HEAD; then
              echo "No commit of main has been promoted to $STACK yet."
              exit 0
            fi
            git checkout --quiet --detach "$commit" && npm ci || exit 1
          fi
          repair=0 upgrade=0
          if [ "$GITHUB_EVENT_NAME" = schedule ]; then npx baton repair --stack "$STACK" || repair=$?; fi
          npx baton upgrade --yes --stack "$STACK" || upgrade=$?
          if [ "$upgrade" = 3 ]; then
            echo "::notice::The cluster is healthy, but a maintenance window or a pause stopped the upgrade. A later run goes on."
            upgrade=0
          fi
          [ "$repair" = 0 ] && [ "$upgrade" = 0 ]

  # One stack at a time. The one after it has its turn in a later run.
  next:
    needs: [stacks, update]
    if: ${{ !cancelled() && contains(needs.stacks.outputs.list, ',') }}
    runs-on: ubuntu-24.04
    environment: cluster
    timeout-minutes: 30
    permissions: { contents: read, id-token: write }
    outputs:
      stack: ${{ steps.next.outputs.stack }}
      commit: ${{ steps.checkout.outputs.commit }}
    steps:
      - id: checkout
        uses: actions/checkout@v5
        with: { ref: main, fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: pulumi/actions@v6
      - run: npm ci
      - name: Find the stack to promote
        id: next
        env:
          ARM_CLIENT_ID: ${{ vars.ARM_CLIENT_ID }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
        run: |
          # A stack has changed if its own file has, or any that is neither another stack's nor prose.
          has_changed() {
            ! git diff --quiet "$2" HEAD -- "Pulumi.$1.yaml" ||
              ! git diff --quiet "$2" HEAD -- . ':!Pulumi.*.yaml' ':!*.md'
          }
          npx baton status --all --json >fleet.json || true
          is_first=yes
          for stack in $STACKS; do
            rows=$(jq --exit-status --arg stack "$stack" '.stacks | map(select(.stack | sub(".*/"; "") == $stack))' fleet.json)
            commit=$(jq --raw-output 'first.commit // empty' <<<"$rows")
            if jq --exit-status 'any(.error and .error.kind != "no-cluster")' <<<"$rows" >/dev/null; then
              echo "$stack cannot be read, so nothing is promoted."
              break
            elif [ -z "$commit" ] || has_changed "$stack" "$commit"; then
              if [ -z "$is_first" ]; then echo "stack=$stack" >>"$GITHUB_OUTPUT"; fi
              break
            elif ! jq --exit-status 'all(.hasReachedCommit and .health == "healthy")' <<<"$rows" >/dev/null; then
              echo "$stack is not healthy at this commit yet, so the stacks after it wait."
              break
            fi
            is_first=
          done

  approve:
    name: approve ${{ needs.next.outputs.commit }} for ${{ needs.next.outputs.stack }}
    needs: next
    if: ${{ !cancelled() && needs.next.outputs.stack != '' }}
    runs-on: ubuntu-24.04
    environment: promotion
    permissions: { actions: read }
    # One request at a time, and not one for each hour.
    concurrency: { group: promotion, cancel-in-progress: false }
    steps:
      # GitHub makes an environment that is missing, and then asks nobody.
      - name: Require an approval
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          approvals=$(gh api "repos/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/approvals")
          if ! jq --exit-status 'any(.state == "approved" and any(.environments[]; .name == "promotion"))' <<<"$approvals"; then
            echo "::error::Nobody has approved this. Give the environment promotion its required reviewers."
            exit 1
          fi

  promote:
    needs: [next, approve]
    if: ${{ !cancelled() && needs.approve.result == 'success' }}
    runs-on: ubuntu-24.04
    environment: cluster
    timeout-minutes: 360
    permissions: { contents: read, id-token: write }
    concurrency: { group: "cluster-${{ needs.next.outputs.stack }}", cancel-in-progress: false }
    steps:
      - uses: actions/checkout@v5
        with: { ref: "${{ needs.next.outputs.commit }}", fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: pulumi/actions@v6
      - run: npm ci
      # With the status 3, a later hourly run goes on.
      - name: Promote
        env:
          STACK: ${{ needs.next.outputs.stack }}
          ARM_CLIENT_ID: ${{ vars.ARM_CLIENT_ID }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
        run: npx baton upgrade --yes --stack "$STACK" || [ $? = 3 ]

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
          for stack in $STACKS; do
            for what in patch profile image; do npx baton bump "$what" --stack "$stack" || failed=1; done
          done
          if git diff --quiet; then exit "$failed"; fi
          git diff --binary >bump.patch
          # A pull request that a workflow opens starts no run by itself, so the plan goes into its description.
          printf 'The weekly run of baton bump. The next one overwrites this branch.\n' >bump.md
          for stack in $STACKS; do
            printf '\n## Stack %s\n\n' "$stack" >>bump.md
            npx baton plan --stack "$stack" >>bump.md || failed=1
          done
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
          branch=baton/bump title="Pin newer versions"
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
