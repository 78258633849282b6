import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { path } from "../data/api";
import { labelOf, plural } from "../data/words";
import { cellTime, DAY_MS, dayOf } from "../data/time";
import type { Filter, Rows } from "../data/types";
import { useApi } from "../data/useApi";
import { SearchBox } from "../widgets/SearchBox";

interface ControlProps {
  filter: Filter;
  label: string;
  value: string;
  /** What the filter's SQL gives. */
  found?: Rows;
  onChange: (value: string, replace?: boolean) => void;
}

/** A second column of the SQL names the choices. */
function Select({ filter, label, value, found, onChange }: ControlProps): VNode {
  const choices = new Map(filter.options.map((option) => [option, option]));
  for (const [choice, name] of found?.rows ?? []) if (choice) choices.set(choice, name ?? choice);
  if (value && !choices.has(value)) choices.set(value, value);
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      <option value="">All</option>
      {[...choices].map(([choice, name]) => (
        <option key={choice} value={choice}>
          {name}
        </option>
      ))}
      {found?.truncated && <option disabled>Only the first {plural(found.rows.length, "choice")}</option>}
    </select>
  );
}

/** A control's own text, which is passed on once typing pauses. */
function useDraft(value: string, commit: (value: string) => void): [string, (value: string) => void] {
  const [draft, setDraft] = useState(value);
  useEffect(() => setDraft(value), [value]);
  useEffect(() => {
    const timer = draft === value ? undefined : setTimeout(() => commit(draft), 300);
    return () => clearTimeout(timer);
  }, [draft, value]);
  return [draft, setDraft];
}

function Text({ label, value, onChange }: ControlProps): VNode {
  const [draft, setDraft] = useDraft(value, (text) => onChange(text, !!value));
  return <SearchBox label={label} placeholder="Any" value={draft} onInput={setDraft} />;
}

/** Periods count back from the data's last day if the filter has SQL, and otherwise from today. */
function DateRange({ label, value, found, onChange }: ControlProps): VNode {
  const [draft, setDraft] = useDraft(value, onChange);
  const [from = "", to = ""] = draft.split("..");
  const [first, last] = (found?.rows[0] ?? []).map((cell) => cell?.slice(0, 10));
  const end = cellTime(last ?? "") || Date.now();
  const periods = new Map(
    [7, 30, 90, 365].map((days) => [
      `${dayOf(end - (days - 1) * DAY_MS)}..${dayOf(end)}`,
      `Last ${days} days`,
    ]),
  );
  const set = (start: string, stop: string): void => setDraft(start || stop ? `${start}..${stop}` : "");
  return (
    <>
      <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        <option value="">All time</option>
        {[...periods].map(([range, name]) => (
          <option key={range} value={range}>
            {name}
          </option>
        ))}
        {value && !periods.has(value) && <option value={value}>Custom</option>}
      </select>
      <div>
        <input
          type="date"
          aria-label={`${label} from`}
          class={from ? undefined : "muted"}
          max="9999-12-31"
          value={from || first}
          onChange={(event) => set(event.currentTarget.value, to)}
        />
        <input
          type="date"
          aria-label={`${label} to`}
          class={to ? undefined : "muted"}
          max="9999-12-31"
          value={to || last}
          onChange={(event) => set(from, event.currentTarget.value)}
        />
      </div>
    </>
  );
}

const CONTROLS = { select: Select, text: Text, dateRange: DateRange };

export function FilterControl({
  dashboard,
  ...props
}: Omit<ControlProps, "label" | "found"> & { dashboard: string }): VNode {
  const { name, version, type, label = labelOf(name) } = props.filter;
  const found = useApi<Rows>(version ? path`dashboards/${dashboard}/filters/${name}` : null, { version });
  const Control = CONTROLS[type];
  return (
    <div class={props.value ? "filter set" : "filter"}>
      <span>{label}</span>
      <Control {...props} label={label} found={found.data} />
      {found.error && (
        <span class="bad" role="alert">
          {found.error.message}
        </span>
      )}
    </div>
  );
}
