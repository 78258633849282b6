import type { ComponentChildren, VNode } from "preact";
import { api } from "../data/api";
import { href, navigate } from "../shell/router";
import { ActionButton } from "../widgets/ActionButton";

interface Props {
  route?: string;
  body?: object;
  class?: string;
  children: ComponentChildren;
}

/** Posts to a route that starts a run, and goes to that run. */
export function RunButton({ route = "runs", body = {}, ...rest }: Props): VNode {
  const start = async (): Promise<void> => {
    const { run } = await api<{ run: string }>(route, body);
    navigate(href(["runs", run]));
  };
  return <ActionButton action={start} {...rest} />;
}
