export const DAY_MS = 86_400_000;

/** A date or time cell as milliseconds. Wall-clock times are taken as UTC, and charts show them so. */
export function cellTime(cell: string): number {
  return Date.parse(cell.includes(" ") ? `${cell.replace(" ", "T").replace(/\+00$/, "")}Z` : cell);
}

export const dayOf = (millis: number): string => new Date(millis).toISOString().slice(0, 10);

/** In the reader's time zone. */
export function formatTime(iso: string): string {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

export function formatDuration(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** "5 min ago" or "in 3 days". */
export function formatRelative(iso: string, now: number): string {
  const ahead = (Date.parse(iso) - now) / 1000;
  const seconds = Math.abs(ahead);
  if (seconds < 2) return "just now";
  const [size, unit] =
    seconds < 60
      ? [1, "s"]
      : seconds < 3600
        ? [60, "min"]
        : seconds < 172_800
          ? [3600, "h"]
          : [86_400, "days"];
  const amount = `${Math.floor(seconds / size)} ${unit}`;
  return ahead > 0 ? `in ${amount}` : `${amount} ago`;
}
