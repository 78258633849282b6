import type { VNode } from "preact";

interface Props {
  label: string;
  placeholder?: string;
  value: string;
  onInput: (value: string) => void;
}

export function SearchBox({ label, placeholder = label, value, onInput }: Props): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={placeholder}
      value={value}
      onInput={(event) => onInput(event.currentTarget.value)}
    />
  );
}
