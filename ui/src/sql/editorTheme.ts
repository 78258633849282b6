import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

export const editorTheme = [
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: [tags.keyword, tags.typeName], color: "var(--keyword)" },
      { tag: tags.standard(tags.name), color: "var(--busy)" },
      { tag: tags.string, color: "var(--good)" },
      { tag: [tags.number, tags.bool, tags.null], color: "var(--warn)" },
      { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
    ]),
  ),
  EditorView.theme({
    "&": { height: "100%" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { font: "13px/1.65 var(--mono)" },
    ".cm-content": { padding: "10px 0", caretColor: "var(--text)" },
    ".cm-gutters": {
      padding: "0 4px 0 8px",
      border: "none",
      background: "transparent",
      color: "var(--muted)",
    },
    ".cm-placeholder": { color: "var(--muted)" },
    ".cm-tooltip": {
      overflow: "hidden",
      border: "1px solid var(--line)",
      borderRadius: "8px",
      background: "var(--surface)",
      boxShadow: "0 4px 16px #0002",
    },
    ".cm-tooltip.cm-tooltip-autocomplete > ul": { font: "12px var(--mono)" },
    ".cm-tooltip.cm-tooltip-autocomplete > ul > li": {
      display: "flex",
      justifyContent: "space-between",
      padding: "5px 10px",
    },
    ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
      background: "var(--sunken)",
      color: "var(--accent)",
    },
    ".cm-completionMatchedText": { fontWeight: "700", textDecoration: "none" },
    ".cm-completionDetail": { marginLeft: "24px", color: "var(--muted)", fontStyle: "normal" },
  }),
];
