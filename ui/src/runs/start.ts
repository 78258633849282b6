import { api } from "../data/api";
import { href, navigate } from "../shell/router";

/** Posts to a route that starts a run, and goes to that run. */
export async function startRun(route: string, body: object = {}): Promise<void> {
  const { run } = await api<{ run: string }>(route, body);
  navigate(href(["runs", run]));
}
