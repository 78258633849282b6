import type { VNode } from "preact";
import { path } from "../data/api";
import { formatNumber } from "../data/format";
import { formatTime } from "../data/time";
import type { Table, Version } from "../data/types";
import { useApi } from "../data/useApi";
import { href } from "../shell/router";
import { Listing, type ListingColumn } from "../widgets/Listing";
import { Empty, Pending } from "../widgets/Notices";

const COLUMNS: ListingColumn<Version>[] = [
  { title: "Version", cell: ({ version }) => <strong>{version}</strong> },
  { title: "Committed", cell: ({ time }) => formatTime(time) },
  { title: "Operation", cell: ({ operation }) => operation },
  { title: "By", cell: ({ run, writer }) => (run ? <a href={href(["runs", run])}>{run}</a> : writer) },
  {
    title: "Rows added",
    numeric: true,
    cell: ({ rows_added }) => !!rows_added && <span class="good">+{formatNumber(rows_added)}</span>,
  },
  {
    title: "Rows removed",
    numeric: true,
    cell: ({ rows_removed }) => !!rows_removed && <span class="bad">−{formatNumber(rows_removed)}</span>,
  },
];

export function VersionsTab({ table }: { table: Table }): VNode {
  const loaded = useApi<{ versions: Version[] }>(path`tables/${table.name}/versions`, {
    version: table.version,
  });
  if (!loaded.data) return <Pending of={loaded} />;
  return loaded.data.versions.length ? (
    <Listing items={loaded.data.versions} columns={COLUMNS} />
  ) : (
    <Empty title="A view has no versions" />
  );
}
