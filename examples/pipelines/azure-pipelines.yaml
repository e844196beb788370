# Needs the Pulumi CLI on the agent, an environment named cluster-STACK with an exclusive lock for each stack, and this
# pipeline as a build validation policy of main. It also needs two service connections, and two variable groups
# of the same names:
# - cluster, whose group holds the secret PULUMI_ACCESS_TOKEN. A pull request runs its own copy of this file, so give
#   both the connection and the group a branch control check that allows only refs/heads/main.
# - cluster-reader, which has only the role Reader, and whose group holds the secret READER_KUBECONFIG.
# The build service must be allowed to contribute to pull requests, and to create and force push baton/bump.
parameters:
  # In the order of promotion. The first follows main. Each other needs the one before it, and an approval.
  - { name: stacks, type: object, default: ["prod"] }

trigger:
  batch: true
  branches: { include: [main] }

# Without `always`, a schedule runs only after a new commit. The stages know the weekly run by its name.
schedules:
  - { cron: "17 * * * *", displayName: hourly, always: true, branches: { include: [main] } }
  - { cron: "47 7 * * 1", displayName: weekly, always: true, branches: { include: [main] } }

pool:
  vmImage: ubuntu-24.04

variables:
  STACKS: ${{ join(' ', parameters.stacks) }}

