# Needs the Pulumi CLI on the agent, an environment named cluster with an exclusive lock, and this pipeline as a build
# validation policy of main. It also needs two service connections, and two variable groups of the same names:
# - cluster, whose group holds the secret PULUMI_ACCESS_TOKEN. A pull request runs its own copy of this file, so give
#   both the connection and the group a branch control check that allows only refs/heads/main.
# - cluster-reader, which has only the role Reader, and whose group holds the secret READER_KUBECONFIG.
# The build service must be allowed to contribute to pull requests, and to create and force push baton/bump-STACK.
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
  STACK: prod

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
            displayName: Review the stack file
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
                npx baton check "$BUILD_SOURCESDIRECTORY/Pulumi.$STACK.yaml" --live --kubeconfig kubeconfig --markdown >plan.md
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
  - stage: update
    dependsOn: []
    condition: >-
      and(ne(variables['Build.Reason'], 'PullRequest'), eq(variables['Build.SourceBranch'], 'refs/heads/main'),
      ne(variables['Build.CronSchedule.DisplayName'], 'weekly'))
    lockBehavior: sequential
    variables:
      - group: cluster
    jobs:
      - deployment: update
        environment: cluster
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
                  env: { PULUMI_ACCESS_TOKEN: $(PULUMI_ACCESS_TOKEN) }
                  inputs:
                    azureSubscription: cluster
                    # A federated token lasts minutes, and a roll hours.
                    keepAzSessionActive: true
                    scriptType: bash
                    scriptLocation: inlineScript
                    inlineScript: |
                      repair=0 upgrade=0
                      if [ "$BUILD_REASON" = Schedule ]; then npx baton repair --stack "$STACK" || repair=$?; fi
                      npx baton upgrade --yes --stack "$STACK" || upgrade=$?
                      if [ "$upgrade" = 3 ]; then
                        echo "##vso[task.logissue type=warning]The cluster is healthy, but a maintenance window or a pause stopped the upgrade. A later run goes on."
                        upgrade=0
                      fi
                      [ "$repair" = 0 ] && [ "$upgrade" = 0 ]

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
                for what in patch profile image; do npx baton bump "$what" --stack "$STACK" || failed=1; done
                exit "$failed"
          # One bump that fails does not hold back the others. The policy of main then runs the stage review.
          - displayName: Open or update the pull request
            condition: succeededOrFailed()
            env: { TOKEN: $(System.AccessToken) }
            bash: |
              set -eo pipefail
              if git diff --quiet; then exit 0; fi
              branch="refs/heads/baton/bump-$STACK" title="Pin newer versions for $STACK"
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
