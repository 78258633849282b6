import { CircleAlert } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { sentence } from "../data/words";
import type { Problem } from "../data/types";
import type { Loaded } from "../data/useApi";

export function ProblemBox({ problem, title }: { problem: Problem; title?: string }): VNode {
  const { message, hint, detail, file, line } = problem;
  return (
    <div class="problem" role="alert">
      <CircleAlert />
      <div>
        <strong>{title ?? sentence(message)}</strong>
        {title && <p>{sentence(message)}</p>}
        {file && <code>{line ? `${file}:${line}` : file}</code>}
        {detail && <pre>{detail}</pre>}
        {hint && <p>{hint}</p>}
      </div>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** What stands in for data that has not come: why, or a sign that it is on its way. */
export function Pending({ of }: { of: Loaded<unknown> }): VNode {
  return of.error ? (
    <ProblemBox problem={of.error} />
  ) : (
    <div class="skeleton" role="status" aria-label="Loading" />
  );
}
