import type { VNode } from "preact";

export function Logo(): VNode {
  return (
    <svg class="logo" viewBox="0 0 32 32" aria-hidden="true">
      <rect width="32" height="32" rx="8" fill="#0e7c86" />
      <path d="M5 19 12.5 8l4.5 6.5L20 11l7 8z" fill="#fff" />
      <path d="M8 22.5h16M12 26h8" stroke="#9fe3e6" stroke-width="2" stroke-linecap="round" />
    </svg>
  );
}
