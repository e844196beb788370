import { connectAsReader, connectToCloud } from "../hooks/connect";
import { reviewAsReader } from "../hooks/steps/observe/as-reader";
import { systemClock } from "../hooks/support/clock";
import { asFailure, describeFailure } from "../hooks/support/failure";
import { Progress } from "../hooks/support/progress";
import { proposalIn } from "../model/reader/proposal";
import { findingsIn, type Report } from "../model/report";
import { planAsMarkdown } from "../model/report/markdown";
import type { StackPlan } from "../model/report/stack";
import { reportAsText } from "../model/report/text";
import { describeFinding, errorsIn } from "../model/util/finding";
import { confinedProjectOf } from "./confined-project";
import { loadStackFile, stackNameOf } from "./files";
import { readKubeconfig } from "./read-kubeconfig";

export interface LiveOptions {
  readonly kubeconfig?: string;
  readonly json?: boolean;
  readonly markdown?: boolean;
}

interface Outcome {
  readonly report?: Report;
  readonly errors: readonly string[];
}

/** A failure is part of the output too, so that it reaches the pull request. */
export async function checkLive(path: string, options: LiveOptions): Promise<boolean> {
  const { report, errors } = await review(path, options.kubeconfig ?? process.env.KUBECONFIG).catch(
    (thrown: unknown): Outcome => ({ errors: [describeFailure(asFailure(thrown))] }),
  );
  const clusters = report ? [{ ...report, resources: [] }] : [];
  const plan: StackPlan = { isSettled: false, clusters, resources: [], errors };
  if (options.json) console.log(JSON.stringify(plan, undefined, 2));
  else if (options.markdown) console.log(planAsMarkdown(report ? { ...plan, errors: [] } : plan));
  else console.log([...clusters.map(reportAsText), ...errors.map((text) => `error: ${text}`)].join("\n\n"));
  return errors.length === 0;
}

async function review(path: string, kubeconfig: string | undefined): Promise<Outcome> {
  const proposal = proposalIn(loadStackFile(confinedProjectOf(path, kubeconfig), path), process.env);
  if ("findings" in proposal)
    return { errors: errorsIn(proposal.findings).map((each) => `${describeFinding(each)}${placeOf(each.line)}`) };
  const access = kubeconfig ? await readKubeconfig(kubeconfig, systemClock.now(), stackNameOf(path)) : undefined;
  const progress = Progress.start("check", systemClock, (line) => console.error(line));
  const report = await reviewAsReader(
    connectToCloud(proposal.target, systemClock, progress),
    access && connectAsReader(access.endpoint, access.credentials, systemClock),
    { ...proposal, warnings: [...proposal.warnings, ...(access?.warnings ?? [])] },
  );
  return { report, errors: errorsIn(findingsIn(report)).map(describeFinding) };
}

function placeOf(line: number | undefined): string {
  return line ? ` (line ${line})` : "";
}
