import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";

interface HeaderProps {
  title: string;
  parent?: [label: string, href: string];
  badge?: ComponentChildren;
  description?: ComponentChildren;
  children?: ComponentChildren;
}

export function PageHeader({ title, parent, badge, description, children }: HeaderProps): VNode {
  useEffect(() => {
    document.title = `${title} · tarn`;
  }, [title]);
  return (
    <header class="page-header">
      <div>
        <div class="title">
          {parent && <a href={parent[1]}>{parent[0]}</a>}
          <h1>{title}</h1>
          {badge}
        </div>
        {description && <p class="muted">{description}</p>}
      </div>
      <div class="actions">{children}</div>
    </header>
  );
}
