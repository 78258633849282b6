import type { ComponentChildren, VNode } from "preact";

/** Labelled values. Those with no value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  const known = Object.entries(facts).filter(([, value]) => value || value === 0);
  return (
    <dl class="facts">
      {known.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
