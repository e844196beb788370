import type { CloudContext } from "../hooks/common/context";
import { connectToCloud } from "../hooks/connect";
import { systemClock } from "../hooks/support/clock";
import { Progress } from "../hooks/support/progress";
import type { HookTarget } from "../model/stored/hook-protocol";
import { SECOND } from "../model/util/time";
import { confirm, type ConfirmOptions } from "./confirm";
import { Pulumi, type StackCommands } from "./pulumi";

/** All that a command reaches outside its own code. */
export interface Terminal {
  readonly pulumi: StackCommands;
  print(text: string): void;
  /** Rejects unless the operator types the cluster's name, or has said --yes. */
  confirm(clusterName: string, options: ConfirmOptions): Promise<void>;
  /** `subject` starts each progress line. */
  connect(target: HookTarget, subject: string): CloudContext;
}

export function localTerminal(stack: string | undefined): Terminal {
  return {
    pulumi: new Pulumi(stack),
    print: (text) => console.log(text),
    confirm,
    connect(target, subject) {
      const progress = new Progress(subject, systemClock, (line) => console.error(line));
      setInterval(() => progress.tick(), 5 * SECOND).unref();
      return connectToCloud(target, systemClock, progress);
    },
  };
}