stages:
  # It can only read the cluster, and takes the pull request's files as data.
  - stage: review
    condition: eq(variables['Build.Reason'], 'PullRequest')
    variables:
      - group: cluster-reader
    jobs:
      - job: review
        timeoutInMinutes: 15
        steps:
          - { checkout: self, fetchDepth: 2, clean: true }
          - { task: UseNode@1, inputs: { version: 22.x } }
          - displayName: Install Baton from main
            bash: |
              set -e
              # The checkout is a merge, whose first parent is main.
              git worktree add --force --detach "$AGENT_TEMPDIRECTORY/base" HEAD^1
              cd "$AGENT_TEMPDIRECTORY/base"
              npm ci
          - task: AzureCLI@2
            displayName: Review each changed stack
            env: { READER_KUBECONFIG: $(READER_KUBECONFIG) }
            inputs:
              azureSubscription: cluster-reader
              workingDirectory: $(Agent.TempDirectory)/base
              scriptType: bash
              scriptLocation: inlineScript
              inlineScript: |
                set -e
                # Until the secret is set, the variable holds its own name.
                if [[ $READER_KUBECONFIG = ?"(READER_KUBECONFIG)" ]]; then READER_KUBECONFIG=; fi
                ARM_SUBSCRIPTION_ID=$(az account show --query id --output tsv)
                export ARM_SUBSCRIPTION_ID
                (umask 077 && printf %s "$READER_KUBECONFIG" >kubeconfig)
                # A stack has changed if its own file has, or any that is neither another stack's nor prose.
                has_changed() {
                  ! git -C "$BUILD_SOURCESDIRECTORY" diff --quiet "$2" HEAD -- "Pulumi.$1.yaml" ||
                    ! git -C "$BUILD_SOURCESDIRECTORY" diff --quiet "$2" HEAD -- . ':!Pulumi.*.yaml' ':!*.md'
                }
                failed=0
                for file in "$BUILD_SOURCESDIRECTORY"/Pulumi.*.yaml; do
                  stack=${file##*/Pulumi.} && stack=${stack%.yaml}
                  if [[ ! $stack =~ ^[[:alnum:]_.-]+$ ]] || ! has_changed "$stack" HEAD^1; then continue; fi
                  printf '\n## Stack %s\n\n' "$stack" >>plan.md
                  npx baton check "$file" --live --kubeconfig kubeconfig --markdown >>plan.md || failed=1
                done
                exit "$failed"
          - displayName: Post the plan, also when it is refused
            condition: succeededOrFailed()
            workingDirectory: $(Agent.TempDirectory)/base
            env: { TOKEN: $(System.AccessToken) }
            bash: |
              set -eo pipefail
              if [ ! -s plan.md ]; then exit 0; fi
              jq --raw-input --slurp '{comments: [{content: .}]}' plan.md >thread.json
              api="${SYSTEM_COLLECTIONURI}_apis/git/repositories/$BUILD_REPOSITORY_ID"
              # The answer repeats the plan, and the agent would obey any logging command in that.
              printf 'Authorization: Bearer %s' "$TOKEN" | curl --fail --header @- --json @thread.json \
                "$api/pullRequests/$SYSTEM_PULLREQUEST_PULLREQUESTID/threads?api-version=7.1" >/dev/null

  # After a merge, and every hour.
  - ${{ each stack in parameters.stacks }}:
      - stage: update_${{ replace(stack, '-', '_') }}
        dependsOn: []
        condition: >-
          and(ne(variables['Build.Reason'], 'PullRequest'), eq(variables['Build.SourceBranch'], 'refs/heads/main'),
          ne(variables['Build.CronSchedule.DisplayName'], 'weekly'))
        lockBehavior: sequential
        variables:
          - group: cluster
        jobs:
          - deployment: update
            environment: cluster-${{ stack }}
            timeoutInMinutes: 360
            strategy:
              runOnce:
                deploy:
                  steps:
                    # With the history, Baton can tell a rerun of an old commit.
                    - { checkout: self, fetchDepth: 0 }
                    - { task: UseNode@1, inputs: { version: 22.x } }
                    - script: npm ci
                    - task: AzureCLI@2
                      displayName: Repair and upgrade
                      env: { STACK: "${{ stack }}", PULUMI_ACCESS_TOKEN: $(PULUMI_ACCESS_TOKEN) }
                      inputs:
                        azureSubscription: cluster
                        # A federated token lasts minutes, and a roll hours.
                        keepAzSessionActive: true
                        scriptType: bash
                        scriptLocation: inlineScript
                        inlineScript: |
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
                          if [ "$BUILD_REASON" = Schedule ]; then npx baton repair --stack "$STACK" || repair=$?; fi
                          npx baton upgrade --yes --stack "$STACK" || upgrade=$?
                          if [ "$upgrade" = 3 ]; then
                            echo "##vso[task.logissue type=warning]The cluster is healthy, but a maintenance window or a pause stopped the upgrade. A later run goes on."
                            upgrade=0
                          fi
                          [ "$repair" = 0 ] && [ "$upgrade" = 0 ]

  # One stack at a time. The one after it has its turn in a later run.
  - stage: next
    dependsOn:
      - ${{ each stack in parameters.stacks }}:
          - update_${{ replace(stack, '-', '_') }}
    condition: >-
      and(not(canceled()), contains(variables['STACKS'], ' '),
      ne(variables['Build.Reason'], 'PullRequest'), eq(variables['Build.SourceBranch'], 'refs/heads/main'),
      ne(variables['Build.CronSchedule.DisplayName'], 'weekly'))
    variables:
      - group: cluster
    jobs:
      - job: next
        steps:
          - { checkout: self, fetchDepth: 0, clean: true }
          - { task: UseNode@1, inputs: { version: 22.x } }
          - script: npm ci
          - task: AzureCLI@2
            name: find
            displayName: Find the stack to promote
            env: { PULUMI_ACCESS_TOKEN: $(PULUMI_ACCESS_TOKEN) }
            inputs:
              azureSubscription: cluster
              scriptType: bash
              scriptLocation: inlineScript
              inlineScript: |
                set -e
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
                    if [ -z "$is_first" ]; then echo "##vso[task.setvariable variable=stack;isOutput=true]$stack"; fi
                    break
                  elif ! jq --exit-status 'all(.hasReachedCommit and .health == "healthy")' <<<"$rows" >/dev/null; then
                    echo "$stack is not healthy at this commit yet, so the stacks after it wait."
                    break
                  fi
                  is_first=
                done

  - stage: approve
    dependsOn: next
    condition: and(not(canceled()), ne(dependencies.next.outputs['next.find.stack'], ''))
    # One request at a time, and not one for each hour.
    lockBehavior: runLatest
    variables:
      NEXT: $[ stageDependencies.next.next.outputs['find.stack'] ]
    jobs:
      - job: approve
        pool: server
        timeoutInMinutes: 10090
        steps:
          - task: ManualValidation@1
            timeoutInMinutes: 10080
            inputs:
              # Name your approvers here. Otherwise whoever may queue this pipeline may approve.
              approvers: ""
              notifyUsers: ""
              instructions: Promote $(Build.SourceVersion) to $(NEXT)?
              onTimeout: reject

  # With the status 3, a later hourly run goes on.
  - ${{ each stack in parameters.stacks }}:
      - stage: promote_${{ replace(stack, '-', '_') }}
        dependsOn: [next, approve]
        condition: >-
          and(not(canceled()), eq(dependencies.approve.result, 'Succeeded'),
          eq(dependencies.next.outputs['next.find.stack'], '${{ stack }}'))
        lockBehavior: sequential
        variables:
          - group: cluster
        jobs:
          - deployment: promote
            environment: cluster-${{ stack }}
            timeoutInMinutes: 360
            strategy:
              runOnce:
                deploy:
                  steps:
                    # With the history, Baton can tell a rerun of an old commit.
                    - { checkout: self, fetchDepth: 0 }
                    - { task: UseNode@1, inputs: { version: 22.x } }
                    - script: npm ci
                    - task: AzureCLI@2
                      displayName: Promote
                      env: { STACK: "${{ stack }}", PULUMI_ACCESS_TOKEN: $(PULUMI_ACCESS_TOKEN) }
                      inputs:
                        azureSubscription: cluster
                        # A federated token lasts minutes, and a roll hours.
                        keepAzSessionActive: true
                        scriptType: bash
                        scriptLocation: inlineScript
                        inlineScript: |
                          npx baton upgrade --yes --stack "$STACK" || [ $? = 3 ]

  - stage: bump
    dependsOn: []
    condition: eq(variables['Build.CronSchedule.DisplayName'], 'weekly')
    variables:
      - group: cluster
    jobs:
      - job: bump
        steps:
          - { checkout: self, fetchDepth: 0, clean: true }
          - { task: UseNode@1, inputs: { version: 22.x } }
          - script: npm ci
          - task: AzureCLI@2
            displayName: Pin newer versions
            env: { PULUMI_ACCESS_TOKEN: $(PULUMI_ACCESS_TOKEN) }
            inputs:
              azureSubscription: cluster
              scriptType: bash
              scriptLocation: inlineScript
              inlineScript: |
                failed=0
                # A profile names an image, so the newest version of that is looked up last.
                for stack in $STACKS; do
                  for what in patch profile image; do npx baton bump "$what" --stack "$stack" || failed=1; done
                done
                exit "$failed"
          # One bump that fails does not hold back the others. The policy of main then runs the stage review.
          - displayName: Open or update the pull request
            condition: succeededOrFailed()
            env: { TOKEN: $(System.AccessToken) }
            bash: |
              set -eo pipefail
              if git diff --quiet; then exit 0; fi
              branch=refs/heads/baton/bump title="Pin newer versions"
              export HEADER="Authorization: Bearer $TOKEN"
              git -c user.name=Baton -c user.email=baton@example.invalid commit --all --message "$title"
              git --config-env=http.extraHeader=HEADER push --force origin "HEAD:$branch"
              api="${SYSTEM_COLLECTIONURI}_apis/git/repositories/$BUILD_REPOSITORY_ID/pullRequests?api-version=7.1"
              call() { printf %s "$HEADER" | curl --fail --silent --show-error --header @- "$@"; }
              search="searchCriteria.status=active&searchCriteria.sourceRefName=$branch&searchCriteria.targetRefName=refs/heads/main"
              open=$(call "$api&$search" | jq --exit-status .count)
              if [ "$open" != 0 ]; then exit 0; fi
              jq --null-input --arg branch "$branch" --arg title "$title" '{
                sourceRefName: $branch, targetRefName: "refs/heads/main", title: $title,
                description: "The weekly run of baton bump. The next one overwrites this branch."
              }' >request.json
              call --json @request.json "$api" | jq --exit-status .pullRequestId
