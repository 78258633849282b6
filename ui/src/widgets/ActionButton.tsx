import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { problemOf } from "../data/problem";
import type { Problem } from "../data/types";
import { ProblemBox } from "./Notices";

interface Props {
  action: () => Promise<unknown>;
  class?: string;
  title?: string;
  children: ComponentChildren;
}

/** A button whose action takes time and may fail. */
export function ActionButton({ action, children, title, class: style }: Props): VNode {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const press = (): void => {
    if (busy) return;
    setBusy(true);
    setProblem(undefined);
    action()
      .catch((thrown: unknown) => setProblem(problemOf(thrown)))
      .finally(() => setBusy(false));
  };
  return (
    <>
      <button class={style} title={title} aria-label={title} aria-disabled={busy} onClick={press}>
        {children}
      </button>
      {problem && (
        <div class="toast">
          <ProblemBox problem={problem} />
          <button onClick={() => setProblem(undefined)}>Dismiss</button>
        </div>
      )}
    </>
  );
}
