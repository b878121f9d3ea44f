// CodeMirror. It lives in a shadow root, where it needs no inline style sheet.

import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { json } from "@codemirror/lang-json";
import { python } from "@codemirror/lang-python";
import {
  HighlightStyle,
  StreamLanguage,
  bracketMatching,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { Compartment, EditorState } from "@codemirror/state";
import {
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";

import { h, tellChange } from "../dom.js";

const KEYS = "Tab indents, and Escape leaves";

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--code-keyword)" },
  { tag: [tags.string, tags.regexp], color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--code-number)" },
  {
    tag: [tags.function(tags.variableName), tags.definition(tags.propertyName)],
    color: "var(--code-name)",
  },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const look = EditorView.theme({
  "&": { minHeight: "inherit", maxHeight: "inherit", fontSize: "13px" },
  "&.cm-focused, &:focus": { outline: "none" },
  ".cm-scroller": {
    fontFamily: "var(--mono)",
    lineHeight: "1.6",
    flex: "1 1 auto",
    overflow: "auto",
  },
  ".cm-content": { caretColor: "var(--text)", padding: "10px 0" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--faint)", border: "none" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 8px 0 12px" },
  ".cm-placeholder": { color: "var(--faint)" },
  "&.cm-focused[data-keys]::after": {
    content: "attr(data-keys)",
    display: "var(--if-keyboard)",
    position: "absolute",
    right: "0",
    bottom: "0",
    padding: "2px 10px 4px",
    background: "var(--surface)",
    color: "var(--faint)",
    fontSize: "12px",
    pointerEvents: "none",
  },
});

/**
 * The focus rests on the editor's frame, from where Tab and Shift+Tab pass over the text.
 * @param {EditorView} view
 */
function leave({ dom, contentDOM }) {
  contentDOM.tabIndex = -1;
  dom.addEventListener("blur", () => contentDOM.removeAttribute("tabindex"), { once: true });
  dom.focus();
  return true;
}

const editing = [
  keymap.of([indentWithTab, { key: "Escape", run: leave }]),
  EditorView.editorAttributes.of({ tabindex: "-1", "data-keys": KEYS }),
  EditorView.contentAttributes.of({ "aria-description": KEYS }),
];

/** @param {string} language */
function grammarOf(language) {
  if (language === "python") return [python(), indentUnit.of("    ")];
  if (language === "javascript") return javascript();
  if (language === "typescript") return javascript({ typescript: true });
  return language === "json" ? json() : StreamLanguage.define(shell);
}

export class Editor {
  element = h("div", "editor");
  #grammar = new Compartment();
  #view;
  #given = "";

  /** @param {{label: string, language: string, text?: string, hint?: string, readOnly?: boolean}} options */
  constructor({ label, language, text = "", hint = "", readOnly = false }) {
    const root = this.element.attachShadow({ mode: "open" });

    // Mod-Enter is the form's.
    const keys = [...defaultKeymap, ...historyKeymap].filter(({ key }) => key !== "Mod-Enter");
    const extensions = [
      readOnly ? [] : editing,
      [
        lineNumbers(),
        history(),
        highlightSpecialChars(),
        indentOnInput(),
        bracketMatching(),
        placeholder(hint),
        keymap.of(keys),
        EditorView.updateListener.of(({ docChanged }) => docChanged && tellChange(this.element)),
      ],
      [look, syntaxHighlighting(colours), this.#grammar.of(grammarOf(language))],
      [EditorState.readOnly.of(readOnly), EditorView.contentAttributes.of({ "aria-label": label })],
      language === "json" ? EditorView.lineWrapping : [],
    ];
    this.#view = new EditorView({ doc: text, root, parent: root, extensions });
  }

  /** CodeMirror makes all line ends alike, so text that was not edited goes back as it came. */
  get text() {
    const { state } = this.#view;

    return state.doc.eq(state.toText(this.#given)) ? this.#given : state.doc.toString();
  }

  /** It can be undone. */
  set text(text) {
    const changes = { from: 0, to: this.#view.state.doc.length, insert: text };

    this.#given = text;
    this.#view.dispatch({ changes, selection: { anchor: 0 } });
  }

  focus() {
    this.#view.focus();
  }

  /** @param {string} language */
  setLanguage(language) {
    this.#view.dispatch({ effects: this.#grammar.reconfigure(grammarOf(language)) });
  }
}

/**
 * @param {string} label
 * @param {string} language
 * @param {string} text
 */
export function listing(label, language, text) {
  return new Editor({ label, language, text: text.trimEnd(), readOnly: true }).element;
}
