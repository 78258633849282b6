// A run judges the rows that it writes. What the stored rows are like takes a query of its own.
import type { VNode } from "preact";
import { path } from "../data/api";
import type { Check } from "../data/runTypes";
import type { Table } from "../data/types";
import { type Loaded, useFollowing } from "../data/useApi";
import { isHeldUp } from "../widgets/StateNotice";
import { Status } from "../widgets/Status";

const VERDICTS = ["passed", "warned", "waived", "failed"];
export const isWorse = (a: Check, b: Check): boolean =>
  VERDICTS.indexOf(a.status) > VERDICTS.indexOf(b.status);

export function useStoredChecks(table: Table, wanted: boolean): Loaded<{ checks: Check[] }> {
  const version = JSON.stringify([table.version, table.updated, table.checks]);
  return useFollowing(wanted ? path`tables/${table.name}/checks` : null, table, version, { rest: 10 });
}

/** The table in a word: that it is not being brought up to date, or else how its checks stand. */
export function TableStatus({ table }: { table: Table }): VNode | null {
  const { state, verdict, error } = table;
  const inDoubt = verdict === "passed" && !!table.warns_of_rows && !isHeldUp(state);
  const stored = useStoredChecks(table, inDoubt);
  if (error) return <Status status="broken" />;
  if (isHeldUp(state)) return <Status status={state.status} />;
  if (!inDoubt) return verdict && table.checks?.length !== 0 ? <Status status={verdict} /> : null;
  if (stored.error) return <Status status="not checked" />;
  const found = stored.data?.checks.reduce((a, b) => (isWorse(b, a) ? b : a), { status: verdict } as Check);
  return <Status status={found?.status ?? "checking"} />;
}
